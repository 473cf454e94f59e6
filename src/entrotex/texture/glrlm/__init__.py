"""Grey level run lengths: how far one level goes on in a straight line."""

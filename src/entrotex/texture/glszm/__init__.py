"""Grey level size zones: how large the connected patches of one level are."""

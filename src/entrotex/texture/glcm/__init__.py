"""Grey-level co-occurrence: its matrices and their features, for regions and windows."""

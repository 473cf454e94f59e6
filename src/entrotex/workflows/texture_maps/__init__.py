"""`entrotex map`. Start at `run`."""

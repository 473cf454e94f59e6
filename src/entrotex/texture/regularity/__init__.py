"""The period and lattice of a repeating pattern. Start at `search`."""

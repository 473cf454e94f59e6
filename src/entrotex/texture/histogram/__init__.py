"""The intensity histogram: the distribution of a region's grey levels."""

"""Intensity statistics: the distribution of a region's values, before any binning."""

"""Rasters through GDAL. They are read window by window, so size is no limit."""

"""Features for every pixel, each on a grid as coarse as its scale allows."""

"""A class for every pixel, from a few strokes or from full masks."""

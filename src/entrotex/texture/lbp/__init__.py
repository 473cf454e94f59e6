"""Local binary patterns: which points of a ring around each pixel are no darker than it."""

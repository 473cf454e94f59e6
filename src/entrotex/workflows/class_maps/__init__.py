"""Class maps from files to files, for a segmenter or a sliding classifier."""

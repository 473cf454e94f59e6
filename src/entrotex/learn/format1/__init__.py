"""Models of the first file format, which keep their answers."""

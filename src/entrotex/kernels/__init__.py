"""Numba kernels: integer arrays and tables in, arrays out. No checks and no threads."""

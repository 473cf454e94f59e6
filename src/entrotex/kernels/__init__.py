"""Numba kernels: integer arrays and tables in, arrays out. No checks and no threads.

`jit` compiles them, and `intrinsics` gives them vectors. Nothing else imports Numba.
"""

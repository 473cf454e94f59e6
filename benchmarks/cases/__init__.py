"""The table of cases. Maps run on one thread, and all else as it does by default."""

from benchmarks.cases import commands, learning, measuring

CASES = [*measuring.CASES, *learning.CASES, *commands.CASES]

"""Gaussian classes, for the tests of heads."""

import numpy as np


def blobs(sizes, width=60, spread=2.5, seed=0):
    y = np.repeat(np.arange(len(sizes)), sizes)
    centres = np.random.default_rng(99).normal(size=(len(sizes), width))
    return centres[y] + spread * np.random.default_rng(seed).normal(size=(len(y), width)), y

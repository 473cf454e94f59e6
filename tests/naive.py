"""The slow, obvious version of everything that is computed fast. It shares no code with them."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np


def entropy(counts, measure="shannon", q=2.0):
    counts = np.asarray(counts, float).ravel()
    if not counts.any():
        return math.nan
    p = counts[counts > 0] / counts.sum()
    if measure in ("shannon", "renyi", "tsallis") and (measure == "shannon" or q == 1):
        return -np.sum(p * (np.log(p) if measure == "tsallis" else np.log2(p)))
    if measure == "renyi":
        if q == math.inf:
            return -np.log2(p.max())
        return np.logaddexp2.reduce(q * np.log2(p)) / (1 - q)
    if measure == "tsallis":
        return (1 - np.sum(p**q)) / (q - 1)
    return {
        "pal_pal": np.sum(p * np.exp(1 - p)),
        "gaussian": np.sum(p * np.exp(-p * p)),
        "gaussian_log": -np.log(-np.sum(p * np.expm1(-p * p))) / 2,
    }[measure]


def integer_level(value, levels, low, high):
    """IBSI's fixed bin number, in exact fractions."""
    if low == high:
        return levels - 1 if value > high else 0
    return min(max(int(Fraction(levels * (int(value) - low), high - low)), 0), levels - 1)


def window_map(function, levels, radius, border="shrink"):
    """function(window) at every pixel of an array of levels, in which −1 is excluded."""
    radii = np.broadcast_to(radius, levels.ndim)
    mode = {"constant_values": -1} if border == "shrink" else {"mode": border}
    padded = np.pad(levels, [(r, r) for r in radii], **mode)
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * radii + 1)
    results = np.array([function(windows[index]) for index in np.ndindex(levels.shape)])
    results[levels.ravel() < 0] = np.nan
    return results.T.reshape(*results.shape[1:], *levels.shape)


def entropy_map(levels, radius, measure="shannon", q=2.0, border="shrink"):
    def of_window(window):
        return entropy(np.unique(window[window >= 0], return_counts=True)[1], measure, q)

    return window_map(of_window, levels, radius, border)


def pairs(levels, offset, symmetric=True):
    """How often each (i, j) occurs."""
    found = Counter()
    for index in np.ndindex(levels.shape):
        partner = tuple(a + b for a, b in zip(index, offset, strict=True))
        if all(0 <= at < size for at, size in zip(partner, levels.shape, strict=True)):
            i, j = int(levels[index]), int(levels[partner])
            if i >= 0 and j >= 0:
                found.update([(i, j), (j, i)] if symmetric else [(i, j)])
    return found


def features(found, count, q=2.0):
    """Every feature of the matrix of `pairs`, at `count` levels, as IBSI's manual writes them."""
    i, j = np.array(list(found), float).T + 1
    p = np.array(list(found.values())) / found.total()
    d, s = abs(i - j), i + j

    def mean(values):
        return np.sum(p * values)

    def central(values, order):
        return mean((values - mean(values)) ** order)

    def share(values):
        return np.array([p[values == each].sum() for each in values])

    hx, hy, hxy = (-mean(np.log2(each)) for each in (share(i), share(j), p))
    hxy1 = -mean(np.log2(share(i) * share(j)))
    flat_i, flat_j = np.ptp(i) == 0, np.ptp(j) == 0
    covariance = mean((i - mean(i)) * (j - mean(j)))
    measures = ("shannon", "renyi", "tsallis", "pal_pal", "gaussian", "gaussian_log")
    return {
        "joint_maximum": p.max(),
        "joint_average": mean(i),
        "joint_variance": central(i, 2),
        "entropy": hxy,
        "difference_average": mean(d),
        "difference_variance": central(d, 2),
        "difference_entropy": -mean(np.log2(share(d))),
        "sum_average": mean(s),
        "sum_variance": central(s, 2),
        "sum_entropy": -mean(np.log2(share(s))),
        "asm": mean(p),
        "contrast": mean(d**2),
        "dissimilarity": mean(d),
        "inverse_difference": mean(1 / (1 + d)),
        "normalised_inverse_difference": mean(1 / (1 + d / count)),
        "homogeneity": mean(1 / (1 + d**2)),
        "normalised_inverse_difference_moment": mean(1 / (1 + d**2 / count**2)),
        "inverse_variance": np.sum(p[d > 0] / d[d > 0] ** 2),
        "correlation": 1
        if flat_i or flat_j
        else covariance / (central(i, 2) * central(j, 2)) ** 0.5,
        "autocorrelation": mean(i * j),
        "cluster_tendency": central(s, 2),
        "cluster_shade": central(s, 3),
        "cluster_prominence": central(s, 4),
        "information_correlation_1": 0 if flat_i and flat_j else (hxy - hxy1) / max(hx, hy),
        "information_correlation_2": math.sqrt(
            1 - math.exp(-2 * (hxy1 - hxy) * (hxy1 - hxy > 1e-12))
        ),
        "energy": math.sqrt(mean(p)),
        **{name: entropy(p, name, q) for name in measures},
    }


def glcm_features(levels, count, names, offsets, symmetric=True, aggregation="averaged", q=2.0):
    """The named features, as an array. The offsets have as many axes as `levels`."""
    parts = levels[:, None] if aggregation.startswith("2d") else [levels]
    matrices = [[pairs(part, offset, symmetric) for offset in offsets] for part in parts]
    if aggregation.endswith("merged") and "direction" not in aggregation:
        matrices = [[sum(of_part, Counter())] for of_part in matrices]
    rows = [features(found, count, q) for of_part in matrices for found in of_part if found]
    return np.array([np.mean([row[name] for row in rows]) if rows else np.nan for name in names])

"""Every family of texture features, as IBSI's manual writes it. It shares no code with ours.

Volumes of `levels` count from 1, and are 0 outside the region.
"""

import math
from collections import Counter
from itertools import product

import naive
import numpy as np
from scipy import ndimage

MEASURES = ("shannon", "renyi", "tsallis", "pal_pal", "gaussian", "gaussian_log")
# The words for a small size, a large size, the size itself and the thing that is counted.
WORDS = {
    "glrlm": ("short_run", "long_run", "length", "run"),
    "glszm": ("small_zone", "large_zone", "size", "zone"),
    "gldzm": ("small_distance", "large_distance", "distance", "zone"),
    "ngldm": ("low_dependence", "high_dependence", "dependence", "dependence"),
}


def level_at(levels, index):
    inside = all(0 <= at < size for at, size in zip(index, levels.shape, strict=True))
    return levels[tuple(index)] if inside else 0


def neighbourhood(in_plane, distance=1):
    steps = range(-distance, distance + 1)
    return [step for step in product([0] if in_plane else steps, steps, steps) if any(step)]


def runs(levels, step):
    found = Counter()
    for index in np.argwhere(levels):
        level, length = level_at(levels, index), 1
        if level_at(levels, index - step) != level:
            while level_at(levels, index + length * np.array(step)) == level:
                length += 1
            found[level, length] += 1
    return found


def zones(levels, outline, in_plane):
    """The matrices by size and by distance."""
    touching, faces = np.ones((3, 3, 3), bool), ndimage.generate_binary_structure(3, 1)
    if in_plane:
        touching[::2] = faces[::2] = False
    distances = np.zeros(levels.shape, int)
    while outline.any():
        distances += outline
        outline = ndimage.binary_erosion(outline, faces)
    by_size, by_distance = Counter(), Counter()
    for level in np.unique(levels[levels > 0]):
        numbered, count = ndimage.label(levels == level, touching)
        for zone in (numbered == number + 1 for number in range(count)):
            by_size[level, zone.sum()] += 1
            by_distance[level, distances[zone].min()] += 1
    return by_size, by_distance


def neighbours(levels, steps):
    """Each voxel's level, and those of its neighbours in the region."""
    for index in np.argwhere(levels):
        around = (level_at(levels, index + step) for step in steps)
        yield level_at(levels, index), [level for level in around if level]


def size_features(family, found, voxels, q):
    small, large, size, thing = WORDS[family]
    i, j = np.array(list(found), float).T
    counts = np.array(list(found.values()))
    total, p = counts.sum(), counts / counts.sum()
    by_level, by_size = (sum(counts[k == each].sum() ** 2 for each in set(k)) for k in (i, j))
    return {
        f"{small}_emphasis": p @ j**-2,
        f"{large}_emphasis": p @ j**2,
        "low_level_emphasis": p @ i**-2,
        "high_level_emphasis": p @ i**2,
        f"{small}_low_level_emphasis": p @ (i * j) ** -2,
        f"{small}_high_level_emphasis": p @ (i / j) ** 2,
        f"{large}_low_level_emphasis": p @ (j / i) ** 2,
        f"{large}_high_level_emphasis": p @ (i * j) ** 2,
        "level_non_uniformity": by_level / total,
        "normalised_level_non_uniformity": by_level / total**2,
        f"{size}_non_uniformity": by_size / total,
        f"normalised_{size}_non_uniformity": by_size / total**2,
        f"{thing}_percentage": total / voxels,
        "level_variance": p @ (i - p @ i) ** 2,
        f"{size}_variance": p @ (j - p @ j) ** 2,
        **entropies(counts, q),
        **({"energy": p @ p} if family == "ngldm" else {}),
    }


def entropies(counts, q):
    return {"entropy": naive.entropy(counts), **{m: naive.entropy(counts, m, q) for m in MEASURES}}


def tone_features(found):
    n, s = Counter(), Counter()
    for level, around in found:
        if around:
            n[level] += 1
            s[level] += abs(level - np.mean(around))
    if not n:
        return None
    p = {level: count / n.total() for level, count in n.items()}
    both, weighted = list(product(p, p)), sum(p[i] * s[i] for i in p)
    shares = sum(p[i] * p[j] * (i - j) ** 2 for i, j in both)
    tones = sum(abs(i * n[i] - j * n[j]) for i, j in both) / n.total()
    paired = sum(abs(i - j) * (p[i] * s[i] + p[j] * s[j]) / (p[i] + p[j]) for i, j in both)
    spread = sum((p[i] + p[j]) * (i - j) ** 2 for i, j in both)
    return {
        "coarseness": 1 / weighted if weighted else 1e6,
        "contrast": shares / (len(both) - len(p)) * s.total() / n.total() if len(p) > 1 else 0,
        "busyness": weighted / tones if tones else 0,
        "complexity": paired / n.total(),
        "strength": spread / s.total() if s.total() else 0,
    }


def statistics(x):
    low, p10, p25, median, p75, p90, high = np.percentile(x, [0, 10, 25, 50, 75, 90, 100])
    mean, flat, central = x.mean(), low == high, x[(x >= p10) & (x <= p90)]
    return {
        "mean": mean,
        "variance": x.var(),
        "skewness": 0 if flat else np.mean((x - mean) ** 3) / x.var() ** 1.5,
        "excess_kurtosis": 0 if flat else np.mean((x - mean) ** 4) / x.var() ** 2 - 3,
        "median": median,
        "minimum": low,
        "percentile_10": p10,
        "percentile_90": p90,
        "maximum": high,
        "interquartile_range": p75 - p25,
        "range": high - low,
        "mean_absolute_deviation": abs(x - mean).mean(),
        "robust_mean_absolute_deviation": (
            abs(central - central.mean()).mean() if len(central) else np.nan
        ),
        "median_absolute_deviation": abs(x - median).mean(),
        "coefficient_of_variation": x.std() / mean,
        "quartile_coefficient_of_dispersion": (p75 - p25) / (p75 + p25),
    }


def histogram_features(x, count, q):
    n = [int(np.sum(x == level)) for level in range(1, count + 1)]
    slopes = [n[1] - n[0], *((b - a) / 2 for a, b in zip(n, n[2:], strict=False)), n[-1] - n[-2]]
    modes = [level for level in range(1, count + 1) if n[level - 1] == max(n)]
    return {
        **statistics(x),
        **entropies(n, q),
        "mode": min(modes, key=lambda level: abs(level * len(x) - x.sum())),
        "uniformity": sum(each**2 for each in n) / len(x) ** 2,
        "maximum_gradient": max(slopes),
        "maximum_gradient_level": slopes.index(max(slopes)) + 1,
        "minimum_gradient": min(slopes),
        "minimum_gradient_level": slopes.index(min(slopes)) + 1,
    }


def pattern_features(values, distance, q):
    """`values` are NaN outside the region, and have no ties."""
    counts = np.zeros(10)
    ring = [(distance * math.sin(a), distance * math.cos(a)) for a in np.arange(8) * np.pi / 4]
    for plane in np.pad(values, [(0, 0), *[(distance, distance)] * 2], constant_values=np.nan):
        for y, x in np.argwhere(~np.isnan(plane)):
            points = np.array([bilinear(plane, round(y + v, 9), round(x + u, 9)) for v, u in ring])
            if not np.isnan(points).any():
                bright = points >= plane[y, x]
                counts[bright.sum() if np.sum(bright != np.roll(bright, 1)) <= 2 else 9] += 1
    if not counts.any():
        return None
    p = counts / counts.sum()
    shares = {f"uniform_{bright}": p[bright] for bright in range(9)}
    return {**shares, "non_uniform": p[9], "energy": p @ p, **entropies(counts, q)}


def bilinear(plane, y, x):
    rows, columns = {math.floor(y), math.ceil(y)}, {math.floor(x), math.ceil(x)}
    return sum(plane[r, c] * (1 - abs(y - r)) * (1 - abs(x - c)) for r in rows for c in columns)


def features(values, levels, count, aggregation="averaged", distance=1, q=2.0, outline=None):
    """Every feature but co-occurrence, by its column's name; those that are defined."""
    in_plane = levels.ndim == 2 or aggregation.startswith("2")
    outline = levels > 0 if outline is None else outline
    volumes = [each.reshape(-1, *levels.shape[-2:]) for each in (values, levels, outline)]
    parts = [volumes]
    if aggregation.startswith("2d"):
        parts = zip(*(each[:, None] for each in volumes), strict=True)
    rows = {family: [] for family in (*WORDS, "ngtdm", "lbp")}
    for part_values, part, part_outline in parts:
        if not (voxels := np.count_nonzero(part)):
            continue
        by_direction = [runs(part, step) for step in neighbourhood(in_plane) if step > (0, 0, 0)]
        if aggregation.endswith("merged") and "direction" not in aggregation:
            merged = sum(by_direction, Counter())
            rows["glrlm"].append(size_features("glrlm", merged, voxels * len(by_direction), q))
        else:
            rows["glrlm"] += [size_features("glrlm", each, voxels, q) for each in by_direction]
        around = list(neighbours(part, neighbourhood(in_plane, distance)))
        dependences = Counter((level, 1 + others.count(level)) for level, others in around)
        matrices = *zones(part, part_outline, in_plane), dependences
        for family, found in zip(("glszm", "gldzm", "ngldm"), matrices, strict=True):
            rows[family].append(size_features(family, found, voxels, q))
        rows["ngtdm"].append(tone_features(around))
        rows["lbp"].append(pattern_features(np.where(part, part_values, np.nan), distance, q))

    x = values[levels > 0].astype(float)
    rows["intensity"] = [
        {**statistics(x), "energy": x @ x, "root_mean_square": math.sqrt(x @ x / len(x))}
    ]
    rows["histogram"] = [histogram_features(levels[levels > 0], count, q)]
    rows = {family: [row for row in found if row] for family, found in rows.items()}
    return {
        f"{family}_{name}": np.mean([row[name] for row in found])
        for family, found in rows.items()
        for name in (found[0] if found else ())
    }

"""Read a lattice from an autocorrelation.

A basis has one (row, column) vector in each row: two for a lattice and one for stripes.
"""

import numpy as np

from entrotex.texture.regularity.autocorrelation import Autocorrelation

# A peak of the correlation is no repeat if it is low, or a bump on the flank of the central one.
LEAST_HEIGHT = 0.3
LEAST_DIP = 0.1
DIP_STEPS = 14  # into which the way to a peak is cut

# A second vector lies off the first one's line by this share of its length, and by these pixels.
LEAST_ASIDE = 0.15
LEAST_ASIDE_PIXELS = 0.7

# A peak is as good as the best if it falls short by no more than a fixed amount, plus a share of
# what noise takes from the best, plus a share of what falling between pixels takes from it.
FIXED_SLACK = 0.02
NOISE_SLACK = 0.5
GRID_SLACK = 0.7

LEAST_DOUBLE_PEAK = 0.3  # the rise of a peak and of its double over the dips beside them
FINEST_CANDIDATES = 24  # of the shortest peaks

LEAST_RISE_ALONG_CRESTS = 0.04  # of the correlation, for stripes to be a lattice
CREST_REACH = 0.9  # of the way to the rim, where few pixels overlap

# A peak is a multiple of the basis if it misses one by less than this share of the period, plus
# these pixels. Beyond the first few multiples, a real lattice drifts.
MISS_SHARE = 0.1
MISS_PIXELS = 0.3
MOST_MULTIPLES = 4


def find_lattice(correlation: Autocorrelation) -> np.ndarray | None:
    """The two shortest shifts that map the pattern onto itself, if there are two."""
    if _is_striped(correlation):
        return None
    offsets, heights = correlation.peaks()
    first = _shortest_match(correlation, offsets, heights)
    if first is None:
        return None
    least_aside = max(LEAST_ASIDE * np.hypot(*first), LEAST_ASIDE_PIXELS)
    aside = np.abs(offsets @ _perpendicular(first)) > least_aside
    second = _shortest_match(correlation, offsets[aside], heights[aside])
    return None if second is None else _refine(_reduce(first, second), offsets)


def find_stripes(correlation: Autocorrelation) -> np.ndarray | None:
    """The shortest shift across the strongest wave that maps the pattern onto itself."""
    offsets, heights = _peaks_across_stripes(correlation)
    first = _shortest_match(correlation, offsets, heights)
    return None if first is None else _refine(first[None], offsets)


def finest_period(correlation: Autocorrelation) -> float:
    """The length of the shortest shift that gives a peak, and another at twice the distance."""
    striped = _is_striped(correlation)
    offsets, _ = _peaks_across_stripes(correlation) if striped else correlation.peaks()
    for offset in offsets[:FINEST_CANDIDATES]:
        dip, once, second_dip, twice, third_dip = correlation.at(np.outer(range(1, 6), offset / 2))
        if (
            min(once - (dip + second_dip) / 2, twice - (second_dip + third_dip) / 2)
            > LEAST_DOUBLE_PEAK
        ):
            return float(np.hypot(*offset))
    return np.inf


def _shortest_match(
    correlation: Autocorrelation, offsets: np.ndarray, heights: np.ndarray
) -> np.ndarray | None:
    """The shortest offset that is as good as the best, give or take noise and the pixel grid."""
    tall = heights >= LEAST_HEIGHT
    offsets, heights = offsets[tall], heights[tall]
    apart = _dip(correlation, offsets) > LEAST_DIP
    if not apart.any():
        return None
    best = min(heights[apart].max(), 1)
    grid_loss = 1 - correlation.at(offsets - offsets.round())
    slack = FIXED_SLACK + NOISE_SLACK * (1 - best) + GRID_SLACK * grid_loss
    return offsets[apart & (heights >= best - slack)][0]


def _dip(correlation: Autocorrelation, offsets: np.ndarray) -> np.ndarray:
    """How far the correlation falls below each offset's own on the way there."""
    on_the_way = [correlation.at(offsets * part) for part in np.arange(1, DIP_STEPS) / DIP_STEPS]
    return correlation.at(offsets) - np.min(on_the_way, axis=0)


def _is_striped(correlation: Autocorrelation) -> bool:
    """Whether nothing repeats along the crests of the strongest wave."""
    rim = _to_rim(correlation, _perpendicular(correlation.normal))
    along = _ray(correlation, rim * CREST_REACH)
    rise = (along - np.minimum.accumulate(along)).max()
    half_pixel = correlation.normal / 2
    grid_loss = 1 - correlation.at(half_pixel[None])[0]
    return rise < LEAST_RISE_ALONG_CRESTS + GRID_SLACK * grid_loss


def _peaks_across_stripes(correlation: Autocorrelation) -> tuple[np.ndarray, np.ndarray]:
    """The crests met along the nearer axis, which is sampled exactly, as perpendicular offsets."""
    normal = correlation.normal
    axis = np.abs(normal).argmax()
    across = _ray(correlation, np.eye(2)[axis] * correlation.reach)
    before, top, after = across[:-2], across[1:-1], across[2:]
    found = np.flatnonzero((top > before) & (top >= after))
    step = (after - before)[found] / (4 * top - 2 * before - 2 * after)[found]
    heights = top[found] + step * (after - before)[found] / 4
    return np.outer((found + 1 + step) * normal[axis], normal), heights


def _ray(correlation: Autocorrelation, end: np.ndarray) -> np.ndarray:
    """The correlation from the zero offset to `end`, at every row or column on the way."""
    return correlation.at(np.linspace((0, 0), end, round(np.abs(end).max()) + 1))


def _to_rim(correlation: Autocorrelation, direction: np.ndarray) -> np.ndarray:
    """The longest offset in that direction that ends on a whole row or column."""
    step = direction / np.abs(direction).max()
    return step * int(1 / np.abs(step / correlation.reach).max())


def _perpendicular(vector: np.ndarray) -> np.ndarray:
    return np.array([vector[1], -vector[0]]) / np.hypot(*vector)


def _reduce(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The two shortest vectors that span the same lattice, by Lagrange's algorithm."""
    while True:
        second = second - round(first @ second / (first @ first)) * first
        if second @ second >= first @ first:
            return np.array([first, second])
        first, second = second, first


def _refine(basis: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """Fit the basis to the peaks at its first few multiples, which divide its error."""
    steps = (peaks @ np.linalg.pinv(basis)).round()
    miss = np.hypot(*(peaks - steps @ basis).T)
    near = miss < MISS_SHARE * np.hypot(*basis[0]) + MISS_PIXELS
    near &= np.abs(steps).max(axis=1) <= MOST_MULTIPLES
    basis = basis + np.linalg.lstsq(steps[near], peaks[near] - steps[near] @ basis)[0]
    return basis[np.hypot(*basis.T).argsort()]

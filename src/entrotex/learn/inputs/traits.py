"""The few facts about one image that say whether it is of the kind that a model knows."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.value_range import range_without_outliers
from entrotex.errors import InputError

JPEG_BLOCK = 8
# Of a larger image, only a grid of windows is looked at.
MOST_PIXELS = 2048**2
WINDOW, WINDOWS_PER_SIDE = 192, 8
MEAN_PIXELS = 8192
DETAIL_SIDE = 192
# What white becomes when 8-bit images are saved in another type.
USUAL_WHITES = (1.0, 255.0, 65535.0, 65280.0)


@dataclass(frozen=True)
class Traits:
    """Plain numbers and texts, which JSON can hold.

    Attributes
    ----------
    shape, dtype, names
        The grid, the pixel type, and a name for each band.
    is_grey : bool
        Whether there is one band, or three equal ones.
    means : list of float
        One for each band.
    spans : list of (low, high)
        Each band's range, without any few extreme pixels. Empty at 8 bits.
    white : float or None
        What stands for 255, if the values are exactly those of an 8-bit image.
    blockiness : float
        How much larger the steps are on an 8-pixel grid than off it. JPEG raises it above 1.
    sharpness : float
        The mean step between neighbours, in standard deviations.
    """

    shape: list[int]
    dtype: str
    names: list[str]
    is_grey: bool
    means: list[float]
    spans: list[list[float]]
    white: float | None
    blockiness: float
    sharpness: float

    @classmethod
    def of(cls, image: Image) -> "Traits":
        values, excluded = _sample(image)
        values = np.atleast_3d(values * np.uint8(255) if values.dtype == bool else values)
        counted = values.reshape(-1, image.band_count) if excluded is None else values[~excluded]
        if not counted.size:
            raise InputError("it has no pixel that is not masked, transparent or NaN")
        bands, is_deep = counted.T, values.dtype != np.uint8
        bands = np.ascontiguousarray(bands) if is_deep else bands
        with np.errstate(over="ignore"):
            means = [band[:: len(band) // MEAN_PIXELS | 1].mean(dtype=np.float64) for band in bands]
        return cls(
            list(image.shape),
            values.dtype.name,
            list(image.bands or ["grey"]),
            len(bands) in (1, 3) and all(np.array_equal(band, bands[0]) for band in bands[1:]),
            np.nan_to_num(means).tolist(),
            [_span(band) for band in bands] if is_deep else [],
            _white(bands) if is_deep else 255.0,
            *_detail(values[..., image.band_count // 2], excluded),
        )

    @property
    def is_deep(self) -> bool:
        """Whether its pixel type is any but 8-bit."""
        return self.dtype != "uint8"

    @property
    def band_count(self) -> int:
        """1 for grey, however it is stored."""
        return 1 if self.is_grey else len(self.names)


def _sample(image: Image) -> tuple[np.ndarray, np.ndarray | None]:
    """As `Image.read`; of a large image, windows one below the other."""
    if np.prod(image.shape) <= MOST_PIXELS:
        return image.read()
    sides = []
    for size in image.shape:
        starts = np.linspace(0, max(size - WINDOW, 0), WINDOWS_PER_SIDE, dtype=int)
        sides.append([slice(at, at + WINDOW) for at in np.unique(starts - starts % JPEG_BLOCK)])
    windows = np.ma.concatenate([image.crop(region).as_array() for region in product(*sides)])
    return Image(windows, bands=image.bands).read() if windows.count() else image.read()


def _span(band: np.ndarray) -> list[float]:
    """A band of nothing but undeclared nodata counts as blank."""
    span = range_without_outliers(lambda summarize, _: summarize(band, None), len(band))
    return [float(end) for end in span or (0, 0)]


def _white(bands: np.ndarray) -> float | None:
    least, greatest = float(bands.min()), float(bands.max())
    for white in USUAL_WHITES:
        if least >= 0 and greatest <= white:
            levels = bands * np.float32(255 / white)
            # Less than a step of 16 bits, and more than the rounding of float32.
            is_exact = np.abs(levels - levels.round()).max() < 1e-3
            if is_exact and (white > 1 or bands.dtype.kind == "f"):
                return white
    return None


def _detail(band: np.ndarray, excluded: np.ndarray | None) -> tuple[float, float]:
    """The blockiness and the sharpness of the middle of a band."""
    starts = (max(size - DETAIL_SIDE, 0) // 2 for size in band.shape)
    middle = tuple(slice(start, start + DETAIL_SIDE) for start in starts)
    valid = np.ones(band[middle].shape, bool) if excluded is None else ~excluded[middle]
    if min(valid.shape) <= 2 * JPEG_BLOCK or not valid.any():
        return 1.0, 0.0
    values = np.where(valid, band[middle], 0)
    if values.dtype == np.float64:  # It might overflow 32 bits.
        values = values / (np.abs(values).max() or 1)
    values = values.astype(np.float32)
    steps = np.array([_steps_by_phase(values, valid), _steps_by_phase(values.T, valid.T)])
    means, spread = steps.mean(axis=1), values[valid].std(dtype=np.float64)
    if not (means.all() and spread):
        return 1.0, float(means.mean() / (spread or 1))
    return float((steps.max(axis=1) / means).min()), float(means.mean() / spread)


def _steps_by_phase(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The mean step from a row to the next, for each place of that row in a JPEG block."""
    steps, pairs = np.abs(values[1:] - values[:-1]), valid[1:] & valid[:-1]
    phases = np.arange(len(pairs)) % JPEG_BLOCK
    totals = np.bincount(phases, np.einsum("ij,ij->i", steps, pairs.astype(np.float32)))
    return totals / np.maximum(np.bincount(phases, np.count_nonzero(pairs, axis=1)), 1)

"""The autocorrelation of the part of an image that repeats.

Light, noise and grain fill the spectrum evenly round each ring of frequencies, and a lattice adds
peaks to it. Keeping only the peaks leaves a clean pattern, or nothing.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

# The image is padded by half, so that offsets of up to half its size do not wrap round.
PADDING = 1.5
LEAST_DETAIL = 1e-6  # of the image's spread, once its shading is gone

# Slow changes are more often light than pattern, and the fastest are mostly jagged edges.
SLOWEST_CYCLES = 3  # across the image, at which the gain is a half
FAST_DAMPING = 7  # the gain falls as exp(−FAST_DAMPING · frequency²)
FASTEST_DAMPED = 0.45  # cycles per pixel, from which it falls no further

# Rings of frequencies are two cycles wide at first, and wider in proportion from about RING_KNEE.
RINGS_PER_E_FOLD = 7
RING_KNEE = 14
QUIET_SHARE = 1 / 3  # of a ring's frequencies, which hold no peak
BACKGROUND_FLOOR = 0.02  # of the mean power
# Noise passes ln(pixels) + this, times its mean, in about one image of fifty, and then too faintly
# to count.
PEAK_MARGIN = 4
PEAK_WIDTH = 5  # frequencies that are kept across each peak

LEAST_ENERGY = 0.02  # of the whole pattern's, by which an offset's product is divided
LEAST_OVERLAP = 0.2  # of the valid pixels, for an offset to be judged

LEAST_CURVATURE = 0.01  # of a peak's greatest; along a flatter direction it is a ridge
LONGEST_STEP = 0.7  # pixels, from the highest pixel to the true peak


@dataclass(frozen=True)
class Autocorrelation:
    """Correlations by (row, column) offset, with the zero offset in the middle of `values`.

    `normal` is the unit vector across the crests of the pattern's strongest wave.
    """

    values: np.ndarray
    normal: np.ndarray
    variance: float

    @property
    def reach(self) -> np.ndarray:
        """The largest offset along each axis."""
        return np.array(self.values.shape) // 2

    def at(self, offsets: np.ndarray) -> np.ndarray:
        """The correlation at fractional offsets, one in each row."""
        return ndimage.map_coordinates(
            self.values, (offsets + self.reach).T, order=1, mode="nearest"
        )

    def height_near(self, offset: np.ndarray) -> float:
        """The height of the peak that lies within a pixel of an offset."""
        corners = np.floor(offset).astype(int) + self.reach + [(0, 0), (0, 1), (1, 0), (1, 1)]
        corners = corners.clip(0, 2 * self.reach)
        highest = corners[[self.values[tuple(corners.T)].argmax()]]
        return float(subpixel_peaks(self.values, highest)[1][0])

    def peaks(self) -> tuple[np.ndarray, np.ndarray]:
        """The offsets and heights of the positive local maxima, shortest offset first."""
        values = self.values
        is_peak = (values == ndimage.maximum_filter(values, 3)) & (values > 0)
        is_peak[tuple(self.reach)] = False
        # On the rim, a slope cannot be told from a peak.
        is_peak[[0, -1]] = is_peak[:, [0, -1]] = False
        places, heights = subpixel_peaks(values, np.argwhere(is_peak))
        offsets = places - self.reach
        order = np.argsort(np.hypot(*offsets.T), kind="stable")
        return offsets[order], heights[order]


def subpixel_peaks(surface: np.ndarray, maxima: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Place local maxima between pixels, by the quadratic through each one's neighbours."""

    def beside(down: int, right: int) -> np.ndarray:
        return surface[tuple(((maxima + (down, right)) % surface.shape).T)].astype(float)

    top = beside(0, 0)
    slope = np.stack([beside(1, 0) - beside(-1, 0), beside(0, 1) - beside(0, -1)], axis=-1) / 2
    mixed = (beside(1, 1) + beside(-1, -1) - beside(1, -1) - beside(-1, 1)) / 4
    curvature = np.array(
        [
            [beside(1, 0) + beside(-1, 0) - 2 * top, mixed],
            [mixed, beside(0, 1) + beside(0, -1) - 2 * top],
        ]
    ).transpose(2, 0, 1)
    inverse = np.linalg.pinv(curvature, rcond=LEAST_CURVATURE, hermitian=True)
    step = np.clip(-np.einsum("nij,nj->ni", inverse, slope), -LONGEST_STEP, LONGEST_STEP)
    return maxima + step, top + np.maximum((slope * step).sum(axis=1) / 2, 0)


def periodic_autocorrelation(image: np.ndarray, denoise: bool = True) -> Autocorrelation | None:
    """Correlate an image, in which NaN is excluded, with itself. None if nothing in it repeats.

    Without `denoise` every frequency is kept, not only the peaks.
    """
    valid = np.isfinite(image)
    if not valid.any():
        return None
    detail = _without_shading(image, valid)
    scale = detail.std()
    if scale <= LEAST_DETAIL * image[valid].std() or not scale:
        return None
    detail = (detail / scale).astype(np.float32)
    shape = tuple(2 * fft.next_fast_len(int(PADDING * n / 2) + 2, real=True) for n in image.shape)
    down, across = fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])
    frequency = np.hypot(down, across)
    cycles = frequency * max(image.shape)

    gain = cycles**2 / (cycles**2 + SLOWEST_CYCLES**2)
    gain *= np.exp(-FAST_DAMPING * np.minimum(frequency, FASTEST_DAMPED) ** 2)
    taper = np.outer(*(np.hanning(n + 2)[1:-1] for n in image.shape)).astype(np.float32)
    power = np.abs(fft.rfft2(detail * taper, shape)) ** 2
    if denoise:
        background = _ring_background(power, cycles) + BACKGROUND_FLOOR * np.mean(power * gain**2)
        stands_out = power > background * (np.log(image.size) + PEAK_MARGIN)
        if not stands_out.any():
            return None
        in_peak = ndimage.maximum_filter(stands_out, PEAK_WIDTH, mode=("wrap", "constant"))
        gain *= in_peak / np.sqrt(background)
        gain /= gain.max()

    pattern = fft.irfft2(fft.rfft2(detail, shape) * gain.astype(np.float32), shape)
    pattern = pattern[: image.shape[0], : image.shape[1]] * valid
    return Autocorrelation(
        _correlate(pattern, valid, shape),
        _strongest_direction(pattern * taper, shape),
        float(np.mean(pattern[valid] ** 2) * scale**2),
    )


def _without_shading(image: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Subtract the best quadratic surface, and set excluded pixels to 0."""
    rows, columns = (np.vander(np.linspace(-1, 1, n), 5, increasing=True) for n in image.shape)
    centred = np.where(valid, image - image[valid].mean(), 0)
    i, j = np.array([(0, 0), (0, 1), (1, 0), (1, 1), (0, 2), (2, 0)]).T
    moments = rows.T @ valid @ columns
    target = (rows.T @ centred @ columns)[i, j]
    weights = np.linalg.lstsq(moments[i[:, None] + i, j[:, None] + j], target)[0]
    return (centred - (rows[:, i] * weights) @ columns[:, j].T) * valid


def _ring_background(power: np.ndarray, cycles: np.ndarray) -> np.ndarray:
    """The mean power that noise has at each frequency, judged by the quiet part of its ring."""
    position = RINGS_PER_E_FOLD * np.log1p(cycles / RING_KNEE)
    ring = position.astype(np.uint8).ravel()
    sizes = np.bincount(ring)
    rings = np.split(power.ravel()[np.argsort(ring, kind="stable")], np.cumsum(sizes)[:-1])
    quiet = np.array([np.quantile(values, QUIET_SHARE) for values in rings if values.size])
    # The power of noise is exponentially distributed, which relates a quantile to the mean.
    level = np.log(quiet / -np.log1p(-QUIET_SHARE) + 1e-12)
    return np.exp(np.interp(position, np.flatnonzero(sizes) + 0.5, level))


def _correlate(pattern: np.ndarray, valid: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The cosine between the pattern and its shifted copy, over the pixels that they share."""
    window = np.ix_(*(np.arange(-(n // 2) - 1, n // 2 + 2) for n in pattern.shape))
    values, squares, mask = (
        fft.rfft2(part.astype(np.float32), shape) for part in (pattern, pattern**2, valid)
    )
    product, energy, overlap = (
        fft.irfft2(first * second.conj(), shape)[window]
        for first, second in ((values, values), (squares, mask), (mask, mask))
    )
    energy = np.maximum(energy, LEAST_ENERGY * energy.max())
    cosine = product / np.sqrt(energy) / np.sqrt(energy[::-1, ::-1])
    return np.where(overlap > LEAST_OVERLAP * overlap.max(), cosine, 0)


def _strongest_direction(pattern: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    amplitude = np.abs(fft.fft2(pattern, shape))
    amplitude[0, 0] = 0
    strongest = np.array([np.unravel_index(amplitude.argmax(), shape)])
    place = subpixel_peaks(amplitude, strongest)[0][0]
    frequency = (place / shape + 0.5) % 1 - 0.5
    return frequency / np.hypot(*frequency)

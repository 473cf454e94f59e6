"""The colours of a painted picture, as 0xRRGGBB: its background, and those of its brushes."""

import numpy as np

from entrotex.errors import InputError

CLEAR = -1  # In place of a colour, where nothing is painted
BLACK, WHITE = 0x000000, 0xFFFFFF
PALE = 0xC0C0C0  # The bits that are set in the colours near white
CANVAS_SHARE = 0.7  # Of the pixels, above which white is the background and no class

# For telling a soft brush's blends from the colours that were chosen:
FEW_COLOURS, FEW_GREYS = 6, 24  # With no more than these, the edges are hard.
CANDIDATES, COMMONEST = 256, 16
SOLID_SHARE = 0.6  # Of a colour's pixels that lie inside a patch of it. A blend makes thin rims.
NEAR = 12.0  # In 8-bit levels: what rounding and colour management do to one colour


def colour_codes(pixels: np.ndarray) -> np.ndarray:
    """0xRRGGBB for 8-bit RGB or RGBA; `CLEAR` where it is less than half as opaque as any."""
    codes = pixels[..., 0].astype(np.int32)
    for channel in (1, 2):
        codes <<= 8
        codes |= pixels[..., channel]
    if pixels.shape[-1] == 4:
        codes[pixels[..., 3] <= pixels[..., 3].max() // 2] = CLEAR
    return codes


def hex_colour(code: int) -> str:
    return "transparent" if code == CLEAR else f"#{code:06x}"


def distinct(values: np.ndarray) -> np.ndarray:
    """As `np.unique`, but faster where equal values lie in runs."""
    flat = values.ravel()
    return np.union1d(flat[:1], flat[1:][flat[1:] != flat[:-1]])


def usual_background(codes: np.ndarray) -> int:
    """Transparency if there is any; else white, if it covers most of the picture; else black."""
    if (codes == CLEAR).any():
        return CLEAR
    is_pale = codes & PALE == PALE
    return WHITE if is_pale.mean() > CANVAS_SHARE and (codes == WHITE).any() else BLACK


def whiteness_of(codes: np.ndarray, background: int) -> float | None:
    if background == CLEAR:
        return None
    return float((codes == WHITE).mean() - (codes == BLACK).mean())


def without_blends(codes: np.ndarray, background: int | None) -> np.ndarray:
    """Undo a soft brush: a stroke's middle gets the brush's colour, and its rim becomes `CLEAR`.

    The brushes' colours are those that stand out from the background more than their neighbours
    do, less those that are close to another, or are thin and a mix of two others.
    """
    colours = distinct(codes)
    points = _points(colours)
    if len(colours) <= (FEW_GREYS if (points == points[:, :1]).all() else FEW_COLOURS):
        return codes
    from scipy.ndimage import maximum_filter
    from scipy.spatial import KDTree

    inverse, is_peak = np.searchsorted(colours, codes), codes != CLEAR
    if background not in (None, CLEAR):
        # On a canvas, a stroke fades towards its rim.
        strength = np.linalg.norm(points - _points(np.array([background])), axis=1)[inverse]
        is_peak &= strength == maximum_filter(strength, 3, axes=(-2, -1))
    steps = _steps(points.astype(np.int16)[inverse])
    peaks, even, flat = (
        np.bincount(inverse[is_peak & where], minlength=len(colours))
        for where in (True, steps < NEAR, steps == 0)
    )
    ranked = [each for each in np.argsort(-peaks)[:CANDIDATES] if peaks[each]]
    canvas = np.flatnonzero(colours == background).tolist() if background != CLEAR else []
    # From the rarest up, so that the blends that remain are judged by the colours that do.
    for each in ranked[::-1]:
        others = [other for other in ranked if other != each]
        if not others or each in canvas or flat[each] >= SOLID_SHARE * peaks[each]:
            continue
        near = np.linalg.norm(points[others] - points[each], axis=1).min() < NEAR
        ends = points[canvas + others[:COMMONEST]]
        is_mix = _distance_from_mixes(points[each], ends, points[others]) < NEAR
        if near or (is_mix and even[each] < SOLID_SHARE * peaks[each]):
            ranked.remove(each)
    if 2 * len(ranked) > len(colours):
        return codes

    gaps, nearest = KDTree(points[ranked]).query(points)
    is_brush = (gaps < NEAR)[inverse] & (codes != CLEAR)
    if np.count_nonzero(~is_brush & (codes != CLEAR)) > codes.size / 2:
        raise InputError("it looks like a photograph; save the strokes as a layer of their own")
    return np.where(is_brush & (is_peak | (steps < NEAR)), colours[ranked][nearest][inverse], CLEAR)


def _points(colours: np.ndarray) -> np.ndarray:
    return (colours[..., None] >> np.array([16, 8, 0], np.int32) & 255).astype(np.float32)


def _steps(pixels: np.ndarray) -> np.ndarray:
    """How far each pixel's colour is from that of the one below it or to its right."""
    down, across = (np.diff(pixels, axis=at, append=pixels.take([-1], at)) for at in (-3, -2))
    return np.maximum(np.abs(down), np.abs(across)).max(axis=-1)


def _distance_from_mixes(point: np.ndarray, firsts: np.ndarray, seconds: np.ndarray) -> float:
    """From the nearest of the line segments between any first and any second colour."""
    spans, offsets = seconds - firsts[:, None], point - firsts[:, None]
    shares = (np.vecdot(offsets, spans) / np.maximum(np.vecdot(spans, spans), 1)).clip(0, 1)
    return float(np.linalg.norm(offsets - shares[..., None] * spans, axis=-1).min())

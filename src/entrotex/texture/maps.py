"""The features of the window around each pixel, for any family."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.quantization import Quantization
from entrotex.arrays.tiling import Window, map_windows, windows_in
from entrotex.arrays.unwrapping import AUTO, ChannelAxis
from entrotex.errors import InputError
from entrotex.texture.columns import Column
from entrotex.texture.glcm.features import DEFAULT_MAP_FEATURES, FEATURES
from entrotex.texture.glcm.maps import MAX_LEVELS, MAX_PAIRS, glcm_map
from entrotex.texture.offsets import require_fit
from entrotex.texture.plan import Plan
from entrotex.texture.preparation.discretisation import bins_of_map
from entrotex.texture.preparation.pipeline import Grid, prepare_map
from entrotex.texture.regions import CORNER, OWNER, SHAPE, Regions
from entrotex.texture.registry import GLCM, LBP
from entrotex.texture.settings import TextureSettings

MAX_WINDOW = MAX_PAIRS
# Sliding a co-occurrence matrix along is faster than counting it afresh, except in a small cube.
SMALL_CUBE = 7**3


def texture_map(
    image: Any,
    features: str | Iterable[str] | None = None,
    radius: int | tuple[int, ...] = 3,
    *,
    families: str | Iterable[str] | None = None,
    mask: Any = None,
    spacing: Any = None,
    border: str = "shrink",
    workers: int | None = None,
    channel_axis: ChannelAxis = AUTO,
    **settings: Any,
) -> dict[str, Any]:
    """`texture_features` of the square (or cube) around each pixel, with the same bins for all.

    A window is a region of its own: no run, zone or neighbourhood reaches out of it. Only the
    windows of valid pixels are counted.

    Parameters
    ----------
    image, border, workers
        As in `entropy_map`.
    features : str or list of str, optional
        Single features or whole families. The default is that of `glcm_map`.
    radius : int, or one int per axis
        The window is 2 · radius + 1 wide, and holds at most 32,767 pixels.
    families, mask, spacing, channel_axis, **settings
        As in `texture_features`, with at most 4,096 levels. Re-segmentation narrows the mask.
        With `resample` the maps are NumPy arrays on the new grid.

    Returns
    -------
    dict of arrays of float64
        The same kind of array as `image`; NaN at excluded pixels, and where a window has nothing
        to count.

    Examples
    --------
    >>> stripes = np.tile([0, 0, 0, 1], (3, 1))
    >>> texture_map(stripes, "glszm_large_zone_emphasis", radius=1)["glszm_large_zone_emphasis"][1]
    array([36. , 81. , 22.5,  9. ])
    """
    if features is None and families is None and settings.get("names", "entrotex") == "entrotex":
        features = DEFAULT_MAP_FEATURES
    checked = TextureSettings(families, features, **settings)
    grey = Image.of(image, mask, channel_axis).grey().spatial()
    window = checked_window(grey, checked, radius, border)
    grid = Grid(grey, checked, spacing)
    grey = prepare_map(grey, checked, grid)
    return map_features(grey, checked, window, None, workers, grid.voxel_volume)


def checked_window(image: Image, settings: TextureSettings, radius: Any, border: str) -> Window:
    """The window, if the settings suit it. Its radii are all the halo that any family needs."""
    window = Window.checked(radius, border, image, MAX_WINDOW)
    counting = settings.plan(image).counting
    if GLCM.name in counting.families:
        offsets = list(map(tuple, counting.pairs.reshape(-1, 3).tolist()))
        require_fit(offsets, window.shape[-len(image.shape) :], "window")
    if LBP.name in counting.families and min(window.radii[-2:]) < settings.distance:
        raise InputError(
            f"a window of `radius` {radius} holds no ring at `distance` {settings.distance}"
        )
    return window


def map_features(
    image: Image,
    settings: TextureSettings,
    window: Window,
    bins: Quantization | None = None,
    workers: int | None = None,
    voxel_volume: float = 1.0,
) -> dict[str, Any]:
    """The maps of one band that is already prepared. Without `bins`, it sets its own."""
    columns = settings.chosen()
    if bins is None and any(column.family.binned for column in columns):
        bins = bins_of_map(image, settings, MAX_LEVELS)
    sliding = [column for column in columns if _slides(column, settings, image, window)]
    maps: dict[str, Any] = {}
    if sliding and bins:
        maps |= _sliding_maps(image, sliding, settings, window, bins, workers)
    window = window.within(image.shape)
    for binned in (True, False):
        names = [c.name for c in columns if c.family.binned == binned and c.name not in maps]
        if names:
            plan = replace(settings, families=None, features=names).plan(image)
            level_count = bins.levels if bins and binned else 0
            statistics = partial(_write_windows, plan, window.shape, level_count, voxel_volume)
            maps |= map_windows(statistics, names, image, bins if binned else None, window, workers)
    return {column.name: maps[column.name] for column in columns}


def _slides(column: Column, settings: TextureSettings, image: Image, window: Window) -> bool:
    """The choice rests on the settings alone, so that every tiling gives the same bits."""
    if column.family is not GLCM or column.key not in FEATURES or settings.names == "pyradiomics":
        return False
    counting, size = settings.plan(image).counting, np.prod(window.shape)
    is_small_cube = window.shape[0] > 1 and size <= SMALL_CUBE
    return not is_small_cube and counting.pairs.shape[1] * size <= MAX_PAIRS


def _sliding_maps(
    image: Image,
    columns: list[Column],
    settings: TextureSettings,
    window: Window,
    bins: Quantization,
    workers: int | None,
) -> dict[str, Any]:
    offsets = settings.plan(image).counting.pairs.reshape(-1, 3)[:, -len(image.shape) :]
    is_default = settings.offsets is None and settings.distance == 1
    same = ("symmetric", "aggregation", "q", "base", "normalize")
    maps = glcm_map(
        image,
        window.radii,
        [column.key for column in columns],
        None if is_default else settings.offsets or offsets,
        workers=workers,
        border=window.border,
        **{name: getattr(settings, name) for name in same},
        **bins.keywords(),
    )
    labelled = image.wrapping.labelled is not None
    return {c.name: maps[c.key].rename(c.name) if labelled else maps[c.key] for c in columns}


def _write_windows(
    plan: Plan,
    shape: tuple[int, ...],
    level_count: int,
    voxel_volume: float,
    tile: np.ndarray,
    results: list[np.ndarray],
) -> None:
    """Measure the window of each valid pixel of a tile, as a region."""
    inside = tuple(
        slice(side // 2, side // 2 + count)
        for side, count in zip(shape, windows_in(tile, shape), strict=True)
    )
    valid = tile[inside] >= 0 if plan.needs_levels else ~np.isnan(tile[inside])
    corners = np.argwhere(valid)
    boxes = np.zeros((len(corners), OWNER + 1), np.int64)
    boxes[:, CORNER], boxes[:, SHAPE] = corners, shape
    tile = np.ascontiguousarray(tile)
    levels, values = (tile, None) if plan.needs_levels else (None, tile)
    regions = Regions(plan.counting, boxes, levels, level_count, values, voxel_volume=voxel_volume)
    for result, found in zip(results, plan.measure_in_batches(regions), strict=True):
        result[valid] = found

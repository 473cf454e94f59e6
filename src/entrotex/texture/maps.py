"""The features of the window around each pixel, for any family."""

import math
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
from entrotex.kernels.matrices.samples import scatter
from entrotex.parallel import serial_blas
from entrotex.texture.columns import Column
from entrotex.texture.counting.regions import CORNER, NO_OWNERS, OWNER, SHAPE, Regions, VoxelSize
from entrotex.texture.glcm.features import DEFAULT_MAP_FEATURES, FEATURES
from entrotex.texture.glcm.sliding import can_slide, sliding_statistics
from entrotex.texture.offsets import require_fit
from entrotex.texture.plan import Plan, batch_size
from entrotex.texture.preparation.discretisation import bins_of_map
from entrotex.texture.preparation.for_maps import MapInputs, map_inputs
from entrotex.texture.preparation.pipeline import Preparation
from entrotex.texture.preparation.pyradiomics import with_label
from entrotex.texture.preparation.resegmentation import kept_range, masked_to
from entrotex.texture.registry import GLCM, LBP
from entrotex.texture.settings import TextureSettings
from entrotex.texture.study import channels_of

MAX_WINDOW, MAX_LEVELS = 32_767, 4096
DEFAULT_RADIUS = 3
# For many features of a small cube, counting afresh beats sliding, as it skips masked pixels.
SMALL_CUBE, MANY_FEATURES = 7**3, 16


@serial_blas()
def texture_map(
    image: Any,
    features: str | Iterable[str] | None = None,
    radius: int | tuple[int, ...] | None = None,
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
    radius : int, or one int per axis, optional
        The window is 2 · radius + 1 wide, and holds at most 32,767 pixels. The default is 3, or
        the `kernelRadius` of `params`. With PyRadiomics' names and a 2.5-D aggregation, one radius
        keeps the window within its slice.
    families, mask, spacing, channel_axis, **settings
        As in `texture_features`, with at most 4,096 levels. Re-segmentation narrows the mask.
        With `resample` the maps are NumPy arrays on the new grid. A Dask array is computed at
        once if you give `resample`, `z_score`, `filter` or `params`.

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
    is_ours = settings.get("names", "entrotex") == "entrotex" and not settings.get("params")
    if features is None and families is None and is_ours:
        features = DEFAULT_MAP_FEATURES
    checked = TextureSettings(families, features, **settings)
    grey = Image.measured(image, mask, channel_axis).grey().spatial()
    if checked.names == "pyradiomics":
        grey = with_label(grey, checked.pyradiomics["label"])
    channels = channels_of(checked, len(grey.shape), shape=False)
    windows = [checked_window(grey, each.settings, radius, border) for each in channels]
    preparation = Preparation(grey, checked, spacing)
    if checked.needs_surroundings:
        inputs = map_inputs(preparation, [each.filter for each in channels])
    else:
        limits = kept_range(grey.fold, checked)
        inputs = MapInputs([masked_to(grey, limits) if limits else grey], preparation.voxel)
    maps: dict[str, Any] = {}
    for channel, prepared, window in zip(channels, inputs.images, windows, strict=True):
        found = map_features(prepared, channel.settings, window, None, workers, inputs.voxel)
        maps |= {channel.named(name): values for name, values in found.items()}
    if inputs.centres is not None:
        for values in maps.values():
            fill_outside(np.asarray(values).reshape(inputs.centres.shape), inputs.centres, checked)
    return maps


def fill_outside(values: np.ndarray, centres: np.ndarray, settings: TextureSettings) -> None:
    np.copyto(values, settings.pyradiomics["initValue"], where=~centres)


def checked_window(image: Image, settings: TextureSettings, radius: Any, border: str) -> Window:
    """The window, if the settings suit it. Its radii are all the halo that any family needs."""
    for column in settings.chosen():
        if column.family.needs_geometry:
            raise InputError(f"{column.family.name} describes whole regions, and has no map")
    if radius is None:
        radius = settings.pyradiomics["kernelRadius"] if settings.params else DEFAULT_RADIUS
    is_flat = settings.names == "pyradiomics" and settings.in_plane and len(image.shape) == 3
    if is_flat and not np.iterable(radius):
        flat_axis = settings.pyradiomics["force2Ddimension"]
        radius = tuple(0 if axis == flat_axis else radius for axis in range(3))
    window = Window.checked(radius, border, image, MAX_WINDOW)
    counting = settings.plan(image).counting
    if GLCM.name in counting.families:
        offsets = list(map(tuple, counting.pairs.reshape(-1, 3).tolist()))
        require_fit(offsets, window.shape[-len(image.shape) :], "window")
        if counting.offsets and border == "shrink" and image.core is None:
            require_fit(offsets, image.shape, "image")
    if LBP.name in counting.families and min(window.radii[-2:]) < settings.distance:
        raise InputError(
            f"a window of `radius` {radius} holds no ring at `distance` {settings.distance}"
        )
    return window


def map_features(
    image: Image,
    settings: TextureSettings,
    window: Window,
    bins: Quantization | None,
    workers: int | None,
    voxel: VoxelSize,
) -> dict[str, Any]:
    """The maps of one band that is already prepared. Without `bins`, it sets its own."""
    columns = settings.chosen()
    if bins is None and any(column.family.binned for column in columns):
        bins = bins_of_map(image, settings, MAX_LEVELS)
    sliding = _sliding_columns(image, settings, window)
    window, maps = window.within(image.shape), dict[str, Any]()
    if sliding and bins:
        formulas, names = [c.formula for c in sliding], [c.name for c in sliding]
        statistics = sliding_statistics(
            formulas, settings.plan(image).counting, window, bins.levels
        )
        maps |= map_windows(statistics, names, image, bins, window, workers)
    for binned in (True, False):
        names = [c.name for c in columns if c.family.binned == binned and c not in sliding]
        if names:
            plan = settings.plan(image, tuple(names))
            level_count = bins.levels if bins and binned else 0
            statistics = partial(_write_windows, plan, window.shape, level_count, voxel)
            maps |= map_windows(statistics, names, image, bins if binned else None, window, workers)
    return {column.name: maps[column.name] for column in columns}


def _sliding_columns(image: Image, settings: TextureSettings, window: Window) -> list[Column]:
    """The co-occurrence features for which one matrix slides over the image.

    The choice does not depend on the pixels, so that every tiling gives the same bits.
    """
    columns = [c for c in settings.chosen() if c.family is GLCM and c.key in FEATURES]
    is_small_cube = window.shape[0] > 1 and math.prod(window.shape) <= SMALL_CUBE
    if is_small_cube and len(columns) >= MANY_FEATURES and image.mask is not None:
        return []
    return columns if columns and can_slide(settings.plan(image).counting, window) else []


def _write_windows(
    plan: Plan,
    shape: tuple[int, ...],
    level_count: int,
    voxel: VoxelSize,
    tile: np.ndarray,
    results: list[np.ndarray],
) -> None:
    """Measure the window of each valid pixel of a tile, as a region."""
    inside = tuple(
        slice(side // 2, side // 2 + count)
        for side, count in zip(shape, windows_in(tile, shape), strict=True)
    )
    valid = tile[inside] >= 0 if plan.needs_levels else ~np.isnan(tile[inside])
    boxes = np.zeros((np.count_nonzero(valid), OWNER + 1), np.int64)
    boxes[:, CORNER], boxes[:, SHAPE] = np.argwhere(valid), shape
    tile = np.ascontiguousarray(tile)
    levels, values = (tile, None) if plan.needs_levels else (None, tile)
    regions = Regions(plan.counting, boxes, levels, level_count, values, NO_OWNERS, voxel)
    batches = -(-len(boxes) // batch_size(math.prod(shape)))
    for batch in np.array_split(boxes, batches):
        for result, found in zip(results, plan.measure(replace(regions, boxes=batch)), strict=True):
            scatter(found, batch, result)

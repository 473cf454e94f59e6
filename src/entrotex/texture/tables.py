"""The features of whole regions: of a masked image, or of every label of a label image."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.quantization import EXCLUDED, Quantization
from entrotex.arrays.regions import as_volume
from entrotex.arrays.unwrapping import AUTO, ChannelAxis
from entrotex.arrays.validity import included
from entrotex.parallel import serial_blas
from entrotex.texture.counting.regions import OWNER, SHAPE, Regions
from entrotex.texture.offsets import require_fit
from entrotex.texture.plan import Plan
from entrotex.texture.preparation.cutting import (
    Cutout,
    checked_labels,
    cut_labelled,
    cut_masked,
    labelled_boxes,
    marked_region,
)
from entrotex.texture.preparation.discretisation import bins_for, common_span
from entrotex.texture.preparation.mosaics import mosaics
from entrotex.texture.preparation.pipeline import Preparation
from entrotex.texture.preparation.pyradiomics import with_label
from entrotex.texture.preparation.resegmentation import resegmented
from entrotex.texture.region_table import RegionTable, measure_cutout
from entrotex.texture.settings import TextureSettings
from entrotex.texture.study import channels_of


class NoPairsWarning(RuntimeWarning):
    """A region holds nothing for a family to count, such as a pair, so its features are NaN."""


class Features(dict[str, float]):
    """Features by name, with the `quantization` behind them, and the `reason` for any doubt."""

    quantization: Quantization
    reason: str | None = None


@serial_blas()
def texture_features(
    image: Any,
    mask: Any = None,
    families: str | Iterable[str] | None = None,
    spacing: Any = None,
    *,
    channel_axis: ChannelAxis = AUTO,
    **settings: Any,
) -> Features:
    """Texture features of an image, a volume or a masked region of one, as IBSI defines them.

    Only the box around the mask is read.

    Parameters
    ----------
    image, mask, channel_axis
        As in `quantize`.
    families : str or list of str, optional
        `intensity`, `histogram`, `glcm`, `glrlm`, `glszm`, `gldzm`, `ngtdm`, `ngldm`, `lbp`, or
        `all` of those; and `morphology`, `local_intensity` and `ivh`. The default is `glcm`; with
        another tool's `names`, it is all of the first nine that the tool has.
    spacing : float, or one for each axis, optional
        The size of a pixel, in millimetres or as text with a unit. An array from `read_volume`
        brings its own.
    features : str or list of str, optional
        Single features, such as `contrast` or `glrlm_tsallis`. `all` adds the six entropy
        measures to each family.
    names : str
        `entrotex`; `ibsi`, for its tags; or `pyradiomics`, for its columns and its conventions.
    aggregation : str
        As in `glcm_features`. Families without directions take only its 2-D, 2.5-D or 3-D.
    distance : int
        In pixels: the offset of `glcm`, the reach of `ngtdm` and `ngldm`, and the radius of `lbp`.
    offsets, symmetric, q, base, normalize
        As in `glcm_features`.
    levels, bin_width, value_range, percentiles
        As in `quantize`. The default is 32 levels; with PyRadiomics' names, a width of 25.
    range_from : str, optional
        With `region` the bins span the region's lowest to highest value, which is IBSI's fixed
        bin number, and the default under another tool's `names`. `run` and `image` leave out a
        few extreme pixels, as `quantize` does.
    z_score : str, optional
        First give the values a mean of 0 and a deviation of 1, over the `image` or the `region`.
    resample : float, or one for each axis, optional
        Interpolate to this spacing, in the unit of the image's or as text such as "0.5um". With a
        2-D or 2.5-D aggregation, only within slices. Among several lengths, 0 keeps an axis.
    interpolation : str, optional
        `linear`, `cubic` or `nearest`. The default is `linear`; with PyRadiomics' names, `cubic`.
    rounding : bool, optional
        Whether to round the resampled values. By default integers and Hounsfield units are.
    resegment : (low, high), optional
        Exclude the values outside this range. With `bin_width`, the bins start at `low`.
    outliers : float, optional
        Then exclude those more than this many standard deviations from the region's mean.
    filter : str or list of str, optional
        Measure the response to a filter of `filter_image`, such as "log:sigma_mm=1.5"; "none" is
        the image itself. With several, a column's name starts with its filter's.
    ivh_levels, ivh_bin_width : optional
        The bins of the intensity-volume histogram.
    params : path or dict, optional
        A parameter file of PyRadiomics, in place of all the settings but `families` and `features`.

    Returns
    -------
    dict of float
        Its attribute `quantization` is the one that was used, for the last filter if there are
        several. A family with nothing to count gives NaN, and then the attribute `reason` and a
        `NoPairsWarning` say why.

    References
    ----------
    Zwanenburg et al., The Image Biomarker Standardization Initiative, Radiology 295:328-338 (2020).

    Examples
    --------
    >>> texture_features([[1, 1], [1, 5]], features=["intensity_mean", "glszm_zone_percentage"])
    {'intensity_mean': 2.0, 'glszm_zone_percentage': 0.5}
    """
    checked = TextureSettings(families, **settings)
    measured = measure_regions(Image.measured(image, mask, channel_axis), checked, None, spacing)
    tables = [table for (table,) in measured]
    result = Features()
    for table in tables:
        result.update(zip(table.names, table.values[:, 0].tolist(), strict=True))
    result.quantization = tables[-1].quantizations[0]
    result.reason = "; ".join(dict.fromkeys(n for each in tables for n in each.notes(0))) or None
    if any(table.undefined.get(0) for table in tables):
        warnings.warn(f"features are NaN: {result.reason}", NoPairsWarning, stacklevel=2)
    return result


@serial_blas()
def region_features(
    image: Any,
    labels: Any,
    families: str | Iterable[str] | None = None,
    spacing: Any = None,
    *,
    mask: Any = None,
    channel_axis: ChannelAxis = AUTO,
    **settings: Any,
) -> dict[str, np.ndarray]:
    """`texture_features` of every region of a label image, all counted in one go.

    The regions share their bins, so that they can be compared, unless `range_from` is `region`
    or they have another tool's `names`.

    Parameters
    ----------
    labels : array_like
        A whole number for each pixel; 0 is no region.
    image, families, spacing, mask, channel_axis, **settings
        As in `texture_features`.

    Returns
    -------
    dict of arrays
        `label`, in ascending order; `pixels`, how many were counted; and each feature. Give it to
        `pandas.DataFrame` for a table.

    Examples
    --------
    >>> region_features([[1, 3], [5, 9]], [[7, 7], [0, 8]], features="intensity_mean")
    {'label': array([7, 8]), 'pixels': array([2, 1]), 'intensity_mean': array([2., 9.])}
    """
    checked = TextureSettings(families, **settings)
    columns: dict[str, np.ndarray] = {}
    grey = Image.measured(image, mask, channel_axis)
    for tables in measure_regions(grey, checked, labels, spacing):
        names = "label", "pixels", *tables[0].names
        rows = zip(*([each.labels, each.pixels, *each.values] for each in tables), strict=True)
        found = dict(zip(names, map(np.concatenate, rows), strict=True))
        order = found["label"].argsort()
        columns |= {name: column[order] for name, column in found.items()}
    return columns


def measure_regions(
    image: Image, settings: TextureSettings, labels: Any = None, spacing: Any = None
) -> list[list[RegionTable]]:
    """Prepare, bin and measure the regions of one frame. Without `labels` there is one.

    Each channel gets one table or several, which together hold each region once.
    """
    image = image.grey().spatial()
    if labels is None and settings.names == "pyradiomics":
        image = with_label(image, settings.pyradiomics["label"])
    channels = channels_of(settings, len(image.shape))
    plans = [channel.settings.plan(image) for channel in channels]
    if plans[-1].counting.offsets and not settings.resample:
        require_fit(list(plans[-1].counting.offsets), image.shape, "image")
    if labels is not None:
        labels = checked_labels(labels, image)
        image = image.loaded() if settings.needs_surroundings else image
    filters = list(dict.fromkeys(channel.filter for channel in channels))
    preparation = Preparation(image, settings, spacing, many=labels is not None)
    cutouts: Iterable[tuple[Any, Cutout]] = _cutouts(preparation, labels, filters, plans)

    everyone = defaultdict(list)
    if labels is not None and not channels[-1].settings.own_bins:
        cutouts = list(cutouts)
        for filter, cutout in cutouts:
            everyone[filter].append(cutout)
    tables: list[list[RegionTable]] = [[] for _ in channels]
    bins: dict[int, Quantization | None] = {}
    for filter, cutout in cutouts:
        for at, (own, its_filter, _) in enumerate(channels):
            if its_filter == filter:
                if at not in bins and not own.own_bins:
                    span = common_span(everyone.get(filter, [cutout]), own.binning)
                    bins[at] = bins_for(span, own)
                tables[at].append(measure_cutout(cutout, channels[at], plans[at], bins.get(at)))
    none = np.empty(0, int)
    for channel, plan, found in zip(channels, plans, tables, strict=True):
        if not found:
            names = tuple(map(channel.named, plan.names))
            found.append(RegionTable(names, none, none, np.empty((len(names), 0)), [], {}, {}))
    return tables


def _cutouts(
    preparation: Preparation, labels: np.ndarray | None, filters: list[Any], plans: list[Plan]
) -> Iterator[tuple[Any, Cutout]]:
    """Each region in the response to each filter."""
    image, settings, voxel = preparation.image, preparation.settings, preparation.voxel
    margin = max(plan.margin_mm for plan in plans)
    if not (settings.needs_surroundings or margin):
        if labels is None:
            plain = [cut_masked(image, voxel)]
        else:
            reach = None if plans[0].needs_geometry else settings.reach
            plain = cut_labelled(image, labels, voxel, reach)
        yield from ((None, resegmented(cutout, settings)) for cutout in plain)
    elif labels is None:
        yield from zip(
            filters, preparation.cutouts(*marked_region(image), filters, margin), strict=True
        )
    else:
        each_label = _each_label(preparation, labels, filters, margin)
        yield from ((filter, cutout) for filter, _, cutout in mosaics(each_label, margin > 0))


def _each_label(
    preparation: Preparation, labels: np.ndarray, filters: list[Any], margin_mm: float
) -> Iterator[tuple[Any, None, Cutout]]:
    """Each label is prepared as a mask of its own, so that its row is what that mask gives."""
    image = preparation.image
    for label, box in labelled_boxes(labels).items():
        inside = labels[box] == label
        if image.mask is not None:
            inside &= included(image.mask[box])
        cutouts = preparation.cutouts(box, inside, filters, margin_mm, label)
        yield from ((filter, None, each) for filter, each in zip(filters, cutouts, strict=True))


def measure_levels(planes: list[np.ndarray], levels: int, settings: TextureSettings) -> np.ndarray:
    """A table of (column, plane), for planes that are already binned as `quantize` bins them."""
    shapes = np.array([as_volume(plane).shape for plane in planes])
    stack = np.full((len(planes), *shapes.max(axis=0)[1:]), EXCLUDED, np.int32)
    boxes = np.zeros((len(planes), OWNER + 1), np.int64)
    boxes[:, 0], boxes[:, SHAPE] = range(len(planes)), shapes
    for layer, plane in zip(stack, planes, strict=True):
        layer[: plane.shape[-2], : plane.shape[-1]] = plane
    plan = settings.plan(Image(stack[0]))
    return plan.measure(Regions(plan.counting, boxes, stack, levels))

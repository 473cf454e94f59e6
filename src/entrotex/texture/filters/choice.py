"""Make a filter from its name and its parameters, and apply it to a user's image."""

import re
from dataclasses import MISSING, fields
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.storage import is_lazy
from entrotex.arrays.unwrapping import AUTO, ChannelAxis
from entrotex.errors import InputError
from entrotex.parallel import limit_workers, serial_blas
from entrotex.texture.filters.base import Filter, checked
from entrotex.texture.filters.fourier import Gabor, RieszLog, RieszSimoncelli, Simoncelli
from entrotex.texture.filters.separable import LaplacianOfGaussian, Laws, Mean, Unfiltered, Wavelet

_SEPARABLE = Unfiltered, Mean, LaplacianOfGaussian, Laws, Wavelet
FILTERS = {each.kind: each for each in (*_SEPARABLE, Gabor, Simoncelli, RieszLog, RieszSimoncelli)}


@serial_blas()
def filter_image(
    image: Any,
    filter: str,
    spacing: Any = None,
    *,
    channel_axis: ChannelAxis = AUTO,
    **parameters: Any,
) -> Any:
    """The response of an image or a volume to a filter, as IBSI defines it.

    Parameters
    ----------
    image, channel_axis
        As in `quantize`. A masked or nodata pixel is NaN in the response, and its neighbours
        see the nearest valid pixel in its place.
    filter : str
        `mean`, `log`, `laws`, `gabor`, `wavelet`, `simoncelli`, `riesz_log` or `riesz_simoncelli`.
    spacing : float, or one for each axis, optional
        The size of a pixel in millimetres. Without it, lengths count pixels.
    dimensions : int
        2 filters each slice of a volume alone.
    padding : str
        What lies beyond the edges: `mirror`, `nearest`, `periodic` or `zero`.
    **parameters
        The filter's own, such as `sigma_mm`; the manual's page on filters lists them. The letters
        of a `kernel` or a `band`, and a `riesz_order`, go x, y, z: column, row, slice.

    Returns
    -------
    array of float32
        Of the image's shape and kind, without any bands. A Dask array stays lazy.

    Examples
    --------
    >>> filter_image([[0, 0, 9], [0, 0, 0]], "mean", support=3, padding="zero")
    array([[0., 1., 1.],
           [0., 1., 1.]], dtype=float32)
    """
    grey = Image.measured(image, None, channel_axis).grey().spatial()
    chosen = make_filter(filter, parameters, len(grey.shape))
    steps = _spacing(grey, spacing, chosen)

    def respond(values: np.ndarray) -> np.ndarray:
        plain, missing = Image(values).read()
        return chosen.respond(plain, steps, None, missing).astype(np.float32, copy=False)

    if is_lazy(grey.values):
        response = _lazily(partial(_on_one_thread, respond), grey.values, chosen, steps)
    else:
        response = respond(grey.values)
    return grey.wrapping.wrap(response, chosen.name, {"filter": str(chosen)})


def parse_filters(text: str, axes: int = 3, in_plane: bool = False) -> list[Filter]:
    """The filter that a text names, for an image with this many axes. A wavelet without a band
    stands for all its bands. With `in_plane`, the default is to filter within slices.

    >>> [each.name for each in parse_filters("log:sigma_mm=1.5,padding=zero")]
    ['log_sigma_mm_1.5_padding_zero']
    >>> [each.band for each in parse_filters("wavelet:wavelet=haar", axes=2)]
    ['LL', 'LH', 'HL', 'HH']
    """
    kind, _, rest = map(str.strip, text.partition(":"))
    parameters: dict[str, Any] = {}
    # A comma before a digit lies within a riesz_order.
    for pair in filter(str.strip, re.split(r",(?!\s*\d)", rest)):
        name, equals, value = map(str.strip, pair.partition("="))
        if not equals or name in parameters:
            raise InputError(
                f"the filter {text!r} {'repeats' if equals else 'has no value for'} {name}; "
                "write it like log:sigma_mm=1.5,padding=zero"
            )
        parameters[name] = value.replace(",", " ") if name == "riesz_order" else value
    if in_plane:
        parameters.setdefault("dimensions", 2)
    if kind.lower() != "wavelet" or "band" in parameters:
        return [make_filter(kind, parameters, axes)]
    bands = product("LH", repeat=checked("dimensions", parameters.get("dimensions", axes)))
    return [make_filter(kind, parameters | {"band": "".join(band)}, axes) for band in bands]


def make_filter(kind: str, parameters: dict[str, Any], axes: int) -> Filter:
    """For an image with this many axes. A parameter that is None counts as not given."""
    if not isinstance(kind, str) or (kind := kind.lower()) not in FILTERS:
        raise InputError(f"the filter {kind!r} is unknown; choose from {', '.join(FILTERS)}")
    defaults = {field.name: field.default for field in fields(FILTERS[kind])}
    given = {name: value for name, value in parameters.items() if value is not None}
    if unknown := [name for name in given if name not in defaults]:
        raise InputError(f"the {kind} filter has no {unknown[0]}; it takes {', '.join(defaults)}")
    if lacking := [name for name in defaults if defaults[name] is MISSING and name not in given]:
        raise InputError(f"the {kind} filter needs its {' and '.join(lacking)}")
    given = {name: checked(name, value) for name, value in given.items()}
    if given.setdefault("dimensions", min(axes, defaults["dimensions"])) > axes:  # type: ignore
        raise InputError("the filter has 3 dimensions, but the image is one plane")
    if axes == 2 and given.get("orthogonal_planes"):
        raise InputError("the filter's orthogonal_planes needs a volume; the image is one plane")
    return FILTERS[kind](**given)


def _spacing(image: Image, given: Any, chosen: Filter) -> tuple[float, ...]:
    if given is None and image.plane_spacing and (plane := image.plane_pixel_size):
        return chosen.spacing_in_stack([1000 * metres for metres in plane])
    if given is None:
        return tuple(1000 * metres for metres in image.pixel_size or [0.001] * len(image.shape))
    try:
        steps = np.array(given, float).ravel().tolist()
    except (TypeError, ValueError):
        steps = []
    if len(steps) == 3 and len(image.shape) == 2 and image.wrapping.flat_axes:
        steps = list(image.wrapping.slice_first(steps)[1:])
    if len(steps) not in (1, len(image.shape)) or not all(0 < step < np.inf for step in steps):
        raise InputError(
            f"`spacing` is {given!r}; it must be a length above 0, or one for each axis"
        )
    return tuple(steps * (len(image.shape) // len(steps)))


def _on_one_thread(respond: Any, values: np.ndarray) -> np.ndarray:
    """Dask already gives each core a chunk."""
    with limit_workers(1):
        return respond(values)


def _lazily(respond: Any, values: Any, chosen: Filter, steps: tuple[float, ...]) -> Any:
    """Chunk by chunk, except along the axes that the filter needs whole."""
    halo = {}
    for axis, reach in enumerate(chosen.margin(steps, gaps=True)):
        if reach is None or reach >= values.shape[axis] or (reach and chosen.padding == "periodic"):
            values, reach = values.rechunk({axis: -1}), 0
        halo[axis] = reach
    meta = np.empty((0,) * values.ndim, np.float32)
    return values.map_overlap(respond, halo, boundary="none", dtype=np.float32, meta=meta)

"""Read any supported file as an array."""

from itertools import islice
from pathlib import Path

import numpy as np

from entrotex.arrays.bands import RGB
from entrotex.arrays.image import Image
from entrotex.arrays.place import Place
from entrotex.arrays.spaced import Spacing, with_spacing
from entrotex.errors import InputError
from entrotex.io.reading import Reading
from entrotex.io.sources import Source, one_source


def read_image(
    path: str | Path,
    pages: str | None = None,
    *,
    pixel_size: str | None = None,
    series: str | int | None = None,
    alpha: bool | None = None,
) -> np.ndarray:
    """Read a photograph as its viewer shows it, and a measurement in its physical scale.

    The content decides the format, not the suffix. EXIF orientation, a photograph's palette and
    CMYK are applied, and so is any scale and offset. A display table or an inverted display
    changes no number. Pixels of fewer than 8 bits are spread over 0 to 255.

    Parameters
    ----------
    path : str or Path
        A photograph, a TIFF, a GIS raster or a scan. A scan gives its middle slice, a stack its
        first page and a time series its first frame; `read_volume` gives the others.
    pages : {"depth", "channel", "time", "position"}, optional
        What the pages of a stack are, if the file does not say. Several are joined by commas.
    pixel_size : str, optional
        Such as "0.05mm", if the file does not say.
    series : str or int, optional
        Which of a file's images to read: its name, or its number from 1.
    alpha : bool, optional
        Whether a last band that could be transparency or a measurement is transparency.

    Returns
    -------
    ndarray
        (rows, columns) or (rows, columns, bands). Colour is red, green, blue. Alpha is not a band:
        where it is zero, or where there is nodata, the result is a masked array. It carries any
        pixel size with it, through slicing and arithmetic, to the functions that need one.

    Examples
    --------
    >>> import skimage.data
    >>> read_image(Path(skimage.data.__file__).with_name("brick.png")).shape
    (512, 512)
    """
    reading = Reading(pages, pixel_size, series, alpha)
    source = Source.file(Path(path), reading)
    image = source.loaded(next(source.open().frames())[1])
    return _as_array(image.picture(), image.place)


def read_volume(
    path: str | Path,
    pages: str | None = None,
    frame: int | None = None,
    *,
    pixel_size: str | None = None,
    series: str | int | None = None,
    alpha: bool | None = None,
    suv: bool = False,
) -> np.ndarray:
    """Read a whole scan or stack, with the axes (slice, row, column) and any bands last.

    Parameters
    ----------
    path : str or Path
        A NIfTI, NRRD or MetaImage file, a multi-page TIFF, a multi-frame DICOM file, or the folder
        of one DICOM series. NIfTI's axes (i, j, k) come reversed, as (k, j, i).
    pages, pixel_size, series, alpha : optional
        As for `read_image`.
    frame : int, optional
        Of a file with several times, positions or echoes, which to read, counted from 1.
    suv : bool
        Convert a DICOM PET scan to SUV by body weight, from its own tags.

    Returns
    -------
    ndarray
        Masked where the file has no data. An image makes one slice. The array carries the spacing,
        as that of `read_image` does.

    Examples
    --------
    >>> import skimage.data
    >>> read_volume(Path(skimage.data.__file__).with_name("brick.png")).shape
    (1, 512, 512)
    """
    source = one_source(Path(path), Reading(pages, pixel_size, series, alpha, suv))
    image = source.open()
    count = int(np.prod(image.values.shape[: len(image.frame_axes)]))
    if frame is None and count > 1:
        raise InputError(
            f"{path} has {count} frames along {' and '.join(image.frame_axes)}, which is not a "
            "depth; choose one with `frame`, or declare its `pages`"
        )
    if frame is not None and not 1 <= frame <= count:
        raise InputError(f"{path} has no frame {frame}; its frames are 1 to {count}")
    _, image = next(islice(image.frames(), (frame or 1) - 1, None))
    values = _as_array(source.loaded(image), image.place)
    return values if len(image.shape) == 3 else values[None]


def _as_array(image: Image, place: Place) -> np.ndarray:
    if image.is_colour:
        image = image.select([image.bands.index(colour) + 1 for colour in RGB])
    if not image.plane_steps:
        return image.values
    depth = image.spacing[:-2] if image.spacing else (None,)
    steps = (*depth, *image.plane_steps, None)[: image.values.ndim]
    # Without its place, a raster in degrees has no size on the ground.
    spacing = Spacing(steps, image.unit, image.nominal or place.is_distorted)
    return with_spacing(image.values, spacing)

"""Read any supported file as its own viewer shows it."""

from pathlib import Path

import numpy as np

from entrotex.io.sources import Source, one_source


def read_image(path: str | Path) -> np.ndarray:
    """Read an image file as its own viewer shows it.

    The content decides the format, not the suffix. EXIF orientation, palettes, CMYK, and DICOM's
    rescaling and inversion are applied. Pixels of fewer than 8 bits are spread over 0 to 255.

    Parameters
    ----------
    path : str or Path
        A PNG, JPEG, TIFF, GeoTIFF, HEIC, AVIF, WebP, BMP, GIF, PNM, DICOM or NIfTI file.
        A scan gives its middle slice and a multi-page file its first page;
        `read_volume` gives them all.

    Returns
    -------
    ndarray
        (rows, columns) or (rows, columns, channels), in the file's own pixel type. Alpha is not
        a channel: where it is zero, or where there is nodata, the result is a masked array.

    Examples
    --------
    >>> import skimage.data
    >>> read_image(Path(skimage.data.__file__).with_name("brick.png")).shape
    (512, 512)
    """
    return Source.file(Path(path)).load().picture().values


def read_volume(path: str | Path) -> np.ndarray:
    """Read a whole scan or stack, with the axes (slice, row, column) and any channels last.

    Parameters
    ----------
    path : str or Path
        A NIfTI file, a multi-page TIFF, a multi-frame DICOM file, or the folder of one DICOM
        series. NIfTI's axes (i, j, k) come reversed, as (k, j, i).

    Returns
    -------
    ndarray
        In the file's own pixel type, masked where it has no data. An image makes one slice.

    Examples
    --------
    >>> import skimage.data
    >>> read_volume(Path(skimage.data.__file__).with_name("brick.png")).shape
    (1, 512, 512)
    """
    image = one_source(Path(path)).load()
    return image.values if len(image.shape) == 3 else image.values[None]

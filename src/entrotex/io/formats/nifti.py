"""NIfTI volumes, through nibabel."""

import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from entrotex.arrays.bands import RGB, numbered
from entrotex.arrays.image import Image
from entrotex.arrays.place import Place
from entrotex.errors import InputError
from entrotex.io.decoding import rescaled
from entrotex.io.formats import check_size


def read(path: Path, indices: bool) -> Image:
    image = nibabel.load(path, mmap=False)
    if not isinstance(image, nibabel.Nifti1Image):
        raise InputError(f"{path} is not a NIfTI image")
    columns, rows, slices, *more = (*image.shape, 1, 1)
    check_size(path, (slices, rows, columns), math.prod(more))
    stored: Any = image.dataobj
    pixels = rescaled(stored.get_unscaled(), float(stored.slope), float(stored.inter))
    # NIfTI's first axis runs fastest, so reversing the axes copies nothing.
    volumes = pixels.T.reshape(-1, *([slices] if slices > 1 else []), rows, columns)

    bands: tuple[str, ...] = ()
    pixels = volumes[0]
    if len(volumes) > 1:
        bands, pixels = numbered(len(volumes)), np.moveaxis(volumes, 0, -1)
    elif pixels.dtype.names:
        bands, pixels = RGB, np.stack([pixels[name] for name in "RGB"], axis=-1)
    placed = image.header["sform_code"] or image.header["qform_code"]
    return Image(
        pixels, bands=bands, place=Place(image.affine if placed else None, nifti=image.header)
    )

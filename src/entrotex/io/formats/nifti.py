"""NIfTI volumes, through nibabel."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from isal import igzip  # It unpacks nearly three times as fast as gzip.
from nibabel.arrayproxy import ArrayProxy
from nibabel.spatialimages import HeaderDataError

from entrotex.arrays.bands import RGB
from entrotex.arrays.image import Image
from entrotex.arrays.place import Place
from entrotex.io.formats import GZIP, Request, check_size
from entrotex.io.formats.axes import GRID, arranged
from entrotex.io.formats.decoding import rescaled
from entrotex.io.formats.geometry import placed_scan

_UNITS = {1: "m", 3: "µm"}  # By NIfTI's codes. Any other is taken for millimetres.
_QUATERNION = ("quatern_b", "quatern_c", "quatern_d")


def read(path: Path, request: Request) -> Image:
    with open_nifti(path) as file:
        header = read_header(file)
        shape: tuple[int, ...] = header.get_data_shape()
        columns, rows, slices, *more = (*shape, 1, 1)
        check_size(path, (slices, rows, columns), math.prod(more))
        stored = ArrayProxy(file, header, mmap=False)
        pixels = rescaled(stored.get_unscaled(), float(stored.slope), float(stored.inter))
        file.read(1)  # Only at its end does gzip test the checksum.
    # NIfTI's first axis runs fastest, so reversing the axes copies nothing.
    volumes = pixels.T.reshape(-1, slices, rows, columns)
    if volumes.dtype.names:
        image = arranged(np.stack([volumes[0][name] for name in "RGB"]), ["channel", *GRID], RGB)
    else:
        image = arranged(volumes, ["channel", *GRID])
        if math.prod(more[1:]) == 1:  # The fourth axis is time; a vector lies along the fifth.
            image = replace(image, quantities=dict.fromkeys(image.bands, "signal"))

    return _placed(image, header)


def _placed(image: Image, header: Any) -> Image:
    """By the sform, as nibabel and FSL do. ITK often takes the qform, where the two differ."""
    unit = _UNITS.get(int(header["xyzt_units"]) % 8, "mm")
    if not (header["sform_code"] or header["qform_code"]):
        spacing = tuple(header["pixdim"][len(image.shape) : 0 : -1].tolist())
        return replace(image, place=Place(nifti=header), spacing=spacing, unit=unit)
    image = placed_scan(image, header.get_best_affine(), unit)
    others = image.place.alternatives
    with suppress(HeaderDataError, ValueError):  # A qform that makes no sense is no alternative.
        qform = header.get_qform()
        if header["qform_code"] and np.isfinite(qform).all():
            differs = not np.allclose(qform, header.get_best_affine(), atol=1e-4)
            others += (placed_scan(image, qform, unit).place.affine,) * differs  # type: ignore[operator]
    return replace(image, place=replace(image.place, nifti=header, alternatives=others))


def open_nifti(path: Path) -> Any:
    """By its content: nibabel would go by the suffix."""
    with path.open("rb") as file:
        return igzip.open(path) if file.read(2) == GZIP else path.open("rb")


def read_header(file: Any) -> Any:
    is_second = file.read(8)[4:] == b"n+2\0"
    file.seek(0)
    header: Any = (nibabel.Nifti2Header if is_second else nibabel.Nifti1Header).from_fileobj(file)
    # By the standard, pixels never start within the header. nibabel would read them from there.
    header.set_data_offset(max(header.get_data_offset(), header.single_vox_offset))
    # Rounding can leave a half turn a hair over unit length, which nibabel refuses.
    length = math.hypot(*(header[part] for part in _QUATERNION))
    for part in _QUATERNION if length > 1 else ():
        header[part] = header[part] / length
    return header

"""Maps as a NIfTI volume, along its fourth axis if there are several."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nibabel
import numpy as np
from isal import igzip

from entrotex.arrays import units
from entrotex.io.stores import Layout, RawStore, Store

_UNITS = {"m": "meter", "mm": "mm", "µm": "micron"}
_PLACEMENT = (
    *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
    *("sform_code", "srow_x", "srow_y", "srow_z"),
)


@contextmanager
def create(path: Path, layout: Layout) -> Iterator[Store]:
    compressed = path.suffix.lower() == ".gz"
    raw = path.with_suffix("") if compressed else path
    header = _header(layout)
    with raw.open("wb") as file:
        header.write_to(file)
    yield RawStore(raw, header.get_data_offset(), layout.shape, layout.dtype)
    if compressed:
        with raw.open("rb") as source, igzip.IGzipFile(path, "wb", 1, mtime=0) as packed:
            shutil.copyfileobj(source, packed, 2**20)
        raw.unlink()


def _header(layout: Layout) -> nibabel.Nifti1Header:
    image, original = layout.image, layout.image.place.nifti
    # A single slice keeps its third axis, unless it came from a NIfTI file without one.
    shape = (*image.shape[::-1], 1)[:3]
    if len(layout.names) > 1:
        shape = (*shape, len(layout.names))
    elif original is not None:
        shape = shape[: len(original.get_data_shape())]

    header = nibabel.Nifti1Header() if max(shape) < 2**15 else nibabel.Nifti2Header()
    header.set_data_shape(shape)
    header.set_data_dtype(layout.dtype)
    header["descrip"] = " ".join(layout.names).encode("ascii", "replace")[:79]
    if layout.classes:
        header.set_intent("label")
    comment = json.dumps(layout.metadata).encode()
    header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", comment))
    if original is not None:
        header["pixdim"][:4] = original["pixdim"][:4]
        header["xyzt_units"] = original["xyzt_units"] % 8  # That of space alone.
        for name in _PLACEMENT:
            header[name] = original[name]
        if header["sform_code"] and not header["qform_code"] and _is_sheared(header.get_sform()):
            header.set_qform(_untilted(header.get_sform()), int(header["sform_code"]))
        return header
    # NIfTI knows three units, so a finer one becomes micrometres and any other millimetres.
    metres = units.metres(image.unit)
    unit = "m" if metres == 1 else "µm" if metres and metres < 1e-3 else "mm"
    if (affine := image.place.affine) is not None:
        if not image.place.geo:
            affine = np.diag([units.convert(1, "mm", unit)] * 3 + [1]) @ affine
            header.set_xyzt_units(_UNITS[unit])
        header.set_qform(_untilted(affine) if _is_sheared(affine) else affine, "scanner")
        header.set_sform(affine, "scanner")
    elif steps := image.spacing or image.plane_spacing:  # NIfTI has no unknown depth; it stays 1.
        factor = units.convert(1, image.unit, unit) if metres else 1
        header["pixdim"][1 : len(steps) + 1] = np.multiply(steps[::-1], factor)
        header.set_xyzt_units(_UNITS[unit] if metres else None)
    return header


def _is_sheared(affine: np.ndarray) -> bool:
    directions = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    return not np.allclose(directions.T @ directions, np.eye(3), atol=1e-4)


def _untilted(affine: np.ndarray) -> np.ndarray:
    """With the slices stacked at right angles to their plane, as ITK reads a tilted series.

    ITK refuses a sheared sform unless there is a qform, which cannot hold a shear.
    """
    directions, triangle = np.linalg.qr(affine[:3, :3])
    upright = affine.copy()
    upright[:3, :3] = (
        directions * np.sign(np.diag(triangle)) * np.linalg.norm(affine[:3, :3], axis=0)
    )
    return upright

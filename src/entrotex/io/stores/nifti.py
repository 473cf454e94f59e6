"""Maps as a NIfTI volume, along its fourth axis if there are several."""

import gzip
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nibabel
import numpy as np

from entrotex.io.stores import Layout, Store
from entrotex.io.stores.raw import RawStore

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
        with raw.open("rb") as source, gzip.GzipFile(path, "wb", 1, mtime=0) as packed:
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
    elif image.place.affine is not None:
        header.set_xyzt_units(None if image.place.geo else "mm")
        header.set_qform(image.place.affine, "scanner")
        header.set_sform(image.place.affine, "scanner")
        # A qform cannot hold the shear of a tilted gantry.
        if not np.allclose(header.get_qform(), image.place.affine, atol=1e-3):
            header["qform_code"] = 0
    elif image.spacing:
        header["pixdim"][1 : len(image.spacing) + 1] = image.spacing[::-1]
        header.set_xyzt_units({"µm": "micron", "mm": "mm"}.get(image.unit or ""))
    return header

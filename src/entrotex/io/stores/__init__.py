"""Where maps are written: one module per format, each with a `create(path, layout)`.

A store is laid out empty, and then takes blocks in any order and from any thread.
"""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from entrotex.arrays.image import Image
from entrotex.errors import InputError

_MODULES = {".tif": "tiff", ".tiff": "tiff", ".nii": "nifti", ".nii.gz": "nifti", ".zarr": "zarr"}


@dataclass(frozen=True)
class Layout:
    """Maps called `names` on the grid of `image`, and the `settings` that made them.

    They are written in blocks of the shape `block`, each of which is one Zarr chunk.
    """

    image: Image
    names: list[str]
    settings: dict[str, Any]
    dtype: np.dtype
    block: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.names), *self.image.shape)

    @property
    def metadata(self) -> dict[str, Any]:
        """Everything but the pixels, for formats that hold JSON."""
        affine, crs = self.image.place.affine, self.image.place.crs
        placement = {"crs_wkt": crs.to_wkt()} if crs else {}
        placement |= {} if affine is None else {"affine": affine.tolist()}
        return {"bands": self.names, **self.settings, **placement}


class Store(Protocol):
    @property
    def is_shared(self) -> bool:
        """Whether other machines can write to it."""

    def write(self, layer: int, corner: tuple[int, ...], block: np.ndarray) -> None:
        """Put `block` into one map, with its first pixel at `corner`."""


def store_format(target: Path) -> str:
    for suffix, module in _MODULES.items():
        if target.name.lower().endswith(suffix):
            return module
    raise InputError(f"cannot write {target}: a map's name ends in {', '.join(_MODULES)} or .png")


def create_store(path: Path, layout: Layout) -> AbstractContextManager[Store]:
    return import_module(f"entrotex.io.stores.{store_format(path)}").create(path, layout)

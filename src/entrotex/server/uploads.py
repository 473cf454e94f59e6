"""Answer for the bytes of one image file, which can make no other file be read."""

import base64
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn
from xml.etree import ElementTree

import numpy as np

from entrotex.errors import InputError
from entrotex.io.formats import FORMATS, identify, read_errors
from entrotex.io.objects import outlined_rows
from entrotex.io.reading import Reading
from entrotex.io.sources import Source
from entrotex.learn.inputs.samples import Sample, merged
from entrotex.workflows.learning import Predictor, Row

MOST_PIXELS = 2**27  # A small file may declare a raster that would take hours.
MOST_OBJECTS = 100_000
MAP_FORMATS = ("png", "tif")
ACCEPTED = "PNG, JPEG, BMP, WebP, TIFF, JPEG 2000, DICOM, NIfTI, NRRD or MetaImage"

_SELF_CONTAINED = ("picture", "tiff", "gis.jpeg2000", "dicom", "nifti", "nrrd", "metaimage")
_GDAL_METADATA = 42112


@dataclass(frozen=True)
class Upload:
    """A request's body, and what its query says.

    Attributes
    ----------
    content : bytes
    name : str
        What the answer calls the image. It is never used as a path.
    map_format : str or None
        One of `MAP_FORMATS`, if the answer is to include the map.
    pixel_size : str or None
    wants_objects : bool
        Whether the answer is to list its objects.
    """

    content: bytes
    name: str = "image"
    map_format: str | None = None
    pixel_size: str | None = None
    wants_objects: bool = False


def answer(predictor: Predictor, template: Sample, upload: Upload) -> Row:
    """The row that `predict` gives, with any map in base64. `template` has the mask and options.

    The body lies alone in a new folder, under a name of ours, until it has been answered.
    """
    with tempfile.TemporaryDirectory(prefix="entrotex-") as folder:
        path, target = Path(folder, "image"), Path(folder, f"map.{upload.map_format}")
        path.write_bytes(upload.content)
        try:
            predictor = predictor.with_objects() if upload.wants_objects else predictor
            _check_self_contained(path)
            options = merged(Reading(pixel_size=upload.pixel_size), template.reading)
            sample = replace(template, name=str(path), image=Source.file(path))
            sample = replace(sample, reading=options, most_pixels=MOST_PIXELS)
            targets = {sample.name: target} if upload.map_format else {}
            (result,) = predictor.answers([sample], targets)
            if result.status == "error":
                raise InputError(result.reason)
        except InputError as error:
            raise InputError(str(error).replace(str(path), upload.name)) from None
        row = {"path": upload.name} | predictor.row(result)
        if upload.wants_objects:
            if len(result.objects) > MOST_OBJECTS:
                raise InputError(
                    f"{upload.name} has {len(result.objects):,} objects, past the limit of "
                    f"{MOST_OBJECTS:,}; start the server with a larger `min_size`"
                )
            row["objects"] = outlined_rows(result.objects)
        return row | {"map": base64.b64encode(target.read_bytes()).decode()} if targets else row


def warm_up(predictor: Predictor) -> None:
    """Load the networks and the kernels, so that the first frame does not wait for them."""
    bands = len(predictor.model.profile.bands.names)
    noise = np.random.default_rng(0).integers(256, size=(64, 64, bands), dtype=np.uint8)
    list(predictor.answers([Sample("noise", noise)], {}))


def _check_self_contained(path: Path) -> None:
    """Refuse a file that names another, before that one is so much as looked for."""

    def refuse(*_: object) -> NoReturn:
        raise InputError(f"{path} refers to another file; send one that holds its own pixels")

    if (format := identify(path)) not in _SELF_CONTAINED:
        raise InputError(f"{path} is not an image file that the server takes; send {ACCEPTED}")
    with read_errors(path):
        if parts := FORMATS[format].parts:
            parts(path, refuse)
        elif format == "tiff" and any(set(name) & set("/\\:") for name in _named_in_tiff(path)):
            refuse()  # A bare name is harmless, since the folder holds nothing else.


def _named_in_tiff(path: Path) -> list[str]:
    """The files in which OME's or GDAL's metadata says that there are more pixels."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        texts = file.ome_metadata, file.pages.first.tags.valueof(_GDAL_METADATA)
    elements = [each for text in texts if text for each in ElementTree.fromstring(text).iter()]
    overviews = [e.text or "" for e in elements if e.get("name", "").upper() == "OVERVIEW_FILE"]
    return overviews + [each.get("FileName", "") for each in elements]

"""The frames of one DICOM file: their real values, their places, and what tells them apart."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, apply_modality_lut

from entrotex.arrays.validity import excluding
from entrotex.errors import InputError
from entrotex.io.formats import Request, check_size
from entrotex.io.formats.axes import LPS_TO_RAS, scan_affine
from entrotex.io.formats.decoding import rescaled
from entrotex.io.formats.dicom.codecs import stored_frames

_UNDEFINED_LENGTH = 0xFFFFFFFF
_FILM_ATTRIBUTES = ("FrameTime", "FrameTimeVector", "CineRate")


@dataclass(frozen=True)
class Frame:
    """`scan` is the header of its file, in which it is frame `index`."""

    pixels: np.ndarray
    affine: np.ndarray | None
    scan: pydicom.Dataset
    index: int

    @property
    def classic_tags(self) -> pydicom.Dataset:
        """Those that differed between the files, if a series was converted to this one."""
        return holder(self.scan, self.index, "UnassignedPerFrameConvertedAttributesSequence")

    def get(self, group: str, attribute: str) -> Any:
        value = holder(self.scan, self.index, group).get(attribute)
        value = self.classic_tags.get(attribute) if value is None else value
        is_per_frame = attribute.endswith("Vector") and value is not None
        return int(np.atleast_1d(value)[self.index]) if is_per_frame else value


class _BoundedFile(io.BufferedReader):
    """A damaged element may claim 4 GB, which `read` would set aside before it finds less."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(str(path)))
        self._size = path.stat().st_size

    def read(self, size: int | None = -1) -> bytes:
        return super().read(size and min(size, self._size))


def read_dataset(path: Path, pixels: bool = True) -> pydicom.Dataset:
    with _BoundedFile(path) as file:
        scan = pydicom.dcmread(file, stop_before_pixels=not pixels, force=True)
    scan.file_meta.setdefault("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian)
    return scan


def is_cut_short(dataset: pydicom.Dataset) -> bool:
    """Whether a file that was just read ends within an element, which pydicom passes over."""
    last: Any = dataset.get_item(max(dataset.keys()))
    return last.is_raw and len(last.value or b"") < last.length != _UNDEFINED_LENGTH


def read_frames(path: Path, scan: pydicom.Dataset, request: Request) -> list[Frame]:
    held = [name for kind in ("", "Float", "DoubleFloat") if (name := f"{kind}PixelData") in scan]
    if not held:
        raise InputError(f"{path} holds no image: it is a report or a plan, or it is cut short")
    check_size(path, (frame_count(scan), scan.Rows, scan.Columns))
    if "TotalPixelMatrixColumns" in scan and frame_count(scan) > 1:
        raise InputError(f"{path} holds the tiles of a whole slide; save it as a tiled TIFF")
    # A series that was converted to one file keeps here the tags that fit no other group.
    shared = holder(scan, 0, "UnassignedSharedConvertedAttributesSequence")
    for element in () if shared is scan else shared:
        scan.setdefault(element.tag, element)
    frames = [
        Frame(_values(stored, scan, index, request), frame_affine(scan, index), scan, index)
        for index, stored in enumerate(stored_frames(scan))
    ]
    del scan[held[0]]
    return frames


def frame_count(scan: pydicom.Dataset) -> int:
    return int(scan.get("NumberOfFrames") or 1)


def page_axis(scan: pydicom.Dataset) -> str:
    """What the frames of a file are, if they have no places that say so."""
    if "SliceVector" in scan:
        return "depth"
    if scan.get("Modality") == "NM":  # Detectors, energy windows or projections.
        return "view"
    is_film = any(name in scan for name in _FILM_ATTRIBUTES) or scan.get("Modality") in ("US", "XA")
    return "time" if is_film or frame_affine(scan, 0) is not None else "depth"


def holder(scan: pydicom.Dataset, index: int, group: str) -> pydicom.Dataset:
    """Where a frame's attributes are: enhanced files keep them in groups, classic ones on top."""
    own = scan.get("PerFrameFunctionalGroupsSequence", [])[index : index + 1]
    for groups in (*own, *scan.get("SharedFunctionalGroupsSequence", [])):
        if groups.get(group):
            return groups.get(group)[0]
    return scan


def frame_affine(scan: pydicom.Dataset, index: int) -> np.ndarray | None:
    position = holder(scan, index, "PlanePositionSequence").get("ImagePositionPatient")
    cosines = holder(scan, index, "PlaneOrientationSequence").get("ImageOrientationPatient")
    measures = holder(scan, index, "PixelMeasuresSequence")
    is_spect = scan.get("Modality") == "NM" and (
        "SliceVector" in scan or "RECON TOMO" in scan.get("ImageType", ())
    )
    if is_spect and scan.get("DetectorInformationSequence"):
        detector = scan.DetectorInformationSequence[0]
        position = detector.get("ImagePositionPatient") or position
        cosines = detector.get("ImageOrientationPatient") or cosines
    if not (position and cosines and measures.get("PixelSpacing")):
        return None
    between_rows, between_columns = map(float, measures.PixelSpacing)
    steps = np.array(cosines, float).reshape(2, 3) * [[between_columns], [between_rows]]
    if not np.cross(*steps).any():
        return None
    affine = scan_affine(steps, position)
    if scan.get("GridFrameOffsetVector") and frame_count(scan) > 1:  # The planes of a dose.
        offsets = scan.GridFrameOffsetVector
        affine[:3, 3] += affine[:3, 2] * float(offsets[index] - offsets[0])
    if (
        is_spect
    ):  # It gives the first slice's place. A negative spacing stacks the others backwards.
        number = np.atleast_1d(scan.SliceVector)[index] if "SliceVector" in scan else index + 1
        step = scan.get("SpacingBetweenSlices") or scan.get("SliceThickness") or 0
        affine[:3, 3] += affine[:3, 2] * float(step) * (number - 1)
    affine[:3, 2] *= float(measures.get("SliceThickness") or 1) or 1
    return LPS_TO_RAS @ affine


def value_mappings(scan: pydicom.Dataset, index: int) -> list[pydicom.Dataset]:
    """A frame's real-world value mappings, in the first of the units that they offer."""
    own = scan.get("PerFrameFunctionalGroupsSequence", [])[index : index + 1]
    for groups in (*own, *scan.get("SharedFunctionalGroupsSequence", []), scan):
        if mappings := groups.get("RealWorldValueMappingSequence"):
            units = mappings[0].get("MeasurementUnitsCodeSequence")
            return [each for each in mappings if each.get("MeasurementUnitsCodeSequence") == units]
    return []


def _mappings_to_apply(scan: pydicom.Dataset, index: int, suv: bool) -> list[pydicom.Dataset]:
    """A mapping starts from the stored values, so it replaces the rescaling where that is none.

    So it does for SUV, if only the mapping names a unit.
    """
    needs_unit = suv and not scan.get("Units")
    if not needs_unit and scan.get("SOPClassUID") != pydicom.uid.ParametricMapStorage:
        scale = holder(scan, index, "PixelValueTransformationSequence")
        is_rescaled = (scale.get("RescaleSlope") or 1) != 1 or scale.get("RescaleIntercept")
        if is_rescaled or scan.get("Modality") == "CT" or "Units" in scan:
            return []
    return value_mappings(scan, index)


def _mapped(stored: np.ndarray, mappings: list[pydicom.Dataset]) -> np.ndarray:
    """Each mapping is a line or a table over a range of stored values. Other values become NaN."""
    real = np.full(stored.shape, np.nan)
    for mapping in reversed(mappings):
        first, last = (
            mapping.get(f"DoubleFloatRealWorldValue{end}ValueMapped")
            or mapping.get(f"RealWorldValue{end}ValueMapped")
            or 0
            for end in ("First", "Last")
        )
        within = (first <= stored) & (stored <= last)
        if (table := mapping.get("RealWorldValueLUTData")) is not None:
            real[within] = np.atleast_1d(table)[stored[within].astype(int) - int(first)]
        else:
            line = (
                stored * np.float64(mapping.RealWorldValueSlope) + mapping.RealWorldValueIntercept
            )
            # Writers are careless with the range of a single line.
            real = np.where(within, line, real) if mappings[1:] else line
    return real


def _values(stored: np.ndarray, scan: pydicom.Dataset, index: int, request: Request) -> np.ndarray:
    if scan.PhotometricInterpretation == "PALETTE COLOR" and request.values != "stored":
        return apply_color_lut(stored, scan)[..., :3]
    if stored.ndim == 3 or scan.PhotometricInterpretation == "PALETTE COLOR":
        return stored

    pixels = stored
    if scan.PhotometricInterpretation == "MONOCHROME1" and request.values == "shown":
        pixels = (-1 if scan.PixelRepresentation else 2**scan.BitsStored - 1) - stored
    if scan.get("ModalityLUTSequence"):
        pixels = apply_modality_lut(pixels, scan)
    elif request.values == "measured" and (
        mappings := _mappings_to_apply(scan, index, request.suv)
    ):
        pixels = _mapped(stored, mappings)
    else:
        scale = holder(scan, index, "PixelValueTransformationSequence")
        slope = scale.get("RescaleSlope") or 1
        if request.values == "measured":
            slope = scan.get("DoseGridScaling") or slope
        pixels = rescaled(pixels, float(slope), float(scale.get("RescaleIntercept") or 0))

    # Padding, as around a CT's round field of view, is DICOM's nodata.
    padding = [scan.get(name) for name in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    if not isinstance(padding[0], int):
        return pixels
    limits = np.array([limit for limit in padding if isinstance(limit, int)]).astype(stored.dtype)
    return excluding(pixels, (limits.min() <= stored) & (stored <= limits.max()))

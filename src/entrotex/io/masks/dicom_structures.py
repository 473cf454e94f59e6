"""Draw the contours of an RTSTRUCT, or the frames of a DICOM segmentation, on a scan's grid."""

import warnings
from collections import defaultdict
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pydicom

from entrotex.arrays.image import Image
from entrotex.arrays.regions import overlap, relative_to, whole
from entrotex.errors import InputError
from entrotex.io.formats import check_size
from entrotex.io.formats.axes import LPS_TO_RAS
from entrotex.io.formats.dicom.codecs import stored_frames
from entrotex.io.formats.dicom.frames import (
    frame_affine,
    frame_count,
    holder,
    is_cut_short,
    read_dataset,
)
from entrotex.io.formats.dicom.series import cited_images, frames_of_reference, holds_structures
from entrotex.io.masks.grids import box_on_lattice, describe, reoriented
from entrotex.io.masks.polygons import box_around, burn
from entrotex.io.masks.resampling import add_resampled, volume_shape, warn_of_overhang
from entrotex.io.masks.structures import Structure
from entrotex.io.reading import Reading
from entrotex.io.sources import Source
from entrotex.wording import listed

# In slices: a contour is on a slice, or parallel to the slices, if it is off by less than this.
ON_SLICE = 0.25
SAME_PLANE = 0.02  # In slices, too
THICKEST_MILLIMETRES = 10.5  # Contours that lie further apart were not on neighbouring slices.
SKIPPED = 1.5  # A gap of this many steps between two planes leaves a plane out.
FARTHEST_MILLIMETRES = 1e6
MOST_NAMED = 5


def read_structures(
    source: Source, image: Image, image_source: Source, wants_all: bool
) -> list[Structure] | None:
    """None if `source` is another kind of DICOM file."""
    if not holds_structures(source.files[0]):
        return None
    dataset = read_dataset(source.files[0])
    if is_cut_short(dataset):
        raise InputError(f"{source.name} is cut short")
    theirs = frames_of_reference(source.files[0])
    ours = frames_of_reference(image_source.files[0]) if image_source.format == "dicom" else set()
    if ours and theirs and not ours & theirs:
        raise InputError(
            f"{source.name} was drawn on another scan than {image_source.name}: "
            "their frames of reference differ"
        )
    if "SegmentSequence" in dataset:
        return _segments(source.name, dataset, image, image_source.reading)
    contours = _Contours(source.name, dataset, image, ours)
    if wants_all and contours.closed and contours.without_area:
        names = listed(contours.without_area, MOST_NAMED)
        warnings.warn(f"{source.name}: left out {names}, with no closed contour", stacklevel=1)
    return [
        Structure(contours.names.get(number, str(number)), number, partial(contours.fill, number))
        for number in contours.closed
    ]


class _Contours:
    """An RTSTRUCT on an image's grid. Each plane of contours stands for the slab around it.

    A plane's height is its place along the image's slices, counted in those. `uids` are the
    image's, if it is DICOM.
    """

    def __init__(self, name: Path, dataset: pydicom.Dataset, image: Image, uids: set[str]) -> None:
        if (affine := image.place.affine) is None:
            raise InputError(
                f"{name} holds contours in millimetres, but the image has no scanner coordinates"
            )
        self.name, self.shape, cited = name, image.shape, cited_images(dataset)
        self.cites_this, self.cites_another = (
            bool(cited & uids),
            bool(uids and cited and not cited & uids),
        )
        self.to_voxels = np.linalg.inv(affine) @ LPS_TO_RAS
        self.thickest = THICKEST_MILLIMETRES * np.linalg.norm(self.to_voxels[2, :3])
        self.names = {
            int(roi.ROINumber): roi.get("ROIName") or str(roi.ROINumber)
            for roi in dataset.StructureSetROISequence
        }
        outlined = {int(roi.ReferencedROINumber): roi for roi in dataset.ROIContourSequence}
        # The observations come after the contours in a whole file.
        if self.names.keys() - outlined.keys() and "RTROIObservationsSequence" not in dataset:
            raise InputError(f"{name} is cut short: it lists more structures than it holds")
        self.closed = {}
        for number, roi in outlined.items():
            contours = roi.get("ContourSequence", [])
            if closed := [each for each in contours if "CLOSED" in each.ContourGeometricType]:
                self.closed[number] = closed
        self.without_area = [self.names[key] for key in self.names if key not in self.closed]

    def fill(self, number: int) -> np.ndarray:
        """A voxel is inside if an odd number of its plane's contours enclose its centre."""
        contours = self.closed[number]
        rings = [points for points in map(self._points, contours) if len(points) > 2]
        if any(np.ptp(ring[:, 2]) > ON_SLICE for ring in rings):
            raise InputError(
                f"{self.name} has contours that are not parallel to the image's slices"
            )
        inside = np.zeros(volume_shape(self.shape), bool)
        heights, plane_of = _planes(rings)
        slabs = self._slabs(heights, all("ContourImageSequence" in each for each in contours))
        for ring, plane in zip(rings, plane_of, strict=True):
            outline, slices = ring[:, :2] + 0.5, inside[slabs[plane]]
            box = box_around(outline.min(axis=0), outline.max(axis=0), self.shape[-2:])
            if box and len(slices):
                points = [*outline.tolist(), outline[0].tolist()]
                drawn = burn([({"type": "Polygon", "coordinates": [points]}, 1)], box)
                slices[:, *box] ^= drawn.view(bool)
        return inside.reshape(self.shape)

    def _points(self, contour: pydicom.Dataset) -> np.ndarray:
        points = np.array(contour.ContourData, float).reshape(-1, 3)
        if not (np.abs(points) < FARTHEST_MILLIMETRES).all():
            raise InputError(
                f"{self.name} is damaged: it has a contour with impossible coordinates"
            )
        return points @ self.to_voxels[:3, :3].T + self.to_voxels[:3, 3]

    def _slabs(self, heights: np.ndarray, cites_slices: bool) -> list[slice]:
        """The slices that each plane fills: up to half way to its neighbours, but not across a
        gap where the structure is absent."""
        gaps = np.diff(heights)
        on_slices = (np.abs(heights - heights.round()) <= ON_SLICE).all()
        step = gaps.min(initial=np.inf)
        if on_slices and self.cites_this and cites_slices:
            step = min(step, 1)
        elif step > SKIPPED:
            # The file's other structures show whether a plane could have been drawn in between.
            step = min(self._all_gaps, default=np.inf)
            is_shown = len(self._all_gaps) > 1 or self.cites_another or not on_slices
            step = step if is_shown and step <= self.thickest else 1
        joined = gaps < SKIPPED * step
        if not on_slices or step > SKIPPED:  # The spacing of slices may change along a scan.
            is_repeated = np.abs(np.diff(gaps)) < 2 * SAME_PLANE
            is_even = np.r_[False, is_repeated] | np.r_[is_repeated, False]
            joined |= is_even[: len(gaps)] & (gaps <= self.thickest)
        is_alone = ~(np.r_[False, joined] | np.r_[joined, False])
        reach = np.where(is_alone, max(step, 1), step)[: len(heights)] / 2
        lows, highs, middles = heights - reach, heights + reach, heights[:-1] + gaps / 2
        lows[1:] = np.where(joined, middles, np.maximum(lows[1:], middles))
        highs[:-1] = np.where(joined, middles, np.minimum(highs[:-1], middles))
        starts, stops = np.ceil(np.array([lows, highs]) - SAME_PLANE).clip(0).astype(int).tolist()
        return [*map(slice, starts, stops)]

    @cached_property
    def _all_gaps(self) -> list[float]:
        """Between the successive planes of each structure in the file."""
        gaps = []
        for contours in self.closed.values():
            rings = [points for points in map(self._points, contours) if len(points) > 2]
            gaps += np.diff(_planes(rings)[0]).tolist()
        return gaps


def _planes(rings: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The heights of the planes that contours lie in, rising, and each contour's plane."""
    own = np.array([ring[:, 2].mean() for ring in rings])
    rising = np.sort(own)
    heights = rising[np.diff(rising, prepend=-np.inf) > SAME_PLANE]
    return heights, np.searchsorted(heights, own, "right") - 1


def _segments(
    name: Path, dataset: pydicom.Dataset, image: Image, reading: Reading
) -> list[Structure]:
    if "TotalPixelMatrixColumns" in dataset:
        raise InputError(f"{name} segments the tiles of a whole slide; save it as a label image")
    check_size(name, (dataset.Rows, dataset.Columns))
    if frame_count(dataset) > max(len(dataset.get("PerFrameFunctionalGroupsSequence", [])), 1):
        raise InputError(f"{name} is damaged: it does not say where all its frames lie")
    is_map = dataset.SegmentationType == "LABELMAP"
    least = dataset.MaximumFractionalValue / 2 if dataset.SegmentationType == "FRACTIONAL" else 1
    frames_of = defaultdict(list)
    for index in range(frame_count(dataset)):
        segment = holder(dataset, index, "SegmentIdentificationSequence")
        frames_of[None if is_map else segment.ReferencedSegmentNumber].append(index)

    def draw(number: int) -> np.ndarray:
        inside = np.zeros(volume_shape(image.shape), bool)
        is_within = True
        # One by one: the frames of a hundred organs would not fit in memory together.
        for index in frames_of[None if is_map else number]:
            (frame,) = stored_frames(dataset, index)
            marked = frame == number if is_map else frame >= least
            affine = frame_affine(dataset, index)
            spacing = holder(dataset, index, "PixelMeasuresSequence").get("SpacingBetweenSlices")
            if not marked.any() or _lay(marked, affine, spacing, inside, image, reading):
                continue
            if not reading.resample_mask or affine is None or image.place.affine is None:
                raise InputError(
                    f"{name} is on another grid than the image ({describe(image)}); "
                    "resample it to the image's grid, or set `resample_mask`"
                )
            if spacing:
                affine[:3, 2] *= float(spacing) / np.linalg.norm(affine[:3, 2])
            is_within &= add_resampled(marked, np.linalg.inv(affine) @ image.place.affine, inside)
        if not is_within:
            warn_of_overhang(name)
        return inside.reshape(image.shape)

    numbered = {int(segment.SegmentNumber): segment for segment in dataset.SegmentSequence}
    return [
        Structure(segment.get("SegmentLabel") or str(number), number, partial(draw, number))
        for number, segment in numbered.items()
        if number  # A map of labels calls its background 0.
    ]


def _lay(
    marked: np.ndarray,
    affine: np.ndarray | None,
    spacing: float | None,
    inside: np.ndarray,
    image: Image,
    reading: Reading,
) -> bool:
    """Add one frame to `inside`, if it lies on the image's grid."""
    if affine is None or image.place.affine is None:
        if marked.shape == image.shape:
            inside |= marked
        return marked.shape == image.shape
    # Frames that lie on every third slice would leave the others empty.
    step = (
        np.linalg.pinv(image.place.affine[:3, :3]) @ affine[:3, 2] / np.linalg.norm(affine[:3, 2])
    )
    if len(inside) > 1 and abs(float(spacing or 0)) * np.abs(step).max() > SKIPPED:
        return False
    marked, affine = reoriented(marked, affine, image.place.affine)
    box = box_on_lattice(marked.shape, affine, image.place.affine, reading.mask_tolerance)
    if box is None or (shared := overlap(box, whole(inside.shape))) is None:
        return False
    inside[shared] |= marked[relative_to(shared, box)]
    return True

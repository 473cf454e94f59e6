"""Images under their heat and outlines, and a page of them with the worst first."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import PIL.Image
from scipy.ndimage import binary_dilation

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region
from entrotex.errors import InputError, attempt
from entrotex.learn.defects.finding import Box, Defect, Finding
from entrotex.learn.inputs.picture import Conversion
from entrotex.learn.inputs.planes import plane_of
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.resampling import resized
from entrotex.learn.inputs.samples import Sample
from entrotex.report.overlay import blended, preview
from entrotex.report.page import render_page, shrunk
from entrotex.wording import counted

MOST_SHOWN, MOST_ERRORS, MOST_CLOSE_UPS, MOST_LISTED = 120, 50, 2, 8
SIDE = 240  # Of a square with as many pixels as a picture
WIDE = 3  # An image this many times as wide as high takes a row of the page.
CLOSE_UP = 128  # Pixels. An image that is shown at under half size also gets its defects at full.
# One scale for every image: clear where good surfaces lie, yellow at the threshold, and then red.
HEAT_COLOURS = {
    0.5: (255, 235, 60, 0),
    1.0: (255, 200, 0, 130),
    1.5: (240, 60, 20, 140),
    3.0: (190, 0, 110, 150),
}
OUTLINE_COLOUR = (0, 229, 255)


def worst_plane(profile: Profile, sample: Sample, finding: Finding) -> tuple[Image, Conversion]:
    """The image, or the slice that stands for it, and how the detector saw it."""
    image = profile.open(sample, is_stack=True)
    if finding.heat is None or finding.heat.shape != image.original.shape:
        raise InputError(f"{sample.name} changed while it was being read; try again")
    return plane_of(image.original, finding.worst_slice), profile.conversion(image.statistics)


def marked(pixels: np.ndarray, finding: Finding, threshold: float = 1) -> np.ndarray:
    """A picture of that plane, at any size, with the heat and the defects' outlines."""
    assert finding.heat is not None
    heat = resized(finding.heat.cells[finding.worst_slice], pixels.shape[:2]) / threshold
    channels = zip(*HEAT_COLOURS.values(), strict=True)
    layer = np.dstack([np.interp(heat, list(HEAT_COLOURS), channel) for channel in channels])
    inside, zoom = np.zeros(heat.shape, bool), np.divide(heat.shape, finding.heat.shape[-2:])
    for defect in _shown(finding):
        starts, stops = np.reshape(defect.box, (2, 2)) * zoom
        part = inside[*map(slice, starts.astype(int), np.ceil(stops).astype(int))]
        part |= resized(defect.mask, part.shape, PIL.Image.Resampling.BOX) > 0
    layer[inside] = 0  # The defect itself stays in plain view.
    layer[binary_dilation(inside, iterations=2) & ~inside] = (*OUTLINE_COLOUR, 255)
    return blended(pixels, layer.astype(np.uint8))


@dataclass
class DefectsPage:
    """Keeps the worst of any number of findings. Those with a `mistake` come before the others."""

    profile: Profile
    threshold: float = 1.0
    counts: Counter[str] = field(default_factory=Counter)
    errors: list[str] = field(default_factory=list)
    worst: list[tuple[tuple[bool, float, int], Sample, Finding, str]] = field(default_factory=list)

    def add(self, sample: Sample, finding: Finding, mistake: str = "") -> None:
        self.counts[finding.status] += 1
        if finding.status == "error":
            if len(self.errors) < MOST_ERRORS:
                self.errors.append(str(finding.reason))
            return
        rank = bool(mistake), finding.score, -self.counts.total()
        heapq.heappush(self.worst, (rank, sample, replace(finding, excluded=None), mistake))
        if len(self.worst) > MOST_SHOWN:
            heapq.heappop(self.worst)

    def html(
        self,
        title: str,
        figures: dict[str, str] | None = None,
        operating_points: Sequence[dict[str, float]] = (),
        method: str = "",
    ) -> str:
        """An evaluation has `figures` in place of the counts, a `method` and a table of recall."""
        statuses = "defect", "ok", "unfamiliar", "error"
        return render_page(
            "defects.html",
            title,
            figures=figures or {status: self.counts[status] for status in statuses},
            entries=[self._entry(*each[1:]) for each in sorted(self.worst, reverse=True)],
            searched=self.counts.total() - self.counts["error"],
            errors=self.errors,
            method=method,
            operating_points=operating_points,
            threshold=self.threshold,
            colours=HEAT_COLOURS,
        )

    def _entry(self, sample: Sample, finding: Finding, mistake: str) -> dict[str, Any]:
        assert finding.heat is not None
        rows, columns = finding.heat.shape[-2:]
        pictures = attempt(sample.name, lambda: self._pictures(sample, finding))
        return {
            "name": sample.name,
            "mistake": mistake,
            "finding": finding,
            "sizes": _sizes(finding),
            "is_wide": columns >= WIDE * rows,
            "pictures": [] if isinstance(pictures, InputError) else pictures,
        }

    def _pictures(self, sample: Sample, finding: Finding) -> list[np.ndarray]:
        """The image, plain and marked, and then any close-ups."""
        plane, conversion = worst_plane(self.profile, sample, finding)
        pixels = preview(plane, conversion, SIDE)
        plain = np.asarray(shrunk(pixels, SIDE / math.sqrt(math.prod(pixels.shape[:2]))))
        pictures = [plain, marked(plain, finding, self.threshold)]
        for defect in _shown(finding)[:MOST_CLOSE_UPS] if 2 * len(plain) < plane.shape[0] else ():
            region = _around(defect.box, plane.shape)
            pictures.append(preview(plane.crop(region), conversion, CLOSE_UP))
        return pictures


def _sizes(finding: Finding) -> list[str]:
    """Of the first few defects, in the file's units if it has any."""
    assert finding.objects is not None
    objects, geometry = finding.objects[:MOST_LISTED], finding.objects.geometry
    if not geometry.unit:
        return [counted(int(each), "pixel") for each in objects.pixels]
    unit, power = geometry.unit, "³" if geometry.dimensions == 3 else "²"
    return [
        f"{_rounded(size)} {unit}{power}, {_rounded(length)} {unit} long,"
        for size, length in zip(objects.sizes, objects.lengths, strict=True)
    ]


def _rounded(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:,.0f}"


def _shown(finding: Finding) -> list[Defect]:
    return [each for each in finding.defects if each.slice == finding.defects[0].slice]


def _around(box: Box, shape: tuple[int, ...]) -> Region:
    side = max(CLOSE_UP, box.bottom - box.top, box.right - box.left)
    starts = (box.top + box.bottom - side) // 2, (box.left + box.right - side) // 2
    return tuple(
        slice(at := max(min(start, size - side), 0), min(at + side, size))
        for start, size in zip(starts, shape, strict=True)
    )

"""Write heat maps: as numbers on the image's grid, or as a picture."""

from collections.abc import Sequence
from pathlib import Path

import PIL.Image

from entrotex.arrays.blocks import block_shape
from entrotex.io.output import check_target, whole_file
from entrotex.io.stores import Layout
from entrotex.learn.defects.finding import Finding
from entrotex.learn.defects.model import reopened
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.samples import Sample
from entrotex.report.defects_page import marked, worst_plane
from entrotex.report.overlay import preview
from entrotex.workflows.streaming import write_layers
from entrotex.workflows.targets import targets_in

PICTURE_SIDE = 2048
SETTINGS = {"threshold": 1}


def write_heat_map(profile: Profile, sample: Sample, finding: Finding, target: Path) -> None:
    check_target(target, sample.files, "map")
    if target.suffix.lower() != ".png":
        image, heat = reopened(profile, sample, finding), finding.heat
        assert heat is not None
        layout = Layout(image, [*heat.names], SETTINGS, heat.cells.dtype, block_shape(image.shape))
        write_layers(heat, layout, target, sample.files)
        return
    pixels = marked(preview(*worst_plane(profile, sample, finding), PICTURE_SIDE), finding)
    with whole_file(target, sample.files) as draft:
        PIL.Image.fromarray(pixels).save(draft, "PNG")


class MapFolder:
    """Names the maps of images that arrive in batches, so that none replaces an earlier one's."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._taken: dict[Path, Path] = {}

    def targets(self, samples: Sequence[Sample]) -> list[Path]:
        images = [Path(sample.name) for sample in samples]
        targets = targets_in(self._folder, images, ".tif")
        return [*map(self._free, images, targets)]

    def _free(self, image: Path, wanted: Path) -> Path:
        target, copy = wanted, 1
        while self._taken.setdefault(target, image) != image:
            copy += 1
            target = wanted.with_stem(f"{wanted.stem}_{copy}")
        return target

"""Plan a map: its layers, the passes over the image, and the range of values in each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from entrotex.arrays.binning import Binning
from entrotex.arrays.blocks import Block, block_shape, map_blocks
from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, bounding_box, corner_of
from entrotex.arrays.validity import included
from entrotex.arrays.value_range import Fold, Range
from entrotex.errors import InputError
from entrotex.progress import Monitor
from entrotex.texture.preparation.cutting import enclosing
from entrotex.texture.preparation.for_maps import map_inputs
from entrotex.texture.preparation.pipeline import Preparation
from entrotex.texture.preparation.resegmentation import fold_within, kept_range
from entrotex.texture.settings import TextureSettings
from entrotex.texture.study import Channel, channels_of
from entrotex.workflows.bands import Band, Bands, band_suffix, chosen_bands, one_band
from entrotex.workflows.pyradiomics_cases import Opened, frames_of, mask_apart, surroundings_of
from entrotex.workflows.ranges import PixelKind, Spans, binned_like, pooled
from entrotex.workflows.texture_maps.operators import Maps, Response


class LayerGroup(NamedTuple):
    """The `maps` of one band in the response to one filter, and their `names`."""

    band: Band
    kind: PixelKind
    channel: Channel
    maps: list[Maps]
    names: list[str]


def layers_of(
    image: Image, maps: Sequence[tuple[str, Maps]], bands: Bands, like: Mapping[Band, Binning]
) -> list[LayerGroup]:
    """Band by band, and within each, filter by filter."""
    layers, axes = [], len(image.shape)
    for band in chosen_bands(image, bands):
        channels = [binned_like(channels_of(m.texture, axes, False), like, band) for _, m in maps]
        if len({tuple(each.filter for each in some) for some in channels}) > 1:
            raise InputError("`filter` differs between 2-D and 3-D; give one kind of `aggregation`")
        for alike in zip(*channels, strict=True):
            own = [replace(m, texture=c.settings) for (_, m), c in zip(maps, alike, strict=True)]
            names = [
                alike[0].named(name) + suffix + band_suffix(band, bands)
                for (suffix, _), each in zip(maps, own, strict=True)
                for name in each.names
            ]
            kind = PixelKind.of(image, band, alike[0].filter)
            kind = kind._replace(band=band) if like else kind  # Each may have had its own bins.
            layers.append(LayerGroup(band, kind, alike[0], own, names))
    return layers


@dataclass
class Pass:
    """An image that is mapped in one go. It has a band for each of its `layers`.

    `names` are theirs in all its frames. `resegment` holds the settings if the image still needs
    re-segmenting, and is None once it is prepared. `centres` are those of `MapInputs`.
    """

    image: Image
    layers: list[LayerGroup]
    names: list[str]
    monitor: Monitor
    resegment: TextureSettings | None = None
    centres: np.ndarray | None = None

    @cached_property
    def band_numbers(self) -> list[Band]:
        """The number in `image` of each band."""
        is_grey = self.layers[0].band is None or not self.image.bands
        return [None] if is_grey else list(range(1, len(self.layers) + 1))

    @cached_property
    def limits(self) -> list[Range | None]:
        """For each band, the values that re-segmentation keeps."""
        folds = (partial(self._fold, number) for number in self.band_numbers)
        return [kept_range(fold, self.resegment) if self.resegment else None for fold in folds]

    def crop(self, region: Region) -> "Pass":
        """A part of the image, which is re-segmented as the whole is."""
        centres = None if self.centres is None else self.centres[region]
        part = replace(self, image=self.image.crop(region), centres=centres)
        part.limits = self.limits
        return part

    def spans(self) -> Spans:
        """The range of each band, which takes a pass over an image that is not 8-bit."""
        return pooled(
            {layers.kind: layers.channel.settings.span_binning.span(self.image, fold)}
            for layers, fold in self.binned_layers()
        )

    def binned_layers(self) -> Iterator[tuple[LayerGroup, Fold]]:
        """The layers that have grey levels, each with a pass over the values that count."""
        for layers, number, limits in zip(self.layers, self.band_numbers, self.limits, strict=True):
            if not isinstance(layers.maps[0], Response):
                yield layers, fold_within(partial(self._fold, number), limits)

    def _fold(self, number: Band, summarize: Callable, combine: Callable) -> Any:
        """Like `Image.fold`, block by block and over all the frames."""
        image = self.image if number is None else self.image.band(number)
        task, block = partial(_fold_block, summarize, combine), block_shape(image.shape)
        blocks = map_blocks(task, image, block, description="Reading", monitor=self.monitor)
        return reduce(combine, (summary for _, summary in blocks))


def _fold_block(summarize: Callable, combine: Callable, block: Block) -> Any:
    frames = (frame.grey() for _, frame in block.image.frames())
    return reduce(combine, (frame.fold(summarize, combine) for frame in frames))


def passes_over(
    opened: Opened,
    layers: list[LayerGroup],
    settings: TextureSettings,
    monitor: Monitor,
) -> list[Pass]:
    """One for all the frames and bands. Those that need preparing get one each, for each filter."""
    case, image, marks = opened
    if not settings.needs_surroundings:
        bands = [each.band for each in layers if each.band]
        names = [name for each in layers for name in each.names]
        names = [name + _suffix(when) for when, _ in image.frames() for name in names]
        return [Pass(image.select(bands) if bands else image, layers, names, monitor, settings)]
    passes = []
    for when, frame, around in frames_of(case, image, surroundings_of(case, image)):
        for band in dict.fromkeys(each.band for each in layers):
            own = [each for each in layers if each.band == band]
            grey = mask_apart(case, one_band(frame, band), around, band)
            preparation = Preparation(grey, settings, marks=marks)
            inputs = map_inputs(preparation, [each.channel.filter for each in own])
            for each, prepared in zip(own, inputs.images, strict=True):
                names = [name + _suffix(when) for name in each.names]
                passes.append(Pass(prepared, [each], names, monitor, None, inputs.centres))
    return passes


def _suffix(when: Mapping[str, int]) -> str:
    return "".join(f"_{axis}{number}" for axis, number in when.items())


def marked_box(mask: Any) -> Region | None:
    """The box around all that a mask includes, found block by block. None if that is nothing."""
    blocks = map_blocks(_box_in_block, Image(mask), block_shape(mask.shape), workers=1)
    boxes = [box for _, box in blocks if box]
    return enclosing(boxes) if boxes else None


def _box_in_block(block: Block) -> Region | None:
    box = bounding_box(included(block.image.values))
    return box and tuple(
        slice(side.start + start, side.stop + start)
        for side, start in zip(box, corner_of(block.region), strict=True)
    )

"""A study measures several images of each region: the original, and its responses to filters."""

import json
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from entrotex.errors import InputError
from entrotex.texture.columns import Column, all_columns
from entrotex.texture.offsets import AGGREGATIONS
from entrotex.texture.parameter_files import CLASSES, params_of, setting_of
from entrotex.texture.settings import TextureSettings

if TYPE_CHECKING:
    from entrotex.texture.filters import Filter

_SHAPE = "morphology"
# PyRadiomics takes these names, and gives no column for them.
_WITHDRAWN = {
    "glcm": ("Dissimilarity", "Homogeneity1", "Homogeneity2", "SumVariance"),
    "gldm": ("GrayLevelNonUniformityNormalized", "DependencePercentage"),
}


class Channel(NamedTuple):
    """One image of a study, with the `settings` by which it is binned and measured.

    `filter` is None for the original. `prefix` tells its bins and its columns from the others'.
    """

    settings: TextureSettings
    filter: "Filter | None" = None
    prefix: str = ""

    def named(self, column: str) -> str:
        """What one of the columns of its `settings` is called in a table or a map."""
        return self.prefix + column.removeprefix("original_") if self.prefix else column


@lru_cache(maxsize=64)
def channels_of(settings: TextureSettings, axes: int, shape: bool = True) -> tuple[Channel, ...]:
    """For an image with this many axes. A region's shape is measured once, and first.

    Without `shape`, as for a map, a parameter file's classes of shape are left out.
    """
    if settings.params:
        channels = tuple(_from_params(settings, axes, shape))
        if not channels:
            raise InputError(f"`params` asks for no feature of {_an_image(axes, shape)}")
        return channels
    if settings.filter:
        return tuple(_from_filters(settings, axes))
    if all(column.family.needs_geometry for column in settings.chosen(axes)):
        settings = replace(settings, range_from="region")  # No common range need be found.
    return (Channel(settings),)


def _an_image(axes: int, shape: bool) -> str:
    return "a map" if not shape else "a volume" if axes == 3 else "a plane"


def _from_filters(settings: TextureSettings, axes: int) -> Iterator[Channel]:
    from entrotex.texture.filters import parse_filters

    parsed = (parse_filters(text, axes, settings.in_plane) for text in settings.filter)
    filters = list(dict.fromkeys(each for some in parsed for each in some))
    shape, others = _shape_and_others(settings.chosen(axes))
    plain = replace(settings, families=None, filter=None)
    if shape:
        yield Channel(replace(plain, features=shape, range_from="region"))
    if not others:
        return
    original = replace(plain, features=others)
    # A response has its own scale, so its bins cannot start where re-segmentation does.
    scope = "region" if settings.own_bins else settings.range_from
    filtered = replace(original, resegment=None, range_from=scope)
    for each in filters:
        has_prefix = len(filters) > 1 or settings.names == "pyradiomics"
        name = each.name.replace("_dimensions_2", "") if axes == 2 else each.name
        prefix = f"{name}_" if has_prefix else ""
        yield Channel(original) if each.kind == "none" else Channel(filtered, each, prefix)


def _shape_and_others(columns: tuple[Column, ...]) -> tuple[list[str], list[str]]:
    shape = [column.name for column in columns if column.family.name == _SHAPE]
    return shape, [column.name for column in columns if column.family.name != _SHAPE]


def _from_params(settings: TextureSettings, axes: int, with_shape: bool) -> Iterator[Channel]:
    from entrotex.texture.filters.pyradiomics import image_type

    def measuring(features: list[str], setting: Mapping[str, Any]) -> TextureSettings:
        entropy = {name: getattr(settings, name) for name in ("q", "base", "normalize")}
        return TextureSettings(None, features, params=params_of(setting), **entropy)

    params = json.loads(settings.params)
    if settings.families or settings.features:
        shape, others = _shape_and_others(settings.chosen(axes))
    else:
        shape, others = _listed_features(params, axes)
    if shape and with_shape:
        yield Channel(measuring(shape, setting_of(params)))
    for kind in params.get("imageType", ["Original"]) if others else ():
        setting = setting_of(params, kind)
        own = measuring(others, setting)
        if not (filters := image_type(kind, setting, axes)):
            why = "without a sigma" if kind == "LoG" else "for a plane"
            warnings.warn(f"{kind} has no columns {why}", stacklevel=1)
        for each in filters:
            yield Channel(own) if kind == "Original" else Channel(own, each, f"{each.name}_")


def _listed_features(params: Mapping[str, Any], axes: int) -> tuple[list[str], list[str]]:
    """The columns of `featureClass`: those of shape, and the others."""
    catalogue = all_columns("pyradiomics", AGGREGATIONS["averaged"], axes)
    suits = {"shape": axes == 3, "shape2D": axes == 2 or setting_of(params).get("force2D")}
    columns: dict[str, list[str]] = {}
    for kind, listed in params.get("featureClass", dict.fromkeys(CLASSES)).items():
        start = f"original_{kind}_"
        known = {
            column.name.removeprefix(start): column.family.features[column.key]
            for column in catalogue
            if column.name.startswith(start)
        }
        usual = [name for name, feature in known.items() if not feature.deprecated]
        names = listed or sorted(usual, key=lambda name: f"{name}FeatureValue")
        for name in names:
            if name in _WITHDRAWN.get(kind, ()):
                warnings.warn(f"PyRadiomics has withdrawn {kind}'s {name}", stacklevel=1)
            elif name not in known:
                raise InputError(
                    f"`params` lists {name!r}, which {kind} lacks; it has {', '.join(usual)}"
                )
        if suits.get(kind, True):
            columns[kind] = [start + name for name in names if name in known]
        elif "featureClass" in params:
            remedy = "shape2D" if axes == 2 else "force2D"
            warnings.warn(
                f"{kind} has no columns for {_an_image(axes, True)}; use {remedy}", stacklevel=1
            )
    shape = columns.pop("shape", []) + columns.pop("shape2D", [])
    return shape, [name for names in columns.values() for name in names]

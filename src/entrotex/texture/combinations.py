"""Measure at several distances and in several aggregations, with no column twice."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from entrotex.texture.columns import Column
from entrotex.texture.offsets import Aggregation
from entrotex.texture.settings import TextureSettings


def distinct_columns(variants: Sequence[TextureSettings]) -> list[tuple[str, TextureSettings]]:
    """Narrow settings that differ in distance or aggregation to the columns that differ.

    Each result has the suffix that tells its columns from others of the same name. Those that
    need no suffix come first.

    >>> features = ["contrast", "glrlm_entropy"]
    >>> variants = [TextureSettings(features=features, distance=each) for each in (1, 4)]
    >>> [(suffix, each.columns) for suffix, each in distinct_columns(variants)]
    [('', ('glrlm_entropy',)), ('_d1', ('contrast',)), ('_d4', ('contrast',))]
    """
    if len(variants) == 1:
        return [("", variants[0])]
    by_name: dict[str, dict[tuple[Hashable, Hashable], TextureSettings]] = defaultdict(dict)
    for settings in variants:
        for column in settings.chosen():
            by_name[column.name].setdefault(_dependence(column, settings), settings)

    groups: dict[tuple[str, TextureSettings], list[str]] = defaultdict(list)
    for settings in variants:
        for column in settings.chosen():
            distinct = by_name[column.name]
            if distinct[_dependence(column, settings)] is settings:
                distances, aggregations = map(set, zip(*distinct, strict=True))
                suffix = f"_d{settings.distance}" if len(distances) > 1 else ""
                suffix += f"_{settings.aggregation}" if len(aggregations) > 1 else ""
                groups[suffix, settings].append(_request(column, settings))
    return [
        (suffix, replace(settings, families=None, features=groups[suffix, settings]))
        for suffix, settings in sorted(groups, key=lambda group: group[0] != "")
    ]


def _dependence(column: Column, settings: TextureSettings) -> tuple[Hashable, Hashable]:
    """As much of the distance and of the aggregation as can change a column's values."""
    family, (in_plane, by_slice, merged) = column.family, Aggregation.named(settings.aggregation)
    # Filters, and PyRadiomics' windows, stay within slices if the aggregation does.
    follows_slices = (settings.filter or settings.names == "pyradiomics") and not family.planar
    aggregations = {
        "region": bool(follows_slices) and in_plane,
        "slice": (in_plane, by_slice),
        "direction": (in_plane, by_slice, merged),
    }
    return family.uses_distance and settings.distance, aggregations[family.matrices]


def _request(column: Column, settings: TextureSettings) -> str:
    """A whole family stays whole if its columns depend on the image's axes."""
    if column.family.planar and settings.columns != tuple(c.name for c in settings.chosen(2)):
        return column.family.name
    return column.name

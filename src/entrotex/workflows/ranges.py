"""One range of grey levels for all the rows or maps of a run, so that they can be compared."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from entrotex.arrays.binning import Binning
from entrotex.arrays.image import Image
from entrotex.arrays.value_range import Range, union
from entrotex.errors import InputError
from entrotex.io.recorded import read_settings
from entrotex.texture.study import Channel
from entrotex.workflows.bands import Band

# Integers and floats measure the same thing if neither's values are this many times the other's.
SAME_SCALE = 10
# A range leaves out up to 2% of the very values that it was found in.
MOST_BEYOND = 0.03


class PixelKind(NamedTuple):
    """Pixels of one kind share a range."""

    band: Band
    type: str  # bits, bytes, integers or floats
    filter: str = ""

    @classmethod
    def of(cls, image: Image, band: Band, filter: object = None) -> "PixelKind":
        """The bands of one quantity at several times are one kind, as frames are."""
        dtype, band = image.dtype, image.first_band_like(band) if band and image.bands else band
        whole = "bits" if dtype.kind == "b" else "bytes" if dtype == "u1" else "integers"
        return cls(band, "floats" if dtype.kind == "f" else whole, str(filter or ""))


Spans = dict[PixelKind, Range | None]


def pooled(parts: Iterable[Spans]) -> Spans:
    """For each kind, the range that holds the spans of all the parts."""
    found = defaultdict(list)
    for spans in parts:
        for kind, span in spans.items():
            found[kind].append(span)
    spans = {kind: union(each) for kind, each in found.items()}
    # One converter saves a scan as integers, and the next as floats.
    for floats in [kind for kind in spans if kind.type == "floats"]:
        integers = floats._replace(type="integers")
        if _on_one_scale(spans[floats], spans.get(integers)):
            spans[floats] = spans[integers] = union([spans[floats], spans[integers]])
    return spans


def _on_one_scale(first: Range | None, second: Range | None) -> bool:
    if first is None or second is None:
        return False
    # Not by their widths: a smooth image's range is narrow on any scale.
    smaller, larger = sorted(max(map(abs, span)) for span in (first, second))
    return larger <= SAME_SCALE * smaller


def binned_like(
    channels: Sequence[Channel], like: Mapping[Band, Binning], band: Band
) -> Sequence[Channel]:
    """With the bins that a band had in an earlier output, if any."""
    if not like:
        return channels
    if channels[-1].prefix or channels[-1].settings.params:
        raise InputError("`like` has the bins of one image; give one `filter`, and no `params`")
    binning = vars(_bins_like(channels[-1].settings.binning, like, band))
    return [each._replace(settings=replace(each.settings, **binning)) for each in channels]


def beyond_like(share: float) -> str:
    """What to say if more than `MOST_BEYOND` of some values lie outside the earlier bins."""
    return f"{share:.0%} of the values lie beyond the range of `like`, and count as its ends"


def _bins_like(asked: Binning, like: Mapping[Band, Binning], band: Band) -> Binning:
    """Or only their range, if a number or a width is `asked` for."""
    if asked.value_range or asked.percentiles:
        raise InputError("`like` gives the range, so leave out `value_range` and `percentiles`")
    if band not in like and len(set(like.values())) > 1:
        raise InputError(
            f"the file of `like` has bins for the bands {', '.join(map(str, like))}; "
            "choose among them with `band`"
        )
    earlier = like.get(band) or next(iter(like.values()))
    if asked.bin_width or asked.levels:
        return replace(asked, value_range=earlier.value_range)
    return earlier


def recorded_bins(path: Path | None) -> dict[Band, Binning]:
    """The bins of each band in one of our maps or tables, if one is named."""
    if path is None:
        return {}
    found: dict[Band, Binning] = {}
    for record in read_settings(path):
        for name in record:
            if not (match := re.fullmatch(r"levels(_band(\d+))?", name)) or not record[name]:
                continue
            suffix, band = match[1] or "", int(match[2] or record.get("band") or 0) or None
            ends = [record.get(f"range_{end}{suffix}") for end in ("low", "high")]
            width = record.get(f"bin_width{suffix}") or None
            span = record.get(f"value_range{suffix}", ends)
            try:
                binning = Binning(None if width else int(record[name]), width, span)
            except (ValueError, TypeError, OverflowError) as error:
                raise InputError(f"{path} is damaged: its bins make no sense") from error
            if found.setdefault(band, binning) != binning:
                raise InputError(
                    f"the rows of {path} have different bins; keep those of one kind, or give "
                    "`value_range`"
                )
    if not found:
        raise InputError(
            f"{path} records no bins; `like` takes a map or a table of features, "
            "made with one `filter` at most"
        )
    return found

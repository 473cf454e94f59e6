"""What a table of features measures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from entrotex import __version__
from entrotex.arrays.binning import Binning
from entrotex.errors import InputError
from entrotex.io.tables import Row
from entrotex.texture.offsets import Aggregation
from entrotex.texture.settings import TextureSettings
from entrotex.workflows.bands import Band, Bands
from entrotex.workflows.ranges import with_bins_like

# Each row has its own bins, and the columns' names say the rest.
_UNRECORDED = ("families", "features", "levels", "bin_width", "value_range")


@dataclass(frozen=True)
class TableSettings:
    """What to measure.

    Parameters
    ----------
    textures : list of (str, TextureSettings)
        A suffix for its columns, and settings that differ only in distance or aggregation.
    bands : list of int, or "all"
        They share a row. By default colour is made grey, and any other band has its own row.
    like : dict
        The bins of each band in an earlier output, from `recorded_bins`.
    """

    textures: Sequence[tuple[str, TextureSettings]] = (("", TextureSettings()),)
    bands: Bands = ()
    like: Mapping[Band, Binning] = field(default_factory=dict)

    def __post_init__(self) -> None:
        planes = {Aggregation.named(each.aggregation).in_plane for _, each in self.textures}
        if self.common.resample and len(planes) > 1:
            raise InputError(
                "`resample` differs between 2-D and 3-D; give one kind of `aggregation`"
            )

    @property
    def common(self) -> TextureSettings:
        """For preparing and binning, in which all the `textures` agree."""
        return self.textures[0][1]

    @cached_property
    def record(self) -> Row:
        """The settings as cells. One that differs between the columns is listed for each."""
        records = [each.record() for _, each in self.textures]
        cells = {
            name: " ".join(dict.fromkeys(str(each[name]) for each in records))
            for name in records[0]
            if name not in _UNRECORDED
        }
        return cells | {"entrotex": __version__}

    @cached_property
    def reach(self) -> int:
        """Parts of a region that lie further apart than this do not see each other."""
        return max(each.reach for _, each in self.textures)

    def of_band(self, band: Band) -> TextureSettings:
        """The `common` settings, for the crops of one band."""
        return for_crops(self.common, with_bins_like(self.common.binning, self.like, band))


@lru_cache(maxsize=256)
def for_crops(texture: TextureSettings, binning: Binning) -> TextureSettings:
    """For crops, which are resampled already, and with these bins."""
    return replace(texture, resample=None, **vars(binning))

"""Paper A's five data sets, in the layouts of their official downloads."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from entrotex.errors import InputError
from entrotex.io.collection import Collection
from entrotex.io.folders import find_images


@dataclass(frozen=True)
class DataSet:
    """`folder` matches its folder's name, and `layout` the end of an image's path.

    The layout captures the `label` and any physical `sample`. `archives` are addresses and sums.
    """

    name: str
    folder: str
    layout: str
    example: str
    size: int
    archives: dict[str, str] = field(default_factory=dict)

    def locate(self, folders: Sequence[Path]) -> Path | None:
        """The first of the folders, or of their subfolders, that has this data set's name."""
        nearby = (path for folder in folders for path in (folder, *sorted(folder.iterdir())))
        named = (path for path in nearby if re.search(self.folder, path.absolute().name, re.I))
        return next((path for path in named if path.is_dir()), None)

    def read(self, folder: Path) -> Collection:
        """The images in that folder which follow the layout."""
        found = {
            path: match
            for path in find_images([folder])
            if (match := re.search(self.layout, path.absolute().as_posix(), re.I))
        }
        if len({match["label"] for match in found.values()}) < 2:
            raise InputError(f"{folder} does not hold {self.name}, with files like {self.example}")
        if len(found) != self.size:
            message = f"{folder} holds {len(found)} images of {self.name}, which has {self.size}"
            warnings.warn(message, stacklevel=1)
        return Collection(
            list(found),
            [path.relative_to(folder).as_posix() for path in found],
            [match["label"] for match in found.values()],
            [match["sample"] for match in found.values() if "sample" in match.groupdict()] or None,
        )

    def download(self, folder: Path) -> None:
        """Fetch, check and unpack the archives, unless that is done already."""
        import pooch

        for address, checksum in self.archives.items():
            unpack = pooch.Unzip if address.endswith(".zip") else pooch.Untar
            name = address.rpartition("/")[2]
            try:
                pooch.retrieve(address, checksum, name, folder, processor=unpack())
            except (OSError, ValueError) as error:
                cause = "its checksum is wrong" if "hash" in str(error) else type(error).__name__
                raise InputError(
                    f"cannot download {address} ({cause}); get {self.name} another way and "
                    "name its folder with `data`"
                ) from error


_UMD = "http://users.umiacs.umd.edu/~fer/High-resolution-data-base"
DATA_SETS = (
    DataSet(
        "KTH-TIPS-2b",
        r"kth.?tips.?2.?b",
        r"(?P<label>[^/]+)/sample_(?P<sample>[a-d])/[^/]+$",
        "wool/sample_a/22a-scale_2_im_1_col.png",
        4752,
        {
            "https://www.csc.kth.se/cvap/databases/kth-tips/kth-tips2-b_col_200x200.tar": (
                "md5:00470a104a57f5a5be22cc8a0f234c4e"
            )
        },
    ),
    DataSet(
        "FMD",
        r"^fmd",
        r"(?<!/mask)/(?P<label>[^/]+)/[^/]+$",
        "image/wood/wood_object_001_new.jpg",
        1000,
        {
            "https://people.csail.mit.edu/celiu/CVPR2010/FMD/FMD.zip": (
                "md5:0721ba72cd981aa9599a81bbfaaebd75"
            )
        },
    ),
    DataSet("UIUC", r"^uiuc", r"/(?P<label>T\d\d)_[^/]+$", "T01_bark1/T01_01.jpg", 1000),
    DataSet(
        "UMD",
        r"^umd",
        r"/(?P<label>\d+)/[^/]+$",
        "1/NAME.png",
        1000,
        {
            f"{_UMD}/textures-1.zip": "md5:818b5b13035374cffd4db604e718ddbf",
            f"{_UMD}/textures-2.zip": "md5:e9853d0f7eaa9e57c4756e9017d0cbc9",
        },
    ),
    DataSet(
        "1200Tex", r"1200.?tex|tex.?1200", r"/c(?P<label>\d\d)_[^/]+$", "c01_001_a_w01.png", 1200
    ),
)


def gather(folders: Sequence[Path], only: Sequence[str], download: bool) -> dict[str, Collection]:
    """The data sets that the folders hold, or `only` those. Downloads go into the first folder."""
    by_name = {each.name.lower(): each for each in DATA_SETS}
    names = ", ".join(each.name for each in DATA_SETS)
    if unknown := [name for name in only if name.lower() not in by_name]:
        raise InputError(f"there is no data set {unknown[0]!r}; choose from {names}")

    collections = {}
    for data_set in [by_name[name.lower()] for name in only] or DATA_SETS:
        folder, own = data_set.locate(folders), folders[0] / data_set.name
        if download and data_set.archives and folder in (None, own):
            data_set.download(folder := own)
        if folder is None and len(only) == len(folders) == 1:
            folder = folders[0]
        if folder is not None:
            collections[data_set.name] = data_set.read(folder)
        elif only:
            raise InputError(f"no folder given with `data` is or holds one named {data_set.name}")
    if not collections:
        raise InputError(
            f"no folder given with `data` is or holds one named {names}; "
            "say which it is with `only`, or add `download`"
        )
    return collections

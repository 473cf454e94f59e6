"""Paper B's fifteen textures, rebuilt from the USC-SIPI and Brodatz scans."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from entrotex.errors import InputError
from entrotex.io.folders import find_images
from entrotex.io.images import read_image

SIDE = 512
TILE = 128
TILES_PER_TEXTURE = (SIDE // TILE) ** 2


class Scan(NamedTuple):
    """A file, and how it becomes 512 pixels wide: by `resampling`, or else by cropping."""

    file: str
    resampling: Image.Resampling | None = None
    rows: int = SIDE


# The paper names no files. These come closest to its Table 3. The 1.1 scans end in two black rows.
SCANS = {
    "D24": Scan("1.1.06.tiff", rows=510),
    "D16": Scan("1.1.04.tiff", rows=510),
    "D68": Scan("1.2.09.tiff", rows=510),
    "D9": Scan("1.1.01.tiff", rows=510),
    "1.4.01": Scan("1.4.01.tiff"),
    "1.5.02": Scan("1.5.02.tiff"),
    "1.5.07": Scan("1.5.07.tiff"),
    "D20": Scan("D20.gif", Image.Resampling.NEAREST),
    "D84": Scan("1.1.10.tiff", rows=510),
    "1.5.06": Scan("1.5.06.tiff"),
    "D75": Scan("D75.gif", Image.Resampling.BICUBIC),
    "D23": Scan("D23.gif", Image.Resampling.BICUBIC),
    "D31": Scan("D31.gif", Image.Resampling.NEAREST),
    "D10": Scan("D10.gif"),
    "1.5.05": Scan("1.5.05.tiff"),
}


def read_textures(folders: Sequence[Path]) -> dict[str, np.ndarray]:
    """The textures by the paper's names, from scans at any depth in the folders."""
    paths = {path.name.lower(): path for path in find_images(folders)}
    if missing := [scan.file for scan in SCANS.values() if scan.file.lower() not in paths]:
        raise InputError(
            f"no folder named with `data` holds {', '.join(missing)}; the .tiff files are in "
            "https://sipi.usc.edu/database/textures.tar.gz and the .gif files at "
            "http://www.ux.uis.no/~tranden/brodatz/"
        )
    return {name: _prepared(paths[scan.file.lower()], scan) for name, scan in SCANS.items()}


def tiles(texture: np.ndarray) -> list[np.ndarray]:
    """The sixteen tiles, row by row."""
    starts = range(0, SIDE, TILE)
    return [texture[top : top + TILE, left : left + TILE] for top in starts for left in starts]


def _prepared(path: Path, scan: Scan) -> np.ndarray:
    pixels = np.asarray(read_image(path))
    if pixels.dtype != np.uint8 or min(pixels.shape[:2]) < SIDE:
        raise InputError(f"{path} is not the original scan, which is 8-bit and {SIDE} px or more")
    image = Image.fromarray(pixels).convert("L")
    if scan.resampling is not None:
        image = image.resize((SIDE, SIDE), scan.resampling)
    return np.asarray(image)[: scan.rows, :SIDE]

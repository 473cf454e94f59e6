"""Time the texture families beside their rivals, on one thread, and print a Markdown table.

The rivals need environments of their own. Give the Python of each; the others are left out.
"""

import argparse
import math
import os
import subprocess
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from scipy import ndimage

import entrotex as et
from benchmarks.__main__ import duration, figure, print_row
from benchmarks.family_rivals import BIN_WIDTH, CELL_LEVELS, RIVALS, best_seconds
from entrotex.texture.settings import TextureSettings

SIX = ("glcm", "glrlm", "glszm", "gldzm", "ngtdm", "ngldm")
MAPPED = ("intensity", "glcm", "glrlm", "glszm", "ngtdm", "ngldm")  # those that the rivals map
SMALL, LARGE, CELLS = 4_000, 1_000_000, 3_000
WHOLE_SCAN = (48, 512, 512)
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


def tissue(shape):
    """Blotches with noise, which span about 40 bins."""
    random = np.random.default_rng(0)
    blotches = ndimage.gaussian_filter(random.normal(size=shape), 2)
    return (1000 + 100 * blotches / blotches.std() + random.normal(0, 10, shape)).astype(np.int16)


def tumour(voxels):
    """An ellipsoid in its box, half as deep as it is wide."""
    radii = (3 * voxels / 2 / math.pi) ** (1 / 3) * np.array([0.5, 1, 1])
    places = np.meshgrid(*(np.arange(-int(r), int(r) + 1) / r for r in radii), indexing="ij")
    mask = sum(place**2 for place in places) <= 1
    return tissue(mask.shape), mask


def cells(count):
    """Discs of 150 to 700 pixels."""
    across, pitch = math.ceil(count**0.5), 32
    numbers = np.arange(1, across**2 + 1, dtype=np.uint32).reshape(across, across)
    radii = np.random.default_rng(1).uniform(7, 15, numbers.shape) * (numbers <= count)
    tile = np.ones((pitch, pitch), np.uint32)
    distances = np.tile(np.hypot(*np.indices(tile.shape) - (pitch - 1) / 2), numbers.shape)
    labels = np.kron(numbers, tile) * (distances < np.kron(radii, tile))
    return tissue(labels.shape).astype(np.uint32), labels


def six_families(image, mask):
    """pictologics merges the directions."""
    return et.texture_features(image, mask, SIX, bin_width=BIN_WIDTH, aggregation="merged")


class Race:
    def __init__(self, pythons, folder):
        self.pythons, self.path = pythons, Path(folder) / "input.npz"

    def run(self, job, given, ours, checked, rivals, columns="", radius=0):
        """`checked` gives the value of our result that the rivals print of theirs."""
        np.savez(self.path, image=given[0], mask=given[1])
        ours(*given)  # It loads the kernels.
        seconds, result = best_seconds(lambda: ours(*given))
        theirs = {}
        for rival in filter(self.pythons.get, rivals):
            script = Path(__file__).with_name("family_rivals.py")
            command = [self.pythons[rival], script, rival, self.path, columns, str(radius)]
            printed = subprocess.check_output(command, env=os.environ | ONE_THREAD, text=True)
            time, value = map(float, printed.split()[-2:])
            agrees = math.isclose(value, checked(result), rel_tol=1e-4)
            theirs[rival if agrees else f"{rival} (other values)"] = time
        report(job, seconds, theirs)


def report(job, seconds, theirs):
    """The speed-up is over the fastest rival."""
    against = ", ".join(f"{name} {duration(time)}" for name, time in theirs.items())
    speed_up = figure(min(theirs.values()) / seconds) if theirs else ""
    print_row([job, duration(seconds), against, speed_up])


def regions(race, small, large):
    for given in (large, small):
        job = f"Six families, {np.count_nonzero(given[1]):,} voxels"
        race.run(job, given, six_families, lambda row: row["contrast"], ["pictologics"])

    margins = [
        ((side - size) // 2,) * 2 for side, size in zip(WHOLE_SCAN, small[0].shape, strict=True)
    ]
    scan, mask = np.pad(small[0], margins), np.pad(small[1].astype(np.uint8), margins)
    job = "The same, in its whole scan"
    race.run(job, (scan, mask), six_families, lambda row: row["contrast"], ["pictologics"])
    cropped, one_read = best_seconds(lambda: six_families(*small))[0], best_seconds(mask.max)[0]
    seconds = best_seconds(lambda: six_families(scan, mask))[0]
    report(job, seconds, {"the crop, and a read": cropped + one_read})

    def each_cell(image, labels):
        return et.region_features(image, labels, SIX, levels=CELL_LEVELS, range_from="region")

    job = f"Six families, {CELLS:,} cells"
    race.run(job, cells(CELLS), each_cell, lambda table: len(table["label"]), ["nyxus"])


def maps(race, given):
    """The eigenvalues of MCC would take most of everyone's time, so it is left out."""
    for family, radius in product(MAPPED, (1, 3)):
        names = TextureSettings(family, names="pyradiomics").columns
        names = [name for name in names if not name.endswith("MCC")]

        def ours(image, mask, names=names, radius=radius):
            return et.texture_map(image, names, radius, mask=mask, names="pyradiomics", workers=1)

        def total(maps, name=names[0]):
            return np.nansum(maps[name])

        job, rivals = f"Maps of `{family}`, radius {radius}", ["pyradiomics", "flash_radiomics"]
        race.run(job, given, ours, total, rivals, ",".join(names), radius)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.families", description=__doc__)
    for rival in RIVALS:
        parser.add_argument(f"--{rival.replace('_', '-')}", metavar="PYTHON")
    with tempfile.TemporaryDirectory() as folder:
        race, small = Race(vars(parser.parse_args()), folder), tumour(SMALL)
        print_row(["Job", "Time", "Against", "Speed-up"])
        print_row(["---"] * 4)
        regions(race, small, tumour(LARGE))
        maps(race, small)


if __name__ == "__main__":
    main()

"""Time each filter, and the shape families, beside pictologics on one thread.

The scan has the size of IBSI 2's CT at 1 mm, and the filters have its settings B.
"""

import argparse
import math
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import entrotex as et
from benchmarks.__main__ import print_row
from benchmarks.families import ONE_THREAD, report, tissue, tumour
from benchmarks.family_rivals import best_seconds

SCAN, TUMOUR = (180, 197, 200), 360_000
FILTERS = {
    "mean": {"support": 5},
    "log": {"sigma_mm": 1.5},
    "laws": {"kernel": "L5E5E5", "pooling": "max", "energy_distance": 7},
    "gabor": {"sigma_mm": 5, "lambda_mm": 2, "gamma": 1.5}
    | {"theta_step_deg": 22.5, "orthogonal_planes": True},
    "wavelet": {"wavelet": "coif1", "band": "HLL"},
    "wavelet-1": {"wavelet": "db3", "band": "LLH", "pooling": "mean"},
    "wavelet-2": {"wavelet": "db3", "band": "HHH", "level": 2, "pooling": "mean"},
    "simoncelli-1": {"level": 1},
    "simoncelli-2": {"level": 2},
    "riesz_log": {"sigma_mm": 1.5, "riesz_order": (0, 2, 0)},
    "riesz_simoncelli": {"riesz_order": (0, 2, 0)},
}
# What is asked for, and the column that is compared.
FEATURES = {
    "morphology": (["morphology"], "morphology_surface_area"),
    "moran": (["morphology_morans_i", "morphology_gearys_c"], "morphology_morans_i"),
    "local_intensity": (["local_intensity"], "local_intensity_global_peak"),
}


@et.limit_workers(1)
def ours(job, image, mask):
    if job in FILTERS:
        return et.filter_image(image, job.partition("-")[0], 1, **FILTERS[job])
    features, column = FEATURES[job]
    return et.texture_features(image, mask, spacing=1, features=features)[column]


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.filters", description=__doc__)
    parser.add_argument("jobs", nargs="*", default=[*FILTERS, *FEATURES])
    parser.add_argument("--pictologics", metavar="PYTHON", required=True)
    arguments = parser.parse_args()

    image, mask = tissue(SCAN).astype(np.float32), np.zeros(SCAN, bool)
    region = tumour(TUMOUR)[1]
    mask[tuple(slice(40, 40 + side) for side in region.shape)] = region
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "input.npz", image=image, mask=mask)
        script = Path(__file__).with_name("filter_rivals.py")
        command = [arguments.pictologics, script, path, *arguments.jobs]
        printed = subprocess.check_output(command, env=os.environ | ONE_THREAD, text=True)

    print_row(["Job", "Time", "Against", "Speed-up"])
    print_row(["---"] * 4)
    for job, line in zip(arguments.jobs, printed.splitlines(), strict=True):
        ours(job, image, mask)  # It loads the kernels.
        seconds, result = best_seconds(lambda job=job: ours(job, image, mask))
        theirs, value = map(float, line.split())
        agrees = math.isclose(value, np.abs(result).mean(dtype=float), rel_tol=0.01)
        report(job, seconds, {"pictologics" if agrees else "pictologics (other values)": theirs})


if __name__ == "__main__":
    main()

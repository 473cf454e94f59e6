"""The default recipe on ONNX Runtime, beside a release that ran it on PyTorch.

python -m benchmarks.runtimes EARLIER [start] [labels] [train]

EARLIER is that release's `src` folder (commit 6a9631c). A figure is the rival's time over ours.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import inputs, rivals
from benchmarks.timing import Shell, best_seconds

LABELLED_FILES = 32
RADAM_FILES = 8
TRAINING_FILES = 100
ONE_RUN_SECONDS = 8  # A job that takes longer is timed once.

TIME_LABELS = """
import pathlib, timeit
import entrotex as et
model, paths = et.TextureClassifier.load("model"), sorted(pathlib.Path("classes").rglob("*.png"))
print(min(timeit.repeat(lambda: model.predict(paths), number=1, repeat=3)) / len(paths))
"""


def seconds(line, folder, environment):
    return best_seconds(Shell(line, **environment), folder, ONE_RUN_SECONDS)


def train_small(folder, environment):
    """One image a class gives no grounds to drop an extractor, so this is the slowest model."""
    inputs.labelled(len(inputs.COLOURED), folder / "few")
    Shell("python -m entrotex train few/classes -o model", **environment)(folder)


def start(folder, versions):
    (image,) = inputs.labelled(1, folder)
    timm = seconds("python -c 'import timm'", folder, {})
    for name, environment in versions.items():
        train_small(folder, environment)
        ours = seconds(f"python -m entrotex predict model {image}", folder, environment)
        yield "One image from the shell", name, ours, "`import timm`", timm


def labels(folder, versions):
    paths = inputs.labelled(LABELLED_FILES, folder)[:RADAM_FILES]
    radam = min(best_seconds(way, paths, float("inf")) for way in rivals.RADAM.ways) / len(paths)
    for name, environment in versions.items():
        train_small(folder, environment)
        for title, precision in ((name, ""), (f"{name}, in float32", "float32")):
            variables = os.environ | environment | {"ENTROTEX_PRECISION": precision}
            command = [sys.executable, "-c", TIME_LABELS]
            ours = float(subprocess.check_output(command, cwd=folder, env=variables))
            yield "Files to labels, each", title, ours, rivals.RADAM.name, radam


def train(folder, versions):
    inputs.labelled(TRAINING_FILES, folder)
    train_small(folder, versions["now"])  # The very first run builds the graphs.
    line = "python -m entrotex train classes -o model"
    earlier, now = (seconds(line, folder, environment) for environment in versions.values())
    yield f"`train` on {TRAINING_FILES} images", "now", now, "earlier", earlier


if __name__ == "__main__":
    # The first hides the CPU's best instructions from NumPy; the second recompiles every import.
    for variable in ("OPENBLAS_CORETYPE", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(variable, None)
    os.environ["ENTROTEX_CACHE"] = "off"
    source, *names = sys.argv[1:]
    both = {"earlier": {"PYTHONPATH": str(Path(source).resolve())}, "now": {}}
    jobs = {job.__name__: job for job in (start, labels, train)}
    print("| Job | Version | Seconds | Against | Seconds | Speed-up |\n" + "|---" * 6 + "|")
    for chosen in names or jobs:
        with tempfile.TemporaryDirectory() as scratch:
            for job, version, ours, rival, theirs in jobs[chosen](Path(scratch), both):
                cells = job, version, f"{ours:.3g}", rival, f"{theirs:.3g}", f"{theirs / ours:.2f}"
                print("|", " | ".join(cells), "|", flush=True)

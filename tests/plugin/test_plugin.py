import os
import shutil
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import tifffile
from made_files import picture
from needs import unavailable
from scenes import scene

HERE = Path(__file__).parent


def declared(folder):
    """A folder in which napari finds the entry point that pyproject.toml has now."""
    project = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    ((name, manifest),) = project["entry-points"]["napari.manifest"].items()
    (info := folder / "entrotex-0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: entrotex\nVersion: 0\n")
    (info / "entry_points.txt").write_text(f"[napari.manifest]\n{name} = {manifest}\n")
    return str(folder)


def test_paint_train_correct_and_save_in_a_real_napari(tmp_path):
    if not (find_spec("napari") and shutil.which("xvfb-run")):
        unavailable("napari or xvfb-run is missing")
    path = os.pathsep.join(
        filter(None, [str(HERE.parent), declared(tmp_path), os.environ.get("PYTHONPATH")])
    )
    homes = dict.fromkeys(["XDG_CONFIG_HOME", "XDG_CACHE_HOME"], str(tmp_path))
    screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1400x900x24"]
    environment = os.environ | homes | {"PYTHONPATH": path}
    command = [*screen, sys.executable, HERE / "drive.py"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)

    picture(tmp_path / "wall.png", scene(rows=300, width=160)[0])
    predict = ["predict", "wall.model", "wall.png", "-o", "map.tif"]
    subprocess.run([sys.executable, "-m", "entrotex", *predict], cwd=tmp_path, check=True)
    shown = np.load(tmp_path / "classes.npy")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "map.tif"), shown)

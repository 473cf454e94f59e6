import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from entrotex.kernels.jit import kernel

FILES = {
    "__init__.py": "",
    "factors.py": "FACTOR = 2",
    "unrelated.py": "",
    "folder/__init__.py": "",
    "folder/helpers.py": """
from entrotex.kernels.jit import helper
from toy.factors import (
    FACTOR,
)

@helper
def scaled(number):
    return FACTOR * number
""",
    "folder/scaling.py": """
from entrotex.kernels.jit import kernel
from toy.folder import helpers

@kernel
def scale(number):
    return helpers.scaled(number)
""",
}
SCRIPT = """
import sys
import toy.unrelated
from toy.folder.scaling import scale
print(scale(21), "compiled" if "numba" in sys.modules else "loaded")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "toy/folder").mkdir(parents=True)
    for name, source in FILES.items():
        (tmp_path / "toy" / name).write_text(source)
    home = tmp_path / "home"
    home.touch()  # a file, so that not even root can make a folder in it
    environment = {**os.environ, "HOME": str(home), "XDG_CACHE_HOME": str(home)}
    environment.pop("NUMBA_CACHE_DIR", None)
    return lambda first="": subprocess.check_output(
        [sys.executable, "-c", first + SCRIPT], cwd=tmp_path, env=environment, text=True
    ).split()


def test_a_kernel_is_loaded_without_the_compiler_until_a_file_behind_it_changes(run, tmp_path):
    assert run() == ["42", "compiled"]
    (tmp_path / "toy/unrelated.py").write_text("CHANGED = True")
    assert run() == ["42", "loaded"]
    (tmp_path / "toy/factors.py").write_text("FACTOR = 10")
    assert run() == ["210", "compiled"]


def test_a_damaged_file_is_compiled_afresh_and_replaced(run, tmp_path):
    run()
    (file,) = tmp_path.rglob("*.kernel")
    whole = file.read_bytes()
    for damaged in (b"", whole[:500] + bytes(500) + whole[1000:]):
        file.write_bytes(damaged)
        assert run() == ["42", "compiled"]
    assert run() == ["42", "loaded"]


def test_kernels_run_where_nothing_is_writable(run, tmp_path):
    (tmp_path / "toy/folder/__pycache__").touch()
    assert run()[0] == "42"
    assert not list(tmp_path.rglob("*.kernel"))


@pytest.mark.parametrize(
    "name", ["codegen.CPUCodeLibrary.serialize_using_object_code", "cpu.CPUTargetOptions"]
)
def test_kernels_run_on_a_numba_that_lacks_an_internal_name(run, name):
    assert run(f"import numba; del numba.core.{name}") == ["42", "compiled"]


def test_every_map_and_family_runs_without_numba_once_it_is_compiled():
    program = """
import sys, numpy as np, entrotex as et
image = np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8)
for radius, measure in (1, "shannon"), (5, "gaussian"), (40, "renyi"):
    et.entropy_map(image, radius, measure)
et.glcm_map(image, features="all"), et.glcm(image), et.polar_map(image)
et.region_features(image, image >> 7, "all"), et.texture_map(image[:9], families="all")
print("numba" in sys.modules)
"""
    subprocess.check_output([sys.executable, "-c", program])
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


class Line(NamedTuple):
    values: np.ndarray
    slope: float


@kernel
def _add_up(line, shift, negated, out):
    total = 0.0
    for value in line.values:
        total += line.slope * value + (0 if shift is None else shift)
    for index in range(len(out)):
        out[index] = line.values[index]
    return -total if negated else total, len(line.values), negated


@pytest.mark.parametrize(
    "values, slope, shift, negated",
    [
        (np.arange(5), 0.5, None, False),
        (np.arange(20, dtype=np.uint8)[::-3], np.float32(0.25), np.int16(-7), np.True_),
        (np.broadcast_to(1.5, 4), -(2**40), 0.125, True),
    ],
)
def test_a_kernel_gets_its_arguments_as_python_would(values, slope, shift, negated):
    line, out = Line(values, slope), np.empty(len(values))
    assert _add_up(line, shift, negated, out) == _add_up.__wrapped__(line, shift, negated, out * 0)
    assert out.tolist() == values.tolist()

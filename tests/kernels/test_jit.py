import os
import subprocess
import sys

import pytest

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
print(scale(21), "loaded" if scale.stats.cache_hits else "compiled", "scipy.linalg" in sys.modules)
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
    assert run()[:2] == ["42", "compiled"]
    (tmp_path / "toy/unrelated.py").write_text("CHANGED = True")
    assert run() == ["42", "loaded", "False"]
    (tmp_path / "toy/factors.py").write_text("FACTOR = 10")
    assert run()[:2] == ["210", "compiled"]


def test_a_damaged_file_is_compiled_afresh_and_replaced(run, tmp_path):
    run()
    (file,) = tmp_path.rglob("*.nbc")
    whole = file.read_bytes()
    for damaged in (b"", whole[:1000] + bytes(1000) + whole[2000:]):
        file.write_bytes(damaged)
        assert run()[:2] == ["42", "compiled"]
    assert run()[:2] == ["42", "loaded"]


def test_kernels_run_where_nothing_is_writable(run, tmp_path):
    (tmp_path / "toy/folder/__pycache__").touch()
    assert run()[0] == "42"
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.parametrize(
    "name",
    [
        "caching.CompileResultCacheImpl",
        "compiler.CompileResult._reduce",
        "cpu.CPUTargetOptions",
        "options.DefaultOptions._nrt; del numba.core.cpu.CPUTargetOptions.__base__._nrt",
    ],
)
def test_kernels_run_on_a_numba_that_lacks_a_private_name(run, tmp_path, name):
    assert run(f"import numba; del numba.core.{name}")[:2] == ["42", "compiled"]
    assert not list(tmp_path.rglob("*.nbc"))

import subprocess
import sys

from made_files import noise, picture

PROGRAM = """
import logging, os, pkgutil, signal, sys, warnings
from importlib import import_module
import PIL.Image, numpy

def state():
    handlers = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
    limits = PIL.Image.MAX_IMAGE_PIXELS, sys.getrecursionlimit(), numpy.geterr()
    ours = [name for name in os.environ if name.startswith(("ENTROTEX", "ORT", "NUMBA", "GDAL"))]
    return handlers, limits, ours, warnings.showwarning, logging.root.manager.disable

before = state()
import entrotex
for name in entrotex.__all__:
    getattr(entrotex, name)
for module in pkgutil.walk_packages(import_module("entrotex.io").__path__, "entrotex.io."):
    import_module(module.name)
entrotex.read_image("a.png")
assert state() == before, (before, state())
"""


def test_importing_and_reading_change_nothing_for_the_rest_of_the_process(tmp_path):
    picture(tmp_path / "a.png", noise(9, 9))
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, check=True)

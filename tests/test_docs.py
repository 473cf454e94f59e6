"""Each page's `python` and `bash` blocks run, in order, in an empty folder."""

import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples(page, tmp_path):
    program = ["import subprocess"]
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        shell = f"subprocess.run(['bash', '-ec', {code!r}], check=True)"
        program.append(code if language == "python" else shell)
    (tmp_path / "page.py").write_text("\n".join(program), "utf-8")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "MPLBACKEND": "Agg"}
    subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=environment, check=True)


def test_the_reference_has_every_public_name_and_each_can_be_imported_as_it_says():
    import entrotex

    documented = re.findall(r"^::: (.*)\.(\w+)$", (ROOT / "docs/reference.md").read_text(), re.M)
    assert set(entrotex.__all__) - {name for _, name in documented} == {"InputError"}
    for module, name in documented:
        assert getattr(entrotex, name) is getattr(import_module(module), name)

"""Each page's `python` and `bash` blocks run, in order, in an empty folder."""

import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from needs import unavailable

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RELEASE = "6a9631c"
GUIDES = ("architecture", "classifying", "formulas", "mapping", "migrating", "periods", "regions")
RELEASED_PAGES = ["README.md", *(f"docs/{name}.md" for name in GUIDES)]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples(page, tmp_path):
    run_examples(page.read_text("utf-8"), tmp_path)


@pytest.mark.parametrize("page", RELEASED_PAGES)
def test_the_released_manuals_examples_still_run(page, tmp_path):
    shown = subprocess.run(["git", "show", f"{RELEASE}:{page}"], cwd=ROOT, capture_output=True)
    if shown.returncode:
        unavailable("the git history is missing")
    run_examples(shown.stdout.decode(), tmp_path)


def run_examples(text, folder):
    program = ["import subprocess"]
    for language, code in BLOCK.findall(text):
        shell = f"subprocess.run(['bash', '-ec', {code!r}], check=True)"
        program.append(code if language == "python" else shell)
    (folder / "page.py").write_text("\n".join(program), "utf-8")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "MPLBACKEND": "Agg"}
    subprocess.run([sys.executable, "page.py"], cwd=folder, env=environment, check=True)


def test_the_reference_has_every_public_name_and_each_can_be_imported_as_it_says():
    import entrotex

    documented = re.findall(r"^::: (.*)\.(\w+)$", (ROOT / "docs/reference.md").read_text(), re.M)
    assert set(entrotex.__all__) - {name for _, name in documented} == {"InputError"}
    for module, name in documented:
        assert getattr(entrotex, name) is getattr(import_module(module), name)

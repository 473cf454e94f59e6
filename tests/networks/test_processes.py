"""What a whole process imports and opens."""

import os
import shutil
import subprocess
import sys

import pytest
from needs import unavailable
from textures import CONVNEXT, DINO, RESNET, folder_of_tiles, need_weights

from entrotex.cli import app
from entrotex.cli.process import status_of

ON_A_CLUSTER = """
import os, sys
import numpy as np
from distributed import Client
import entrotex as et

if __name__ == "__main__":
    with Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
        et.TextureFeatures().fit_transform([np.eye(32, dtype=np.uint8)])
        state = lambda: ("onnxruntime" in sys.modules, os.environ.get("ORT_DISABLE_TELEMETRY"))
        print(*client.run(state).values())
"""
BEFORE_THE_IMPORT = """
import os, sys
import entrotex as et

def watch(event, details):
    if event == "import" and details[0] in ("onnxruntime", "torch"):
        print(details[0], os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)

sys.addaudithook(watch)
et.TextureFeatures().fit_transform([[[1, 2], [3, 4]]])
"""


@pytest.fixture
def run(tmp_path):
    """Run a command as a user would, who has the weights and has set nothing."""
    need_weights(DINO), need_weights(CONVNEXT)
    environment = os.environ | {"ENTROTEX_CACHE": "off", "ENTROTEX_DEVICE": "cpu"}
    environment.pop("ORT_DISABLE_TELEMETRY", None)
    return lambda *command: subprocess.check_output(
        command, cwd=tmp_path, env=environment, text=True
    )


def test_a_run_with_its_weights_at_hand_opens_no_network_socket(run, tmp_path):
    """Traced in the kernel, since Python's own hooks miss what compiled libraries do."""
    if not shutil.which("strace"):
        unavailable("strace is not installed")

    def sockets(*arguments):
        options = ["--follow-forks", "--seccomp-bpf", "--trace=socket", "--output=calls"]
        run("strace", *options, sys.executable, *arguments)
        return (tmp_path / "calls").read_text().count("AF_INET")

    assert sockets("-c", "import socket; socket.socket()") == 1
    folder_of_tiles(tmp_path / "tiles", 1)
    assert sockets("-m", "entrotex", "train", "tiles", "-o", "a.model") == 0
    assert sockets("-m", "entrotex", "predict", "a.model", "tiles") == 0


def test_telemetry_is_off_before_the_import_and_pytorch_is_not_imported(run):
    assert run(sys.executable, "-c", BEFORE_THE_IMPORT) == "onnxruntime 1\n"


def test_telemetry_is_off_on_a_clusters_workers(run, tmp_path):
    (tmp_path / "job.py").write_text(ON_A_CLUSTER)
    assert run(sys.executable, "job.py") == "(True, '1')\n"


@pytest.mark.parametrize("options", [f"--backbone {RESNET}", "--recipe tsallis-cnn"])
def test_without_pytorch_one_line_says_what_to_install(options, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "timm", None)
    monkeypatch.setenv("ENTROTEX_CACHE", "off")
    tiles = folder_of_tiles(tmp_path / "tiles", 1)
    assert status_of(app, ["train", str(tiles), "-o", f"{tiles}.model", *options.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith("needs PyTorch and timm: install the extra entrotex[torch]")

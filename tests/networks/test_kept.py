import hashlib
import os
import shutil

import numpy as np
import pytest
from textures import CONVNEXT, DINO, need_weights

import entrotex as et
from entrotex.networks import kept, weights
from entrotex.networks.onnx import ONNX_NETWORKS, parts
from entrotex.networks.settings import NetworkSettings


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(kept.platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    return tmp_path / "cache" / "networks"


def first_stage():
    pixels = np.random.default_rng(0).integers(256, size=(1, 16, 16, 3))
    return ONNX_NETWORKS[CONVNEXT](CONVNEXT, NetworkSettings(precision="float32")).grids(
        pixels, [0]
    )


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[:-1], lambda b: b[:-999] + bytes(8) + b[-991:], lambda b: b[99:]],
    ids=["empty", "cut short", "zeros", "no seal"],
)
def test_a_damaged_graph_is_rebuilt(folder, damage):
    need_weights(CONVNEXT)
    expected = first_stage()
    whole = (file := folder / CONVNEXT / "float32-stage0").read_bytes()
    file.write_bytes(damage(whole))
    np.testing.assert_array_equal(first_stage(), expected)
    assert file.read_bytes() == whole


def test_a_graph_is_built_once_for_each_code_and_weights(monkeypatch):
    need_weights(CONVNEXT)
    builds, build = [], parts.Parts._build
    monkeypatch.setattr(parts.Parts, "_build", lambda *given: builds.append(1) or build(*given))
    first_stage(), first_stage()
    assert len(builds) == 1
    for count, changed in enumerate(("source_hash", "weights_hash"), 2):
        monkeypatch.setattr(parts, changed, lambda *_: "other")
        first_stage()
        assert len(builds) == count


def test_a_folder_that_cannot_be_made_costs_only_time(folder):
    folder.parent.write_text("a file is in the way")
    assert kept.kept("name", "source", lambda: b"content") == b"content"


def test_weights_are_hashed_again_only_when_they_change(tmp_path, monkeypatch):
    hashed, sha256 = [], weights._sha256
    monkeypatch.setattr(weights, "_sha256", lambda path: hashed.append(1) or sha256(path))
    monkeypatch.setattr(weights, "CLOCK_TICK_SECONDS", 0)
    for count, content in enumerate((b"first", b"other"), 1):
        (tmp_path / "draft").write_bytes(content)
        os.utime(tmp_path / "draft", (1, 1))  # Neither the size nor the date tells them apart.
        (tmp_path / "draft").replace(tmp_path / "net.safetensors")
        for _ in range(2):
            weights._kept_sha256.cache_clear()  # As in a new process
            found = weights.weights_hash("net", NetworkSettings(tmp_path))
            assert (found, len(hashed)) == (hashlib.sha256(content).hexdigest(), count)


@pytest.mark.parametrize("name", [DINO, "vit_base_patch14_dinov2.lvd142m", CONVNEXT])
def test_the_wrong_weights_are_named(name, tmp_path):
    file = tmp_path / f"{name}.safetensors"
    other = need_weights(CONVNEXT if name == DINO else DINO)
    for size in (None, 5000, 0):
        shutil.copy(other, file) if size is None else os.truncate(file, size)
        with pytest.raises(et.InputError, match=f"is damaged, or is not the weights of {name}"):
            ONNX_NETWORKS[name](name, NetworkSettings(tmp_path))


def test_no_graph_is_built_from_weights_that_changed_meanwhile(tmp_path):
    shutil.copy(need_weights(DINO), file := tmp_path / f"{DINO}.safetensors")
    network = ONNX_NETWORKS[DINO](DINO, NetworkSettings(tmp_path))
    with file.open("r+b") as stream:
        stream.seek(-8, os.SEEK_END)
        stream.write(bytes(8))
    with pytest.raises(et.InputError, match="changed while it was in use"):
        network.grids(np.zeros((1, 14, 14, 3)), [0])

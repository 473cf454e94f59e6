import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import numpy as np
import pytest
from textures import RESNET, need_weights, tiles

import entrotex as et
from entrotex.learn.extractors.deep import DeepStatistics
from entrotex.learn.heads.kernel_mix import KernelMix
from entrotex.learn.recipes import Recipe
from entrotex.networks.weights import weights_file

RECIPE = Recipe((DeepStatistics(RESNET),), KernelMix())


def features(count=1):
    return et.TextureFeatures(RECIPE).fit_transform(tiles(count)[0])


@pytest.mark.parametrize("name", ["../x", "hf-hub:someone/model", "local-dir:/x", "", "a/b"])
def test_a_name_is_never_a_path_or_an_address(name):
    with pytest.raises(et.InputError, match="not a timm model name"):
        weights_file(name)


@pytest.mark.parametrize("name", ["resnet9000", "resnet18.no_such_tag"])
def test_an_unknown_name_is_named(name):
    with pytest.raises(et.InputError, match=f"timm has no .* {name}"):
        weights_file(name)


def test_no_connection_says_what_to_do(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError("no route\nto host")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(et.InputError, match=r"^cannot download .*resnet34.*`weights`.*none$"):
        weights_file("resnet34.a1_in1k")


def test_weights_from_a_folder_and_other_weights(tmp_path, monkeypatch):
    content = bytearray(need_weights(RESNET).read_bytes())
    expected = features()
    et.TextureClassifier(RECIPE).fit(*tiles(1)).save(tmp_path / "a.model")

    monkeypatch.setenv("ENTROTEX_WEIGHTS", str(tmp_path))
    with pytest.raises(et.InputError, match=f"has no {RESNET}.safetensors"):
        features()
    file = tmp_path / f"{RESNET}.safetensors"
    file.write_bytes(content)
    np.testing.assert_array_equal(features(), expected)

    file.write_bytes(content[:1000])
    with pytest.raises(et.InputError, match="weights of resnet18.a1_in1k here differ"):
        et.TextureClassifier.load(tmp_path / "a.model")


def test_damaged_weights_are_named(tmp_path, monkeypatch):
    (tmp_path / RESNET).mkdir()
    (tmp_path / RESNET / "model.safetensors").write_bytes(b"not weights")
    monkeypatch.setenv("ENTROTEX_WEIGHTS", str(tmp_path))
    with pytest.raises(et.InputError, match="model.safetensors is damaged"):
        features()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forks_agree_and_torch_is_left_alone(monkeypatch):
    import torch

    need_weights(RESNET)
    monkeypatch.setenv("ENTROTEX_CACHE", "off")
    threads, expected = torch.get_num_threads(), features(3)
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(features, [3, 3]):
            np.testing.assert_array_equal(result, expected)
    if "fork" in multiprocessing.get_all_start_methods():
        receiver, sender = multiprocessing.Pipe()
        fork = multiprocessing.get_context("fork")
        fork.Process(target=lambda: sender.send(features(3)), daemon=True).start()
        assert receiver.poll(120)
        np.testing.assert_array_equal(receiver.recv(), expected)
    assert torch.get_num_threads() == threads

"""Every network that we run gives what timm's own forward pass gives."""

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from skimage import data
from textures import CONVNEXT, DINO, RESNET, need_weights

from entrotex.networks.loading import load_last_layer, load_network
from entrotex.networks.patches import Patches
from entrotex.networks.pytorch.network import open_network
from entrotex.networks.settings import NetworkSettings

DINO_BASE = "vit_base_patch14_dinov2.lvd142m"
EXACT = NetworkSettings(device="cpu", precision="float32")


def photograph(rows, columns):
    return np.tile(data.astronaut(), (2, 2, 1))[None, :rows, :columns]


def timm_model(name, **options):
    source = {"file": str(need_weights(name))}
    return timm.create_model(name, True, pretrained_cfg_overlay=source, **options).eval()


def timm_input(model, pixels):
    mean, std = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
    return ((torch.tensor(pixels) / 255 - mean) / std).permute(0, 3, 1, 2)


@torch.no_grad()
def timm_blocks(model, pixels):
    """By the plain forward pass: each block's patch tokens after the norm, and the class token."""
    outputs = []
    for block in model.blocks:
        block.register_forward_hook(lambda _, __, tokens: outputs.append(model.norm(tokens)))
    final = model.forward_features(timm_input(model, pixels))
    grid = [side // model.patch_embed.patch_size[0] for side in pixels.shape[1:3]]
    patches = [each[:, model.num_prefix_tokens :].unflatten(1, grid).numpy() for each in outputs]
    return patches, final[:, 0].numpy()


@torch.no_grad()
def timm_stages(model, pixels):
    return [maps.permute(0, 2, 3, 1).numpy() for maps in model(timm_input(model, pixels))]


def error(ours, theirs):
    assert [each.shape for each in ours] == [each.shape for each in theirs]
    return max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(ours, theirs, strict=True))


def all_grids(network, pixels):
    grids = network.grids(pixels, range(len(network.widths)))
    assert [each.shape[-1] for each in grids] == network.widths
    return grids


def class_token(network, pixels):
    valid = np.ones(pixels.shape[:3], np.float32)
    return network.statistics(pixels, valid, [len(network.widths) - 1])[0][:, 1]


@pytest.mark.parametrize(
    ("name", "shape"),
    [(DINO, (196, 280)), (DINO, (14, 14)), (DINO, (294, 560)), (DINO_BASE, (98, 140))],
    ids=["small", "one patch", "tiled attention and wider than trained", "base"],
)
def test_dinov2(name, shape):
    pixels = photograph(*shape)
    expected, summary = timm_blocks(timm_model(name, dynamic_img_size=True), pixels)
    network = load_network(name, EXACT)
    assert error(all_grids(network, pixels), expected) < 1e-4
    assert error(class_token(network, pixels), summary) < 1e-4
    rounded = load_network(name, NetworkSettings(device="cpu", precision="int8"))
    assert 1e-3 < error(all_grids(rounded, pixels), expected) < 0.12


@pytest.mark.parametrize("shape", [(96, 128), (83, 110)])
def test_convnext(shape):
    pixels = photograph(*shape)
    expected = timm_stages(timm_model(CONVNEXT, features_only=True), pixels)
    assert error(all_grids(load_network(CONVNEXT, EXACT), pixels), expected) < 1e-4
    rounded = load_network(CONVNEXT, NetworkSettings(device="cpu", precision="int8"))
    assert 1e-3 < error(all_grids(rounded, pixels), expected) < 0.12


def test_dinov2_on_pytorch_as_a_gpu_runs_it():
    pixels = np.vstack([photograph(56, 84), photograph(56, 84)[:, ::-1]])
    expected, summary = timm_blocks(timm_model(DINO, dynamic_img_size=True), pixels)
    network = open_network(DINO, EXACT)
    network.processor.batch_size = 2  # The images go through together.
    assert error(all_grids(network, pixels), expected) < 1e-4
    assert error(network.grids(pixels, [2, 5]), expected[2:6:3]) < 1e-4
    assert error(class_token(network, pixels), summary) < 1e-4
    rounded = open_network(DINO, NetworkSettings(device="cpu", precision="bfloat16"))
    assert 1e-3 < error(all_grids(rounded, pixels), expected) < 0.12


@pytest.mark.parametrize("opening", [load_network, open_network], ids=["onnx", "pytorch"])
def test_thinned_layers_see_the_white_squares_of_a_chessboard(opening):
    pixels, model = photograph(42, 70), timm_model(DINO, dynamic_img_size=True)
    white, outputs = [1, 3, 5, 7, 9, 11, 13, 15], []  # Of 3 by 5, after the class token
    model.blocks[8].register_forward_pre_hook(lambda _, given: given[0][:, [0, *white]])
    model.blocks[9].register_forward_hook(lambda _, __, tokens: outputs.append(model.norm(tokens)))
    with torch.no_grad():
        summary = model.forward_features(timm_input(model, pixels))[:, 0].numpy()
    top_row = outputs[0][0, 1:4].numpy()

    valid = np.zeros(pixels.shape[:3], np.float32)
    valid[:, :14] = 1
    late, last = opening(DINO, EXACT).statistics(pixels, valid, [9, 11], thin_from=8)
    assert error(late[0], [top_row.mean(axis=0), top_row.var(axis=0)]) < 1e-4
    assert error(last[:, 1], summary) < 1e-4


@pytest.mark.parametrize("opening", [load_network, open_network], ids=["onnx", "pytorch"])
def test_patches_that_are_not_shown_leave_after_the_first_layer(opening):
    pixels, model = photograph(42, 70), timm_model(DINO, dynamic_img_size=True)
    shown = np.zeros((3, 5), bool)
    shown[:2, :2] = True
    model.blocks[1].register_forward_pre_hook(lambda _, given: given[0][:, [0, 1, 2, 6, 7]])
    model.blocks[8].register_forward_pre_hook(lambda _, given: given[0][:, [0, 1, 4]])
    with torch.no_grad():
        first, second = model.forward_features(timm_input(model, pixels))[0, 1:].numpy()

    ((grid,),) = opening(DINO, EXACT).grids(pixels, [11], Patches(8, shown))
    assert error(grid[0, :2], [first, (first + 2 * second) / 3]) < 1e-4  # The edge is a mirror.
    assert error(grid[1, 1:], [second] * 4) < 1e-4


@pytest.mark.parametrize("name", [RESNET, CONVNEXT])
def test_convolutions_on_pytorch(name):
    pixels = photograph(64, 96)
    expected = timm_stages(timm_model(name, features_only=True), pixels)
    network = open_network(name, EXACT)
    assert error(all_grids(network, pixels), expected) < 1e-4
    assert error(network.grids(pixels, [1]), expected[1:2]) < 1e-4


@pytest.mark.parametrize("name", ["vgg16.tv_in1k", RESNET])
def test_the_last_layer_is_what_the_classifier_is_given(name):
    model, pixels, given = timm_model(name), photograph(224, 224), []
    model.get_classifier().register_forward_pre_hook(lambda _, inputs: given.extend(inputs))
    with torch.no_grad():
        model(timm_input(model, pixels))
    assert error([load_last_layer(name, EXACT)(pixels)], [given[0].numpy()]) < 1e-4


def with_random_weights(name, folder, **options):
    torch.manual_seed(0)
    save_file(timm.create_model(name).state_dict(), path := folder / f"{name}.safetensors")
    model = timm.create_model(name, True, pretrained_cfg_overlay={"file": str(path)}, **options)
    return model.eval(), load_network(name, NetworkSettings(folder, "cpu", "float32"))


@pytest.mark.parametrize("name", ["test_vit", "test_vit2"], ids=["class token", "registers"])
def test_another_plain_transformer(name, tmp_path):
    model, network = with_random_weights(name, tmp_path, dynamic_img_size=True)
    pixels = photograph(48, 80)
    assert error(all_grids(network, pixels), timm_blocks(model, pixels)[0]) < 1e-4


def test_every_block_of_a_transformer_of_fixed_size(tmp_path):
    options = {"features_only": True, "out_indices": 12}
    model, network = with_random_weights("deit_tiny_patch16_224", tmp_path, **options)
    pixels = photograph(*network.fixed_size)
    assert error(all_grids(network, pixels), timm_stages(model, pixels)) < 1e-4

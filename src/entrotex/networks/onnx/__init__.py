"""Our networks on ONNX Runtime, in graphs that are built from timm's weights files."""

from collections.abc import Callable
from functools import partial

from entrotex.networks.network import Network
from entrotex.networks.onnx.convnext import ConvNext
from entrotex.networks.onnx.dinov2 import Dinov2
from entrotex.networks.settings import NetworkSettings

ONNX_NETWORKS: dict[str, Callable[[str, NetworkSettings], Network]] = {
    "vit_small_patch14_dinov2.lvd142m": partial(Dinov2, width=384),
    "vit_base_patch14_dinov2.lvd142m": partial(Dinov2, width=768, spiking=(8, 11)),
    "convnext_tiny.fb_in22k": ConvNext,
}

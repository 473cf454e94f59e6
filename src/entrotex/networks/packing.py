"""Run linear layers by oneDNN, on weights that are laid out for it once.

PyTorch would lay them out on every call, or use a library that is half as fast on AMD.
"""

from typing import Any

import torch
from timm.layers import Mlp
from torch.nn import Identity, Linear, Module


def pack(module: Module, dtype: torch.dtype) -> None:
    """Replace the linear layers inside `module` by packed ones of this precision."""
    for block in list(module.modules()):
        _fold_layer_scales(block)
    for parent in list(module.modules()):
        for name, child in list(parent.named_children()):
            if isinstance(child, Linear):
                gelu = name == "fc1" and _take_gelu(parent)
                setattr(parent, name, _Packed(child.to(dtype), gelu))


class _Packed(Module):
    def __init__(self, layer: Linear, gelu: bool) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 512)
        self.bias = None if layer.bias is None else layer.bias.detach()
        self.after: tuple = ("gelu", [], "none") if gelu else ("none", [], "")

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        rows = rows.to(self.packed.dtype)
        return torch.ops.mkldnn._linear_pointwise(rows, self.packed, self.bias, *self.after)


def _take_gelu(mlp: Any) -> bool:
    """Remove an exact GELU that follows `fc1`, for the product to apply as it goes."""
    if type(mlp) is not Mlp or type(mlp.act).__name__ != "GELU":
        return False
    if getattr(mlp.act, "approximate", "none") != "none":
        return False
    mlp.act = Identity()
    return True


def _fold_layer_scales(block: Any) -> None:
    """Move a transformer block's factors for each channel into the layers before them."""
    for scale, branch, last in (("ls1", "attn", "proj"), ("ls2", "mlp", "fc2")):
        gamma = getattr(getattr(block, scale, None), "gamma", None)
        layer = getattr(getattr(block, branch, None), last, None)
        if gamma is not None and isinstance(layer, Linear) and layer.bias is not None:
            layer.weight.data *= gamma.data[:, None]
            layer.bias.data *= gamma.data
            setattr(block, scale, Identity())

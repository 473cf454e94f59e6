"""Frozen networks, NumPy in and NumPy out.

`loading.load_network` gives a `network.Network`. Ours run on ONNX Runtime (`onnx/`); GPUs and
every other timm model need PyTorch (`pytorch/`), which is an extra.
"""

"""Where a network's weights come from, and on what and how precisely it runs."""

import os
from dataclasses import dataclass
from pathlib import Path

from entrotex.errors import InputError

DEVICES = ("cuda", "mps", "cpu")
PRECISIONS = ("int8", "bfloat16", "float32")


@dataclass(frozen=True)
class NetworkSettings:
    """Settings of a machine, not of a model: one trained under any serves under the others.

    Whatever is None is taken from `ENTROTEX_WEIGHTS`, `ENTROTEX_DEVICE` or `ENTROTEX_PRECISION`
    on the machine that runs the network, and is otherwise chosen for speed.

    Attributes:
        weights: A folder of `NAME.safetensors` files. Nothing is downloaded if it is given.
        device: "cuda", "mps" or "cpu".
        precision: "int8", "bfloat16" or "float32". A runtime that lacks it takes a finer one.
    """

    weights: str | Path | None = None
    device: str | None = None
    precision: str | None = None

    def __post_init__(self) -> None:
        _check("device", self.device, DEVICES)
        _check("precision", self.precision, PRECISIONS)

    def on_this_machine(self) -> "NetworkSettings":
        """With this machine's environment variables in place of what is None."""
        return NetworkSettings(
            self.weights or os.environ.get("ENTROTEX_WEIGHTS") or None,
            self.device or _variable("ENTROTEX_DEVICE", DEVICES),
            self.precision or _variable("ENTROTEX_PRECISION", PRECISIONS),
        )


def _variable(name: str, choices: tuple[str, ...]) -> str | None:
    value = os.environ.get(name) or None
    _check(name, value, choices)
    return value


def _check(name: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{name} is {value}; use {', '.join(choices[:-1])} or {choices[-1]}")


DEFAULT_SETTINGS = NetworkSettings()

"""A segmenter of format 2, whose features were in the code, in the terms of the current format."""

from typing import Any

FILTERS = {"entropy": True, "raw_bands": False, "local_contrast": False}
NETWORK = {"backbone": "vit_small_patch14_dinov2.lvd142m", "overlap": 4}
CONTEXTS = {
    "deep": [
        NETWORK | {"step": 16, "stride": 16, "layers": [2, 5]},
        NETWORK | {"step": 32, "stride": 32, "layers": [5, 8, 11]},
    ],
    "entropy": [{"step": 16, "stride": 32, "overlap": 4}],
}


def segmenter_from_format_2(state: dict[str, Any]) -> dict[str, Any]:
    features = {
        "filters": FILTERS,
        "contexts": CONTEXTS[state["recipe"]],
        "parts": 1,
        "surround": False,
        "across_slices": False,
        "margin": 0,
        "mask_slack": 0,
    }
    return state | state["model"] | {"features": features, "experts": {}, "smoothing": [0] * 4}

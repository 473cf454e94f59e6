"""The page that `entrotex predict --explain` writes."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageOps

from entrotex.learn.classify.classifier import Prediction
from entrotex.learn.classify.explanation import support
from entrotex.learn.classify.model import Model
from entrotex.learn.inputs.samples import Sample
from entrotex.progress import progress
from entrotex.report.page import render_page

SIDE = 240


def explanation_page(
    model: Model, samples: Sequence[Sample], predictions: Sequence[Prediction]
) -> str:
    entries = []
    with progress("Explaining", len(samples)) as advance:
        for sample, prediction in zip(samples, predictions, strict=True):
            entry = {"name": sample.name, "prediction": prediction}
            if prediction.status != "error":
                picture = sample.picture(model.extraction.value_range)
                width, height = picture.image.size
                scale = SIDE / max(width, height)
                image = picture.image.resize((int(width * scale) or 1, int(height * scale) or 1))
                entry["image"] = np.asarray(image)
                entry["overlay"] = _overlay(image, support(model, picture))
            entries.append(entry)
            advance(1)
    return render_page("explanation.html", "What carried each answer", entries=entries, side=SIDE)


def _overlay(image: Image.Image, falls: np.ndarray) -> np.ndarray:
    # The floor keeps changes that are too small to matter pale.
    shares = falls / max(np.abs(falls).max(), 0.5)
    smooth = Image.fromarray(shares.astype(np.float32)).resize(image.size)
    tint = colormaps["bwr"](np.clip(np.asarray(smooth), -1, 1) / 2 + 0.5)[..., :3]
    grey = 0.35 + 0.65 * np.asarray(ImageOps.autocontrast(image.convert("L")))[..., None] / 255
    return (255 * tint * grey).astype(np.uint8)

"""Maps as a PNG, each with a colour bar. Drawn with Pillow, which starts ten times as quickly as
Matplotlib."""

import json
import math
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

# Nine even steps along viridis (CC0; van der Walt and Smith), and a grey for no data.
_VIRIDIS = "440154 472d7b 3b528b 2c728e 21918c 28ae80 5ec962 addc30 fde725"
_NO_DATA = (217, 217, 217)
_SHADES = 255
_SMALLEST_SIDE = 384
# The colours span these percentiles, so that a few extreme pixels do not wash out the rest.
_STRETCH = (0.5, 99.5)
# The settings that help to read a map. The file's metadata holds all of them.
_CAPTIONED = (
    *("slice", "resample", "filter"),
    *("radius", "distance", "levels", "bin_width", "value_range"),
)


def save_map_picture(
    maps: dict[str, np.ndarray], path: Path, settings: dict[str, Any], aspect: float = 1.0
) -> None:
    """One panel per map, above a caption of `settings`. `aspect` is a pixel's height over width."""
    rows, columns = next(iter(maps.values())).shape
    height = rows * min(max(aspect, 0.1), 10)
    zoom = math.ceil(_SMALLEST_SIDE / max(height, columns))
    size = (columns * zoom, max(round(height * zoom), 1))
    em = max(14, max(size) // 45)
    font = ImageFont.load_default(em)
    panels = [_panel(name, values, size, font, em) for name, values in maps.items()]

    across = len(panels) if len(panels) <= 3 else math.ceil(math.sqrt(len(panels)))
    width, height = max(panel.width for panel in panels), panels[0].height
    bottom = height * math.ceil(len(panels) / across)
    shown = (name for start in _CAPTIONED for name in settings if name.startswith(start))
    words = "; ".join(f"{name.replace('_', ' ')} {_brief(settings[name])}" for name in shown)
    caption = textwrap.wrap(words, int((width * across - 2 * em) / (0.55 * em)))
    sheet = Image.new(
        "RGB", (width * across, bottom + round(1.3 * em * len(caption)) + em), "white"
    )
    for index, panel in enumerate(panels):
        sheet.paste(panel, (index % across * width, index // across * height))
    for index, line in enumerate(caption):
        ImageDraw.Draw(sheet).text((em, bottom + 1.3 * em * index), line, "#555", font)

    text = PngImagePlugin.PngInfo()
    text.add_text("entrotex", json.dumps({"bands": list(maps), **settings}))
    sheet.save(path, "PNG", pnginfo=text, compress_level=1)


def _brief(value: Any) -> str:
    if isinstance(value, list | tuple):
        listed = ", ".join(map(_brief, value))
        return f"({listed})" if value[1:] else listed
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _panel(name: str, values: np.ndarray, size: tuple[int, int], font: Any, em: int) -> Image.Image:
    low, high = _colour_range(values)
    ticks = _ticks(low, high)
    top, bar_left, bar_height = 2 * em, size[0] + 2 * em, max(size[1], 9 * em)
    label_left = bar_left + round(1.6 * em)
    width = label_left + max(font.getlength(label) for label in ticks.values()) + em
    width = max(width, font.getlength(name) + 2 * em)

    panel = Image.new("RGB", (math.ceil(width), top + bar_height + em), "white")
    panel.paste(_coloured(values, low, high, size), (em, top))
    ramp = np.linspace(high, low, bar_height)[:, None]
    panel.paste(_coloured(ramp, low, high, (em, bar_height)), (bar_left, top))
    draw = ImageDraw.Draw(panel)
    draw.text((em, top - em // 2), name, "black", font, anchor="ls")
    for share, label in ticks.items():
        y = top + (1 - share) * (bar_height - 1)
        draw.line((bar_left + em, y, bar_left + 1.3 * em, y), "black")
        draw.text((label_left, y), label, "black", font, anchor="lm")
    return panel


def _colour_range(values: np.ndarray) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    if not finite.size:
        return math.nan, math.nan
    low, high = np.percentile(finite[:: finite.size // 100_000 | 1], _STRETCH)
    return (low, high) if low < high else (finite.min(), finite.max())


def _ticks(low: float, high: float) -> dict[float, str]:
    """Round values, by their height on the bar from 0 to 1."""
    if not low < high:
        return {0.5: "no data" if math.isnan(low) else f"{low:.6g}"}
    power = math.floor(math.log10((high - low) / 6))
    step = next(
        step for factor in (1, 2, 5, 10) if (step := factor * 10.0**power) * 6 >= high - low
    )
    values = [step * index for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
    digits = math.floor(math.log10(max(-low, high))) - power + 1
    return {(value - low) / (high - low): f"{value:.{max(digits, 6)}g}" for value in values}


def _coloured(values: np.ndarray, low: float, high: float, size: tuple[int, int]) -> Image.Image:
    shades = (values - low) * ((_SHADES - 1) / (high - low) if low < high else 0)
    shades.clip(0, _SHADES - 1, out=shades)
    shades[np.isnan(shades)] = _SHADES
    image = Image.fromarray(shades.astype(np.uint8))
    anchors = np.frombuffer(bytes.fromhex(_VIRIDIS), np.uint8).reshape(-1, 3)
    steps = np.linspace(0, len(anchors) - 1, _SHADES)
    ramp = np.transpose([np.interp(steps, range(len(anchors)), channel) for channel in anchors.T])
    image.putpalette(ramp.round().astype(np.uint8).tobytes() + bytes(_NO_DATA))
    return image.resize(size, Image.Resampling.NEAREST)

"""Self-contained HTML pages: one file that holds its styles and pictures, and runs no script."""

import base64
import io
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from entrotex import __version__
from entrotex.io.text import plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def render_page(template: str, title: str, **values: Any) -> str:
    """Fill a template that extends `base.html`. Every value is escaped, so it stays text.

    In the template, `figure | embed` and `pixels | thumbnail` give addresses for an `img`.
    """
    page = _environment().get_template(template)
    return page.render(title=title, version=__version__, **values)


def embed(figure: "Figure") -> str:
    """A Matplotlib figure as a data address."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    return _address(picture, "png")


def thumbnail(pixels: np.ndarray, size: int = 128) -> str:
    """8-bit grey or RGB pixels as a data address, shrunk to at most `size` each way."""
    picture = io.BytesIO()
    shrunk(pixels, size / max(pixels.shape[:2])).save(picture, "JPEG", quality=85)
    return _address(picture, "jpeg")


def shrunk(pixels: np.ndarray, zoom: float) -> Image.Image:
    """Never enlarged. A strip keeps at least one row, which Pillow's `thumbnail` may not."""
    height, width = (max(round(side * min(zoom, 1)), 1) for side in pixels.shape[:2])
    return Image.fromarray(pixels).resize((width, height), reducing_gap=2)


def _address(picture: io.BytesIO, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture.getvalue()).decode()}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("entrotex.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # A file's name may hold control characters or bytes that are not Unicode.
        finalize=lambda value: plain(value) if type(value) is str else value,
    )
    environment.filters.update(embed=embed, thumbnail=thumbnail)
    return environment

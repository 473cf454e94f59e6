"""PNG, JPEG, WebP, BMP, GIF, HEIC, AVIF and PNM, through Pillow."""

from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ExifTags, UnidentifiedImageError

from entrotex.arrays.bands import RGB
from entrotex.arrays.image import Image
from entrotex.arrays.validity import excluding, without_alpha
from entrotex.errors import InputError
from entrotex.io.decoding import grey_if_colourless, upright
from entrotex.io.formats import MAX_PIXELS, check_size

# Pillow's own limit is below the largest photographs that phones take.
if PIL.Image.MAX_IMAGE_PIXELS is not None:
    PIL.Image.MAX_IMAGE_PIXELS = max(PIL.Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def read(path: Path, indices: bool) -> Image:
    with _open(path) as image:
        check_size(path, (image.height, image.width))
        if indexed := indices and image.mode == "P":
            pixels = excluding(np.array(image), np.asarray(image.convert("RGBA"))[..., 3] == 0)
        else:
            pixels = _decode_png(path) if image.format == "PNG" else _decode(image)
            if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
                pixels = without_alpha(pixels)
            if pixels.ndim == 3 and (image.mode == "P" or image.format == "WEBP"):
                pixels = grey_if_colourless(pixels)
        # Asked for EXIF that is not there, Pillow would decode a PNG again in search of it.
        if "exif" in image.info or image.format != "PNG":
            pixels = upright(pixels, image.getexif().get(ExifTags.Base.Orientation))
    bands = RGB if pixels.ndim == 3 else ()
    return Image(pixels, bands=bands, lossy=_is_lossy(image, path), indexed=indexed)


def _is_lossy(image: PIL.Image.Image, path: Path) -> bool:
    if image.format == "WEBP":
        return b"VP8L" not in path.read_bytes()
    return image.format in ("JPEG", "MPO", "HEIF", "AVIF")


def _open(path: Path) -> PIL.Image.Image:
    with path.open("rb") as file:
        if file.read(8)[4:] == b"ftyp":
            import pillow_heif

            pillow_heif.register_heif_opener()
    try:
        return PIL.Image.open(path)
    except PIL.Image.DecompressionBombError as error:
        raise InputError(f"{path} is too large: the limit is {MAX_PIXELS:,} pixels") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path} is damaged or cut short: its header makes no sense") from error


def _decode_png(path: Path) -> np.ndarray:
    """Through libpng, because Pillow drops the low byte of 16-bit colour."""
    import imagecodecs

    return imagecodecs.png_decode(path.read_bytes())


def _decode(image: PIL.Image.Image) -> np.ndarray:
    if image.mode.startswith("I"):
        return np.asarray(image).astype(np.uint16)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        mode += "A"
    return np.array(image if image.mode == mode else image.convert(mode))

"""Images in the forms whose reading has changed since the models in `learn/saved` were trained."""

import numpy as np
import rasterio
import tifffile
from made_files import dicom, geotiff
from rasterio.enums import ColorInterp
from skimage import data


def tiles(start, count):
    photographs = data.brick(), data.grass(), data.gravel()
    return [each[:48, 48 * i : 48 * (i + 1)] for each in photographs for i in range(start, count)]


def twelve_bits(tile, path):
    return tile.astype(np.uint16) * 13 + 70 + tile.T % 13


def ten_bands(tile, path):
    return np.dstack([np.roll(tile, band, 0) * np.uint16(band + 3) for band in range(10)])


def with_alpha(tile, path):
    return np.dstack([tile, tile.T, tile[::-1], np.tri(48, k=20, dtype=np.uint8) * tile])


def blue_green_red_infrared(tile, path):
    geotiff(path, np.moveaxis(ten_bands(tile, path)[..., :4], -1, 0))
    with rasterio.open(path, "r+") as file:
        file.colorinterp = [ColorInterp[name] for name in ("blue", "green", "red", "undefined")]
    return path


def infrared_as_alpha(tile, path):
    return geotiff(path, np.moveaxis(with_alpha(tile, path), -1, 0))


def scaled(tile, path):
    geotiff(path, twelve_bits(tile, path).astype(np.int16))
    with rasterio.open(path, "r+") as file:
        file.scales, file.offsets = [1e-4], [-0.1]
    return path


def blue_table(tile, path):
    table = np.zeros((3, 256), np.uint16)
    table[2] = np.arange(256) * 257
    tifffile.imwrite(path, tile, imagej=True, colormap=table)
    return path


def min_is_white(tile, path):
    tifffile.imwrite(path, tile, photometric="miniswhite")
    return path


def monochrome1(tile, path):
    return dicom(path, twelve_bits(tile, path), "MONOCHROME1")


def floats(tile, path):
    return tile / 300


# Each model, by the form that it was trained on, and the forms that it is asked about.
ASKED = {
    twelve_bits: [twelve_bits, scaled, monochrome1],
    ten_bands: [ten_bands, blue_green_red_infrared],
    with_alpha: [with_alpha, infrared_as_alpha, blue_table, min_is_white, twelve_bits, floats],
}


def images(form, folder, start=2, count=3):
    return [
        form(tile, folder / f"{form.__name__}{start}{index}.tif")
        for index, tile in enumerate(tiles(start, count))
    ]

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from distributed.protocol import deserialize, serialize
from numpy.testing import assert_array_equal
from PIL import Image

import entrotex as et
from entrotex.arrays.pixels import Pixels

rng = np.random.default_rng(0)
IMAGE = rng.integers(1, 250, (12, 14)).astype(np.int16)
MASK = rng.random(IMAGE.shape) < 0.7
FILLED = np.where(MASK, IMAGE, -9999).astype(np.int16)
SETTINGS = {"bin_width": 10}


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        (FILLED, MASK.astype(int)),
        (FILLED, MASK * np.uint8(255)),
        (FILLED, np.where(MASK, -0.5, np.nan)),
        (FILLED, np.ma.masked_array(np.ones_like(MASK), ~MASK)),
        (FILLED.tolist(), MASK.tolist()),
        (FILLED, da.from_array(MASK, 5)),
        (np.where(MASK, IMAGE, np.nan), None),
        (np.ma.masked_array(FILLED, ~MASK), None),
        (da.ma.masked_equal(da.from_array(FILLED, 5), -9999), None),
        (da.from_array(FILLED, 5), da.from_array(MASK, 7)),
        (xr.DataArray(FILLED, attrs={"_FillValue": -9999}), None),
        (xr.DataArray(FILLED, attrs={"nodata": -9999.0}).chunk(5), None),
        (xr.DataArray(FILLED, dims=["y", "x"]), xr.DataArray(MASK.T, dims=["x", "y"])),
    ],
)
def test_every_way_to_exclude_pixels_gives_the_same_numbers(image, mask):
    for function in (et.quantize, et.entropy_map, et.glcm):
        expected = function(IMAGE, mask=MASK, **SETTINGS)
        assert_array_equal(function(image, mask=mask, **SETTINGS), expected)


@pytest.mark.parametrize("dtype", ["u2", ">u2", ">i4", "u8", "f2", ">f4", "f8", np.longdouble])
@pytest.mark.parametrize("order", ["C", "F"])
def test_any_type_byte_order_and_strides_give_the_same_map(dtype, order):
    image = np.array(IMAGE[::-1].repeat(2, axis=1), dtype, order=order)[::-1, ::2]
    image.flags.writeable = False
    assert_array_equal(et.entropy_map(image, **SETTINGS), et.entropy_map(IMAGE, **SETTINGS))


@pytest.mark.parametrize("wrap", [np.asarray, lambda array: da.from_array(array, 3), xr.DataArray])
def test_colour_becomes_pillows_grey_and_zero_alpha_is_excluded(wrap):
    colour = np.random.default_rng(1).integers(0, 256, (*MASK.shape, 4), np.uint8)
    colour[..., 3] = MASK
    grey = np.asarray(Image.fromarray(colour).convert("L"))
    assert_array_equal(et.quantize(wrap(colour[..., :3]), channel_axis=-1), grey)
    channels_first = wrap(np.moveaxis(colour, -1, 0))
    assert_array_equal(
        et.entropy_map(channels_first, channel_axis=0), et.entropy_map(grey, mask=MASK)
    )


def test_equal_channels_are_that_grey_exactly():
    grey = np.random.default_rng(1).random((6, 7))
    assert_array_equal(et.quantize(np.dstack([grey] * 3), channel_axis=2), et.quantize(grey))


@pytest.mark.parametrize(
    ("image", "settings", "message"),
    [
        (IMAGE, {"mask": MASK.T}, r"mask has shape \(14, 12\), but the image has \(12, 14\)"),
        (IMAGE * 1j, {}, "complex"),
        ("leaf.png", {}, "array of real numbers"),
        ([[1, 2], [3]], {}, "not an array"),
        (np.zeros((0, 3)), {}, "no pixels"),
        (np.zeros(5), {}, "2 axes"),
        (np.zeros((2, 2, 2, 3)), {}, "channel_axis"),
        (np.zeros((5, 5, 7)), {"channel_axis": -1}, "select one band"),
        (IMAGE, {"channel_axis": 2}, "has 2 axes"),
        (
            xr.DataArray(np.eye(2), {"y": [0, 1], "x": [0, 1]}),
            {"mask": xr.DataArray(np.eye(2), {"y": [1, 0], "x": [0, 1]})},
            "different coordinates",
        ),
    ],
)
def test_bad_arrays_are_named(image, settings, message):
    with pytest.raises(et.InputError, match=message):
        et.entropy_map(image, **settings)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
@pytest.mark.parametrize("reason", ["nodata", "alpha", "masked"])
def test_masked_blocks_can_move_between_workers(dtype, reason):
    pixels = (IMAGE * MASK).astype(dtype)
    colour = np.dstack([pixels] * 4)
    image, channel_axis = {
        "nodata": (xr.DataArray(da.from_array(pixels), attrs={"nodata": 0}), None),
        "alpha": (da.from_array(colour), -1),
        "masked": (da.from_array(np.ma.masked_array(colour, colour == 0)[..., :3]), -1),
    }[reason]
    block = Pixels.of(image, None, channel_axis).values.to_delayed().item().compute()
    assert_array_equal(deserialize(*serialize(block[1:])).mask, ~MASK[1:])

import pickle
import sys

import numpy as np
import pytest
from made_files import noise
from made_stacks import czi, lif, nd2

from entrotex.arrays.storage import in_memory
from entrotex.errors import InputError
from entrotex.io.images import read_image
from entrotex.io.reading import Reading
from entrotex.io.sources import Source

FILM = noise(2, 3, 12, 16, 2, dtype=np.uint16, high=4000)  # Time, slice, row, column, channel
PHOTO = noise(12, 16, 3)
AS_CZI = np.moveaxis(FILM, -1, 1)[..., None]
AS_LIF = ("TZCYX", np.ascontiguousarray(np.moveaxis(FILM, -1, 2)))
FILMS = {
    "czi": lambda path: czi(path, [AS_CZI], ["DAPI", "Green"]),
    "lif": lambda path: lif(path, {"a": AS_LIF}),
    "nd2": lambda path: nd2(path, FILM, ["DAPI", "Green"]),
}
PHOTOS = {
    "czi": lambda path: czi(path, [PHOTO[None, None, None]]),
    "lif": lambda path: lif(path, {"a": ("YXS", PHOTO[..., ::-1].copy())}),
    "nd2": lambda path: nd2(path, PHOTO[None, None, ..., ::-1], ["camera"]),
}


@pytest.mark.parametrize("suffix", FILMS)
def test_a_film_of_stacks_keeps_its_axes_channels_and_pixel_size(tmp_path, suffix, either_way):
    image = pickle.loads(pickle.dumps(Source.file(FILMS[suffix](tmp_path / f"a.{suffix}")).open()))
    assert (image.frame_axes, image.bands) == (("time",), ("DAPI", "Green"))
    assert image.pixel_size == pytest.approx((5e-7 if suffix == "lif" else 2e-6, 5e-7, 5e-7))
    np.testing.assert_array_equal(in_memory(image.values), FILM)
    _, (_, later) = image.select([2, 1]).frames()
    values, excluded = later.read(np.s_[1:, 3:8, 5:14])
    np.testing.assert_array_equal(values, FILM[1, 1:, 3:8, 5:14, ::-1])
    assert excluded is None


@pytest.mark.parametrize("suffix", PHOTOS)
def test_a_colour_camera_gives_red_green_and_blue(tmp_path, suffix, either_way):
    path = PHOTOS[suffix](tmp_path / f"a.{suffix}")
    assert Source.file(path).open().is_colour
    np.testing.assert_array_equal(read_image(path), PHOTO)


@pytest.mark.parametrize("suffix", FILMS)
def test_a_file_that_is_cut_short_is_refused(tmp_path, suffix):
    path = FILMS[suffix](tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="cut short"):
        read_image(path)


@pytest.mark.parametrize(
    ("suffix", "library"), [("czi", "czifile"), ("lif", "liffile"), ("nd2",) * 2]
)
def test_one_line_names_the_missing_extra(tmp_path, monkeypatch, suffix, library):
    path = FILMS[suffix](tmp_path / f"a.{suffix}")
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=r"install the extra entrotex\[microscopy\]$"):
        read_image(path)


@pytest.mark.parametrize(
    "compression", ["zstd0:", "zstd1:", "zstd1:ExplicitLevel=1;PreProcess=HiLoByteUnpack"]
)
def test_zens_compressions(tmp_path, compression):
    path = czi(tmp_path / "a.czi", [AS_CZI], compression=compression)
    np.testing.assert_array_equal(Source.file(path).load().values, FILM)
    path = czi(tmp_path / "b.czi", [PHOTO[None, None, None]], compression=compression)
    np.testing.assert_array_equal(read_image(path), PHOTO)


def test_scenes_are_positions_and_a_smaller_one_is_padded(tmp_path, either_way):
    path = czi(tmp_path / "a.czi", [AS_CZI, AS_CZI[..., :10, :13, :] + 1])
    image = Source.file(path).load()
    assert image.frame_axes == ("position", "time")
    np.testing.assert_array_equal(image.values[0], FILM)
    np.testing.assert_array_equal(image.values[1].compressed(), FILM[:, :, :10, :13].ravel() + 1)
    assert Source.file(path, Reading(series="2")).open().shape == (3, 10, 13)


def test_of_a_project_of_unlike_images_one_is_chosen(tmp_path):
    section = FILM[0, :, 0, :, 0].copy()
    path = lif(tmp_path / "a.lif", {"film": AS_LIF, "section": ("ZX", section)})
    with pytest.raises(InputError, match=r"1 \(film\), 2 \(section\); choose .* `series`"):
        read_image(path)
    for series in ("2", "section"):
        np.testing.assert_array_equal(
            Source.file(path, Reading(series=series)).load().values, section
        )
    with pytest.raises(InputError, match="no one series '3'"):
        Source.file(path, Reading(series="3")).open()


def test_what_an_experiment_never_took_or_calibrated_is_not_made_up(tmp_path):
    image = Source.file(nd2(tmp_path / "a.nd2", FILM, "ab", micrometres=0, taken=4)).load()
    np.testing.assert_array_equal(image.values.compressed(), FILM.reshape(6, -1)[:4].ravel())
    assert image.pixel_size is None

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from made_files import noise

from entrotex.errors import InputError
from entrotex.io.images import read_image, read_volume
from entrotex.io.reading import Reading
from entrotex.io.sources import Source


@given(
    sizes=st.tuples(*[st.integers(1, 3)] * 3), order=st.permutations(range(3)), ome=st.booleans()
)
def test_time_and_channels_are_never_depth(tmp_path_factory, sizes, order, ome):
    path, order = tmp_path_factory.getbasetemp() / "stack.tif", order if ome else [0, 1, 2]
    pixels = noise(*sizes, 6, 7, dtype=np.uint16)
    metadata = {"axes": "".join("TZC"[axis] for axis in order) + "YX"}
    stored = pixels.transpose(*order, 3, 4)
    tifffile.imwrite(path, stored, ome=ome, imagej=not ome, metadata=metadata, photometric=1)
    image = Source.file(path).open()
    times, depth, channels = sizes
    assert image.frame_axes == (("time",) if times > 1 else ())
    assert (image.shape, image.band_count) == ((depth, 6, 7)[depth == 1 :], channels)
    np.testing.assert_array_equal(image.values, np.moveaxis(pixels, 2, -1).squeeze())


def test_omes_positions_channels_and_pixel_size(tmp_path):
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}, "PhysicalSizeX": 0.5}
    metadata |= {"PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm"}
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(noise(2, 6, 7), metadata=metadata)
        file.write(noise(2, 4, 9), metadata=metadata)
        file.write(noise(5, 5, 3), metadata={"Name": "label"})
    image = Source.file(tmp_path / "a.ome.tif").open()
    assert (image.bands, image.spacing, image.unit) == (("DAPI", "GFP"), (0.25, 0.5), "µm")
    (_, first), (frame, second) = image.frames()
    assert frame == {"position": 2}
    np.testing.assert_array_equal(first.band(2).trimmed().values, noise(2, 6, 7)[1])
    np.testing.assert_array_equal(second.band(1).trimmed().values, noise(2, 4, 9)[0])


def test_imagejs_pixel_size_and_dyes_that_are_named_as_colours(tmp_path):
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 3}
    tifffile.imwrite(
        tmp_path / "a.tif", noise(5, 6, 7), imagej=True, resolution=(4, 2), metadata=metadata
    )
    assert Source.file(tmp_path / "a.tif").open().spacing == (3, 0.5, 0.25)
    metadata = {"axes": "CYX", "Labels": ["red", "green", "blue"]}
    tifffile.imwrite(tmp_path / "b.tif", noise(3, 6, 7), imagej=True, metadata=metadata)
    image = Source.file(tmp_path / "b.tif").open()
    assert (image.bands, image.is_colour, image.spacing) == (("Red", "Green", "Blue"), False, None)


def test_pages_are_what_the_user_declares(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", noise(5, 6, 7))
    assert read_volume(path).shape == (5, 6, 7)
    np.testing.assert_array_equal(read_image(path, "channels"), np.dstack(noise(5, 6, 7)))
    assert Source.file(path, Reading("time")).open().frame_axes == ("time",)
    with pytest.raises(InputError, match="`pages` is 'colour'"):
        read_image(path, "colour")

    tifffile.imwrite(path, noise(2, 5, 6, 7))
    with pytest.raises(InputError, match="run along 2 axes; say what each is with `pages`"):
        read_image(path)
    assert read_volume(path, "channel,depth").shape == (5, 6, 7, 2)


def test_an_ome_file_whose_planes_are_missing(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.ome.tif", noise(5, 6, 7), metadata={"axes": "ZYX"})
    tifffile.tiffcomment(
        path, tifffile.tiffcomment(path).replace('SizeZ="5"', 'SizeZ="6"').encode()
    )
    with pytest.raises(InputError, match="incomplete"):
        read_volume(path)

import nibabel
import nrrd
import numpy as np
import pytest
import rasterio
import tifffile

import entrotex as et
from entrotex.arrays.image import Image
from entrotex.arrays.units import parse_length, parse_quantity
from entrotex.errors import InputError
from entrotex.io.reading import Reading
from entrotex.io.recorded import map_settings
from entrotex.io.sources import Source
from entrotex.workflows.cases import find_cases
from entrotex.workflows.texture_maps.operators import EntropyMap
from entrotex.workflows.texture_maps.run import MapSettings, write_maps

PLANE = np.arange(48, dtype=np.uint8).reshape(6, 8)


def size_of(path, **reading):
    return Source.file(path, Reading(**reading)).open().pixel_size


@pytest.mark.parametrize(
    ("text", "metres"),
    [("0.05mm", 5e-5), ("5 nm", 5e-9), ("0.5um", 5e-7), ("0.5µm", 5e-7), ("0.5μm", 5e-7),
     ("30m", 30), ("2", 2), ("12", 12), ("1e-3 Metres", 1e-3), ("2 microns", 2e-6)],
)  # fmt: skip
def test_lengths(text, metres):
    assert parse_length(text).to("m") == metres


@pytest.mark.parametrize("text", ["", "mm", "-1mm", "0mm", "nan", "1e999", "2 ms", "1mm2", "2 3"])
def test_what_is_no_length(text):
    with pytest.raises(InputError, match="the length is"):
        parse_length(text)


def test_areas_and_volumes():
    assert parse_quantity("0.5mm2").to("um") == 5e5
    assert parse_quantity("2 cm³").to("mm") == 2000


def test_the_option_serves_files_that_do_not_say(tmp_path):
    photograph, slide = tmp_path / "a.tif", tmp_path / "b.tif"
    tifffile.imwrite(photograph, PLANE, resolution=(600, 600), resolutionunit="inch")
    tifffile.imwrite(slide, PLANE, imagej=True, resolution=(2, 4), metadata={"unit": "um"})
    assert size_of(photograph) is None
    assert size_of(photograph, pixel_size="0.05mm") == (5e-5, 5e-5)
    with pytest.warns(UserWarning, match="0.25 x 0.5 µm"):
        assert size_of(slide, pixel_size="0.05mm") == (2.5e-7, 5e-7)
    with pytest.raises(InputError, match="with its unit"):
        Reading(pixel_size="0.05")


def test_a_scan_with_only_defaults_has_no_size(tmp_path):
    affine, path = np.eye(4), tmp_path / "a.nii"
    nibabel.save(nibabel.Nifti1Image(np.ones((4, 5, 6), "f4"), affine), path)
    assert size_of(path) is None
    assert size_of(path, pixel_size="2,1,1um") == (2e-6, 1e-6, 1e-6)
    affine[:3, 3] = -90
    nibabel.save(nibabel.Nifti1Image(np.ones((4, 5, 6), "f4"), affine), path)
    assert size_of(path) == (1e-3,) * 3


@pytest.mark.parametrize(
    ("crs", "step", "top", "expected"),
    [(32633, 30, 5e6, (30, 30)), (2263, 10, 2e5, (3.048, 3.048)),
     (4326, 0.001, 60, (111.4, 55.8)), (3857, 10, 8399738, (5, 5))],
)  # fmt: skip
def test_rasters_have_their_size_on_the_ground(tmp_path, crs, step, top, expected):
    place = {"crs": f"EPSG:{crs}", "transform": rasterio.Affine(step, 0, 10, 0, -step, top)}
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 8, 6, 1, dtype="uint8", **place) as file:
        file.write(PLANE, 1)
    assert size_of(tmp_path / "a.tif") == pytest.approx(expected, rel=0.005)


def measure(path, **reading):
    image = Source.file(path, Reading(**reading)).open()
    return image.spacing, image.unit


def map_of(path, target, measures=("shannon",)):
    settings = MapSettings([("", EntropyMap(1, measure)) for measure in measures])
    assert not write_maps(find_cases([path]), [target], settings)
    return target


@pytest.mark.parametrize(
    ("per_unit", "unit", "expected"),
    [(72, "inch", None), (1200, "inch", None), (236, "centimeter", None), (1, "centimeter", None),
     (118.11, "centimeter", None), (100, "centimeter", 1e-4), (20_000, "centimeter", 5e-7),
     (50_800, "inch", 5e-7), (2, "micrometer", 5e-7), (2, "none", None)],
)  # fmt: skip
def test_dots_per_inch_are_no_size(tmp_path, per_unit, unit, expected):
    tifffile.imwrite(tmp_path / "a.tif", PLANE, resolution=[per_unit] * 2, resolutionunit=unit)
    assert size_of(tmp_path / "a.tif") == (expected and (expected, expected))


def test_each_series_of_an_ome_file_has_its_own_size_and_channels(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as file:
        label = {"Name": "label", "PhysicalSizeX": 20, "PhysicalSizeY": 20}
        file.write(np.dstack([PLANE] * 3), photometric="rgb", metadata=label)
        scan = {"Name": "scan", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "axes": "CYX"}
        file.write(np.array([PLANE] * 2), metadata=scan | {"Channel": {"Name": ["DAPI", "GFP"]}})
    assert size_of(path) == size_of(path, series=2) == (5e-7, 5e-7)
    assert Source.file(path).open().bands == ("DAPI", "GFP")
    assert size_of(path, series="label") == (2e-5, 2e-5)
    with pytest.raises(InputError, match="it has label, scan"):
        size_of(path, series="3")


def test_a_stack_in_nanometres_keeps_its_unit_in_each_map(tmp_path):
    described = {"unit": "nm", "spacing": 0.04, "zunit": "um", "axes": "ZYX"}
    stack, path = np.array([PLANE, PLANE // 9] * 3), tmp_path / "a.tif"
    tifffile.imwrite(path, stack, imagej=True, resolution=(0.2, 0.2), metadata=described)
    assert measure(path) == ((40, 5, 5), "nm")
    assert size_of(map_of(path, tmp_path / "b.nii")) == pytest.approx((4e-8, 5e-9, 5e-9))

    target = map_of(path, tmp_path / "b.tif", ["shannon", "tsallis"])
    with tifffile.TiffFile(target) as file:
        assert (file.series[0].kind, file.series[0].axes) == ("imagej", "ZCYX")
        assert (file.pages.first.samplesperpixel, file.pages.first.dtype) == (1, np.float32)
    maps = Source.file(target).open()
    assert (maps.bands, maps.spacing, maps.unit) == (("shannon", "tsallis"), (40, 5, 5), "nm")
    expected = et.entropy_map(stack, 1, "tsallis", channel_axis=None).astype(np.float32)
    np.testing.assert_array_equal(maps.values[..., 1], expected)
    assert map_settings(target)["radius"] == 1


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd"])
def test_a_scan_in_microns(tmp_path, name):
    scan, path = np.ones((4, 5, 6), "f4"), tmp_path / name
    if name == "a.nii":
        file = nibabel.Nifti1Image(scan, np.diag([40, 40, 80, 1]))
        file.header.set_xyzt_units("micron")
        file.to_filename(path)
    else:
        header = {"space": "LPS", "space directions": np.diag([40, 40, 0.08])}
        nrrd.write(str(path), scan, header | {"space units": ["um", "microns", "mm"]})
    assert measure(path) == ((80, 40, 40), "µm")
    assert Source.file(path).open().place.steps(3) == pytest.approx((0.08, 0.04, 0.04))
    for target in ("b.nii", "b.tif"):
        assert size_of(map_of(path, tmp_path / target)) == pytest.approx((8e-5, 4e-5, 4e-5))


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd"])
def test_a_tilted_scans_map_opens_in_itk(tmp_path, name):
    sitk = pytest.importorskip("SimpleITK")
    scan, affine, path = np.ones((4, 5, 6), "f4"), np.diag([0.5, 0.5, 2, 1]), tmp_path / name
    affine[1, 2] = 0.7
    if name == "a.nii":
        nibabel.Nifti1Image(scan, affine).to_filename(path)
    else:
        nrrd.write(str(path), scan, {"space": "RAS", "space directions": affine[:3, :3].T})
    target = map_of(path, tmp_path / "b.nii.gz")
    assert sitk.ReadImage(target).GetSpacing() == pytest.approx((0.5, 0.5, np.hypot(2, 0.7)))
    np.testing.assert_allclose(nibabel.load(target).affine, affine, atol=1e-6)


@pytest.mark.parametrize("name", ["listeria", "LIST", "50%", "list 1"])
def test_a_data_files_name_is_no_list_or_pattern(tmp_path, name):
    (tmp_path / f"{name}.raw").write_bytes(PLANE.tobytes())
    header = f"NDims = 2\nDimSize = 8 6\nElementType = MET_UCHAR\nElementDataFile = {name}.raw\n"
    (tmp_path / "a.mhd").write_text(header)
    header = (
        f"NRRD0004\ntype: uchar\ndimension: 2\nsizes: 8 6\nencoding: raw\ndata file: {name}.raw\n"
    )
    (tmp_path / "a.nhdr").write_text(header)
    for suffix in ("mhd", "nhdr"):
        np.testing.assert_array_equal(et.read_image(tmp_path / f"a.{suffix}"), PLANE)


def test_no_image_is_given_anothers_size(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as file:
        for size in (20, 0.5):
            file.write(PLANE, metadata={"PhysicalSizeX": size, "PhysicalSizeY": size})
    with pytest.warns(UserWarning, match="different pixel sizes.*`series`"):
        assert size_of(path) is None
    assert size_of(path, series=2) == (5e-7, 5e-7)


@pytest.mark.parametrize("shift", [2, 0.4, 50])
@pytest.mark.parametrize("maker", ["itk.nii", "itk.nrrd", "nibabel.nii"])
def test_a_mask_fits_by_the_qform_or_the_sform_that_it_was_made_with(tmp_path, shift, maker):
    sitk = pytest.importorskip("SimpleITK")
    marks, qform = np.zeros((8, 9, 10), np.uint8), np.diag([1.0, 1, 2, 1])
    marks[2:5, 3:6, 3:6] = 1
    scan = nibabel.Nifti1Image(100 * marks.T, qform + shift * np.eye(4, k=3))
    scan.set_qform(qform, "scanner")
    scan.to_filename(path := tmp_path / "a.nii")
    if maker == "nibabel.nii":
        nibabel.Nifti1Image(marks.T, nibabel.load(path).affine).to_filename(tmp_path / maker)
    else:
        sitk.WriteImage(sitk.ReadImage(path) > 0, tmp_path / maker)
    (case,) = find_cases([path], tmp_path / maker)
    assert case.open().as_array().compressed().tolist() == [100] * 27


def test_a_mask_that_lost_its_scans_unit_still_fits(tmp_path):
    file = nibabel.Nifti1Image(np.ones((4, 5, 6), "u1"), np.diag([40, 40, 80, 1]))
    file.to_filename(tmp_path / "mask.nii")
    file.header.set_xyzt_units("micron")
    file.to_filename(tmp_path / "a.nii")
    (case,) = find_cases([tmp_path / "a.nii"], tmp_path / "mask.nii")
    assert case.open().mask.all()


@pytest.mark.parametrize("metadata", [None, {}])
@pytest.mark.parametrize("second", [np.tile(PLANE, 2), PLANE[:5], PLANE.astype("u2")])
def test_a_page_of_another_size_is_not_passed_over_in_silence(tmp_path, metadata, second):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        file.write(PLANE, metadata=metadata)
        file.write(second, metadata=metadata)
    with pytest.warns(UserWarning, match="give `series` 2"):
        np.testing.assert_array_equal(et.read_image(path), PLANE)
    np.testing.assert_array_equal(et.read_image(path, series=2), second)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_preview_is_passed_over(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        file.write(PLANE, metadata=None)
        file.write(PLANE[:2, :5], metadata=None, subfiletype=1)
    np.testing.assert_array_equal(et.read_image(path), PLANE)


@pytest.mark.parametrize(
    "options",
    [
        {"ome": True, "metadata": {"axes": "ZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25}},
        {"resolution": (20_000, 40_000), "resolutionunit": "centimeter"},
    ],
)
def test_a_stack_without_a_depth_keeps_the_size_of_its_planes(tmp_path, options):
    tifffile.imwrite(path := tmp_path / "a.tif", np.stack([PLANE] * 5), **options)
    image = Source.file(path).open()
    assert (image.pixel_size, image.plane_pixel_size) == (None, (2.5e-7, 5e-7))
    assert size_of(path, pixel_size="2,0.25,0.5um") == (2e-6, 2.5e-7, 5e-7)
    for plane in (et.read_image(path), et.read_volume(path)[3]):
        assert Image.of(plane).pixel_size == (2.5e-7, 5e-7)


@pytest.mark.parametrize("unit", [r"\u00B5m", r"\u03BCm"])
def test_imagej_writes_a_unit_with_escapes(tmp_path, unit):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, PLANE, imagej=True, resolution=(2, 2), metadata={"unit": unit})
    assert size_of(path) == (5e-7, 5e-7)

"""Every family, preparation and cohorts, from the command line alone."""

import csv
from itertools import product
from pathlib import Path

import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
from made_files import geotiff, nifti, noise, picture
from numpy.testing import assert_allclose, assert_array_equal

import entrotex as et

VOLUME = noise(7, 20, 24, dtype=np.int16, high=900) - 300
IN_PLANE = "--aggregation 2d_averaged,2d_slice_merged,2.5d_direction_merged,2.5d_merged"
IN_SPACE = "--aggregation averaged,merged"
FIXED_NUMBER = "--levels 32 --range-from region"
IBSI_SETTINGS = {
    "phantom": f"--bin-width 1 {IN_PLANE} {IN_SPACE}",
    "A": f"--resegment -500 400 --bin-width 25 {IN_PLANE}",
    "B": f"--resample 2 --resegment -500 400 {FIXED_NUMBER} {IN_PLANE}",
    "C": f"--resample 2 --resegment -1000 400 --bin-width 25 {IN_SPACE}",
    "D": f"--resample 2 --outliers 3 {FIXED_NUMBER} {IN_SPACE}",
    "E": f"--resample 2 --interpolation cubic --resegment -1000 400 --outliers 3 {FIXED_NUMBER} "
    + IN_SPACE,
}


def rows_of(printed):
    return list(csv.DictReader(printed.out.splitlines()))


def assert_row(row, expected):
    assert_allclose([float(row[name]) for name in expected], list(expected.values()), 1e-9, 1e-12)


@pytest.mark.parametrize("setting", IBSI_SETTINGS)
def test_every_value_of_ibsi(cli, data, setting):
    files = f"{data}/ibsi/ct/dicom/image --mask {data}/ibsi/ct/dicom/mask"
    if setting == "phantom":
        files = f"{data}/ibsi/phantom_image.nii.gz --mask {data}/ibsi/phantom_mask.nii.gz"
    (row,) = rows_of(cli(f"features {files} --names ibsi {IBSI_SETTINGS[setting]}"))
    with (data / "ibsi/all_families.csv").open(encoding="utf-8") as file:
        references = [each for each in csv.DictReader(file) if each["setting"] == setting]
    assert len(references) >= 177
    for each in references:
        found, value, tolerance = map(float, (row[each["tag"]], each["value"], each["tolerance"]))
        is_rounded = float(f"{found:.3g}") == float(f"{value:.3g}")
        assert is_rounded or abs(found - value) <= tolerance, each["tag"]


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("", {}),
        ("--distance 2 --aggregation 2d_averaged", {"distance": 2, "aggregation": "2d_averaged"}),
        ("--range-from region --outliers 1.5", {"range_from": "region", "outliers": 1.5}),
        ("--resegment -100 400 --bin-width 25", {"resegment": (-100, 400), "bin_width": 25}),
        ("--resample 2 --interpolation cubic", {"resample": 2, "interpolation": "cubic"}),
        ("--names pyradiomics", {"names": "pyradiomics"}),
    ],
)
def test_a_label_image_gives_the_librarys_rows(cli, options, settings):
    labels = np.zeros(VOLUME.shape, np.uint8)
    labels[1:5, 2:12, 3:14], labels[2:, 9:, 12:22], labels[:3, 14:19, :6] = 1, 2, 5
    nifti("a.nii", VOLUME)
    nifti("labels.nii", labels)
    rows = rows_of(cli(f"features a.nii --labels labels.nii --family all {options}"))
    expected = et.region_features(VOLUME, labels, "all", (4, 3, 2), **settings)
    assert len(rows) == 3
    for at, row in enumerate(rows):
        assert_row(row, {name: values[at] for name, values in expected.items()})


def test_scattered_labels_are_measured_where_they_lie(cli):
    image = noise(300, 300)
    labels = np.kron(noise(100, 100, dtype=np.uint16, high=200), np.ones((3, 3), np.uint16))
    picture(Path("a.png"), image)
    picture(Path("labels.png"), labels)
    rows = rows_of(cli("features a.png --labels labels.png --family all"))
    for label in (1, 77, 199):
        assert_row(rows[label - 1], et.texture_features(image, labels == label, "all"))


def test_a_table_records_its_settings_and_each_distance_has_its_columns(cli):
    nifti("a.nii", VOLUME)
    options = "--feature contrast --distance 1 --distance 3 --resegment -100 400 --resample 2,1,1"
    (row,) = rows_of(cli(f"features a.nii {options}"))
    settings = {"spacing": (4, 3, 2), "resample": (2, 1, 1), "resegment": (-100, 400)}
    for distance in (1, 3):
        expected = et.texture_features(VOLUME, features="contrast", distance=distance, **settings)
        assert float(row[f"contrast_d{distance}"]) == pytest.approx(expected["contrast"])
    recorded = [row[name] for name in ("distance", "resample", "resegment", "aggregation")]
    assert recorded == ["1 3", "(2.0, 1.0, 1.0)", "(-100.0, 400.0)", "averaged"]


def test_a_column_is_repeated_only_for_the_settings_that_change_it(cli):
    nifti("a.nii", VOLUME)
    features = "contrast,intensity_mean,glszm_entropy,glrlm_entropy,ngldm_entropy"
    options = f"--feature {features} --distance 1,2 --aggregation averaged,merged"
    (row,) = rows_of(cli(f"features a.nii {options}"))
    names = list(row)[1 : list(row).index("pixels")]
    assert sorted(names) == [
        *("contrast_d1_averaged", "contrast_d1_merged", "contrast_d2_averaged"),
        *("contrast_d2_merged", "glrlm_entropy_averaged", "glrlm_entropy_merged"),
        *("glszm_entropy", "intensity_mean", "ngldm_entropy_d1", "ngldm_entropy_d2"),
    ]
    cli(f"map a.nii -o b.tif {options}")
    assert et.read_volume("b.tif").shape[-1] == len(names)


@pytest.mark.parametrize("names", ["entrotex", "ibsi"])
@pytest.mark.parametrize("filter", [None, "mean:support=3"])
def test_no_value_of_any_distance_or_aggregation_is_lost(cli, names, filter):
    nifti("a.nii", VOLUME)
    aggregations = ["averaged", "2d_averaged", "2d_slice_merged", "2.5d_merged"]
    options = f"--names {names} --distance 1,2 --aggregation {','.join(aggregations)}"
    options += f" --filter {filter}" if filter else ""
    (row,) = rows_of(cli(f"features a.nii --family all,lbp,morphology --feature all {options}"))
    for distance, aggregation in product((1, 2), aggregations):
        settings = {"distance": distance, "aggregation": aggregation, "filter": filter}
        expected = et.texture_features(
            VOLUME, None, ["all", "lbp", "morphology"], (4, 3, 2), names=names, **settings
        )
        for name, value in expected.items():
            cells = [float(cell or "nan") for key, cell in row.items() if key.startswith(name)]
            assert np.isclose(cells, value, equal_nan=True).any(), (name, settings)


def test_a_plane_has_its_own_shape_features_once(cli):
    picture(Path("a.png"), noise(20, 24))
    (row,) = rows_of(cli("features a.png --family morphology,glcm --distance 1,2"))
    assert {"morphology_area", "contrast_d1", "contrast_d2"} <= set(row)
    assert "morphology_volume" not in row


def test_one_grey_level_gets_a_note(cli):
    nifti("pet.nii", noise(4, 9, 9) / 20)
    (row,) = rows_of(cli("features pet.nii --bin-width 25"))
    assert "one grey level" in row["note"]


def test_a_cohort_keeps_its_columns_and_loses_only_what_is_missing(cli):
    labels = noise(*VOLUME.shape, high=3)
    nifti("a.nii", VOLUME)
    nifti("m.nii", labels)
    Path("study.csv").write_text(
        "ID,Image,Mask,Label,contrast\n007,a.nii,m.nii,2,iodine\n8,gone.nii,m.nii,1,none\n"
    )
    printed = cli("features study.csv --feature contrast", status=1)
    (row,) = rows_of(printed)
    assert (row["id"], row["given_contrast"]) == ("007", "iodine")
    assert_row(row, et.glcm_features(VOLUME, "contrast", mask=labels == 2))
    assert "gone.nii" in printed.err


def test_a_hyperstack_has_a_row_for_each_time_channel_and_object(cli):
    stack = noise(2, 3, 20, 24, dtype=np.uint16, high=999)
    labels = np.repeat(np.uint8([[1, 2]] * 20), 12, axis=1)
    tifffile.imwrite("a.tif", stack, imagej=True, metadata={"axes": "TCYX"})
    picture(Path("labels.png"), labels)
    rows = rows_of(cli("features a.tif --labels labels.png --feature intensity_mean"))
    assert len(rows) == 12
    for row in rows:
        time, band, label = (int(row[name]) for name in ("time", "band", "label"))
        assert_row(row, {"intensity_mean": stack[time - 1, band - 1][labels == label].mean()})
    cli("map a.tif -o b.tif --band 2 --float64")
    both = stack[:, 1].min(), stack[:, 1].max()
    expected = [et.entropy_map(frame, value_range=both) for frame in stack[:, 1]]
    assert_array_equal(tifffile.imread("b.tif"), expected)


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("--resegment -100 400 --outliers 1.5", {"resegment": (-100, 400), "outliers": 1.5}),
        ("--resample 2", {"resample": 2}),
    ],
)
def test_a_map_of_any_family_is_the_librarys(cli, options, settings):
    nifti("a.nii", VOLUME)
    names = ["intensity_mean", "glrlm_short_run_emphasis", "contrast"]
    cli(f"map a.nii -o b.nii --radius 1 --feature {','.join(names)} {options}")
    expected = et.texture_map(VOLUME, names, 1, spacing=(4, 3, 2), **settings)
    assert_allclose(nibabel.load("b.nii").get_fdata().T, list(expected.values()))


def test_a_resampled_map_stays_in_its_place(cli):
    nifti("a.nii", VOLUME)
    cli("map a.nii -o b.nii --resample 1")
    before, after = (nibabel.load(name) for name in ("a.nii", "b.nii"))
    centres = [each.affine @ [*(np.array(each.shape) - 1) / 2, 1] for each in (before, after)]
    assert_allclose(*centres)
    assert after.header.get_zooms() == (1, 1, 1)

    geotiff("a.tif", VOLUME[0])
    cli("map a.tif -o b.tif --resample 60")
    with rasterio.open("a.tif") as before, rasterio.open("b.tif") as after:
        assert (after.bounds, after.crs, after.res) == (before.bounds, before.crs, (60, 60))


def test_an_option_that_takes_one_value_is_not_silently_overridden(cli):
    assert "--levels is given 2 times" in cli("features a --levels 8 --levels 9", status=1).err

"""Filters, z-scores, other tools' names and the record of settings, from the command line."""

import csv
import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
import rasterio
import shapely
import SimpleITK
import tifffile
from made_files import geotiff, nifti, noise, picture
from numpy.testing import assert_allclose, assert_array_equal

import entrotex as et
from entrotex.io.recorded import map_settings

VOLUME, SPACING = noise(9, 20, 24, dtype=np.int16, high=900) - 300, (4, 3, 2)
LABELS = np.zeros(VOLUME.shape, np.uint8)
LABELS[1:6, 2:12, 3:14], LABELS[4:, 13:, 12:22] = 1, 2
LOG, SIMONCELLI = "log:sigma_mm=3", "simoncelli:level=1"


@pytest.fixture(autouse=True)
def scan(cli):
    nifti("a.nii", VOLUME)
    nifti("labels.nii", LABELS)


def rows_of(printed):
    return list(csv.DictReader(printed.out.splitlines()))


def assert_row(row, expected, prefix=""):
    found = [float(row[prefix + name]) for name in expected]
    assert_allclose(found, list(expected.values()), 1e-6, 1e-9)


def layers(path):
    volumes = nibabel.load(path).get_fdata().T
    return dict(
        zip(
            map_settings(Path(path))["bands"], volumes.reshape(-1, *volumes.shape[-3:]), strict=True
        )
    )


def test_under_ibsis_names_a_row_depends_on_its_own_scan_alone(cli):
    nifti("bright.nii", 7 * VOLUME)
    options = "--mask labels.nii --names ibsi --levels 32"
    (alone,) = rows_of(cli(f"features a.nii {options}"))
    assert rows_of(cli(f"features a.nii bright.nii {options}"))[0] == alone


def test_pyradiomics_names_take_label_1(cli):
    options = "--names pyradiomics --family intensity"
    nifti("white.nii", 255 * (LABELS == 2).astype(np.uint8))
    for mask, label in ("labels.nii", 1), ("labels.nii --region 2", 2), ("white.nii", 2):
        (row,) = rows_of(cli(f"features a.nii --mask {mask} {options}"))
        assert int(row["pixels"]) == np.sum(label == LABELS)
    nifti("others.nii", 2 * LABELS)
    assert "no region 1" in cli(f"features a.nii --mask others.nii {options}", status=1).err


def test_an_array_from_a_file_gives_the_shells_row(cli):
    (row,) = rows_of(cli("features a.nii --mask labels.nii --names pyradiomics --resample 2.5"))
    arrays = et.read_volume("a.nii"), et.read_volume("labels.nii")
    assert_row(row, et.texture_features(*arrays, names="pyradiomics", resample=2.5))


@pytest.mark.parametrize("cut", [np.s_[:, :, :], np.s_[2:20, 1:, :7], np.s_[:, ::-1, :]])
@pytest.mark.parametrize("interpolator", ["sitkLinear", "sitkBSpline"])
def test_pyradiomics_grid_starts_at_the_corner_of_the_mask(cli, cut, interpolator):
    image, mask = SimpleITK.ReadImage("a.nii"), SimpleITK.ReadImage("labels.nii")[cut]
    SimpleITK.WriteImage(mask, "mask.nrrd")
    setting = {"resampledPixelSpacing": [2.3] * 3, "interpolator": interpolator}
    Path("p.json").write_text(json.dumps({"setting": setting}))
    (row,) = rows_of(cli("features a.nii --mask mask.nrrd --params p.json --family intensity"))

    steps = 2.3 / np.array(mask.GetSpacing())
    size = np.ceil(mask.GetSize() / steps).astype(int).tolist()
    origin = mask.TransformContinuousIndexToPhysicalPoint((steps - 1) / 2)
    grid = origin, [2.3] * 3, mask.GetDirection()
    values, labels = (
        SimpleITK.GetArrayFromImage(
            SimpleITK.Resample(each, size, SimpleITK.Transform(), how, *grid)
        )
        for each, how in (
            (image, getattr(SimpleITK, interpolator)),
            (mask, SimpleITK.sitkNearestNeighbor),
        )
    )
    assert int(row["pixels"]) == np.sum(labels == 1)
    assert float(row["original_firstorder_Mean"]) == pytest.approx(values[labels == 1].mean(), 1e-4)


@pytest.mark.parametrize("length", ["10", "10nm", "0.01um"])
def test_a_length_is_in_the_files_unit_unless_it_has_its_own(cli, length):
    tifffile.imwrite(
        "a.tif", noise(64, 64), imagej=True, resolution=(0.2, 0.2), metadata={"unit": "nm"}
    )
    (row,) = rows_of(cli(f"features a.tif --resample {length} --family morphology"))
    assert (row["pixels"], row["unit"]) == ("1024", "nm")


@pytest.mark.parametrize("scope", ["image", "region"])
def test_a_z_score_is_taken_over_the_image_or_the_region(cli, scope):
    rows = rows_of(cli(f"features a.nii --labels labels.nii --family intensity --z-score {scope}"))
    for label, row in enumerate(rows, 1):
        over = VOLUME if scope == "image" else VOLUME[label == LABELS]
        scores = (VOLUME - over.mean()) / over.std()
        names = ["intensity_mean", "intensity_variance"]
        assert_row(row, et.texture_features(scores, label == LABELS, features=names))


def test_a_table_measures_the_response_of_the_whole_image(cli):
    options = f"--filter none --filter {LOG} --filter {SIMONCELLI} --resegment -200 500"
    options += " --family intensity,glcm,morphology --bin-width 10"
    rows = rows_of(cli(f"features a.nii --labels labels.nii {options}"))
    responses = {
        "log_sigma_mm_3_": et.filter_image(VOLUME, "log", SPACING, sigma_mm=3),
        "simoncelli_": et.filter_image(VOLUME, "simoncelli", SPACING, level=1),
    }
    for label, row in enumerate(rows, 1):
        region, settings = label == LABELS, {"bin_width": 10, "spacing": SPACING}
        families = ["intensity", "glcm", "morphology"]
        assert_row(
            row, et.texture_features(VOLUME, region, families, resegment=(-200, 500), **settings)
        )
        kept = region & (VOLUME >= -200) & (VOLUME <= 500)
        for prefix, response in responses.items():
            assert_row(row, et.texture_features(response, kept, families[:2], **settings), prefix)
    assert not any("_morphology" in name for name in rows[0])


def test_a_filter_sees_past_the_mask_of_each_frame(cli):
    film, masks = noise(2, 30, 30), noise(2, 30, 30, high=2, seed=1)
    for name, pixels in ("film.tif", film), ("masks.tif", masks):
        tifffile.imwrite(name, pixels, imagej=True, metadata={"axes": "TYX"})
    rows = rows_of(cli(f"features film.tif --mask masks.tif --family intensity --filter {LOG}"))
    for row, frame, mask in zip(rows, film, masks, strict=True):
        assert_row(row, et.texture_features(frame, mask, "intensity", filter=LOG))


def test_many_regions_get_what_each_would_alone(cli):
    image, cells = noise(40, 40), np.arange(1, 17).reshape(4, 4).repeat(10, 0).repeat(10, 1)
    how = {"families": "intensity", "spacing": 1, "filter": LOG, "resample": 0.8}
    table = et.region_features(image, cells, **how)
    for label in (1, 7, 16):
        alone = et.texture_features(image, cells == label, **how)
        assert_row({name: values[label - 1] for name, values in table.items()}, alone)


def test_each_filter_has_one_range_for_the_run(cli):
    nifti("bright.nii", 7 * VOLUME)
    options = f"--feature contrast --filter none --filter {LOG}"
    dim, bright = rows_of(cli(f"features a.nii bright.nii {options}"))
    ends = ("range_high", "log_sigma_mm_3_range_high")
    assert [dim[end] for end in ends] == [bright[end] for end in ends]
    assert dim[ends[0]] != dim[ends[1]]
    assert float(bright["log_sigma_mm_3_contrast"]) > 10 * float(dim["log_sigma_mm_3_contrast"])


def test_the_library_filters_each_label_as_the_shell_does(cli):
    options = f"--family all --filter {LOG} --filter wavelet:wavelet=haar,band=LLH --resample 2.5"
    rows = rows_of(cli(f"features a.nii --labels labels.nii {options}"))
    filters = [LOG, "wavelet:wavelet=haar,band=LLH"]
    table = et.region_features(VOLUME, LABELS, "all", SPACING, filter=filters, resample=2.5)
    for at, row in enumerate(rows):
        assert_row(row, {name: values[at] for name, values in table.items()})


def test_a_map_is_the_response_or_the_texture_of_it(cli):
    response = et.filter_image(VOLUME, "log", SPACING, sigma_mm=3)
    cli(f"map a.nii -o b.nii --filter {LOG} --filter none --mask labels.nii")
    assert_array_equal([*layers("b.nii").values()], np.where(LABELS, [response, VOLUME], np.nan))
    cli(f"map a.nii -o b.nii --filter {LOG} --measure tsallis")
    assert_array_equal(layers("b.nii")["tsallis"], et.entropy_map(response, measure="tsallis"))
    cli(f"map a.nii -o b.nii --filter {LOG} --feature contrast --radius 1")
    assert_array_equal(
        layers("b.nii")["contrast"], et.texture_map(response, "contrast", 1)["contrast"]
    )
    filtered = et.texture_map(VOLUME, "contrast", 1, spacing=SPACING, filter=LOG)
    assert_array_equal(layers("b.nii")["contrast"], filtered["contrast"])


def test_a_raster_is_filtered_block_by_block(cli):
    bands = noise(2, 700, 40, dtype=np.uint16, high=999)
    geotiff("a.tif", bands, nodata=3)
    cli("map a.tif -o b.tif --band all --filter laws:kernel=E5L5,energy_distance=2")
    with rasterio.open("b.tif") as file:
        for found, band in zip(file.read(), np.ma.masked_equal(bands, 3), strict=True):
            assert_array_equal(
                found, et.filter_image(band, "laws", kernel="E5L5", energy_distance=2)
            )


def test_a_parameter_file_makes_voxel_maps(cli):
    params = {
        "imageType": {"Original": {}, "LoG": {"sigma": [4.0], "binWidth": 5}},
        "featureClass": {"shape": None, "glcm": ["JointEntropy"]},
        "setting": {"force2D": True, "resampledPixelSpacing": [2.5, 2.5, 0]},
    }
    Path("p.json").write_text(json.dumps(params))
    cli("map a.nii --mask labels.nii --params p.json -o b.nii")
    expected = et.texture_map(VOLUME, mask=LABELS, spacing=SPACING, params=params)
    assert [*expected] == ["original_glcm_JointEntropy", "log-sigma-4-0-mm-3D_glcm_JointEntropy"]
    assert_allclose([*layers("b.nii").values()], [*expected.values()])
    assert "no map" in cli("map a.nii -o b.nii --family morphology", status=1).err


@pytest.mark.parametrize("table", ["t.csv", "t.parquet", "t.jsonl"])
@pytest.mark.parametrize(
    "options",
    [
        f"--family glrlm --filter {LOG} --resegment -100 inf --distance 1 --distance 2 --region 2",
        "--params p.yaml",
        "--like earlier.csv --feature contrast --z-score image --resample 2,3,3 --no-rounding",
        "",
    ],
)
def test_a_table_is_made_again_from_its_record(cli, options, table):
    Path("p.yaml").write_text("{imageType: {Square: {binCount: 9}}, setting: {label: 2}}")
    cli("features a.nii --levels 5 -o earlier.csv")
    first = cli(f"features a.nii --mask labels.nii {options}").out
    cli(f"features a.nii --mask labels.nii {options} -o {table}")
    Path("p.yaml").unlink()
    Path("earlier.csv").unlink()
    assert cli(f"features a.nii --mask labels.nii --params {table}").out == first


@pytest.mark.parametrize(
    ("recorded", "added"),
    [
        ("--bin-width 25", "--levels 8"),
        ("--percentiles 10 90", "--like t.csv"),
        ("--value-range 0 100", "--percentiles 10 90"),
        ("--distance 2", "--offset 0,0,1"),
    ],
)
def test_an_option_replaces_its_recorded_rival(cli, recorded, added):
    cli(f"features a.nii {recorded} -o t.csv")
    assert cli(f"features a.nii --params t.csv {added}").out == cli(f"features a.nii {added}").out


@pytest.mark.parametrize("earlier", ["b.nii", "b.tif", "b.zarr"])
def test_a_map_is_made_again_from_its_record(cli, earlier):
    for target in (earlier, "first.nii"):
        cli(f"map a.nii -o {target} --filter {LOG} --radius 1 --levels 9")
    cli(f"map a.nii -o again.nii --params {earlier}")
    assert Path("again.nii").read_bytes() == Path("first.nii").read_bytes()
    assert "does not take" in cli(f"features a.nii --params {earlier}", status=1).err


@pytest.mark.parametrize("table", ["t.csv", "t.parquet"])
def test_a_later_case_may_add_columns_and_kinds_of_label(cli, table):
    import pyarrow.csv
    import pyarrow.parquet

    cells = np.arange(1, 601, dtype=np.uint16).reshape(20, 30).repeat(2, 0).repeat(2, 1)
    picture(Path("in/a.png"), noise(40, 60))
    picture(Path("cells/a.png"), cells)
    geotiff("in/b.tif", noise(2, 40, 60))
    picture(Path("cells/b.png"), np.full((40, 60, 3), (255, 0, 0), np.uint8))
    cli(f"features in --labels cells --feature contrast -o {table}")
    read = pyarrow.csv.read_csv if table.endswith("csv") else pyarrow.parquet.read_table
    found = read(table).to_pydict()
    assert found["label"] == [*map(str, range(1, 601)), "#ff0000", "#ff0000"]
    assert found["band"] == [None] * 600 + [1, 2]


@pytest.mark.parametrize("option", ["--mask", "--labels"])
@pytest.mark.parametrize("times", [3, 4, 5])
@pytest.mark.parametrize("saved", [{}, {"imagej": True}, "nifti"], ids=str)
def test_each_time_has_its_own_mask_whatever_the_file_calls_them(cli, option, times, saved):
    tifffile.imwrite("film.tif", noise(times, 20, 24), imagej=True, metadata={"axes": "TYX"})
    marks = np.zeros((times, 20, 24), np.uint8)
    for time in range(times):
        marks[time, 3 * time : 4 * time + 2, :10] = 1
    if saved == "nifti":
        name = nifti("marks.nii", marks[:, None])
    else:
        tifffile.imwrite(name := "marks.tif", marks, **saved)
    rows = rows_of(cli(f"features film.tif {option} {name}"))
    assert [int(row["pixels"]) for row in rows] == marks.sum(axis=(1, 2)).tolist()


@pytest.mark.parametrize("region", ["", "--region 2"])
def test_each_time_of_a_nifti_file_has_its_own_mask(cli, region):
    film, marks = np.stack([VOLUME, VOLUME + 7]), np.stack([LABELS, LABELS[::-1]])
    files = f"{nifti('film.nii', film)} --mask {nifti('marks.nii', marks)}"
    options = f"{files} {region} --filter mean:support=3 --z-score image"
    rows = rows_of(cli(f"features {options} --family intensity"))
    cli(f"map {options} --band all -o means.nii")
    means = layers("means.nii").values()
    for row, mapped, volume, labels in zip(rows, means, film, marks, strict=True):
        inside = labels > bool(region)
        expected = et.filter_image((volume - volume.mean()) / volume.std(), "mean", support=3)
        assert_allclose(mapped, np.where(inside, expected, np.nan), atol=1e-6)
        assert float(row["intensity_mean"]) == pytest.approx(expected[inside].mean(), abs=1e-6)


def test_three_times_are_no_colours(cli):
    nifti("marks.nii", np.stack([LABELS, LABELS[::-1], LABELS]))
    assert "several bands" in cli("features a.nii --labels marks.nii", status=1).err


def test_masks_for_another_number_of_times_are_refused(cli):
    nifti("film.nii", np.stack([VOLUME] * 4))
    nifti("marks.nii", np.stack([LABELS, LABELS[::-1]]))
    assert "has 2 volumes" in cli("features film.nii --mask marks.nii", status=1).err


def test_merging_the_masks_of_several_bands_is_announced(cli):
    geotiff("scene.tif", VOLUME[:2])
    geotiff("same.tif", LABELS[1:3])
    geotiff("clouds.tif", LABELS[3:5])
    with pytest.warns(UserWarning, match="a different mask in each") as caught:
        for mask in ("same", "scene", "clouds"):
            cli(f"features scene.tif --mask {mask}.tif")
    assert [str(each.message).split()[0] for each in caught] == ["clouds.tif"]


def test_each_row_of_a_cohort_gets_its_map_or_its_fault(cli):
    rows = [f"{image}.nii,labels.nii,{label}" for image in ("a", "lost") for label in (2, 1)]
    Path("cohort.csv").write_text("\n".join(["image,mask,label", *rows]))
    assert cli("map cohort.csv -o maps/*.nii", status=1).err.count("lost.nii") == 2
    for name, label in (("a_1", 2), ("a_2", 1)):
        assert_array_equal(np.isfinite(layers(f"maps/{name}.nii")["shannon"]), label == LABELS)


@pytest.mark.parametrize("option", ["--mask", "--labels"])
@pytest.mark.parametrize(("left", "west"), [(0, -20), (-180, 160), (0, -70), (-180, 290)])
def test_a_polygon_lies_on_a_global_grid_from_any_meridian(cli, option, left, west):
    longitudes = np.tile((left + 5 + 10 * np.arange(36.0)) % 360, (18, 1))
    grid = rasterio.Affine(10, 0, left, 0, -10, 90)
    geotiff("globe.tif", longitudes, crs="EPSG:4326", transform=grid)
    Path("box.geojson").write_text(shapely.to_geojson(shapely.box(west, 0, west + 50, 30)))
    (row,) = rows_of(cli(f"features globe.tif {option} box.geojson --feature intensity_mean"))
    mean = np.mean((west + np.arange(5, 50, 10)) % 360)
    assert_row(row, {"pixels": 15, "intensity_mean": mean})


@pytest.mark.parametrize("option", ["--mask", "--labels"])
@pytest.mark.parametrize("fill", [np.int16(-9999), np.finfo(np.float32).min])
@pytest.mark.parametrize(("save", "suffix"), [(geotiff, "tif"), (nifti, "nii")])
def test_undeclared_nodata_marks_no_region(cli, option, fill, save, suffix):
    save(f"image.{suffix}", VOLUME[2])
    save(f"marks.{suffix}", np.where(LABELS[2], 1, fill))
    with pytest.warns(UserWarning, match="treated as nodata"):
        (row,) = rows_of(cli(f"features image.{suffix} {option} marks.{suffix}"))
    assert int(row["pixels"]) == LABELS[2].sum()

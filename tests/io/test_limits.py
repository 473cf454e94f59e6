"""Headers that are wrong about their pixels, and files that would cost far more than their size."""

import bz2
import gzip
import io
import json
import tracemalloc
import zipfile
import zlib
from pathlib import Path

import made_files as made
import mutations
import netCDF4
import numpy as np
import openpyxl
import pandas as pd
import pytest
import SimpleITK as sitk
import tifffile
from mutations import PLANE, VOLUME

import entrotex as et
from entrotex.io.cohort import read_cohort
from entrotex.io.masks import open_labels
from entrotex.io.sources import Source, one_source

NRRD = b"NRRD0004\ntype: short\ndimension: 3\nsizes: 16 12 4\nendian: little\n"
META = b"NDims = 3\nDimSize = 16 12 4\nElementType = MET_SHORT\n"
LOCAL = b"ElementDataFile = LOCAL\n"
PIXELS = VOLUME.astype("<i2").tobytes()


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(content, name="a"):
    Path(name).write_bytes(content)
    return Path(name)


def edited(kind, old, new):
    name, make, *_ = mutations.specimens()[kind]
    make(name)
    assert old in (content := Path(name).read_bytes())
    return written(content.replace(old, new), name)


@pytest.mark.parametrize(
    "content",
    [
        NRRD + b"encoding: raw\n\n" + PIXELS + b"\n",
        NRRD + b"encoding: raw\nline skip: 2\nbyte skip: 3\n\na\nb\nccc" + PIXELS,
        NRRD + b"encoding: raw\nbyteskip: -1\n\nother" + PIXELS,
        NRRD + b"encoding: gz\nbyte skip: -1\n\n" + gzip.compress(b"other" + PIXELS),
        NRRD + b"encoding: bzip2\nbyte skip: 5\n\n" + bz2.compress(b"other" + PIXELS),
        NRRD.replace(b"little", b"big") + b"encoding: raw\n\n" + VOLUME.astype(">i2").tobytes(),
        NRRD + b"encoding: ascii\n\n" + " ".join(map(str, VOLUME.ravel())).encode(),
        META + b"HeaderSize = -1\n" + LOCAL + b"other" + PIXELS,
        META + b"CompressedData = True\n" + LOCAL + zlib.compress(PIXELS),
    ],
    ids=lambda content: "",
)
def test_each_way_to_store_the_pixels(content):
    np.testing.assert_array_equal(et.read_volume(written(content)), VOLUME)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (META.replace(b"16", b"15") + LOCAL + PIXELS, "more pixels than its header"),
        (META.replace(b"SHORT", b"UCHAR") + LOCAL + PIXELS, "more pixels than its header"),
        (META.replace(b"SHORT", b"HALF") + LOCAL + PIXELS, "unknown type 'MET_HALF'"),
        (META.replace(b"DimSize", b"Size") + LOCAL, "it has no DimSize"),
        (META + b"Offset = 1 2\n" + LOCAL + PIXELS, "its Offset has 2 numbers for 3 axes"),
        (META + b"CompressedData = True\n" + LOCAL + zlib.compress(PIXELS)[:-2], "cut short"),
        (NRRD + b"encoding: gzip\n\n" + gzip.compress(PIXELS)[:-6], "cut short"),
        (NRRD + b"encoding: raw\nline skip: 99999999999999\n\n" + PIXELS, "cut short"),
        (NRRD + b"encoding: raw\ndata file: z%03d.raw 1 4 1\n", "each slice in its own file"),
        (NRRD + b"encoding: hex\n\n", "the encoding 'hex'"),
        (NRRD + b"\n", "has no encoding"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_header_that_is_wrong_about_its_pixels(content, message):
    with pytest.raises(et.InputError, match=message):
        et.read_volume(written(content))


@pytest.mark.parametrize("start", [NRRD + b"#", META + b"Comment = "])
def test_a_header_without_an_end(start):
    with pytest.raises(et.InputError, match="past the limit of 10 MB"):
        et.read_volume(written(start + b"x" * 11_000_000))


@pytest.mark.parametrize(
    "header", [NRRD + b"encoding: gz\n\n", META + b"CompressedData = T\n" + LOCAL]
)
def test_no_more_is_unpacked_than_the_header_asks_for(header):
    et.read_volume(written(header + gzip.compress(PIXELS)))
    path = written(header + gzip.compress(bytes(50_000_000), 1))
    tracemalloc.start()
    with pytest.raises(et.InputError, match="more pixels than its header"):
        et.read_volume(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000_000


@pytest.mark.parametrize("kind", ["MetaImage", "deflated MetaImage", "NRRD", "gzipped NRRD"])
@pytest.mark.filterwarnings("ignore:.*impossible pixel size")
def test_what_is_read_of_a_damaged_scan_is_its_pixels_or_what_itk_reads(kind):
    name, make, *_ = mutations.specimens()[kind]
    make(name)
    sound, compared = Path(name).read_bytes(), 0
    for seed in range(60):
        path = written(mutations.in_text(sound, np.random.default_rng(seed)), name)
        try:
            ours = et.read_volume(path)
        except et.InputError:
            continue
        if not np.array_equal(ours, VOLUME):
            np.testing.assert_array_equal(ours, sitk.GetArrayFromImage(sitk.ReadImage(name)))
        compared += 1
    assert compared > 10


@pytest.mark.parametrize("spacing", [b"0 1 1", b"1 nan 1", b"1 1 inf", b"1e30 1 1"])
def test_an_impossible_pixel_size_is_no_pixel_size(spacing):
    path = written(META + b"ElementSpacing = " + spacing + b"\n" + LOCAL + PIXELS)
    with pytest.warns(UserWarning, match="impossible pixel size"):
        image = Source.file(path).open()
    assert image.spacing is None and image.place.affine is None
    np.testing.assert_array_equal(image.values, VOLUME)


def described(kind, old, new):
    name, make, *_ = mutations.specimens()[kind]
    make(name)
    assert old in (text := tifffile.tiffcomment(name))
    tifffile.tiffcomment(name, text.replace(old, new))
    return name


@pytest.mark.parametrize("field", ['SizeT="2', 'SizeY="12', 'PlaneCount="12'])
def test_an_ome_file_that_claims_too_many_planes(field):
    with pytest.raises(et.InputError, match="more planes than the limit"):
        et.read_image(described("OME", field, field + "000000000"))


@pytest.mark.parametrize(
    "edit", [("ImageJ", "frames=2", "frames=200"), ("OME", 'SizeX="16', 'SizeX="15')]
)
def test_pages_that_contradict_their_description_are_not_taken_for_depth(edit):
    with pytest.raises(et.InputError, match="not as its description says"):
        et.read_volume(name := described(*edit))
    assert et.read_image(name, pages="channel").shape == (12, 16, 12)


def mosaic(name, part, copies):
    source = f"<SimpleSource><SourceFilename>{part}</SourceFilename></SimpleSource>" * copies
    band = f'<VRTRasterBand dataType="Byte" band="1">{source}</VRTRasterBand>'
    text = f'<VRTDataset rasterXSize="64" rasterYSize="48">{band}</VRTDataset>'
    return written(text.encode(), name)


def test_mosaics_that_multiply_or_hold_themselves():
    part = made.geotiff("0.tif", PLANE)
    np.testing.assert_array_equal(
        et.read_image(mosaic("a.vrt", mosaic("b.vrt", part, 2), 2)), PLANE
    )
    for level in range(1, 7):
        part = mosaic(f"{level}.vrt", part, 10)
    with pytest.raises(et.InputError, match="more files than the limit"):
        et.read_image(part)
    with pytest.raises(et.InputError, match="holds itself"):
        et.read_image(mosaic("a.vrt", "a.vrt", 1))


def test_a_damaged_sidecar_is_not_passed_over_in_silence():
    edited("GDAL's notes", b"</PAMDataset>", b"")
    with pytest.raises(et.InputError, match=r"a\.png\.aux\.xml is damaged"):
        et.read_image("a.png")
    Path("a.png.aux.xml").unlink()
    edited("world file", b"-30\n", b"")
    with pytest.warns(UserWarning, match=r"a\.pgw gives a\.png no position"):
        et.read_image("a.png")


def labels_on(image, path):
    source = one_source(Path(image))
    return open_labels(Source.file(path), source.open(), source).classes(None)


@pytest.mark.parametrize("far", [b"NaN", b"1e300"])
def test_a_polygon_through_no_real_place(far):
    with pytest.raises(et.InputError, match="impossible coordinates"):
        labels_on("a.tif", edited("GeoJSON", b"500100.0", far))


def test_a_contour_through_no_real_place():
    with pytest.raises(et.InputError, match="impossible coordinates"):
        labels_on("ct", edited("RTSTRUCT", b"-19.0", b"1e300"))


def test_tables_are_limited_by_what_they_unpack_to(monkeypatch):
    table = pd.DataFrame({"image": ["a" * 1000] * 300, "mask": "b"})
    table.to_parquet("a.parquet")
    table.assign(mask=[f"{'b' * 1000}{row}" for row in range(300)]).to_excel("a.xlsx")
    monkeypatch.setattr("entrotex.io.tables.cells.MAX_BYTES", 100_000)
    for path in map(Path, ["a.parquet", "a.xlsx"]):
        assert path.stat().st_size < 100_000
        with pytest.raises(et.InputError, match="over the limit"):
            read_cohort(path)


def test_a_sheet_with_a_row_far_below_the_others(monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["image", "mask"])
    book.active["A5000"] = "a.png"
    book.save("a.xlsx")
    monkeypatch.setattr("entrotex.io.tables.cells.MAX_ROWS", 1000)
    with pytest.raises(et.InputError, match="limit of 1,000 rows"):
        read_cohort(Path("a.xlsx"))


def test_a_wide_header_above_many_short_rows():
    header = "image,mask," + ",".join(f"c{column}" for column in range(999))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(et.InputError, match="9,000 cells"):
        patch.setattr("entrotex.io.tables.cells.MAX_CELLS", 9000)
        read_cohort(written((header + "\na" * 10).encode()))


def test_a_models_array_that_claims_more_than_it_holds():
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**13,)}
    np.lib.format.write_array_header_1_0(member := io.BytesIO(), header)
    np.savez("a.npz", model=np.bytes_(json.dumps({"format": 2})))
    with zipfile.ZipFile("a.npz", "a") as archive:
        archive.writestr("array0.npy", member.getvalue())
    with pytest.raises(et.InputError, match="damaged"):
        et.load("a.npz")


@pytest.mark.parametrize(
    ("kind", "limit", "read"),
    [
        ("GDAL's notes", "formats.sidecars.MAX_BYTES", lambda _: et.read_image("a.png")),
        ("VRT", "formats.gis.vrt.MAX_BYTES", et.read_image),
        ("ENVI header", "formats.gis.other.MAX_HEADER_BYTES", et.read_image),
        ("ER Mapper", "formats.gis.other.MAX_HEADER_BYTES", et.read_image),
        ("NetCDF", "formats.gis.cf.MAX_BANDS", et.read_image),
        ("plate", "formats.stacks.MAX_SERIES", lambda _: et.read_image("a.zarr")),
        *((kind, "formats.MAX_PIXELS", et.read_volume) for kind in ("CZI", "ND2", "LIF", "ERDAS")),
        ("GeoJSON", "masks.vectors.MAX_GEOJSON_BYTES", lambda path: labels_on("a.tif", path)),
        ("GeoPackage", "masks.polygons.MAX_REGIONS", lambda path: labels_on("a.tif", path)),
        ("RTSTRUCT", "masks.structures.MAX_STRUCTURES", lambda path: labels_on("ct", path)),
    ],
)
def test_past_its_limit_a_sound_file_is_refused(monkeypatch, kind, limit, read):
    read(path := edited(kind, b"", b""))
    monkeypatch.setattr(f"entrotex.io.{limit}", 1)
    with pytest.raises(et.InputError, match="the limit of"):
        read(path)


def test_a_czi_tile_is_not_stretched_to_the_size_that_it_claims():
    one_time = b"T" + bytes(7) + b"\1\0\0\0"
    content = (path := edited("CZI", b"", b"")).read_bytes()
    written(content.replace(one_time, b"T" + bytes(7) + b"\1\0\x8d\0", 1), path.name)
    with pytest.raises(et.InputError, match="a tile's size differs"):
        et.read_volume(path)


def test_an_nd2_chunk_that_claims_petabytes():
    name = b"ImageAttributesLV!"
    with pytest.raises(et.InputError, match="damaged.*longer than the file"):
        et.read_volume(edited("ND2", b"\0\0" + name, b"\x2f\0" + name))


@pytest.mark.parametrize("sigma", [1e-300, 1e30])
def test_a_sigma_that_no_recursion_can_follow(sigma):
    with pytest.raises(et.InputError, match="LoG's sigma"):
        params = {"imageType": {"LoG": {"sigma": [sigma]}}}
        et.texture_features(VOLUME, np.ones(VOLUME.shape, np.uint8), spacing=1, params=params)


@pytest.mark.parametrize("kind", ["CLASSIC", "64BIT_OFFSET", "64BIT_DATA"])
def test_a_netcdf_attribute_that_claims_gigabytes(kind):
    with netCDF4.Dataset("a.nc", "w", format=f"NETCDF3_{kind}") as file:
        file.title = "odd"
        sides = [file.createDimension(*each) for each in (("time", None), ("y", 12), ("x", 16))]
        file.createVariable("a", "i2", sides, fill_value=-1)[0] = VOLUME[0]
    np.testing.assert_array_equal(et.read_image("a.nc"), VOLUME[0])
    written(Path("a.nc").read_bytes().replace(b"\0\0\0\3odd", b"\x7f\0\0\3odd"), "a.nc")
    with pytest.raises(et.InputError, match="its header runs past its end"):
        et.read_image("a.nc")


def test_coordinates_that_are_longer_than_their_grid():
    path = edited("Zarr coordinate", b"", b"")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"shape": [10**8]}))
    with pytest.raises(et.InputError, match="differ in their x"):
        et.read_image("a.zarr")

"""Labels as people save them all give the same classes."""

import numpy as np
import PIL.Image
import pytest
import rasterio.transform
import shapely
import tifffile
from made_files import UTM, geotiff, noise, palette_picture, picture, polygons
from PIL.PngImagePlugin import PngInfo
from scipy.ndimage import gaussian_filter

from entrotex import InputError
from entrotex.io.sources import Source
from entrotex.learn.inputs.samples import as_samples
from entrotex.learn.segment.annotations import LabelEncoding
from entrotex.learn.segment.training_set import TrainingSet

IMAGE, LABELS = noise(64, 80), np.zeros((64, 80), np.uint8)
LABELS[8:16, 10:60], LABELS[30:38, 20:70], LABELS[48:56, 5:30] = 1, 2, 3
COLOURS = np.array([(0, 0, 0), (0, 0, 255), (0, 200, 0), (255, 0, 0)], np.uint8)
HEX = ("#0000ff", "#00c800", "#ff0000")


def read(*labels, image=IMAGE, classes=(), **spelling):
    """The legend, and each image's classes counted from 1."""
    given = [each if isinstance(each, np.ndarray) else Source.file(each) for each in labels]
    training = TrainingSet.of(
        as_samples([image] * len(given)), given, LabelEncoding(**spelling), classes
    )
    maps = np.zeros((len(given), *IMAGE.shape), int)
    for patch in training.patches:
        pixels, indices = training.marks(patch)
        maps[patch.image].flat[pixels] = indices + 1
    return training.legend, maps


def soft_layer(colours=COLOURS):
    """Straight RGBA, with the rounding that a premultiplied canvas leaves in it."""
    covers = np.array([gaussian_filter(1.0 * (k == LABELS), 1.2) for k in (1, 2, 3)])
    alpha = (255 * covers.sum(axis=0)).round()
    premultiplied = np.tensordot(covers, colours[1:], (0, 0)).round()
    straight = 255 * premultiplied / np.maximum(alpha, 1)[..., None]
    return np.dstack([straight.clip(0, 255).round(), alpha]).astype(np.uint8)


def test_hard_edged_files(tmp_path):
    files = {
        picture(tmp_path / "grey.png", LABELS): (1, 2, 3),
        picture(tmp_path / "spread.png", LABELS * 85): (85, 170, 255),
        picture(tmp_path / "deep.png", LABELS * np.uint16(1000)): (1000, 2000, 3000),
        palette_picture(tmp_path / "palette.png", LABELS, COLOURS, transparency=0): (1, 2, 3),
        palette_picture(tmp_path / "turned.png", 3 - LABELS, COLOURS[::-1]): HEX,
        picture(tmp_path / "colour.png", COLOURS[LABELS]): HEX,
        picture(
            tmp_path / "white.png", np.vstack([[[255] * 3], COLOURS[1:]]).astype("u1")[LABELS]
        ): HEX,
    }
    for path, labels in files.items():
        legend, (found,) = read(path)
        assert legend.labels == labels, path
        np.testing.assert_array_equal(found, LABELS, path.name)
    assert read(tmp_path / "palette.png")[0].colours == tuple(map(tuple, COLOURS[1:]))


def test_a_layer_with_long_notes_is_read(tmp_path):
    notes = PngInfo()
    notes.add_text("XML:com.adobe.xmp", "x" * 2**21, zip=True)
    layer = np.dstack([COLOURS[LABELS], np.uint8(255) * (LABELS > 0)])
    _, (found,) = read(picture(tmp_path / "strokes.png", layer, pnginfo=notes))
    np.testing.assert_array_equal(found, LABELS)


@pytest.mark.parametrize(
    "kind", ["layer", "faint", "tiff", "array", "on black", "on white", "grey"]
)
def test_soft_edges_make_no_classes(kind, tmp_path):
    layer, path = soft_layer(), tmp_path / "strokes.png"
    if kind.startswith("on") or kind == "grey":
        canvas = PIL.Image.new("RGBA", IMAGE.shape[::-1], "white" if "white" in kind else "black")
        greys = np.repeat([[0], [90], [170], [255]], 3, axis=1)
        canvas.alpha_composite(PIL.Image.fromarray(soft_layer(greys) if kind == "grey" else layer))
        canvas.convert("L" if kind == "grey" else "RGB").save(path)
    elif kind == "tiff":
        tifffile.imwrite(path := tmp_path / "a.tif", layer, extrasamples=["unassalpha"])
    else:
        layer[..., 3] //= 3 if kind == "faint" else 1
        picture(path, layer)
    legend, (found,) = read(layer if kind == "array" else path)
    assert legend.labels == ((90, 170, 255) if kind == "grey" else HEX)
    assert (found == LABELS)[found > 0].mean() > 0.97
    assert (found == LABELS)[LABELS > 0].mean() > 0.3


def test_black_is_a_class_on_a_clear_layer(tmp_path):
    legend, _ = read(picture(tmp_path / "a.png", soft_layer(COLOURS[[0, 0, 2, 3]])))
    assert legend.labels == ("#000000", *HEX[1:])


def test_colours_match_across_files_whatever_their_palettes_order(tmp_path):
    order = np.array([0, 3, 1, 2], np.uint8)
    first = palette_picture(tmp_path / "a.png", LABELS, COLOURS)
    second = palette_picture(tmp_path / "b.png", order[LABELS], COLOURS[np.argsort(order)])
    legend, maps = read(first, second, classes={"#FF0000": "town"})
    np.testing.assert_array_equal(maps, [LABELS, LABELS])
    assert legend.names == (*HEX[:2], "town")
    fewer = LABELS * (LABELS != 1)
    files = [
        picture(tmp_path / f"{i}.png", COLOURS[each]) for i, each in enumerate([LABELS, fewer])
    ]
    np.testing.assert_array_equal(read(*files)[1], [LABELS, fewer])


def test_polygons_with_a_class_column(tmp_path):
    def box(top, bottom, left, right):
        return shapely.box(
            *(rasterio.transform.xy(UTM["transform"], bottom, left, offset="ul")),
            *(rasterio.transform.xy(UTM["transform"], top, right, offset="ul")),
        )

    shapes = [box(8, 16, 10, 60), box(30, 38, 20, 70), box(48, 56, 5, 30)]
    path = polygons(tmp_path / "a.gpkg", shapes, cover=["crop", "town", "water"], plot=[9, 8, 7])
    legend, (found,) = read(path, image=geotiff(tmp_path / "a.tif", IMAGE), class_column="cover")
    assert (legend.names, legend.values) == (("crop", "town", "water"), (1, 2, 3))
    np.testing.assert_array_equal(found, LABELS)


@pytest.mark.parametrize("first", [0, 1])
def test_an_ignored_polygon_is_as_unlabelled_as_its_surroundings(tmp_path, first):
    shapes = [shapely.box(x, 0, x + 5, 5) for x in (0, 10, 20)]
    path = polygons(tmp_path / "a.geojson", shapes, None, label=[first, 2, 255])
    _, (found,) = read(path, ignore=255)
    assert np.bincount(found.ravel())[1:].tolist() == [25, 25]


def test_points_and_lines_are_strokes(tmp_path):
    def at(row, column):
        return rasterio.transform.xy(UTM["transform"], row, column)

    scene, expected = geotiff(tmp_path / "a.tif", IMAGE), np.zeros_like(LABELS)
    points = [shapely.Point(at(3, 4)), shapely.Point(at(60, 70))]
    _, (found,) = read(polygons(tmp_path / "a.shp", points, label=[2, 1]), image=scene)
    assert np.argwhere(found).tolist() == [[3, 4], [60, 70]] and found[3, 4] == 2

    field = shapely.box(*at(29.5, 9.5), *at(9.5, 39.5))
    road = shapely.MultiLineString([[at(20, 0), at(20, 50)], [at(40, 5), at(50, 5)]])
    wells = shapely.GeometryCollection([shapely.MultiPoint([at(20, 15), at(1, 1)])])
    expected[10:30, 10:40] = 1
    expected[20, :51] = expected[40:51, 5] = 2
    expected[20, 15] = expected[1, 1] = 3
    path = polygons(tmp_path / "a.gpkg", [wells, road, field], label=["well", "road", "field"])
    np.testing.assert_array_equal(read(path, image=scene)[1], [expected])


@pytest.mark.parametrize("scale", [1, 10])
def test_a_class_on_nodata_is_named_and_the_others_keep_their_names(scale):
    image = np.where(LABELS == 2, np.nan, IMAGE)
    with pytest.warns(UserWarning, match=f"no valid pixel has that label: town .{2 * scale}."):
        legend, _ = read(LABELS * scale, image=image, classes=["crop", "town", "water"])
    assert legend.names == ("crop", "water")
    with pytest.raises(InputError, match="only the class 1 lies on valid pixels, and not 2"):
        read(LABELS % 3, image=image)


def test_a_class_that_lies_off_the_image_is_named(tmp_path):
    shapes = [shapely.box(x, 0, x + 5, 5) for x in (0, 10, 500)]
    path = polygons(tmp_path / "a.geojson", shapes, None, label=["crop", "town", "sea"])
    with pytest.warns(UserWarning, match="label: sea"):
        assert read(path)[0].names == ("crop", "town")


def canvas(path, background, *strokes):
    """Each stroke is a colour, and how many of the 80 columns it fills."""
    pixels, start = np.full((*IMAGE.shape, 3), background, np.uint8), 0
    for colour, width in strokes:
        pixels[:, start : (start := start + width)] = colour
    return picture(path, pixels)


def test_white_and_black_have_one_meaning_in_a_set(tmp_path):
    red = (255, 0, 0)
    most = canvas(tmp_path / "most.png", 255, (0, 10), (red, 10))
    for other in (
        canvas(tmp_path / "less.png", 255, (0, 14), (red, 14)),
        canvas(tmp_path / "grey.png", 255, (0, 14)),
    ):
        with pytest.warns(UserWarning, match="#ffffff is taken as unlabelled"):
            legend, maps = read(other, most)
        assert legend.labels == ("#000000", "#ff0000")
        assert (maps[:, :, 0] == 1).all() and not maps[:, :, 30:].any()
    dark = canvas(tmp_path / "dark.png", 0, (255, 4), (red, 4))
    with pytest.warns(UserWarning, match="#000000 is taken as unlabelled"):
        assert read(dark, most)[0].labels == ("#ff0000", "#ffffff")
    layer = picture(tmp_path / "layer.png", soft_layer(COLOURS[[0, 0, 2, 3]]))
    with pytest.raises(InputError, match="#000000 is a class in some .*`ignore`"):
        read(layer, dark)


def test_zero_can_be_a_class(tmp_path):
    path = picture(tmp_path / "a.png", np.uint8(255) * (LABELS > 0))
    with pytest.raises(InputError, match="only the class 255.*`ignore`"):
        read(path)
    legend, (found,) = read(path, ignore="none")
    assert (legend.names, legend.values) == (("0", "255"), (1, 2))
    np.testing.assert_array_equal(found, 1 + (LABELS > 0))
    np.testing.assert_array_equal(read(LABELS - np.uint8(1), ignore=255)[1], [LABELS])


def test_a_photograph_is_no_labels(tmp_path):
    with pytest.raises(InputError, match="a.png.*(photograph|more than 254)"):
        read(picture(tmp_path / "a.png", noise(64, 80, 3)))


@pytest.mark.parametrize("ignore", [255, "none"])
def test_missing_labels_do_not_join_the_class_0(tmp_path, ignore):
    scene = geotiff(tmp_path / "scene.tif", IMAGE)
    numbers, floats = LABELS - np.uint8(1), np.where(LABELS, LABELS - 1.0, np.nan)
    for labels in (
        np.ma.masked_equal(numbers, 255),
        floats,
        geotiff(tmp_path / "nodata.tif", numbers, nodata=255),
        geotiff(tmp_path / "nan.tif", floats),
        geotiff(tmp_path / "cut.tif", numbers[:58, :75], nodata=255),
    ):
        legend, (found,) = read(labels, image=scene, ignore=ignore)
        assert legend.labels == (0, 1, 2)
        np.testing.assert_array_equal(found, LABELS)


def test_a_background_that_is_called_nodata_can_be_a_class(tmp_path):
    labels = geotiff(tmp_path / "labels.tif", LABELS, nodata=0)
    _, (found,) = read(labels, image=geotiff(tmp_path / "scene.tif", IMAGE), ignore="none")
    np.testing.assert_array_equal(found, LABELS + 1)


def test_a_text_is_not_taken_for_a_list_of_letters():
    with pytest.raises(InputError, match="give a list of names"):
        read(LABELS, classes="brick,grass,gravel")

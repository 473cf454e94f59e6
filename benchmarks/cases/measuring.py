"""The table of cases. Maps run on one thread, and all else as it does by default."""

import os
from functools import partial
from unittest import mock

import numpy as np

import entrotex as et
from benchmarks import forest, inputs, rivals
from benchmarks.defects import detect, detect_by_rival
from benchmarks.inputs import DISC, FILES, HISTOGRAMS, IMAGE, SPECKLED, VOLUME
from benchmarks.timing import Case, Rival, Shell
from entrotex.learn.heads.kernel_mix import KernelMix
from entrotex.texture.glcm.features import FEATURES

entropy_map = partial(et.entropy_map, workers=1)
glcm_map = partial(et.glcm_map, workers=1)
TILE, SMALL, MEDIUM, LARGE = 128**2, 256**2, 512**2, 1024**2


def window(name, given, size, side, levels=None, **rival):
    ours = partial(entropy_map, radius=side // 2, levels=levels)
    return Case(f"entropy_map/{name}", given, size, ours, rivals.rank_entropy(side, **rival))


def measure(name):
    ours = partial(entropy_map, radius=4, measure=name)
    shannon = Rival("Shannon's", partial(entropy_map, radius=4))
    return Case(f"entropy_map/{name}", IMAGE, MEDIUM, ours, shannon)


def threads(name, function, **settings):
    one = partial(function, **settings)
    return Case(name, IMAGE, LARGE, partial(one, workers=2), Rival("one thread", one))


def masked(name, given, size, function, **settings):
    unmasked = Rival("no mask", lambda pair: function(pair[0], **settings))
    return Case(name, given, size, lambda p: function(p[0], mask=p[1], **settings), unmasked)


def squares(shape, side=16):
    rows, columns = np.indices(shape) // side
    return 1 + rows * (columns.max() + 1) + columns


def cooccurrence_map(name, given, side, features=None):
    ours = partial(glcm_map, radius=side // 2, features=features)
    return Case(f"glcm_map/{name}", given, SMALL, ours, rivals.glcm_texture(side))


def command(name, given, size, line, against, theirs, slow=False, grows=True):
    return Case(f"entrotex/{name}", given, size, line, Rival(against, theirs), grows, slow)


def features(recipe, paths):
    return et.TextureFeatures(recipe).fit_transform(paths)


def predict(paths):
    return inputs.model().predict(paths)


def predict_in_float32(paths):
    with mock.patch.dict(os.environ, ENTROTEX_PRECISION="float32"):
        return predict(paths)


def fit_head(given):
    paths, rows, blocks = given
    return KernelMix(blocks).fit(rows, inputs.labels_of(paths))


def head_on_vectors(name, size, slow):
    head = KernelMix([inputs.FEATURES // 4] * 4)
    product = Rival("one product X Xᵀ", lambda given: given[0] @ given[0].T, slow=True)
    return Case(name, inputs.VECTORS, size, lambda given: head.fit(*given), product, slow=slow)


DISTRIBUTIONS = [
    Case("entropy", HISTOGRAMS, 1000, et.entropy, rivals.ENTROPY),
    Case("joint_entropy", HISTOGRAMS, 1000, et.joint_entropy, rivals.JOINT_ENTROPY),
    Case(
        "conditional_entropy", HISTOGRAMS, 1000, et.conditional_entropy, rivals.CONDITIONAL_ENTROPY
    ),
    Case(
        "relative_entropy",
        HISTOGRAMS,
        1000,
        lambda p: et.relative_entropy(p, p[::-1]),
        rivals.DIVERGENCE,
    ),
    Case(
        "jensen_shannon",
        HISTOGRAMS,
        1000,
        lambda p: et.jensen_shannon(p, p[::-1]),
        rivals.JENSEN_SHANNON,
    ),
]

PIXELS = [
    Case("read_image", inputs.PNG, LARGE, et.read_image, rivals.PILLOW),
    Case("read_volume", inputs.STACK, LARGE, et.read_volume, rivals.TIFFFILE),
    Case("quantize", inputs.FLOAT, LARGE, et.quantize, rivals.BINS),
    Case(
        "Quantization/percentiles",
        inputs.FLOAT,
        LARGE,
        partial(et.Quantization.find, percentiles=(1, 99)),
        rivals.PERCENTILES,
    ),
]

ENTROPY_MAPS = [
    *(window(f"{side}x{side}", IMAGE, MEDIUM, side) for side in (3, 5, 9, 15, 31)),
    window("9x9-smooth", inputs.SMOOTH, MEDIUM, 9, slow=True),
    window("31x31-smooth", inputs.SMOOTH, MEDIUM, 31, slow=True),
    window("31x31-busy", inputs.BUSY, MEDIUM, 31, slow=True),
    window("101x101", IMAGE, MEDIUM, 101, slow=True),
    window("12-bit", inputs.SIXTEEN_BIT, SMALL, 9, levels=4096, slow=True),
    window("float", inputs.FLOAT, MEDIUM, 9, prepare=rivals.to_bytes, slow=True),
    window("volume", VOLUME, MEDIUM, 5, slow=True),
    *map(measure, ("tsallis", "renyi", "gaussian", "pal_pal")),
    threads("entropy_map/threads/3x3", entropy_map, radius=1),
    threads("entropy_map/threads/9x9", entropy_map, radius=4),
    *(
        masked(f"entropy_map/{shape}/{name}", given, MEDIUM, entropy_map, radius=4, measure=name)
        for shape, given in (("disc", DISC), ("speckled", SPECKLED))
        for name in ("shannon", "gaussian")
    ),
]

COOCCURRENCE = [
    cooccurrence_map("7x7", IMAGE, 7),
    cooccurrence_map("31x31", IMAGE, 31),
    cooccurrence_map("16-bit", inputs.SIXTEEN_BIT, 7),
    cooccurrence_map("all-features", IMAGE, 7, FEATURES),
    Case(
        "glcm_map/volume",
        VOLUME,
        SMALL,
        partial(glcm_map, radius=2),
        Rival("its slices in 2-D", lambda volume: glcm_map(np.vstack(volume), radius=2)),
    ),
    threads("glcm_map/threads", glcm_map),
    masked("glcm_map/disc", DISC, SMALL, glcm_map),
    masked("glcm_map/speckled", SPECKLED, SMALL, glcm_map),
    Case("glcm", IMAGE, MEDIUM, et.glcm, rivals.GLCM),
    *(
        Case(f"glcm_features/{name}", given, size, partial(et.glcm_features, levels=n), rival)
        for name, given, size, n, rival in (
            ("256-levels", IMAGE, TILE, 256, rivals.mahotas(256)),
            ("32-levels", IMAGE, TILE, 32, rivals.mahotas(32)),
            ("volume", VOLUME, MEDIUM, 32, rivals.mahotas(32)),
        )
    ),
    # `python -m benchmarks.families` has the rivals of these three.
    masked("texture_features", DISC, MEDIUM, et.texture_features, families="all"),
    masked("texture_map", DISC, TILE, et.texture_map, features="glszm", workers=1),
    Case(
        "region_features",
        IMAGE,
        MEDIUM,
        lambda image: et.region_features(image, squares(image.shape), "all"),
        Rival("one region", partial(et.texture_features, families="all")),
    ),
    Case("polar_map/gaussian", IMAGE, TILE, et.polar_map, rivals.POLAR_MAP),
    Case("polar_map/counting", IMAGE, TILE, et.polar_map, rivals.POLAR_COUNTS),
    masked("polar_map/disc", DISC, TILE, et.polar_map),
    Case("regularity", IMAGE, SMALL, et.regularity, rivals.AUTOCORRELATION),
]


def strokes_on(image):
    """Two classes: the brighter and the darker pixels of a few rows."""
    strokes = np.zeros(image.shape, np.uint8)
    strokes[::100] = 1 + (image[::100] > np.median(image))
    return strokes


def segment(image):
    return et.TextureSegmenter().fit([image], [strokes_on(image)]).predict([image])


def segment_by_forest(image):
    described = forest.features(image)
    return forest.predict(forest.fit([described], [strokes_on(image)]), described)


LEARNING = [
    Case("TextureClassifier/predict", FILES, 32, predict, rivals.RADAM),
    Case("TextureClassifier/float32", FILES, 32, predict_in_float32, rivals.RADAM, grows=False),
    Case("DefectDetector/assess", FILES, 16, detect, Rival("AnomalyDINO-S", detect_by_rival)),
    Case(
        "TextureClassifier/24-megapixels",
        inputs.PHOTOS,
        1,
        lambda paths: inputs.model_of_photographs().predict(paths),
        rivals.DECODING,
    ),
    Case("TextureSegmenter/deep", IMAGE, SMALL, segment, Rival("a forest", segment_by_forest)),
    Case(
        "TextureFeatures/entropy",
        FILES,
        16,
        partial(features, "entropy"),
        Rival("the default recipe", partial(features, "deep")),
    ),
    Case(
        "head/600",
        inputs.FILES_WITH_FEATURES,
        600,
        fit_head,
        Rival("their features", lambda given: features("deep", given[0])),
        grows=False,
    ),
    head_on_vectors("head/5000", 500, slow=False),
    head_on_vectors("head/50000", 5000, slow=True),
    Case(
        "evaluate",
        inputs.CLASS_FOLDER,
        10,
        lambda folder: et.evaluate(folder / "classes", "entropy"),
        Rival("one plain view's features", lambda f: features("entropy", list(f.rglob("*.png")))),
    ),
]

MAP = "entrotex map image.png -o ours.tif"
TRAIN = "entrotex train classes -o model"
EVALUATE = "entrotex evaluate classes"
IMPORT_NUMPY = "`import numpy`", Shell("python -c 'import numpy'")
IMPORT_TIMM = "`import timm`", Shell("python -c 'import timm'")
MAP_SCRIPT = "a scikit-image script", rivals.script("entropy_map")

COMMANDS = [
    command("--help", inputs.NOTHING, 1, Shell("entrotex --help"), *IMPORT_NUMPY, grows=False),
    command("map/png", inputs.PNG_FOLDER, LARGE, Shell(MAP), *MAP_SCRIPT),
    command(
        "map/first-run",
        inputs.PNG_FOLDER,
        LARGE,
        Shell(MAP, cold=True, NUMBA_CACHE_DIR="cache"),
        *MAP_SCRIPT,
        grows=False,
    ),
    command(
        "map/geotiff",
        inputs.GEOTIFF_FOLDER,
        16_000**2 // 10,
        Shell("entrotex map image.tif -o ours.tif"),
        "a copy by rasterio",
        Shell("rio convert --overwrite --dtype float64 image.tif theirs.tif"),
        slow=True,
    ),
    command(
        "features/tiny-files",
        inputs.TINY_FOLDER,
        300,
        Shell("entrotex features classes -o ours.csv"),
        "a mahotas script",
        rivals.script("features_of_files"),
    ),
    command(
        "features/regions",
        inputs.REGIONS_FOLDER,
        90,
        Shell("entrotex features image.png --labels labels.png -o ours.csv"),
        "a mahotas script",
        rivals.script("features_of_regions"),
    ),
    command("inspect", inputs.PNG_FOLDER, MEDIUM, Shell("entrotex inspect image.png"), *MAP_SCRIPT),
    command(
        "predict", inputs.MODEL_FOLDER, 1, Shell("entrotex predict model classes"), *IMPORT_TIMM
    ),
    command("train", inputs.CLASS_FOLDER, 10, Shell(TRAIN), *IMPORT_TIMM),
    # The rival runs first, and leaves the cache full.
    command(
        "evaluate/second-run",
        inputs.CLASS_FOLDER,
        15,
        Shell(EVALUATE, ENTROTEX_CACHE="cache"),
        "the first run",
        Shell(EVALUATE, cold=True, ENTROTEX_CACHE="cache"),
    ),
    command("demo", inputs.NOTHING, 1, Shell("entrotex demo"), *IMPORT_TIMM, grows=False),
    command(
        "reproduce",
        inputs.SCANS_FOLDER,
        15,
        Shell("entrotex reproduce gaussian-glcm --repeats 2"),
        *IMPORT_NUMPY,
        grows=False,
        slow=True,
    ),
]

CASES = [*DISTRIBUTIONS, *PIXELS, *ENTROPY_MAPS, *COOCCURRENCE, *LEARNING, *COMMANDS]

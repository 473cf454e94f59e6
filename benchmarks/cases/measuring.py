"""The functions that read and measure."""

from functools import partial

import dask.array as da
import numpy as np

import entrotex as et
from benchmarks import inputs, objects, rivals
from benchmarks.inputs import (
    DISC,
    HISTOGRAMS,
    IMAGE,
    LARGE,
    MEDIUM,
    SMALL,
    SPECKLED,
    TILE,
    VOLUME,
    squares,
)
from benchmarks.timing import Case, Rival
from entrotex.texture.glcm.features import FEATURES

entropy_map = partial(et.entropy_map, workers=1)
glcm_map = partial(et.glcm_map, workers=1)


def window(name, given, size, side, levels=None, **rival):
    ours = partial(entropy_map, radius=side // 2, levels=levels)
    return Case(f"entropy_map/{name}", given, size, ours, rivals.rank_entropy(side, **rival))


def measure(name):
    ours = partial(entropy_map, radius=4, measure=name)
    shannon = Rival("Shannon's", partial(entropy_map, radius=4))
    return Case(f"entropy_map/{name}", IMAGE, MEDIUM, ours, shannon)


def lazy_map(image):
    return et.entropy_map(da.from_array(image, 512), radius=4).compute()


def threads(name, function, **settings):
    one = partial(function, **settings)
    return Case(name, IMAGE, LARGE, partial(one, workers=2), Rival("one thread", one))


def masked(name, given, size, function, **settings):
    unmasked = Rival("no mask", lambda pair: function(pair[0], **settings))
    return Case(name, given, size, lambda p: function(p[0], mask=p[1], **settings), unmasked)


def cooccurrence_map(name, given, side, features=None):
    ours = partial(glcm_map, radius=side // 2, features=features)
    return Case(f"glcm_map/{name}", given, SMALL, ours, rivals.glcm_texture(side))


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
    window("101x101-smooth", inputs.SMOOTH, MEDIUM, 101, slow=True),
    window("12-bit", inputs.SIXTEEN_BIT, SMALL, 9, levels=4096, slow=True),
    window("float", inputs.FLOAT, MEDIUM, 9, prepare=rivals.to_bytes, slow=True),
    window("volume", VOLUME, MEDIUM, 5, slow=True),
    Case(
        "entropy_map/dask",
        IMAGE,
        LARGE,
        lazy_map,
        Rival("NumPy's", partial(et.entropy_map, radius=4)),
    ),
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
    Case("glcm/small", IMAGE, 64**2, et.glcm, rivals.GLCM),
    *(
        Case(f"glcm_features/{name}", given, size, partial(et.glcm_features, levels=n), rival)
        for name, given, size, n, rival in (
            ("256-levels", IMAGE, TILE, 256, rivals.mahotas(256)),
            ("32-levels", IMAGE, TILE, 32, rivals.mahotas(32)),
            ("volume", VOLUME, MEDIUM, 32, rivals.mahotas(32)),
        )
    ),
    # `python -m benchmarks.families` has the rivals of these.
    masked("texture_features", DISC, MEDIUM, et.texture_features, families="all"),
    masked("texture_map", DISC, TILE, et.texture_map, features="glszm", workers=1),
    masked(
        "texture_features/resampled",
        DISC,
        SMALL,
        et.texture_features,
        families="all",
        spacing=1,
        resample=0.7,
    ),
    masked("texture_map/all-families", DISC, 32**2, et.texture_map, families="all", workers=1),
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


def filtered(name, given, rival, **parameters):
    ours = partial(et.limit_workers(1)(et.filter_image), filter=name, **parameters)
    return Case(f"filter_image/{name}", given, MEDIUM, ours, rival)


def shape(volume):
    ball = inputs.ball(len(volume))
    return et.texture_features(volume, ball, spacing=1, families="morphology")


# `python -m benchmarks.filters` has these beside pictologics, which also has the other filters.
FILTERS_AND_SHAPES = [
    filtered("mean", VOLUME, rivals.MEAN_FILTER, support=5),
    filtered("log", VOLUME, rivals.LAPLACIAN, sigma_mm=1.5),
    filtered("wavelet", IMAGE, rivals.WAVELET, wavelet="coif1", band="HL", padding="periodic"),
    filtered("gabor", IMAGE, rivals.GABOR, sigma_mm=3, lambda_mm=6),
    Case("texture_features/morphology", VOLUME, MEDIUM, shape, rivals.MESH),
    Case(
        "objects",
        inputs.in_memory("pixels", lambda n: objects.grains((n // 512, 512))),
        MEDIUM,
        lambda classes: objects.found(classes).table(),
        Rival("scikit-image", objects.by_scikit_image, slow=True),
    ),
]

CASES = [*DISTRIBUTIONS, *PIXELS, *ENTROPY_MAPS, *COOCCURRENCE, *FILTERS_AND_SHAPES]

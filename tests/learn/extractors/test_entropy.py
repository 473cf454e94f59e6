import subprocess
import sys

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage import data

import entrotex as et
from entrotex.learn.extractors.entropy.scales import MOST_TILES, TILE, Scale
from entrotex.learn.extractors.entropy.statistics import EntropyStatistics
from entrotex.learn.inputs.picture import Picture

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
extract = EntropyStatistics()


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(256, size=(*shape, 3), dtype=np.uint8)


def grey(values, valid=None):
    return Picture(np.dstack([np.asarray(values).round().clip(0, 255).astype(np.uint8)] * 3), valid)


def named(picture, extractor=extract):
    names = [name for block in extractor.columns().values() for name in block]
    return dict(zip(names, extractor([picture])[0], strict=True))


def test_every_feature_has_a_name_of_its_own():
    picture = Picture(noise(20, 20))
    assert extract([picture]).shape == (1, len(named(picture)))
    assert extract([picture]).dtype == np.float32


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (5, 5), (1, 60_000), (30_000, 2), (300, 400)])
def test_features_are_finite_and_ignore_excluded_pixels(shape):
    random = np.random.default_rng(0)
    lone = np.zeros(shape, bool)
    lone[-1, -1] = True
    masks = [lone, lone | (random.random(shape) < 0.5), lone | (random.random(shape) < 0.98)]
    pixels = noise(*shape)
    plain = [Picture(each) for each in (pixels, pixels * 0, pixels | 255, pixels // 128 * 255)]
    masked = extract([Picture(pixels, mask) for mask in masks])
    changed = [Picture(np.where(mask[..., None], pixels, ~pixels), mask) for mask in masks]
    assert np.isfinite(extract(plain)).all() and np.isfinite(masked).all()
    np.testing.assert_array_equal(extract(changed), masked)


def test_a_row_does_not_depend_on_the_rest_of_its_batch():
    pictures = [Picture(noise(9, 70)), grey(data.brick()), Picture(noise(1, 1))]
    np.testing.assert_array_equal(extract(pictures), [extract([each])[0] for each in pictures])


def test_flat_pictures_differ_only_in_colour():
    flat = [Picture(np.full((150, 150, 3), c, np.uint8)) for c in [(0, 0, 0), (201, 37, 113)]]
    first, second = extract(flat)[:, len(extract.columns()["colour"]) :]
    np.testing.assert_allclose(first, second, atol=1e-4)


def test_features_mean_what_their_names_say():
    image = data.gravel()[:80, :90]
    features = named(grey(image))
    levels = np.floor((image - image.mean()) / 4 + 64.5).astype(np.uint8)
    entropies = et.entropy_map(levels, 2, "tsallis", q=2)
    assert features["Tsallis map (q = 2, 5x5) mean, 2 px"] == pytest.approx(entropies.mean())
    levels = ((image - image.mean()) * 3 / (image.std() + 0.1) + 8.5).clip(0, 15).astype(np.uint8)
    expected = et.glcm_features(
        levels, ["shannon", "gaussian_log"], None, 256, aggregation="merged"
    )
    for name, value in expected.items():
        assert features[f"co-occurrence {name}, 2 px"] == pytest.approx(value)
    features = named(Picture(np.full((9, 9, 3), (196, 96, 46), np.uint8)))
    assert features["red-green mean"] == 50
    assert features["red share"] == pytest.approx(200 / 350)


@pytest.mark.parametrize(
    ("angle", "name", "sign"),
    [
        (0, "edges at 90° rather than 0°", -1),
        (90, "edges at 90° rather than 0°", 1),
        (45, "edges at 45° rather than 135°", 1),
        (135, "edges at 45° rather than 135°", -1),
    ],
)
def test_direction_is_seen(angle, name, sign):
    y, x = np.mgrid[:64, :64]
    across = x * np.sin(np.radians(angle)) + y * np.cos(np.radians(angle))
    assert sign * named(grey(128 + 80 * np.sin(across / 2)))[f"{name}, 2 px"] > 0.95


def test_a_large_picture_keeps_its_grain_and_its_outline():
    y, x = np.ogrid[:1500, :2000]
    grain, bands = 20 * (-1) ** x + 0 * y, 50 * np.sin(y / 50) + 0 * x
    first, second = named(grey(128 + grain + bands)), named(grey(128 + bands))
    assert first["grey contrast (log), 1 px"] > second["grey contrast (log), 1 px"] + 2
    assert first["edges at 90° rather than 0°, outline"] < -0.95


def test_tiles_are_few_and_find_the_valid_pixels():
    valid = np.zeros((900, 1200), bool)
    valid[800:, 1100:] = valid[0, 0] = True
    for mask in (None, valid):
        assert (
            TILE**2 <= Scale(Picture(noise(900, 1200), mask), 1).valid.sum() <= MOST_TILES * TILE**2
        )


def test_size_matters_less_than_a_small_change_of_scale():
    def texture(side, blur):
        field = gaussian_filter(np.random.default_rng(side).normal(size=(side, side)), blur)
        return grey(128 + 30 * field / field.std())

    small, large, coarser = (named(texture(*each)) for each in [(150, 1), (900, 1), (150, 1.3)])
    names = extract.columns()["fine texture"]
    by_size, by_scale = (sum(abs(each[n] - small[n]) for n in names) for each in (large, coarser))
    assert by_size < by_scale / 2


def test_torch_is_never_imported():
    code = (
        "import sys; from entrotex.learn.extractors.entropy.statistics import EntropyStatistics;"
        "assert 'numba' not in sys.modules; EntropyStatistics().columns();"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

import csv

import dask.array as da
import numpy as np
import pytest
import pywt
import xarray
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

import entrotex as et
from entrotex.texture.filters import parse_filters, tiles
from entrotex.texture.filters.separable import LAWS

MODES = {"mirror": "reflect", "nearest": "nearest", "periodic": "wrap", "zero": "constant"}
EVERY_KIND = [
    "none",
    "mean:support=3",
    "log:sigma_mm=1.2,dimensions=2",
    "laws:kernel=E5L3S5,pooling=max,energy_distance=2",
    "wavelet:wavelet=db2,band=LHH,level=2,pooling=mean",
    "gabor:sigma_mm=1,lambda_mm=3,theta_step_deg=60,orthogonal_planes=yes",
    "simoncelli:level=2",
    "riesz_log:sigma_mm=1,riesz_order=1 0 1",
    "riesz_simoncelli:riesz_order=2,0,dimensions=2,tensor_sigma_mm=2",
]


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def assert_close(ours, expected, within=1e-5):
    scale = max(np.nanmax(np.abs(expected)), 1)
    np.testing.assert_allclose(ours, expected, rtol=0, atol=within * scale)


def test_all_of_ibsis_response_maps(data):
    import nibabel

    folder = data / "radiomics/phase1"
    rows = list(csv.DictReader((folder / "tests.csv").read_text().splitlines()))
    errors = {}
    for row in rows:
        test, kind, phantom, reference = map(row.pop, ("test", "filter", "phantom", "reference"))
        if reference:
            image = np.asarray(nibabel.load(folder / f"phantoms/{phantom}.nii.gz").dataobj).T
            expected = nibabel.load(folder / reference).get_fdata().T
            ours = et.filter_image(image, kind, 2, **{key: row[key] or None for key in row})
            errors[test] = np.abs(ours - expected).max() / np.ptp(expected)
    assert len(errors) == 33
    assert {test: error for test, error in errors.items() if not error <= 0.01} == {}


def rotations(volume):
    """Each right-angle rotation, with the function that turns it back."""
    faces = [(turns, (0, 1)) for turns in range(4)] + [(1, (0, 2)), (3, (0, 2))]
    for turns, plane in faces if volume.ndim == 3 else faces[:1]:
        for spin in range(4):
            turned = np.rot90(np.rot90(volume, turns, plane), spin, (-2, -1))
            yield (
                turned,
                lambda a, t=turns, p=plane, s=spin: np.rot90(np.rot90(a, -s, (-2, -1)), -t, p),
            )


def naive(image, cascades, padding, pooling):
    """Turn the image, rather than the kernels. The cascades go x, y, z."""
    responses = []
    for turned, back in rotations(image.astype(float)):
        for axis, cascade in enumerate(cascades):
            for taps in cascade:
                turned = ndimage.convolve1d(turned, taps, -1 - axis, mode=MODES[padding])
        responses.append(back(turned))
    return getattr(np, pooling)(responses, axis=0) if pooling else responses[0]


shapes = st.lists(st.integers(2, 14), min_size=2, max_size=3)
paddings, poolings = st.sampled_from(list(MODES)), st.sampled_from([None, "mean", "max"])


@given(shapes, paddings, poolings, st.lists(st.sampled_from(list(LAWS)), min_size=3, max_size=3))
def test_laws_against_scipy(shape, padding, pooling, names):
    image, names = noise(*shape), names[: len(shape)]
    expected = naive(image, [[LAWS[n] / np.linalg.norm(LAWS[n])] for n in names], padding, pooling)
    given = {"kernel": "".join(names), "padding": padding, "pooling": pooling, "channel_axis": None}
    assert_close(et.filter_image(image, "laws", **given), expected)
    energy = ndimage.uniform_filter(np.abs(expected), 5, mode=MODES[padding])
    assert_close(et.filter_image(image, "laws", energy_distance=2, **given), energy)


@given(shapes, paddings, poolings, st.text("LH", min_size=3, max_size=3), st.integers(1, 3))
def test_wavelets_against_scipy(shape, padding, pooling, band, level):
    image, band, wavelet = noise(*shape), band[: len(shape)], pywt.Wavelet("db2")

    def spread(letter, level):
        taps = wavelet.dec_lo if letter == "L" else wavelet.dec_hi
        return np.append(np.kron(taps, np.arange(2**level) == 0), 0)

    lows = [spread("L", each) for each in range(level - 1)]
    expected = naive(image, [[*lows, spread(each, level - 1)] for each in band], padding, pooling)
    given = {"band": band, "level": level, "padding": padding, "pooling": pooling}
    assert_close(
        et.filter_image(image, "wavelet", wavelet="db2", channel_axis=None, **given), expected
    )


@pytest.mark.parametrize("padding", MODES)
def test_mean_log_and_gabor_against_scipy(padding):
    image, mode = noise(45, 37), MODES[padding]
    ours = et.filter_image(image, "mean", support=7, padding=padding)
    assert_close(ours, ndimage.uniform_filter(image, 7, mode=mode))
    ours = et.filter_image(image, "log", 2, sigma_mm=3, padding=padding)
    assert_close(ours, ndimage.gaussian_laplace(image, 1.5, mode=mode))

    y, x = np.mgrid[-8:9, -16:17] * np.array([1, 0.5])[:, None, None]
    u, v = (3**0.5 * x + y) / 2, (3**0.5 * y - x) / 2
    wave = np.exp(-(u**2 + 4 * v**2) / 8 + 2j * np.pi * u / 3)
    around = np.pad(image, [(8, 8), (16, 16)], tiles.PADDINGS[padding])
    given = {"sigma_mm": 2, "lambda_mm": 3, "gamma": 2, "theta_deg": 30, "padding": padding}
    ours = et.filter_image(image, "gabor", (1, 0.5), **given)
    assert_close(ours, np.abs(signal.convolve2d(around, wave, "valid")))


@pytest.mark.parametrize("level", [1, 2, 3])
@pytest.mark.parametrize("shape", [(22, 25), (9, 18, 30)])
def test_simoncelli_against_a_complex_transform(shape, level):
    image = noise(*shape)
    grid = np.ix_(*(np.fft.ifftshift(np.linspace(-1, 1, size)) for size in shape))
    radius = np.sqrt(sum(each**2 for each in grid)).clip(1e-9) * 2 ** (level - 1)
    gain = np.cos(np.pi / 2 * np.log2(2 * radius)) * (radius >= 0.25) * (radius <= 1)
    expected = np.fft.ifftn(np.fft.fftn(image) * gain).real
    assert_close(et.filter_image(image, "simoncelli", level=level), expected)


def test_riesz_components_share_out_the_energy():
    image, given = noise(31, 33), {"sigma_mm": 1.5, "padding": "periodic"}
    band = et.filter_image(image, "log", **given)
    orders = [(2, 0), (1, 1), (0, 2)]
    parts = [et.filter_image(image, "riesz_log", riesz_order=each, **given) for each in orders]
    assert np.square(parts).sum() == pytest.approx(band.var() * band.size, rel=1e-4)


def test_a_steered_riesz_filter_follows_the_stripes():
    y, x = np.indices((40, 40))
    stripes = np.cos(2 * np.pi * (3 * x + 4 * y) / 40)
    given = {"sigma_mm": 1, "padding": "periodic"}
    across, along = (
        et.filter_image(stripes, "riesz_log", riesz_order=order, tensor_sigma_mm=2, **given)
        for order in [(2, 0), (0, 2)]
    )
    assert_close(across, -et.filter_image(stripes, "log", **given))
    assert_close(along, 0 * along)


def test_log_is_the_same_in_every_direction_on_thick_slices():
    spacing = np.array([5, 1, 1])
    places = np.indices((15, 15, 15)) * spacing[:, None, None, None]
    for parabola in (places - 7 * spacing[:, None, None, None]) ** 2:
        response = et.filter_image(parabola + 100, "log", spacing, sigma_mm=1, truncate_sigmas=6)
        assert response[7, 7, 7] == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("padding", MODES)
@pytest.mark.parametrize("text", EVERY_KIND)
def test_a_box_needs_only_its_margin(text, padding, gaps, monkeypatch):
    (chosen,) = parse_filters(f"{text.replace('none', 'none:')},padding={padding}")
    image, spacing = noise(12, 30, 44), (2, 1, 1)
    missing = ndimage.uniform_filter(image, 5) > 0.05 if gaps else None
    box = np.s_[1:4, 24:30, 20:23]
    expected = chosen.respond(image, spacing, None, missing)[box]
    needed = chosen.needs(box, image.shape, spacing, gaps)
    spoiled = np.full_like(image, 1e6)
    spoiled[needed] = image[needed]
    monkeypatch.setattr(tiles, "_TILE_PIXELS", 8)
    assert_close(chosen.respond(spoiled, spacing, box, missing), expected)
    assert_close(chosen.respond(image, spacing, None, missing)[box], expected)
    assert parse_filters(str(chosen)) == [chosen]


@pytest.mark.parametrize("text", EVERY_KIND)
def test_threads_do_not_change_a_response(text, monkeypatch):
    monkeypatch.setattr(tiles, "_TILE_PIXELS", 500)
    (chosen,), volume = parse_filters(text), np.random.default_rng(0).normal(size=(35, 21, 18))
    responses = []
    for workers in (1, 3):
        with et.limit_workers(workers):
            responses.append(chosen.respond(volume, (1, 1, 1)))
    np.testing.assert_array_equal(*responses)


def test_missing_pixels_leave_no_mark_on_their_neighbours():
    image = np.repeat([[[100.0]], [[900.0]]], 20, 1).repeat(20, 2)
    image[0, 5:15, 5:15], image[1, 0, 0] = np.nan, np.inf
    expected = np.where(np.isfinite(image), image, np.nan)
    for each in (image, np.ma.MaskedArray(np.nan_to_num(image, posinf=0), np.isnan(expected))):
        assert_close(et.filter_image(each, "mean", support=9, dimensions=2), expected)
    assert np.isnan(et.filter_image(np.full((3, 3), np.nan), "simoncelli")).all()


@pytest.mark.parametrize("kind, given", [("log", {"sigma_mm": 1}), ("simoncelli", {})])
def test_the_response_is_the_kind_of_array_that_came_in(kind, given):
    image = noise(40, 30)
    image[18:22, 5] = np.nan
    expected = et.filter_image(image, kind, **given)
    lazy = et.filter_image(
        xarray.DataArray(da.from_array(image, 20), dims=["y", "x"]), kind, **given
    )
    assert isinstance(lazy.data, da.Array) and lazy.dims == ("y", "x")
    assert_close(lazy, expected)
    assert_close(et.filter_image(image[None], kind, (3, 1, 1), **given), expected[None])
    assert_close(et.filter_image(image.astype(">f8").T.copy().T, kind, **given), expected)


@pytest.mark.parametrize(
    "text, message",
    [
        ("sobel", "'sobel' is unknown; choose from none, mean, log"),
        ("log", "needs its sigma_mm"),
        ("log:1.5", "has no value for 1.5"),
        ("log:sigma=1", "has no sigma; it takes .*sigma_mm"),
        ("log:sigma_mm=1,sigma_mm=2", "repeats sigma_mm"),
        ("log:sigma_mm=1,5", "sigma_mm is '1,5'; it must be a number above 0"),
        ("log:sigma_mm=nan", "must be a number above 0"),
        ("log:sigma_mm=1e6", "spans .* pixels.*check the pixel size"),
        ("log:sigma_mm=1,dimensions=3", "the image is one plane"),
        ("mean:support=4", "an odd number"),
        ("mean:support=3,padding=reflect", "mirror, nearest, periodic or zero"),
        ("laws:kernel=E5L5S5", "must be 2 of L3"),
        ("wavelet:wavelet=morl", "'morl' is unknown"),
        ("wavelet:wavelet=haar,band=LX", "L or H for each of 2 axes"),
        ("gabor:sigma_mm=1,lambda_mm=2,pooling=max", "give its theta_step_deg"),
        ("gabor:sigma_mm=1,lambda_mm=2,orthogonal_planes=yes", "needs a volume"),
        ("riesz_simoncelli:riesz_order=1 0 0", "each of 2 axes"),
    ],
)
def test_bad_parameters_are_named(text, message):
    with pytest.raises(et.InputError, match=message):
        parse_filters(text, axes=2)[0].respond(noise(4, 4), (1, 1))


@pytest.mark.parametrize("spacing", [0, (1, 1, 1), "wide", np.nan])
def test_a_bad_spacing_is_named(spacing):
    with pytest.raises(et.InputError, match="`spacing`"):
        et.filter_image(noise(4, 4), "log", spacing, sigma_mm=1)

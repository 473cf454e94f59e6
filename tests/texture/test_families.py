"""Every family on regions, against its naive twin."""

import csv
import pickle
import warnings

import naive
import naive_families
import numpy as np
import pytest
from scipy import ndimage
from skimage.feature import local_binary_pattern

import entrotex as et
from entrotex.arrays.image import Image
from entrotex.texture.glcm.features import HARALICK
from entrotex.texture.offsets import AGGREGATIONS, directions
from entrotex.texture.registry import FAMILIES, ONLY_BY_NAME
from entrotex.texture.settings import TextureSettings
from entrotex.texture.tables import measure_regions

OTHERS = [name for name in FAMILIES if name not in ("glcm", *ONLY_BY_NAME)]
MATRICES = ["glrlm", "glszm", "gldzm", "ngtdm", "ngldm"]
pytestmark = pytest.mark.filterwarnings("ignore::entrotex.NoPairsWarning")


def patchy(shape, seed, smoothness=0.8, share=0.85):
    """Values from 10 to 20 without ties, and a mask with holes."""
    random = np.random.default_rng(seed)
    values = ndimage.gaussian_filter(random.normal(size=shape), smoothness)
    mask = random.random(shape) < share
    mask.flat[0] = True
    return 10 + 10 * (values - values.min()) / np.ptp(values), mask


def assert_matches(ours, expected):
    """What the naive twin leaves out is undefined."""
    assert expected.keys() <= ours.keys()
    for name, value in ours.items():
        wanted = expected.get(name, np.nan)
        assert value == pytest.approx(wanted, rel=1e-9, abs=1e-10, nan_ok=True), name


def compare(values, mask, levels, **settings):
    bins = {"levels": levels, "value_range": (10, 20)}
    ours = et.texture_features(
        values, mask, OTHERS, features="all", channel_axis=None, **bins, **settings
    )
    binned = et.quantize(values, mask=mask, **bins) + 1
    assert_matches(ours, naive_families.features(values, binned, levels, **settings))


@pytest.mark.parametrize("aggregation", AGGREGATIONS)
def test_every_aggregation_of_a_volume(aggregation):
    values, mask = patchy((5, 7, 9), 1)
    mask[2] = False
    compare(values, mask, 4, aggregation=aggregation, q=0.7)


@pytest.mark.parametrize("seed", range(24))
def test_random_shapes_masks_and_levels(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(2, [5, 7, 20]) if seed % 2 else random.integers([1, 2], [9, 40])
    values, mask = patchy(shape, seed, random.choice([0, 1, 3]), random.choice([0.2, 0.7, 1]))
    aggregation, levels = random.choice([*AGGREGATIONS]), random.choice([2, 3, 9, 300, 9000])
    compare(values, mask, levels, aggregation=aggregation, distance=1 + seed % 3)


@pytest.mark.parametrize("seed", range(12))
def test_small_regions_with_no_entropy_but_shannons(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(2, [5, 6, 12]) if seed % 2 else random.integers(2, [9, 30])
    values, mask = patchy(shape, seed, random.choice([0, 1, 3]), random.choice([0.3, 0.8, 1]))
    bins = {"levels": random.choice([2, 5, 40, 2000]), "value_range": (10, 20)}
    ours = et.texture_features(values, mask, "glrlm", features=[*HARALICK], **bins)
    levels = et.quantize(values, mask=mask, **bins)
    offsets = [step[-values.ndim :] for step in directions(values.ndim == 2)]
    pairs = naive.glcm_features(levels, bins["levels"], HARALICK, offsets)
    expected = naive_families.features(values, levels + 1, bins["levels"])
    expected |= dict(zip(HARALICK, pairs, strict=True))
    assert_matches(ours, {name: expected[name] for name in ours})


def test_zones_that_wind_and_lie_deep():
    values, _ = patchy((9, 12, 21), 2, smoothness=1)
    compare(values, np.ones(values.shape, bool), 3, aggregation="merged")


def test_a_run_and_a_zone_longer_than_16_bits_count():
    row = np.append(np.full(70_000, 65_535), [0, 1])[None]
    found = et.texture_features(row, families=MATRICES, bin_width=1, aggregation="merged")
    assert found["glszm_large_zone_emphasis"] == pytest.approx((70_000**2 + 2) / 3)
    assert found["glszm_high_level_emphasis"] == pytest.approx((65_536**2 + 1 + 4) / 3)
    assert found["glrlm_long_run_emphasis"] == pytest.approx((70_000**2 + 210_008) / 210_009)


def test_a_flat_region_has_the_values_that_ibsi_sets():
    found = et.texture_features(np.full((5, 6), 0.1), families="all")
    flat = ["intensity_variance", "intensity_skewness", "intensity_excess_kurtosis"]
    flat += ["glszm_entropy", "ngtdm_contrast", "ngtdm_busyness", "ngtdm_strength"]
    assert [found[name] for name in flat] == [0] * len(flat)
    assert (found["ngtdm_coarseness"], found["lbp_uniform_8"]) == (1e6, 1)


@pytest.mark.parametrize("settings", [{}, {"resample": 1 / 3, "filter": "log:sigma_mm=1"}])
@pytest.mark.parametrize("pieces", [[(2, 2, 2)], [(0, 0, 0), (4, 5, 6)], [*np.ndindex(3, 3, 3)]])
def test_a_degenerate_region_has_its_values_or_a_reason(pieces, settings):
    mask = np.zeros((5, 6, 7), bool)
    mask[tuple(np.transpose(pieces))] = True
    for value in (0, 7.3):
        row = et.texture_features(np.full(mask.shape, value), mask, [*FAMILIES], 1, **settings)
        values = np.array([*row.values()])
        assert not np.isinf(values).any()
        assert row.reason or not np.isnan(values).any()
        assert (row["intensity_variance"], row["glszm_level_variance"]) == (0, 0)


def test_patterns_are_those_of_scikit_image():
    values, _ = patchy((30, 31), 3)
    for distance in (1, 3):
        with warnings.catch_warnings(action="ignore"):
            codes = local_binary_pattern(values, 8, distance, "uniform").astype(int)
        inner = codes[distance:-distance, distance:-distance]
        ours = et.texture_features(values, families="lbp", distance=distance)
        assert [*ours.values()][:10] == pytest.approx(np.bincount(inner.ravel()) / inner.size)


def test_the_entropies_of_sums_and_differences_take_any_measure():
    values, mask = patchy((9, 11), 4)
    names = ["sum_renyi", "difference_gaussian"]
    ours = et.texture_features(values, mask, features=names, levels=5, offsets=[(0, 2)], q=3)
    pairs = naive.pairs(et.quantize(values, 5, mask=mask), (0, 2))
    (i, j), counts = np.array([*pairs]).T, [*pairs.values()]
    assert ours["sum_renyi"] == pytest.approx(naive.entropy(np.bincount(i + j, counts), "renyi", 3))
    differences = np.bincount(abs(i - j), counts)
    assert ours["difference_gaussian"] == pytest.approx(naive.entropy(differences, "gaussian"))


@pytest.mark.parametrize("seed", range(16))
def test_the_maximal_correlation_is_the_second_singular_value(seed):
    random = np.random.default_rng(seed)
    values, mask = patchy(random.integers(3, 60, 2), seed, random.choice([0, 1, 4]))
    how = {"offsets": [(0, 1)], "levels": random.choice([2, 9, 300]), "symmetric": seed % 2}
    (counts,) = et.glcm(values, mask=mask, **how)
    scaled = counts / np.sqrt(np.outer(counts.sum(axis=1), counts.sum(axis=0)).clip(1))
    (found,) = et.glcm_features(values, "maximal_correlation", mask=mask, **how).values()
    assert found == pytest.approx(np.linalg.svd(scaled, compute_uv=False)[1], abs=1e-7)


def test_distance_lengthens_every_direction():
    values, mask = patchy((9, 11), 5)
    offsets = [(0, 3), (-3, 3), (-3, 0), (-3, -3)]
    expected = et.glcm_features(values, offsets=offsets, mask=mask)
    assert et.texture_features(values, mask, distance=3) == expected


@pytest.mark.parametrize(
    "settings",
    [
        {"value_range": (10, 20), "levels": 6},
        {"range_from": "region", "bin_width": 0.7, "aggregation": "2d_averaged"},
        {"range_from": "region", "outliers": 1.5, "resegment": (11, 19)},
        {"names": "pyradiomics", "bin_width": 1},
        {"range_from": "region", "resample": 1.3},
    ],
)
def test_each_label_is_measured_as_its_own_mask(settings):
    values, mask = patchy((4, 20, 30), 6, share=0.97)
    seeds = np.random.default_rng(6).random((12, 3)) * values.shape
    places = np.moveaxis(np.indices(values.shape), 0, -1)
    nearest = np.linalg.norm(places[..., None, :] - seeds, axis=-1).argmin(axis=-1)
    labels = np.array([0, -4, 1, 2, 3, 50, 51, 52, 53, 54, 55, 2**40])[nearest]
    mask[labels == 50] = False
    table = et.region_features(values, labels, "all", 1.0, mask=mask, **settings)
    assert table.pop("label").tolist() == sorted({*labels.flat} - {0})
    assert (table.pop("pixels") == 0).tolist() == [False] * 4 + [True] + [False] * 6
    for row, label in enumerate(sorted({*labels.flat} - {0})):
        alone = et.texture_features(values, mask & (labels == label), "all", 1.0, **settings)
        assert_matches({name: column[row] for name, column in table.items()}, alone)


def test_regions_share_their_bins_unless_asked():
    random = np.random.default_rng(7)
    image = 500 + random.normal(size=(20, 40)) * np.repeat([1, 30], 20)
    labels = np.broadcast_to(np.repeat([1, 2], 20), image.shape)
    smooth, rough = et.region_features(image, labels)["contrast"]
    assert rough > 50 * smooth
    smooth, rough = et.region_features(image, labels, range_from="region")["contrast"]
    assert 0.5 < rough / smooth < 2


def test_a_small_bright_region_among_many_is_no_outlier():
    image = np.random.default_rng(7).normal(100, 5, (100, 100))
    labels = np.arange(1, 2501).reshape(50, 50).repeat(2, 0).repeat(2, 1)
    image[:2, :2] += [[900, 950], [1000, 1100]]
    ((table,),) = measure_regions(Image(image), TextureSettings(), labels)
    (bins,) = {*table.quantizations}
    assert (bins.low, bins.high) == (image.min(), image.max())


def test_scattered_labels_are_gathered_without_changing_their_features():
    values, _ = patchy((240, 240), 10)
    labels = np.random.default_rng(10).integers(0, 60, (60, 60)).repeat(4, 0).repeat(4, 1)
    labels[:20, :20] = 30
    labels[labels == 7] = 0
    labels[100:130, 100:130] = 7
    settings = {"families": "all", "value_range": (10, 20), "distance": 1}
    table = et.region_features(values, labels, mask=labels != 9, **settings)
    assert table.pop("label").tolist() == [*range(1, 60)]
    assert table.pop("pixels")[7:10].tolist() == [np.sum(labels == 8), 0, np.sum(labels == 10)]
    for label in (1, 7, 9, 30):
        alone = et.texture_features(values, (labels == label) & (label != 9), **settings)
        assert_matches({name: column[label - 1] for name, column in table.items()}, alone)


def test_more_regions_than_one_batch_holds():
    image = np.random.default_rng(8).integers(0, 256, (80, 130), np.uint8)
    labels = np.arange(1, 2601).reshape(40, 65).repeat(2, 0).repeat(2, 1)
    table = et.region_features(image, labels, features=["intensity_mean", "joint_average"])
    assert table["intensity_mean"] == pytest.approx(ndimage.mean(image, labels, table["label"]))
    assert table["joint_average"][-1] == et.glcm_features(image[-2:, -2:])["joint_average"]


def test_bad_labels_are_named():
    with pytest.raises(et.InputError, match="`labels` has shape"):
        et.region_features(np.eye(4), np.eye(3))
    with pytest.raises(et.InputError, match="fractions"):
        et.region_features(np.eye(4), np.eye(4) / 2)


def test_no_label_gives_no_row():
    table = et.region_features(np.ones((4, 4)), np.zeros((4, 4), int), "all")
    assert {len(column) for column in table.values()} == {0}


def test_a_region_is_the_same_in_its_whole_scan_in_any_layout():
    values, mask = patchy((4, 6, 7), 9)
    expected = et.texture_features(values, mask, "all")
    scan, marked = (np.pad(each, [(3, 2), (60, 1), (0, 70)]) for each in (values, mask))
    for kind in (bool, "u1", ">i2", "f4"):
        for order in "CF":
            arrays = np.asarray(scan, order=order), marked.astype(kind, order=order)
            assert et.texture_features(*arrays, "all") == expected
    assert et.texture_features(scan, marked * np.int8(-1), "all") == expected


def test_what_cannot_be_counted_is_nan_with_the_reason():
    image = np.arange(25.0).reshape(5, 5)
    with pytest.warns(et.NoPairsWarning, match="no pixel is valid"):
        assert np.isnan([*et.texture_features(image, image < 0, "all").values()]).all()
    with pytest.warns(et.NoPairsWarning, match="no valid pixel has a valid neighbour"):
        lone = et.texture_features(image, image == 7, ["intensity", "glszm", "ngtdm"])
    assert (lone["intensity_mean"], lone["glszm_zone_percentage"]) == (7, 1)
    assert np.isnan(lone["ngtdm_contrast"])
    assert "one grey level" in et.texture_features(image, bin_width=25).reason
    assert "lowest grey level" in et.texture_features((image % 4).astype(np.uint8)).reason
    assert "beyond the range" in et.texture_features(image, image > 9, value_range=(-3, 3)).reason
    assert et.texture_features(image, value_range=(-3, 3)).reason is None


def test_the_choice_of_columns():
    def columns(*arguments, **settings):
        return TextureSettings(*arguments, **settings).columns

    assert columns() == columns(features="all") == tuple(et.glcm_features(np.eye(3)))
    assert columns(features=["joint_entropy", "glcm_asm"]) == ("joint_entropy", "glcm_asm")
    assert columns("glrlm") == columns(features="glrlm") == columns("glrlm", "all")[:16]
    assert columns(["glcm", "ngtdm"], "asm") == ("asm", *columns("ngtdm"))
    assert columns(features=["asm", "rlm_sre_3D_avg"], names="ibsi")[0] == "cm_energy_3D_avg"
    assert columns("glszm", names="ibsi", aggregation="2.5d_merged")[0] == "szm_sze_2_5D"
    assert len(columns(names="ibsi")) == 18 + 23 + 25 + 3 * 16 + 5 + 17
    assert len(columns("intensity", names="pyradiomics")) == 18
    assert len(columns("all", names="pyradiomics")) == 93


def test_settings_travel_and_know_their_results():
    settings = TextureSettings(["glcm", "lbp"], offsets=np.array([[0, 1]]), resegment=[0, np.inf])
    copy = pickle.loads(pickle.dumps(settings))
    assert copy == settings == TextureSettings(**settings.record())
    assert measure_regions(Image(np.eye(5)), copy)[0][0].names == settings.columns


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"families": "runs"}, "family 'runs' is unknown; choose from intensity"),
        ({"families": []}, "`families` is empty"),
        ({"features": "coarseness"}, "did you mean ngtdm_coarseness"),
        ({"features": "area"}, "did you mean morphology_area"),
        ({"features": [3]}, "must be a name"),
        ({"names": "mirp"}, "choose from entrotex, ibsi"),
        ({"range_from": "slice"}, "choose from run, image"),
        ({"distance": 0}, "`distance` is 0"),
        ({"distance": 2, "offsets": [(0, 1)]}, "both given"),
        ({"distance": 91, "families": "ngtdm"}, "at most 90"),
        ({"features": "glrlm_renyi", "normalize": True}, "fixed number of outcomes"),
        ({"resample": 0}, "`resample` is 0"),
        ({"resample": 2}, "give `spacing`"),
        ({"resample": 1e-4, "spacing": 1}, "in the unit"),
        ({"resegment": (4, 1)}, "the lower one first"),
        ({"outliers": -1}, "`outliers` is -1"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(et.InputError, match=message):
        et.texture_features(np.eye(4), **settings)


IN_PLANE, IN_SPACE = [*AGGREGATIONS][2:], [*AGGREGATIONS][:2]
BIN_NUMBER = {"levels": 32, "range_from": "region", "resample": 2}
IBSI_SETTINGS = {
    "phantom": (AGGREGATIONS, {"bin_width": 1}),
    "A": (IN_PLANE, {"bin_width": 25, "resegment": (-500, 400)}),
    "B": (IN_PLANE, {**BIN_NUMBER, "resegment": (-500, 400)}),
    "C": (IN_SPACE, {"bin_width": 25, "resample": 2, "resegment": (-1000, 400)}),
    "D": (IN_SPACE, {**BIN_NUMBER, "outliers": 3}),
    "E": (
        IN_SPACE,
        {**BIN_NUMBER, "outliers": 3, "resegment": (-1000, 400), "interpolation": "cubic"},
    ),
}


@pytest.mark.parametrize("setting", IBSI_SETTINGS)
def test_all_of_ibsis_reference_values(data, setting):
    import nibabel

    files = ["ct/nifti/image/phantom", "ct/nifti/mask/mask"]
    files = ["phantom_image", "phantom_mask"] if setting == "phantom" else files
    scans = [nibabel.load(data / "ibsi" / f"{name}.nii.gz") for name in files]
    image, mask = (np.asarray(scan.dataobj).T for scan in scans)
    aggregations, settings = IBSI_SETTINGS[setting]
    settings = {**settings, "spacing": scans[0].header.get_zooms()[::-1], "names": "ibsi"}
    ours = {}
    for aggregation in aggregations:
        ours |= et.texture_features(image, mask, aggregation=aggregation, **settings)
    with (data / "ibsi" / "all_families.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["setting"] == setting]
    assert {row["tag"] for row in rows} == ours.keys()
    for row in rows:
        value, tolerance = ours[row["tag"]], float(row["tolerance"])
        value = value if tolerance else float(f"{value:.3g}")
        assert abs(value - float(row["value"])) <= tolerance, row["tag"]

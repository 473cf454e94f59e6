import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import diskcache
import numpy as np
import pytest
from made_files import geotiff, noise
from PIL import Image

import entrotex as et
from entrotex.learn import cache
from entrotex.learn.extraction import Extraction
from entrotex.learn.extractors.base import Extractor
from entrotex.learn.heads.kernel_mix import KernelMix
from entrotex.learn.inputs.acquisition import Acquisition, FixedMask
from entrotex.learn.inputs.augmentation import ALTERED, PLAIN, Augmentation
from entrotex.learn.inputs.opening import Input
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.samples import Sample, as_samples
from entrotex.learn.recipes import Recipe

calls = []
FIVES = np.full((2, 2), 5, np.uint8)


@dataclass(frozen=True)
class Corner(Extractor):
    factor: int = 1

    def columns(self):
        return {"corner": ["top left"]}

    def __call__(self, pictures):
        if any(len(picture.pixels) < 2 for picture in pictures):
            raise et.InputError("too small")
        if any(len(picture.pixels) == 99 for picture in pictures):
            raise MemoryError
        calls.extend(pictures)
        return np.array([[self.factor * float(picture.grey[0, 0])] for picture in pictures])


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ENTROTEX_CACHE", str(tmp_path / "cache"))
    calls.clear()


def corner(image, factor=1, value_range=None, view=PLAIN, mask=None):
    profile = Profile.learn([Input(*as_samples([FIVES]))], value_range)
    extraction = Extraction.of([Corner(factor)])
    (rows,) = extraction.each([Input(*as_samples([image], [mask]))], profile, [[view]])
    if isinstance(rows, et.InputError):
        raise rows
    return rows.item()


def test_the_cache_follows_content_and_not_names(tmp_path):
    first, second = tmp_path / "a.png", tmp_path / "b.png"
    for path in (first, second):
        Image.new("L", (4, 4), 7).save(path)
    assert (corner(first), corner(second), len(calls)) == (7, 7, 1)
    Image.new("L", (4, 4), 9).save(first)
    assert corner(first) == 9


def test_equal_fixed_masks_of_different_places_do_not_share_entries(tmp_path):
    (sample,) = as_samples([geotiff(tmp_path / "a.tif", noise(4, 4))])
    here, bits = sample.open().place.affine, np.packbits(np.indices((4, 4))[1] < 2)
    for affine, shape in ((here, [4, 2]), (2 * here, [4, 4])):
        acquisition = Acquisition(mask=FixedMask(bits, (4, 4), affine, False))
        assert Input(sample, acquisition).statistics.shape == shape


def test_everything_that_changes_features_changes_the_key():
    image = np.array([[100, 200], [100, 200]], np.uint16)
    assert corner(image, value_range=(0, 255)) == 100
    assert corner(image, 2, (0, 255)) == 200
    assert corner(image, 1, (0, 511)) == 50
    assert corner(image, 1, (0, 255), Augmentation(mirror=True)) == 200
    assert corner(image, 1, (0, 255), mask=image > 150) == 200
    assert corner(np.ma.masked_less(image, 150), 1, (0, 255)) == 200


@pytest.mark.parametrize("fault", ["not a folder", "damaged"])
def test_a_broken_cache_costs_only_time(tmp_path, fault):
    if fault == "damaged":
        (tmp_path / "cache/features").mkdir(parents=True)
        (tmp_path / "cache/features/cache.db").write_bytes(b"rubbish" * 999)
    else:
        (tmp_path / "cache").touch()
    assert corner(np.full((2, 2), 5, np.uint8)) == 5


def test_the_cache_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SIZE_LIMIT", 10**6)
    for index in range(100):
        cache.remember(str(index), np.zeros(10**4))
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.val")) < 1.2 * 10**6
    assert cache.recall("0") is None


def rows_of(images):
    inputs = [*map(Input, as_samples(images))]
    return list(Extraction.of([Corner()]).each(inputs, Profile.learn(inputs[-1:])))


def test_a_bad_image_costs_only_its_own_row(tmp_path):
    images = [np.full((size, 2), size, np.uint8) for size in range(12, 0, -1)]
    results = rows_of([tmp_path / "no.png", *images])
    assert "no.png" in str(results[0])
    assert [row.item() for row in results[1:-1]] == list(range(12, 1, -1))
    assert str(results[-1]) == "image 12: too small"


def test_a_rasters_sidecar_is_part_of_its_content(tmp_path):
    Image.new("L", (4, 4)).save(tmp_path / "a.tif")
    before = Input(*as_samples([tmp_path / "a.tif"])).key
    (tmp_path / "a.tif.aux.xml").write_text("<PAMDataset></PAMDataset>")
    assert Input(*as_samples([tmp_path / "a.tif"])).key != before


def test_an_image_too_large_for_memory_costs_only_its_own_row():
    images = [np.full((size, 2), size, np.uint8) for size in (2, 99, 3)]
    first, large, last = rows_of(images)
    assert (first.item(), last.item()) == (2, 3)
    assert str(large) == "image 1 does not fit in the memory that is free"


def test_a_file_that_is_replaced_while_it_is_read_leaves_nothing_behind(tmp_path, monkeypatch):
    path, read = tmp_path / "a.png", Sample.open

    def replaced_first(sample, *values):
        Image.new("L", (4, 4), 9).save(tmp_path / "b.png")
        (tmp_path / "b.png").replace(path)
        return read(sample, *values)

    Image.new("L", (4, 4), 7).save(path)
    with monkeypatch.context() as patch, pytest.raises(et.InputError, match="a.png.* changed"):
        patch.setattr(Sample, "open", replaced_first)
        corner(path)
    Image.new("L", (4, 4), 7).save(path)
    assert corner(path) == 7


def test_a_damaged_row_is_computed_afresh(tmp_path):
    assert corner(FIVES) == 5
    with closing(sqlite3.connect(tmp_path / "cache/features/cache.db")) as database, database:
        for row, value in database.execute("SELECT rowid, value FROM Cache").fetchall():
            database.execute("UPDATE Cache SET value=? WHERE rowid=?", (value[:-8] + bytes(8), row))
    assert (corner(FIVES), len(calls)) == (5, 2)


def test_a_pickle_in_the_cache_is_never_loaded(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    corner(FIVES)
    with diskcache.Cache(tmp_path / "cache/features") as store:
        for key in list(store):
            store[key] = Touch()
    assert (corner(FIVES), len(calls)) == (5, 2)
    assert not (tmp_path / "ran").exists()


def test_changed_code_gives_fresh_features(monkeypatch):
    def doubled(self, pictures):
        return np.array([[2.0 * picture.grey[0, 0]] for picture in pictures])

    assert corner(FIVES) == 5
    with monkeypatch.context() as patch:
        patch.setattr(cache, "_source_hash", lambda: b"another release")
        assert (corner(FIVES), len(calls)) == (5, 2)
    monkeypatch.setattr(Corner, "__call__", doubled)
    assert corner(FIVES) == 10


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_no_file_is_decoded_twice_and_only_new_ones_are_computed(tmp_path, monkeypatch, dtype):
    decoded, read = [], Sample.open
    monkeypatch.setattr(
        Sample, "open", lambda each, *a: decoded.append(each.name) or read(each, *a)
    )
    for index in range(9):
        (tmp_path / "in" / "ab"[index % 2]).mkdir(parents=True, exist_ok=True)
        pixels = noise(8, 8, dtype=dtype, seed=index)
        Image.fromarray(pixels).save(tmp_path / "in" / "ab"[index % 2] / f"{index}.png")
    paths, recipe = sorted(tmp_path.glob("in/*/*")), Recipe((Corner(),), KernelMix(), ALTERED[:2])
    model = et.TextureClassifier(recipe, value_range=(0, 255)).fit(paths[:8], [0, 1] * 4)
    assert sorted(decoded) == list(map(str, paths[:8]))
    calls.clear()
    model.fit(paths, [0, 1, 2] * 3)
    et.evaluate(tmp_path / "in", recipe, value_range=(0, 255), repeats=2)
    assert (decoded[8:], len(calls)) == ([str(paths[8])], 3)

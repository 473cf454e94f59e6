from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image

import entrotex as et
from entrotex.learn.extraction import cache
from entrotex.learn.extraction.pipeline import Extraction
from entrotex.learn.extractors.base import Extractor
from entrotex.learn.inputs.augmentation import PLAIN, View
from entrotex.learn.inputs.samples import as_samples

calls = []


@dataclass(frozen=True)
class Corner(Extractor):
    factor: int = 1

    def columns(self):
        return {"corner": ["top left"]}

    def __call__(self, pictures):
        if any(len(picture.pixels) < 2 for picture in pictures):
            raise et.InputError("too small")
        calls.extend(pictures)
        return np.array([[self.factor * float(picture.grey[0, 0])] for picture in pictures])


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ENTROTEX_CACHE", str(tmp_path / "cache"))
    calls.clear()


def corner(image, factor=1, value_range=None, view=PLAIN, mask=None):
    extraction = Extraction.of([Corner(factor)], value_range)
    return extraction.matrix(as_samples([image], [mask]), [view]).item()


def test_the_cache_follows_content_and_not_names(tmp_path):
    first, second = tmp_path / "a.png", tmp_path / "b.png"
    for path in (first, second):
        Image.new("L", (4, 4), 7).save(path)
    assert (corner(first), corner(second), len(calls)) == (7, 7, 1)
    Image.new("L", (4, 4), 9).save(first)
    assert corner(first) == 9


def test_everything_that_changes_features_changes_the_key():
    image = np.array([[100, 200], [100, 200]], np.uint16)
    assert corner(image, value_range=(0, 255)) == 100
    assert corner(image, 2, (0, 255)) == 200
    assert corner(image, 1, (0, 511)) == 50
    assert corner(image, 1, (0, 255), View(mirror=True)) == 200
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


def test_a_bad_image_costs_only_its_own_row(tmp_path):
    images = [np.full((size, 2), size, np.uint8) for size in range(12, 0, -1)]
    results = list(Extraction.of([Corner()], None).each(as_samples([tmp_path / "no.png", *images])))
    assert "no.png" in str(results[0])
    assert [row.item() for row in results[1:-1]] == list(range(12, 1, -1))
    assert str(results[-1]) == "image 12: too small"


def test_a_rasters_sidecar_is_part_of_its_content(tmp_path):
    (sample,) = as_samples([tmp_path / "a.tif"])
    Image.new("L", (4, 4)).save(tmp_path / "a.tif")
    before = sample.digest()
    (tmp_path / "a.tif.aux.xml").write_text("<PAMDataset/>")
    assert sample.digest() != before

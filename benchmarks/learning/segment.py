"""Segmentation from strokes: mean IoU, the error in the classes' shares, and corrections.

A set's figure is the mean over several draws of strokes. A volume has figures of its own.
"""

import numpy as np
from scipy import ndimage
from skimage import data as photographs

from benchmarks.learning import store
from benchmarks.learning.segment_rivals import METHODS, Rival
from benchmarks.learning.segment_sets import DataSet
from entrotex.arrays.regions import whole
from entrotex.learn.class_maps.stack import Stack
from entrotex.learn.inputs.samples import as_samples
from entrotex.learn.segment.annotations import LabelEncoding
from entrotex.learn.segment.evaluation import cross_validate
from entrotex.learn.segment.features import Features
from entrotex.learn.segment.model import SegmenterModel
from entrotex.learn.segment.recipe import Recipe
from entrotex.learn.segment.training_set import TrainingSet, blocks_of
from entrotex.progress import SILENT

OURS, RIVALS = ("deep", "entropy"), tuple(METHODS)
DRAWS, ROUNDS = 3, 3
KEPT_PIXELS = 2**26
FAMILIAR_IMAGES, FOREIGN = 4, (photographs.brick, photographs.grass, photographs.gravel)


def data_sets(folders):
    found = (each for folder in folders for each in sorted(folder.glob("*/*/classes.txt")))
    return {each.parent.name: DataSet(each.parent) for each in found}


def measure(data, method, seed):
    if method in RIVALS:
        key = data.folder.name, method, seed, DRAWS, ROUNDS
        found = store.kept("segment", key, lambda: scores(data, Rival(method, data), seed))
    else:
        found = scores(data, ours := Ours(method, data), seed)
    figures = {
        "mean IoU": np.mean([*map(mean_iou, found["draws"])]),
        "error in the shares": np.mean([*map(share_error, found["draws"])]),
        "mean IoU of the first draw": mean_iou(found["draws"][0]),
        f"mean IoU after {ROUNDS} rounds of corrections": mean_iou(found["corrected"]),
    }
    if method in OURS:
        figures |= further_figures(ours, data, seed)
    return {"volume, " * data.is_volume + name: value for name, value in figures.items()}


def further_figures(ours, data, seed):
    """Those that no rival has. Of images, they are from the set's own strokes."""
    if data.is_volume:
        counts = []
        for strokes in data.draws(DRAWS, seed):
            ours.fit(strokes)
            counts.append(ndimage.label(ours.maps(ours.train[0]) == len(ours.model.legend))[1])
        return {"objects of the last class": np.mean(counts), "at the most": max(counts)}
    ours.fit(data.read("train", "scribbles"))
    overlap, _ = cross_validate(ours.training, None, ours.train.__getitem__, SILENT)
    figures = {"mean IoU that evaluate estimates": 100 * overlap.mean_iou}
    figures["unfamiliar pixels in test images"] = ours.unfamiliar(ours.test[:FAMILIAR_IMAGES])
    if (example := data.train_images[0]).dtype == np.uint8:
        greys = [photograph()[:256, :256] for photograph in FOREIGN]
        images = [np.dstack([each] * 3) if example.ndim == 3 else each for each in greys]
        foreign = map(ours.features, as_samples(images))
        figures["unfamiliar pixels in foreign images"] = ours.unfamiliar(foreign)
    ours.fit(data.read("train", "labels"))
    return figures | {
        "mean IoU from full masks": mean_iou(confusion(data.truth, ours.test_classes()))
    }


def mean_iou(confusion):
    right = np.diag(confusion)
    return 100 * np.mean(right / (confusion.sum(axis=0) + confusion.sum(axis=1) - right))


def share_error(confusion):
    """The percentage of the area that would have to change its class for the shares to be true."""
    return 50 * np.abs(confusion.sum(axis=0) - confusion.sum(axis=1)).sum() / confusion.sum()


class Ours:
    """What `TextureSegmenter` does, with every image's features kept from one fit to the next."""

    def __init__(self, recipe, data):
        self.recipe, self.data, self.model = recipe, data, None
        volume = [data.folder / "image.tif"]
        self.samples = as_samples(volume if data.is_volume else data.files("train", "images"))

    def fit(self, strokes):
        if self.data.is_volume:
            volume = np.zeros((len(self.data.painted_slices), *strokes[0].shape), np.uint8)
            volume[self.data.painted_slices] = strokes
            strokes = [volume]
        self.training = training = TrainingSet.of(self.samples, strokes, LabelEncoding())
        if self.model is None:
            self.profile = training.profile(None, None)
            self.train = [*map(self.features, self.samples)]
            tested = [] if self.data.is_volume else as_samples(self.data.test_images)
            self.test = [*map(self.features, tested)]
        self.model = SegmenterModel.fit(
            training, self.profile, self.recipe, None, self.train.__getitem__
        )

    def features(self, sample):
        image = self.profile.open(sample, True)
        stack = Stack.of(image.image, self.profile.conversion(image.statistics))
        return Features(Recipe.named(self.recipe), stack, 1, KEPT_PIXELS)

    def maps(self, features, slices=None):
        slices = range(features.stack.slice_count) if slices is None else slices
        classes = np.zeros((len(slices), *features.stack.shape[-2:]), np.uint8)
        for block in blocks_of(features.stack.shape):
            scorer = self.model.scorer_of(features, block)
            classes[:, *block] = [self.model.layers(scorer(at), None)[0] for at in slices]
        return classes

    def unfamiliar(self, images):
        """The percentage of the pixels that are like no class."""
        scorers = (self.model.scorer_of(each, whole(each.stack.shape)) for each in images)
        return 100 * np.mean([(scorer(0).novelty > 1).mean() for scorer in scorers])

    def training_classes(self, index, rows, columns):
        if self.data.is_volume:
            painted = np.flatnonzero(self.data.painted_slices)
            return self.maps(self.train[0], [painted[index]])[0, rows, columns]
        return self.maps(self.train[index])[0, rows, columns]

    def test_classes(self):
        if self.data.is_volume:
            maps = self.maps(self.train[0], np.flatnonzero(~self.data.painted_slices))
        else:
            maps = [self.maps(each)[0] for each in self.test]
        return np.concatenate([each[at] for each, at in zip(maps, self.data.scored, strict=True)])


def scores(data, method, seed):
    """The confusion matrix of each draw of strokes, and of the first after its corrections."""
    confusions, draws = [], data.draws(DRAWS, seed)
    for strokes in reversed(draws):
        method.fit(strokes)
        confusions.insert(0, confusion(data.truth, method.test_classes()))
    rng = np.random.default_rng(seed)
    for _ in range(ROUNDS):
        strokes = data.corrected(strokes, method, rng)
        method.fit(strokes)
    return {
        "draws": np.array(confusions),
        "corrected": confusion(data.truth, method.test_classes()),
    }


def confusion(true, given):
    count = int(true.max())
    cells = (true.astype(int) - 1) * count + given - 1
    return np.bincount(cells, minlength=count**2).reshape(count, count)

"""Measure what docs/accuracy.md says of `unfamiliar` and of reduced precision.

python -m benchmarks.trust FOLDER, where FOLDER holds `1200tex` and `fmd`.
"""

import os
import sys
from pathlib import Path

import numpy as np

import entrotex as et
from entrotex.io.collection import read_collection
from entrotex.learn.evaluation.protocols import make_splits


def halves(folder):
    collection = read_collection(folder)
    paths, labels = np.array(collection.paths), np.array(collection.labels)
    y = np.unique(labels, return_inverse=True)[1]
    ((train, test),) = make_splits("halves", y, None, np.arange(len(y)), repeats=1)
    return paths, labels, train, test


def share(predictions, *statuses):
    return np.mean([each.status in statuses for each in predictions])


def strangers(folder, other):
    paths, labels, train, _ = halves(folder)
    model = et.TextureClassifier().fit(paths[train], labels[train])
    foreign = share(model.assess(read_collection(other).paths), "unfamiliar")
    blanks = [np.full((128, 128), level, np.uint8) for level in range(0, 256, 15)]
    blank = share(model.assess(blanks), "unfamiliar")
    print(f"{folder.name}: unfamiliar are {foreign:.1%} of {other.name}, {blank:.1%} of blanks")


def left_out_classes(folder):
    paths, labels, train, _ = halves(folder)
    predictions = []
    for label in np.unique(labels):
        known = train[labels[train] != label]
        model = et.TextureClassifier().fit(paths[known], labels[known])
        predictions += model.assess(paths[labels == label])
    caught, doubted = share(predictions, "unfamiliar"), share(predictions, "unsure")
    print(f"{folder.name}: a left-out class is {caught:.1%} unfamiliar, {doubted:.1%} unsure")


def precisions(folder):
    paths, labels, train, test = halves(folder)
    model = et.TextureClassifier().fit(paths[train], labels[train])
    default = model.predict(paths[test])
    os.environ["ENTROTEX_PRECISION"] = "float32"
    same = model.predict(paths[test]) == default
    del os.environ["ENTROTEX_PRECISION"]
    print(f"{folder.name}: float32 gives the same label to {same.sum()} of {len(same)}")


if __name__ == "__main__":
    leaves, materials = Path(sys.argv[1], "1200tex"), Path(sys.argv[1], "fmd")
    strangers(leaves, materials)
    strangers(materials, leaves)
    left_out_classes(leaves)
    precisions(leaves)
    precisions(materials)

"""From example pixels to a model.

Strokes cover few places, and a network would learn those by heart. So the contexts are reduced to
their principal components, and every batch is seen under noise and under other light.
"""

from collections.abc import Iterator

import numpy as np

from entrotex.learn.heads.perceptron import Perceptron
from entrotex.learn.heads.threads import serial_if_small
from entrotex.learn.segment.examples import UNLABELLED, Examples
from entrotex.learn.segment.lighting import Lighting
from entrotex.learn.segment.model import PixelModel
from entrotex.learn.segment.novelty import Novelty
from entrotex.learn.segment.scaling import COMPONENT, class_spread, principal_axes
from entrotex.learn.segment.separation import recalls

HIDDEN, BATCH, STEPS, RATE, DECAY = 32, 128, 200, 0.01, 0.005
DETAIL_NOISE, CONTEXT_NOISE = 0.5, 1.0  # Standard deviations
CONTEXT_SIZE = 0.85  # A context's spread within classes, against the details' 1
COMPONENT_ROWS = 500  # The principal axes are those of so many labelled and so many drawn pixels.
# Labels that lie in more squares than these need less noise, and repay longer training.
SQUARE, FEW_SQUARES = 16, 1000
SHARE_ROUNDS, LEAST_SHARE = 3, 1e-4
# The power of a class's share, by the labels' coverage; Bayes' rule would have 1. From strokes, a
# rare class spills over its borders. From full masks, it would be drawn too thin.
COVERAGES, SHARE_POWERS = (0.1, 0.5), (1.2, 0.7)
CLEAR_RECALL = 0.995  # Of every class, for some features to suffice
NEVER = -1e4  # The score of a class without examples


def fit_model(examples: Examples, class_count: int) -> PixelModel:
    """The same examples always give the same model."""
    rng, is_labelled = np.random.default_rng(0), examples.classes != UNLABELLED
    labelled, drawn = np.flatnonzero(is_labelled), np.flatnonzero(~is_labelled)
    present, y = np.unique(examples.classes[labelled], return_inverse=True)
    places = examples.places[labelled]
    typical = np.concatenate([rng.choice(rows, COMPONENT_ROWS) for rows in (labelled, drawn)])
    with serial_if_small(BATCH):
        projections, columns = [], [examples.detail]
        for context in examples.contexts:
            axes = principal_axes(context[typical], rng)
            components = context @ axes
            size = CONTEXT_SIZE / np.sqrt(np.mean(class_spread(components[labelled], y) ** 2))
            projections.append(axes * size)
            columns.append(components * size)
        X = np.hstack(columns)
        kinds = np.append(examples.kinds, np.repeat(COMPONENT, X.shape[1] - len(examples.kinds)))
        perceptron = _trained(X[labelled], y, kinds, _richness(places), rng)
        shares = _shares(np.exp(perceptron.log_probabilities(X[drawn])))
        novelty = Novelty.fit(examples, X, kinds)

    second = np.zeros((HIDDEN, class_count), np.float32)
    bias = np.full(class_count, NEVER, np.float32)
    second[:, present] = perceptron.second
    power = np.interp(examples.coverage, COVERAGES, SHARE_POWERS)
    bias[present] = perceptron.second_bias + power * np.log(shares)
    return PixelModel(projections, perceptron._replace(second=second, second_bias=bias), novelty)


def _richness(places: np.ndarray) -> float:
    """1 for strokes, and more as the labels cover more of the images."""
    patches, rows, columns = (places // [1, SQUARE, SQUARE]).T
    squares = len(np.unique((patches << 32) + (rows << 16) + columns))
    return max(squares / FEW_SQUARES, 1) ** 0.5


def _trained(
    X: np.ndarray, y: np.ndarray, kinds: np.ndarray, richness: float, rng: np.random.Generator
) -> Perceptron:
    """For rows as they are, and for classes that are all equally common."""
    lighting = Lighting.bearable(X, y, kinds["response"], rng)
    lit, is_detail = lighting(X, rng), kinds != COMPONENT
    mean, spread = X.mean(axis=0), np.where(is_detail, class_spread(lit, y), 1)
    # Wider features blur borders, so they are left out where a few pixels already tell the class.
    if recalls(lit[:, kinds["is_local"]], y).min() >= CLEAR_RECALL:
        spread[~kinds["is_local"]] = np.inf
    noise = np.where(is_detail, DETAIL_NOISE, CONTEXT_NOISE).astype(np.float32) / richness
    steps, odds = round(STEPS * richness**2), 1 / np.bincount(y)[y]

    def batches() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        # Fresh noise for every batch would cost more than the training itself.
        pool = rng.standard_normal((4 * BATCH, X.shape[1]), np.float32) * noise - mean / spread
        for rows in rng.choice(len(y), (steps, BATCH), p=odds / odds.sum()):
            start = rng.integers(len(pool) - BATCH)
            yield lighting(X[rows], rng) / spread + pool[start : start + BATCH], y[rows]

    perceptron = Perceptron.start(X.shape[1], HIDDEN, y.max() + 1, rng)
    perceptron.train(batches(), steps, RATE, DECAY / richness)
    first = perceptron.first / spread[:, None]
    return perceptron._replace(first=first, first_bias=perceptron.first_bias - mean @ first)


def _shares(probabilities: np.ndarray) -> np.ndarray:
    """How common each class is, which strokes do not tell, from pixels drawn at random.

    These are the first rounds of Saerens, Latinne and Decaestecker's method (Neural Computation
    14:21, 2002). Later ones would wipe out a rare class that the model is unsure of.
    """
    shares = np.ones(probabilities.shape[1], np.float32)
    for _ in range(SHARE_ROUNDS):
        weighted = probabilities * shares
        shares = (weighted / weighted.sum(axis=1, keepdims=True)).mean(axis=0) + LEAST_SHARE
    return shares

"""From a sample of pixels to a classifier that has found what decides the classes.

1. Each context is reduced to its principal components.
2. Drafts of each expert are trained on two thirds of the strokes in turn, and predict the rest.
3. The experts' logits are added, with the weights that predict those held-out strokes best. This
   is stacking (Wolpert, Neural Networks 5:241, 1992), and the sum is again one perceptron.
4. That sum labels random pixels of the images, and the experts that look far learn from those too.
   This is self-training: it shows them places where no stroke lies.
5. Strokes do not say how common each class is. That is estimated from the random pixels, and the
   logits are shifted towards it.
"""

from dataclasses import dataclass, replace

import numpy as np

from entrotex.learn.extractors.dense.filters import Scale
from entrotex.learn.heads.class_shares import estimate_shares
from entrotex.learn.segment.components import fit_projections, projected, projected_columns
from entrotex.learn.segment.experts import EXPERTS, Expert, Rows, balanced, relit, train_expert
from entrotex.learn.segment.perceptron import Perceptron, softmax
from entrotex.learn.segment.sampling import PixelSample, deal_folds
from entrotex.parallel import map_threads

SQUARE, FEW_SQUARES = 16, 1000  # Labels that lie in more squares than these are rich.
FOLDS, FOLD_EFFORT, HELD_OUT_LIGHT = 3, 0.5, 0.3
GOOD_RECALL = 0.8  # Below this, as after many corrections, any expert may come first by chance.
LASSO = 0.02  # The penalty on the weights of experts that see more than the pixel's own bands
LEAST_WEIGHT = 0.03  # A lighter expert is not worth its time.
FINAL_RICHNESS = 1.5  # At least, for the final experts, which see more rows than the drafts
SHARE_ROUNDS, SHARE_POWERS, KEPT_RECALL = 3, np.linspace(0, 1, 11), 0.85
NEVER = -1e4  # The logit of a class without examples


@dataclass(frozen=True)
class Ensemble:
    """The experts, joined into one perceptron.

    Attributes
    ----------
    projections : list of ndarray
        For each context, (feature, component).
    perceptron : Perceptron
        It takes the filters' responses, followed by the components.
    weights : dict
        Each expert's share in it, by name.
    columns : ndarray of COLUMN
        One for each of its inputs.
    """

    projections: list[np.ndarray]
    perceptron: Perceptron
    weights: dict[str, float]
    columns: np.ndarray

    @classmethod
    def fit(cls, sample: PixelSample, class_count: int) -> "Ensemble":
        """The same sample always gives the same ensemble."""
        rng, labelled = np.random.default_rng(0), sample.is_labelled
        present, y = np.unique(sample.classes[labelled], return_inverse=True)
        projections = fit_projections(sample, rng)
        X, columns = projected(sample, projections), projected_columns(sample)
        squares = len(np.unique(sample.places[labelled] // [1, 1, SQUARE, SQUARE], axis=0))
        rows = Rows(X[labelled], y, columns, balanced(y), max(squares / FEW_SQUARES, 1) ** 0.5)
        folds = _folds(y, sample.strokes[labelled])
        joined, weights = _fit_experts(rows, folds, X[~labelled], sample.has_full_masks, rng)

        second = np.zeros((len(joined.second), class_count), np.float32)
        bias = np.full(class_count, NEVER, np.float32)
        second[:, present], bias[present] = joined.second, joined.second_bias
        return cls(projections, joined._replace(second=second, second_bias=bias), weights, columns)

    @property
    def light(self) -> float:
        """How far the light varied in training, on average over the experts."""
        return sum(each.light * self.weights.get(each.name, 0) for each in EXPERTS)

    @property
    def scales(self) -> set[Scale]:
        """Those that some expert sees."""
        return {scale for each in EXPERTS if each.name in self.weights for scale in each.scales}

    def inputs(self, sample: PixelSample) -> np.ndarray:
        return projected(sample, self.projections)


def _fit_experts(
    rows: Rows, folds: np.ndarray, drawn: np.ndarray, has_full_masks: bool, rng: np.random.Generator
) -> tuple[Perceptron, dict[str, float]]:
    """Steps 2 to 5. The `drawn` rows are those of random pixels."""
    parts = [rows[folds != fold] for fold in range(FOLDS)]
    trained = _trained([(each, part) for each in EXPERTS for part in parts], rng, FOLD_EFFORT)
    drafts = {each: trained[at * FOLDS : (at + 1) * FOLDS] for at, each in enumerate(EXPERTS)}
    weights, held_out = _weighed([*drafts.values()], rows, folds, rng)

    def shifted(terms: list[tuple[Perceptron, float]]) -> Perceptron:
        joined = Perceptron.weighted_sum(terms)
        of_strokes = None if has_full_masks else joined.logits(rows.X)
        bias = _share_bias(joined.logits(drawn), held_out, of_strokes, rows.y)
        return joined._replace(second_bias=joined.second_bias + bias)

    used = {e: w for e, w in zip(EXPERTS, weights.tolist(), strict=True) if w}
    wider = rows = replace(rows, richness=max(rows.richness, FINAL_RICHNESS))
    if not has_full_masks:
        teacher = shifted([(each, w / FOLDS) for e, w in used.items() for each in drafts[e]])
        wider = _with_pseudo_labels(rows, drawn, teacher.logits(drawn).argmax(axis=1))
    final = _trained([(each, rows if each.is_local else wider) for each in used], rng)
    shares = {each.name: weight / sum(used.values()) for each, weight in used.items()}
    return shifted([*zip(final, used.values(), strict=True)]), shares


def _trained(
    jobs: list[tuple[Expert, Rows]], rng: np.random.Generator, effort: float = 1
) -> list[Perceptron]:
    """Each has random numbers of its own, so the result does not depend on the threads."""
    rngs = rng.spawn(len(jobs))
    return [*map_threads(lambda at: train_expert(*jobs[at], rngs[at], effort), range(len(jobs)))]


def _weighed(
    drafts: list[list[Perceptron]], rows: Rows, folds: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each expert's weight, and the weighted sum of their logits for the held-out rows.

    They are weighed under slightly changed light, as new images will have. That counts against
    the pixel values, so these are used alone if in the given light they do well, and no worse than
    the sum.
    """
    mean = rows.X.mean(axis=0)
    lit = mean + relit(rows.X - mean, mean, rows.columns["lighting"], HELD_OUT_LIGHT, rng)
    given, changed = (
        np.array([_held_out_logits(e, X, folds) for e in drafts]) for X in (rows.X, lit)
    )
    weights = _stacking_weights(changed, rows.y, folds >= 0)
    joined = np.tensordot(weights, given, 1)
    if _recalls(given[0], rows.y).mean() >= max(_recalls(joined, rows.y).mean(), GOOD_RECALL):
        return np.eye(len(drafts))[0], given[0]
    return weights, joined


def _held_out_logits(drafts: list[Perceptron], X: np.ndarray, folds: np.ndarray) -> np.ndarray:
    logits = np.zeros((len(X), len(drafts[0].second_bias)), np.float32)
    for fold, draft in enumerate(drafts):
        logits[folds == fold] = draft.logits(X[folds == fold])
    return logits


def _recalls(logits: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.bincount(y, logits.argmax(axis=1) == y) / np.bincount(y)


def _with_pseudo_labels(rows: Rows, X: np.ndarray, y: np.ndarray) -> Rows:
    """They count as much as the strokes."""
    weights = np.append(rows.weights, balanced(y))
    return replace(rows, X=np.vstack([rows.X, X]), y=np.append(rows.y, y), weights=weights)


def _folds(y: np.ndarray, strokes: np.ndarray) -> np.ndarray:
    """A class's only stroke is cut up. Its only pixel is never held out, and has -1."""
    folds = deal_folds(y, strokes, FOLDS)
    for each in range(y.max() + 1):
        if not folds[own := np.flatnonzero(y == each)].any():
            folds[own] = np.arange(len(own)) * FOLDS // len(own) if len(own) > 1 else -1
    return folds


def _stacking_weights(logits: np.ndarray, y: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """The most likely ones, given the experts' `logits` as (expert, row, class)."""
    from scipy.optimize import minimize

    equal = np.full(len(EXPERTS), 1 / len(EXPERTS))
    if not tested.any():
        return equal
    logits = np.ascontiguousarray(logits.swapaxes(1, 2))  # NumPy is slow along a short last axis.
    truth, balance = np.equal.outer(np.arange(y.max() + 1), y), tested * balanced(y)
    balance /= balance.sum()
    lasso = LASSO * np.array([max(expert.scales) > Scale.SPECTRUM for expert in EXPERTS])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities = softmax(np.tensordot(weights, logits, 1), axis=0)
        value = lasso @ weights - balance @ np.log((probabilities * truth).sum(axis=0))
        return value, lasso + np.tensordot(logits, (probabilities - truth) * balance)

    weights = minimize(loss, equal, jac=True, bounds=[(1e-6, None)] * len(equal), tol=1e-5).x
    # Weights that sum to less than 1 would leave the map to the classes' shares alone.
    weights /= min(weights.sum(), 1)
    return np.where(weights >= LEAST_WEIGHT, weights, 0)


def _share_bias(
    drawn: np.ndarray, held_out: np.ndarray, of_strokes: np.ndarray | None, y: np.ndarray
) -> np.ndarray:
    """What to add to the logits, given those of `drawn` pixels and of the labelled ones.

    Bayes' rule would add the logarithms of the classes' shares, and wipe out a rare, doubtful
    class. So they are scaled to give the best IoU on the `held_out` pixels, weighted to those
    shares. The map must still follow the strokes, for corrections make a rare class seem rarer.
    """
    shares = estimate_shares(softmax(drawn), SHARE_ROUNDS)
    weights = shares[y] * balanced(y)

    def held_out_iou(bias: np.ndarray) -> float:
        given = (held_out + bias).argmax(axis=1)
        right = np.bincount(y, weights * (given == y))
        return np.mean(right / (shares + np.bincount(given, weights, len(shares)) - right))

    biases = np.outer(SHARE_POWERS, np.log(shares)).astype(np.float32)
    if of_strokes is not None:
        recalls = np.array([_recalls(of_strokes + bias, y).min() for bias in biases])
        biases = biases[recalls >= KEPT_RECALL * recalls.max()]
    return max(biases, key=held_out_iou)

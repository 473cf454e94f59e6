"""Small perceptrons that each see the features of some scales.

Strokes cover few places, which a network would learn by heart. So it is trained under noise, and
under changes of light.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from entrotex.kernels.descent import Batches, descended
from entrotex.learn.extractors.dense.filters import Lighting, Scale
from entrotex.learn.segment.perceptron import Perceptron

LEAST_SPREAD = 0.02  # Keeps a feature that is constant in training from running wild later.
GAIN, OFFSET = 0.3, 50.0  # Standard deviations of light: of the gain's logarithm; in grey levels
FILTER_NOISE, CONTEXT_NOISE = 0.3, 1.7  # In standard deviations within the classes
STEPS, BATCH, RATE = 200, 128, 0.02
SHOWN_ROWS = 4096  # Each in a light of its own. Batches are runs of these, under ever other noise.


class Expert(NamedTuple):
    """A perceptron's recipe.

    Attributes
    ----------
    name : str
    scales : tuple of Scale
        Of the features that it sees.
    light : float
        How far the light varies in training, as a multiple of `GAIN` and `OFFSET`.
    hidden : int
        The number of hidden units.
    decay : float
        Of the weights.
    """

    name: str
    scales: tuple[Scale, ...]
    light: float
    hidden: int
    decay: float

    @property
    def is_local(self) -> bool:
        return max(self.scales) <= Scale.LOCAL


EXPERTS = (
    Expert("pixel values", (Scale.SPECTRUM,), 0.0, 16, 0.0005),
    Expert("local detail", (Scale.SPECTRUM, Scale.LOCAL), 1.0, 16, 0.0005),
    Expert("texture", (Scale.SPECTRUM, Scale.LOCAL, Scale.TEXTURE, Scale.CONTEXT), 1.0, 32, 0.005),
    Expert("wider context", (Scale.SURROUND,), 0.0, 12, 0.005),
)


@dataclass(frozen=True)
class Rows:
    """What an expert is trained on.

    Attributes
    ----------
    X : ndarray, (row, feature)
    y : ndarray
        Each row's class, from 0. No class is missing.
    columns : ndarray of COLUMN
        One for each feature.
    weights : ndarray
        How often each row is shown, relative to the others.
    richness : float
        1 for strokes. Rows that cover more places need less noise, and repay longer training.
    """

    X: np.ndarray
    y: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    richness: float

    def __getitem__(self, rows: np.ndarray) -> "Rows":
        return replace(self, X=self.X[rows], y=self.y[rows], weights=balanced(self.y[rows]))


def balanced(y: np.ndarray) -> np.ndarray:
    """Weights under which every class counts as 1."""
    return 1 / np.bincount(y)[y]


def train_expert(
    expert: Expert, rows: Rows, rng: np.random.Generator, effort: float = 1
) -> Perceptron:
    """It takes all the features as they are. Less `effort` gives fewer and smaller batches."""
    length, batch = rows.richness**2 * effort, round(BATCH * effort)
    seen = np.isin(rows.columns["scale"], expert.scales)
    X, columns = rows.X.compress(seen, axis=1), rows.columns[seen]
    mean, is_context = X.mean(axis=0), columns["scale"] >= Scale.CONTEXT
    picks = rng.choice(len(X), round(SHOWN_ROWS * length), p=rows.weights / rows.weights.sum())
    shown, y = relit(X[picks] - mean, mean, columns["lighting"], expert.light, rng), rows.y[picks]

    some = shown[: SHOWN_ROWS // 2], y[: SHOWN_ROWS // 2]
    spread = np.where(is_context, 1, class_spread(*some))
    deviation = np.where(is_context, CONTEXT_NOISE, FILTER_NOISE * spread) / rows.richness
    noise = rng.standard_normal((4 * batch, len(mean)), np.float32) * deviation
    # Bands are much alike, and Adam would be slow to find the small differences that decide.
    scaling = _whitening(*some, deviation) if expert.is_local else 1 / spread
    scale = np.matmul if expert.is_local else np.multiply

    steps = round(STEPS * length)
    starts = rng.integers([len(shown) - batch, len(noise) - batch], size=(steps, 2))
    batches = Batches(scale(shown, scaling), y, scale(noise, scaling), starts, batch)
    rates = RATE / effort * np.linspace(2, 0, steps, endpoint=False).clip(max=1)
    start = Perceptron.start(len(mean), expert.hidden, rows.y.max() + 1, rng)
    trained = Perceptron(*descended(start, batches, rates, expert.decay / rows.richness))

    first = np.zeros((len(seen), expert.hidden), np.float32)
    first[seen] = scale(trained.first.T, scaling).T
    return trained._replace(first=first, first_bias=trained.first_bias - mean @ first[seen])


def class_spread(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each feature's standard deviation within the classes."""
    return _residuals(X, y).std(axis=0) + LEAST_SPREAD


def relit(
    X: np.ndarray, mean: np.ndarray, lighting: np.ndarray, light: float, rng: np.random.Generator
) -> np.ndarray:
    """Rows less their `mean`, each as a random gain and offset of its image would change it."""
    if not light:
        return X
    log_gain, offset = light * rng.standard_normal((2, len(X)), np.float32)
    log_gain *= GAIN
    is_bright, is_proportional = lighting == Lighting.BRIGHTNESS, lighting == Lighting.PROPORTIONAL
    amounts = np.column_stack([np.expm1(log_gain), log_gain, offset])
    # Brightness grows about its mean, and a contrast about zero.
    shifts = [mean * is_proportional, lighting == Lighting.LOGARITHMIC, OFFSET * is_bright]
    lit = amounts[:, :1] * (is_bright | is_proportional).astype(np.float32)
    lit *= X
    lit += X
    lit += amounts @ np.array(shifts, np.float32)
    return lit


def _residuals(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row less the mean of its class."""
    members = np.equal.outer(np.arange(y.max() + 1), y).astype(np.float32)
    return X - (members @ X / members.sum(axis=1, keepdims=True).clip(1))[y]


def _whitening(X: np.ndarray, y: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The symmetric matrix that whitens the covariance within the classes, with the noise."""
    residuals = _residuals(X, y).astype(float)
    values, vectors = np.linalg.eigh(residuals.T @ residuals / len(X) + np.diag(noise**2))
    return (vectors / np.sqrt(values) @ vectors.T).astype(np.float32)

"""Find copies of an image, also when resized, saved again as JPEG, mirrored or turned."""

import math

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from entrotex.learn.heads.labels import kinds

# Between thumbnails of mean 0 and length 1, this is a correlation of 0.98.
NEAR = 0.2
# Images of one regular pattern all look alike. Copies are much nearer than the next best.
NEIGHBOURS = 10
CONTRAST = 0.25
FEWEST_TO_COMPARE = 3
ANY_CLASS = -1  # The label of an unlabelled image.


def find_copies(fingerprints: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A number for each of the survey's fingerprints, which copies share."""
    _, firsts, exact = np.unique(fingerprints["hash"], return_index=True, return_inverse=True)
    if len(firsts) < FEWEST_TO_COMPARE:
        return exact
    thumbnails = fingerprints["thumbnail"][firsts].astype(np.float64)
    thumbnails -= thumbnails.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(thumbnails, axis=1, keepdims=True)
    thumbnails /= np.where(lengths > 0, lengths, 1)

    turned = _near_pairs(_upright(thumbnails))
    # Turning an image may well change its class, as it does for stripes.
    one, other = y[firsts][turned]
    turned = turned[:, (one == other) | (np.minimum(one, other) == ANY_CLASS)]
    starts, ends = np.hstack([_near_pairs(thumbnails), turned])
    near = _components(starts, ends, len(firsts))[exact]

    # Where a whole class of three or more looks the same, that is what the class looks like.
    y = y - ANY_CLASS
    varied = (kinds(near, within=y) > 1) | (kinds(exact, within=y) < FEWEST_TO_COMPARE)
    varied[0] = True
    return joined(exact, np.where(varied[y], near, len(y) + exact))


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The smallest groups that split no group of either numbering."""
    offset = first.max() + 1
    return _components(first, second + offset, offset + second.max() + 1)[first]


def conflicts(copies: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """The indices of each set of copies that has more than one label."""
    return [np.flatnonzero(copies == each) for each in np.flatnonzero(kinds(y, copies) > 1)]


def _near_pairs(thumbnails: np.ndarray) -> np.ndarray:
    """Two rows of indices. A blank image is near no other."""
    search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(thumbnails) - 1))
    distances, neighbours = search.fit(thumbnails).kneighbors()
    is_near = distances < np.minimum(NEAR, CONTRAST * distances[:, -1:])
    rows, ranks = np.nonzero(is_near & thumbnails.any(axis=1, keepdims=True))
    return np.array([rows, neighbours[rows, ranks]])


def _upright(thumbnails: np.ndarray) -> np.ndarray:
    """Each in the one of its eight orientations that best matches a fixed pattern."""
    side = math.isqrt(thumbnails.shape[1])
    places = np.arange(side**2).reshape(side, side)
    orders = np.array(
        [np.rot90(each, turns).ravel() for each in (places, places.T) for turns in range(4)]
    )
    pattern = np.random.default_rng(0).normal(size=side**2)
    matches = [thumbnails[:, order] @ pattern for order in orders]
    return np.take_along_axis(thumbnails, orders[np.argmax(matches, axis=0)], axis=1)


def _components(starts: np.ndarray, ends: np.ndarray, count: int) -> np.ndarray:
    links = coo_array((np.ones(len(starts)), (starts, ends)), shape=(count, count))
    return connected_components(links, directed=False)[1]

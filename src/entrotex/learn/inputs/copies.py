"""Find images that are copies of one another, also when resized or saved again as JPEG."""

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


def find_copies(fingerprints: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A number for each of the survey's fingerprints, which copies share."""
    _, firsts, exact = np.unique(fingerprints["hash"], return_index=True, return_inverse=True)
    if len(firsts) < 3:
        return exact
    thumbnails = fingerprints["thumbnail"][firsts].astype(np.float64)
    thumbnails -= thumbnails.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(thumbnails, axis=1, keepdims=True)
    thumbnails /= np.where(lengths > 0, lengths, 1)
    distances, neighbours = (
        NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(firsts) - 1)).fit(thumbnails).kneighbors()
    )
    rows, ranks = np.nonzero(
        (distances < np.minimum(NEAR, CONTRAST * distances[:, -1:])) & (lengths > 0)
    )
    near = _components(rows, neighbours[rows, ranks], len(firsts))[exact]

    # Where a whole class of three or more looks the same, that is what the class looks like.
    varied = ((kinds(near, within=y) > 1) | (kinds(exact, within=y) < 3))[y]
    return joined(exact, np.where(varied, near, len(y) + exact))


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The smallest groups that split no group of either numbering."""
    offset = first.max() + 1
    return _components(first, second + offset, offset + second.max() + 1)[first]


def conflicts(copies: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """The indices of each set of copies that has more than one label."""
    return [np.flatnonzero(copies == each) for each in np.flatnonzero(kinds(y, copies) > 1)]


def _components(starts: np.ndarray, ends: np.ndarray, count: int) -> np.ndarray:
    links = coo_array((np.ones(len(starts)), (starts, ends)), shape=(count, count))
    return connected_components(links, directed=False)[1]

"""Find copies of an image, also when resized, saved again as JPEG, mirrored or turned.

Two images are copies if their pixels are equal, or if their thumbnails nearly are and their fine
detail agrees. Thumbnails alone would join different exposures from a fixed camera.
"""

import hashlib

import numpy as np
import PIL.Image

from entrotex.arrays.image import Image
from entrotex.learn.groups import count_distinct

THUMBNAIL_SIDE, DETAIL_SIDE = 16, 32
FINGERPRINT = np.dtype(
    [
        ("hash", "S32"),
        ("thumbnail", "f4", (THUMBNAIL_SIDE, THUMBNAIL_SIDE)),
        ("detail", "i1", (DETAIL_SIDE, DETAIL_SIDE)),
    ]
)
MOST_DISTANCE = 0.2  # Between thumbnails of mean 0 and length 1: a correlation of 0.98.
# Images of one regular pattern all look alike, so a copy must be far nearer than the tenth.
NEIGHBOURS, MOST_DISTANCE_RATIO = 10, 0.25
LEAST_DETAIL_CORRELATION = 0.5  # JPEG at quality 50 leaves more; unrelated textures reach 0.1.
FEWEST_TO_COMPARE = 3
ANY_CLASS = -1  # The label of an unlabelled image.


def fingerprint(image: Image) -> np.ndarray:
    """What `find_copies` needs of an image: a hash of its pixels, a thumbnail and its detail."""
    values, excluded = image.read()
    values = np.atleast_3d(values)
    if excluded is not None:
        values = np.where(excluded[..., None], values[~excluded].min(), values)
    # The hashes order the images for random splits: changing them changes every seed's splits.
    shape = values.shape[:2] if image.band_count == 1 else values.shape
    content = hashlib.sha256(repr(shape).encode())
    content.update(np.ascontiguousarray(values).data)
    band = values[..., image.band_count // 2]
    if band.dtype == np.float64:  # It might overflow 32 bits.
        band = band / (np.abs(band).max() or 1)
    picture = PIL.Image.fromarray(band.astype(np.float32))
    thumbnail = picture.resize((THUMBNAIL_SIDE,) * 2, PIL.Image.Resampling.BOX)
    return np.array((content.digest(), np.asarray(thumbnail), _detail(picture)), FINGERPRINT)


def find_copies(fingerprints: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Give each image a group number, which its copies share.

    Parameters
    ----------
    fingerprints : ndarray of FINGERPRINT
    y : ndarray of int
        Each image's class, or `ANY_CLASS`.

    Returns
    -------
    ndarray of int
    """
    _, firsts, exact = np.unique(fingerprints["hash"], return_index=True, return_inverse=True)
    if len(firsts) < FEWEST_TO_COMPARE:
        return exact
    thumbnails = fingerprints["thumbnail"][firsts].astype(np.float64)
    thumbnails -= thumbnails.mean(axis=(1, 2), keepdims=True)
    lengths = np.linalg.norm(thumbnails, axis=(1, 2), keepdims=True)
    thumbnails /= np.where(lengths > 0, lengths, 1)

    turned = _near_pairs(_upright(thumbnails))
    # Turning an image may well change its class, as it does for stripes.
    one, other = y[firsts][turned]
    turned = turned[:, (one == other) | (np.minimum(one, other) == ANY_CLASS)]
    pairs = np.hstack([_near_pairs(thumbnails), turned])
    starts, ends = pairs[:, _details_agree(*fingerprints["detail"][firsts[pairs]])]
    near = _components(starts, ends, len(firsts))[exact]

    # Where a whole class of three or more looks the same, that is what the class looks like.
    y = y - ANY_CLASS
    varied = (count_distinct(near, y) > 1) | (count_distinct(exact, y) < FEWEST_TO_COMPARE)
    varied[0] = True
    return joined(exact, np.where(varied[y], near, len(y) + exact))


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The smallest groups that split no group of either numbering."""
    offset = first.max() + 1
    return _components(first, second + offset, offset + second.max() + 1)[first]


def joined_by_copies(fingerprints: np.ndarray, y: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    """From the number of each part's whole, such as a slice's scan, others that copies share.

    Unrelated wholes may have equal blank parts, so those count only where there are no others.
    """
    flat = fingerprints["thumbnail"].reshape(len(wholes), -1)
    is_blank = np.isclose(flat, flat[:, :1], atol=0).all(axis=1)
    is_blank &= ~fingerprints["detail"].any(axis=(1, 2))
    is_ignored = is_blank & np.isin(wholes, wholes[~is_blank])
    copies = find_copies(fingerprints, y)
    return joined(np.where(is_ignored, copies.max() + 1 + np.arange(len(y)), copies), wholes)


def conflicts(copies: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """The indices of each set of copies that has more than one label."""
    mixed = np.flatnonzero(count_distinct(y, within=copies) > 1)
    return [np.flatnonzero(copies == each) for each in mixed]


def _detail(picture: PIL.Image.Image) -> np.ndarray:
    """The signs of the mixed second differences, in which a strong edge counts no more than a
    faint thread, and uneven light not at all. They are 0 where the picture is flat."""
    small = picture.resize((DETAIL_SIDE + 1,) * 2, PIL.Image.Resampling.BILINEAR)
    values = np.asarray(small, np.float64)
    differences = np.diff(np.diff(values, axis=0), axis=1)
    rounding = 4 * np.finfo(np.float32).eps * np.abs(values).max()
    return np.sign(differences) * (np.abs(differences) > rounding)


def _details_agree(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pair, whether they correlate in some orientation. Mirroring flips the signs."""
    products = [np.sum(first * each, axis=(1, 2)) for each in _orientations(second)]
    counts = np.count_nonzero(first, axis=(1, 2)) * np.count_nonzero(second, axis=(1, 2))
    return np.abs(products).max(axis=0) >= LEAST_DETAIL_CORRELATION * np.sqrt(counts)


def _near_pairs(thumbnails: np.ndarray) -> np.ndarray:
    """Two rows of indices. A blank image is near no other."""
    from sklearn.neighbors import NearestNeighbors

    flat = thumbnails.reshape(len(thumbnails), -1)
    search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(flat) - 1))
    distances, neighbours = search.fit(flat).kneighbors()
    is_near = distances < np.minimum(MOST_DISTANCE, MOST_DISTANCE_RATIO * distances[:, -1:])
    rows, ranks = np.nonzero(is_near & flat.any(axis=1, keepdims=True))
    return np.array([rows, neighbours[rows, ranks]])


def _upright(thumbnails: np.ndarray) -> np.ndarray:
    """Each in the one of its eight orientations that best matches a fixed pattern."""
    pattern = np.random.default_rng(0).normal(size=thumbnails.shape[1:])
    orientations = _orientations(thumbnails)
    best = np.argmax([np.tensordot(each, pattern) for each in orientations], axis=0)
    return np.choose(best[:, None, None], orientations)


def _orientations(squares: np.ndarray) -> list[np.ndarray]:
    mirrors = squares, squares.swapaxes(1, 2)
    return [np.rot90(each, turns, axes=(1, 2)) for each in mirrors for turns in range(4)]


def _components(starts: np.ndarray, ends: np.ndarray, count: int) -> np.ndarray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(starts)), (starts, ends)), shape=(count, count))
    return connected_components(links, directed=False)[1]

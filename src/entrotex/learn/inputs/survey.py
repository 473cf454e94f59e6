"""A quick first look at every image: that it can be read, its range, and a fingerprint."""

import hashlib
from collections.abc import Sequence

import numpy as np
from PIL import Image

from entrotex import __version__
from entrotex.errors import InputError
from entrotex.learn.extraction import cache
from entrotex.learn.inputs.eight_bit import ValueRange
from entrotex.learn.inputs.samples import Sample
from entrotex.parallel import map_anywhere
from entrotex.progress import progress

THUMBNAIL_SIDE = 16
CHUNK_IMAGES = 16

QUANTILES = (0, 0.01, 0.99, 1)

# `bounds` are at the QUANTILES; NaN for 8-bit images, whose range is that of their type.
RECORD = np.dtype([("bounds", "f8", len(QUANTILES)), ("hash", "S32"), ("thumbnail", "f4", 256)])


def survey(samples: Sequence[Sample]) -> np.ndarray:
    """A `RECORD` for each sample. If any cannot be read, the error names the first few."""
    chunks = (samples[at : at + CHUNK_IMAGES] for at in range(0, len(samples), CHUNK_IMAGES))
    records: list[np.ndarray | InputError] = []
    with progress("Reading images", len(samples)) as advance:
        for results in map_anywhere(_records, chunks):
            records += results
            advance(len(results))
    if faults := [str(each) for each in records if isinstance(each, InputError)]:
        more = f"; and {len(faults) - 3} more images cannot be used" if len(faults) > 3 else ""
        raise InputError("; ".join(faults[:3]) + more)
    return np.array(records, RECORD)


def learn_range(records: np.ndarray, samples: Sequence[Sample]) -> ValueRange | None:
    """The least and the greatest value in the images that are not 8-bit, if there are any.

    If a few extreme pixels would take most of that range, it is that of the bulk instead.
    """
    deep = np.flatnonzero(~np.isnan(records["bounds"][:, 0]))
    if not len(deep):
        return None
    least, bulk_low, bulk_high, greatest = records["bounds"][deep].T
    low, high = least.min(), greatest.max()
    if 0 < 4 * (bulk_high.max() - bulk_low.min()) < high - low:
        low, high = bulk_low.min(), bulk_high.max()
    squeezed = (greatest > least) & (256 * (greatest - least) < high - low)
    if squeezed.mean() > 0.25:
        flattened, widest = (
            samples[deep[i]].name for i in (squeezed.argmax(), (greatest - least).argmax())
        )
        raise InputError(
            f"{flattened} and {widest} are on different scales: one range, {low:g} to {high:g}, "
            "would flatten the first; save all the images alike, or give --value-range"
        )
    return float(low), float(high)


def _records(samples: Sequence[Sample]) -> list[np.ndarray | InputError]:
    records: list[np.ndarray | InputError] = []
    for sample in samples:
        try:
            key = f"record {__version__} {sample.digest()}"
            record = cache.recall(key)
            if record is None:
                cache.remember(key, record := _record(sample))
            records.append(record)
        except InputError as error:
            records.append(error)
    return records


def _record(sample: Sample) -> np.ndarray:
    pixels, valid = sample.read()
    bounds = np.full(len(QUANTILES), np.nan)
    if pixels.dtype not in (np.uint8, bool):
        counted = pixels if valid is None else pixels[valid]
        bounds[:] = np.quantile(counted, QUANTILES, method="nearest")
    if valid is not None:
        pixels = np.where(valid[..., None], pixels, pixels[valid].min())
    band = pixels[..., pixels.shape[2] // 2]
    if (pixels[..., 0] == band).all() and (pixels[..., -1] == band).all():
        pixels = band  # Grey in three channels is a copy of grey in one.
    content = hashlib.sha256(repr(pixels.shape).encode())
    content.update(np.ascontiguousarray(pixels).data)
    size = (THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    if band.dtype == np.float64:  # It might overflow 32 bits.
        band = band / (np.abs(band).max() or 1)
    thumbnail = Image.fromarray(band.astype(np.float32)).resize(size, Image.Resampling.BOX)
    return np.array((bounds, content.digest(), np.asarray(thumbnail).ravel()), RECORD)

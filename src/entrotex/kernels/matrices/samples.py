"""What lies in each box of a volume, regardless of where: its values, or a histogram of its codes.

As in `layout`, a row of `boxes` is a corner, a shape and an owner; `owners` may be empty.
"""

import math

import numpy as np
from numba import uint64

from entrotex.kernels.instructions import keep_rolled
from entrotex.kernels.jit import helper, kernel

# The rows of `sum_samples`. The first are these percentiles.
PERCENTILES = (0, 10, 25, 50, 75, 90, 100)
(
    COUNT,
    MEAN,
    VARIANCE,
    THIRD_MOMENT,
    FOURTH_MOMENT,
    SQUARES,
    FROM_MEAN,  # the mean absolute deviation from the mean
    FROM_MEDIAN,  # and from the median
    CENTRAL_FROM_MEAN,  # and among the values from the 10th to the 90th percentile
) = range(len(PERCENTILES), SAMPLE_ROWS := len(PERCENTILES) + 9)
_TENTH, _MEDIAN, _NINETIETH = map(PERCENTILES.index, (10, 50, 90))
_CODE_BITS = 20
_CODE_MASK = (1 << _CODE_BITS) - 1


@kernel
def gather(
    values: np.ndarray, owners: np.ndarray, boxes: np.ndarray, out: np.ndarray, counts: np.ndarray
) -> None:
    """Begin each row of `out` with its box's values, less NaN, and end it with infinities."""
    for index in range(len(boxes)):
        box, sample, found = boxes[index], out[index], 0
        for z in range(box[0], box[0] + box[3]):
            for y in range(box[1], box[1] + box[4]):
                for x in range(uint64(box[2]), uint64(box[2] + box[5])):
                    value = sample[uint64(found)] = values[uint64(z), uint64(y), x]
                    found += (value == value) & _owns(owners, box, z, y, x)
        counts[index] = found
        for rest in range(uint64(found), uint64(len(sample))):
            sample[rest] = np.inf


@kernel
def count_codes(codes: np.ndarray, owners: np.ndarray, boxes: np.ndarray, out: np.ndarray) -> None:
    """Add each box's codes to its row of `out`. Negative codes are skipped."""
    for index in range(len(boxes)):
        box, histogram = boxes[index], out[index]
        for z in range(box[0], box[0] + box[3]):
            for y in range(box[1], box[1] + box[4]):
                for x in range(uint64(box[2]), uint64(box[2] + box[5])):
                    code = codes[uint64(z), uint64(y), x]
                    histogram[uint64(max(code, 0))] += (code >= 0) & _owns(owners, box, z, y, x)


@kernel
def list_codes(
    codes: np.ndarray,
    owners: np.ndarray,
    boxes: np.ndarray,
    histogram: np.ndarray,
    listed: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Begin each box's row of `listed` with the codes that it has, and of `counts` with how often.

    Both are zeros, with one place to spare. `histogram` has a zero for each code.
    """
    for index in range(len(boxes)):
        box, row, found = boxes[index], listed[index], 0
        for z in range(box[0], box[0] + box[3]):
            for y in range(box[1], box[1] + box[4]):
                for x in range(uint64(box[2]), uint64(box[2] + box[5])):
                    code = codes[uint64(z), uint64(y), x]
                    if (code >= 0) & _owns(owners, box, z, y, x):
                        row[uint64(found)] = code
                        found += histogram[uint64(code)] == 0
                        histogram[uint64(code)] += 1
        for entry in range(found):
            counts[index, entry], histogram[row[entry]] = histogram[row[entry]], 0


@kernel
def steepest(
    listed: np.ndarray, counts: np.ndarray, histogram: np.ndarray, out: np.ndarray
) -> None:
    """Of each histogram of `list_codes`, the greatest and the least gradient, and where each is.

    `out` is (histogram, 4). A gradient is kept doubled, so that it is whole, and packed with its
    code, so that of equal gradients the first code wins.
    """
    last = len(histogram) - 1
    for index in range(len(listed)):
        codes, own = listed[index], counts[index]
        for entry in range(uint64(len(codes))):
            histogram[uint64(codes[entry])] += own[entry]
        most = least = 2 * (histogram[min(1, last)] - histogram[0]) << _CODE_BITS
        for entry in range(uint64(len(codes))):
            if not own[entry]:
                break
            # Further from any code that occurs, the gradient stays 0.
            for code in range(max(codes[entry] - 1, 1), min(codes[entry] + 2, last) + 1):
                keep_rolled()
                rise = histogram[uint64(min(code + 1, last))] - histogram[uint64(code - 1)]
                rise <<= _CODE_BITS + (code == last)
                most, least = max(most, rise - code), min(least, rise + code)
        out[index, 0], out[index, 1] = -(-most >> _CODE_BITS) / 2, -most & _CODE_MASK
        out[index, 2], out[index, 3] = (least >> _CODE_BITS) / 2, least & _CODE_MASK
        for code in codes:
            histogram[uint64(code)] = 0


@kernel
def scatter(values: np.ndarray, boxes: np.ndarray, out: np.ndarray) -> None:
    """Write each box's value at its corner."""
    for index in range(uint64(len(boxes))):
        box = boxes[index]
        out[uint64(box[0]), uint64(box[1]), uint64(box[2])] = values[index]


@helper
def _owns(owners: np.ndarray, box: np.ndarray, z: int, y: int, x: int) -> bool:
    return not len(owners) or owners[uint64(z), uint64(y), x] == box[6]


@kernel
def sum_samples(samples: np.ndarray, counts: np.ndarray, out: np.ndarray) -> None:
    """Each row of `samples` begins with so many values, in order. `out` is (row, sample)."""
    for index in range(len(samples)):
        values, sums = samples[index, : counts[index]], out[:, index]
        sums[COUNT] = count = len(values)
        if not count:
            continue
        for row in range(len(PERCENTILES)):
            position = (count - 1) * PERCENTILES[row] / 100
            below, above = values[math.floor(position)], values[math.ceil(position)]
            sums[row] = below + (above - below) * (position - math.floor(position))
        first, end = 0, count
        while first < end and values[first] < sums[_TENTH]:
            first += 1
        while first < end and values[end - 1] > sums[_NINETIETH]:
            end -= 1
        median, central = sums[_MEDIAN], values[first:end]

        # From the median, so that equal values have exactly their own mean.
        above_median, sums[FROM_MEDIAN] = _deviations(values, median)
        sums[MEAN] = mean = median + above_median
        sums[CENTRAL_FROM_MEAN] = _deviations(central, median + _deviations(central, median)[0])[1]
        first_moment = second = third = fourth = squares = 0.0
        for value in values:
            deviation = value - mean
            first_moment += abs(deviation)
            second += deviation * deviation
            third += deviation * deviation * deviation
            fourth += (deviation * deviation) ** 2
            squares += value * value
        sums[FROM_MEAN], sums[VARIANCE] = first_moment / count, second / count
        sums[THIRD_MOMENT], sums[FOURTH_MOMENT], sums[SQUARES] = (
            third / count,
            fourth / count,
            squares,
        )


@helper
def _deviations(values: np.ndarray, centre: float) -> tuple[float, float]:
    """The mean of value − centre, and of its magnitude."""
    signed = absolute = 0.0
    for value in values:
        signed += value - centre
        absolute += abs(value - centre)
    return signed / len(values), absolute / len(values)

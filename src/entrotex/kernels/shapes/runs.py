"""Objects as runs of pixels along the rows.

A run is the range from its start to its stop in a flattened grid that has a spare column and a
spare row, so that a step off the grid never lands in a run. `strides` are those of a slice and a
row, and `steps` lead to the same column of each neighbouring row. Runs are in rising order.
"""

import math

import numpy as np

from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.shapes.moments import add_run


@helper
def _index(pixel: int, strides: tuple[int, int]) -> tuple[int, int, int]:
    return pixel // strides[0], pixel % strides[0] // strides[1], pixel % strides[1]


@helper
def _root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel
def number_components(
    starts: np.ndarray,
    stops: np.ndarray,
    values: np.ndarray,
    steps: np.ndarray,
    reach: int,
    numbers: np.ndarray,
) -> None:
    """Number the connected runs of equal value from 0. With a `reach` of 1, corners connect.

    `numbers` comes in as 0, 1, 2, and so on.
    """
    for step in steps:
        first = 0
        for run in range(len(starts)):
            while first < len(starts) and stops[first] + reach <= starts[run] + step:
                first += 1
            for other in range(first, len(starts)):
                if starts[other] >= stops[run] + step + reach:
                    break
                if values[other] == values[run]:
                    one, another = _root(numbers, run), _root(numbers, other)
                    numbers[max(one, another)] = min(one, another)
    count = 0
    for run in range(len(starts)):  # A parent comes before its children, so it has its number.
        is_root = numbers[run] == run
        numbers[run] = count if is_root else numbers[numbers[run]]
        count += is_root


@kernel
def sum_moments_and_boxes(
    starts: np.ndarray,
    stops: np.ndarray,
    bounds: np.ndarray,
    strides: tuple[int, int],
    sums: np.ndarray,
    boxes: np.ndarray,
) -> None:
    """Add each object's moments to `sums`, and widen its box to hold it."""
    for at in range(len(bounds) - 1):
        for run in range(bounds[at], bounds[at + 1]):
            z, y, x = first = _index(starts[run], strides)
            after = (z + 1, y + 1, x + stops[run] - starts[run])
            add_run(sums[at], z, y, x, after[2])
            for axis in range(3):
                boxes[at, 0, axis] = min(boxes[at, 0, axis], first[axis])
                boxes[at, 1, axis] = max(boxes[at, 1, axis], after[axis])


@kernel
def paint_runs(
    starts: np.ndarray, stops: np.ndarray, values: np.ndarray, pixels: np.ndarray
) -> None:
    for run in range(len(starts)):
        for pixel in range(starts[run], stops[run]):
            pixels[pixel] = values[run]


@kernel
def follow_cycles(following: np.ndarray, order: np.ndarray, cycles: np.ndarray) -> None:
    """List the items cycle by cycle in `order`, and the number of each one's cycle beside it.

    `following` is a permutation, and is used up.
    """
    done = count = 0
    for item in range(len(following)):
        if following[item] < 0:
            continue
        while following[item] >= 0:
            order[done], cycles[done] = item, count
            item = following[item]
            following[order[done]] = -1
            done += 1
        count += 1


@kernel
def measure_lengths(
    starts: np.ndarray,
    stops: np.ndarray,
    bounds: np.ndarray,
    strides: tuple[int, int],
    steps: np.ndarray,
    metrics: np.ndarray,
    distances: np.ndarray,
    scratch: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """The length of the way within each object between its two ends.

    The ends are found by going to the farthest pixel twice. The way between them leads from run
    to run, and is then straightened wherever the object allows. Each of the `metrics` is the Gram
    matrix of an object's pixel axes. `distances` and the 3 rows of `scratch` fit any object's runs.
    """
    for at in range(len(lengths)):
        runs = starts[bounds[at] : bounds[at + 1]], stops[bounds[at] : bounds[at + 1]]
        metric, first = metrics[at], starts[bounds[at]]
        run, last = 0, first
        for _ in range(2):
            first = last
            run, last = _farthest_within(
                runs, strides, steps, metric, run, first, distances, scratch
            )
        way = _straightened(runs, strides, metric, run, last, scratch)
        way += _one_pixel(first, last, strides, metric)
        # Distances from run to run favour the diagonals, so they miss the ends of a plump object.
        for _ in range(3):
            first, last = last, _farthest(runs, strides, metric, last)
        across = _distance(first, last, strides, metric) + _one_pixel(first, last, strides, metric)
        lengths[at] = max(way, across)


Runs = tuple[np.ndarray, np.ndarray]


@helper
def _offset(one: int, other: int, strides: tuple[int, int]) -> tuple[int, int, int]:
    start, end = _index(one, strides), _index(other, strides)
    return end[0] - start[0], end[1] - start[1], end[2] - start[2]


@helper
def _norm(offset: tuple[int, int, int], metric: np.ndarray) -> float:
    total = 0.0
    for row in range(3):
        for column in range(3):
            total += offset[row] * metric[row, column] * offset[column]
    return math.sqrt(total)


@helper
def _distance(one: int, other: int, strides: tuple[int, int], metric: np.ndarray) -> float:
    return _norm(_offset(one, other, strides), metric)


@helper
def _one_pixel(one: int, other: int, strides: tuple[int, int], metric: np.ndarray) -> float:
    """A pixel's length in this direction, which the halves beyond two pixels' centres add."""
    if one == other:
        return math.sqrt(max(metric[1, 1], metric[2, 2]))
    z, y, x = offset = _offset(one, other, strides)
    return _norm(offset, metric) / math.sqrt(z * z + y * y + x * x)


@helper
def _first_beyond(stops: np.ndarray, pixel: int) -> int:
    """The first run that holds this pixel or a later one."""
    low, count = 0, len(stops)
    while count > 1:
        half = count >> 1
        low += half * (stops[low + half - 1] <= pixel)
        count -= half
    return low + (stops[low] <= pixel)


@kernel
def _farthest(runs: Runs, strides: tuple[int, int], metric: np.ndarray, origin: int) -> int:
    """In a straight line."""
    farthest, most = origin, 0.0
    for run in range(len(runs[0])):
        for pixel in (runs[0][run], runs[1][run] - 1):
            distance = _distance(origin, pixel, strides, metric)
            if distance > most:
                farthest, most = pixel, distance
    return farthest


@kernel
def _farthest_within(
    runs: Runs,
    strides: tuple[int, int],
    steps: np.ndarray,
    metric: np.ndarray,
    run: int,
    origin: int,
    distances: np.ndarray,
    scratch: np.ndarray,
) -> tuple[int, int]:
    """Spread from a pixel, nearest run first, and return the farthest run and pixel.

    `scratch` gets the run from which each was entered, and how far along it that was.
    """
    (starts, stops), previous, entries, heap = runs, scratch[0], scratch[1], scratch[2]
    for other in range(len(starts)):
        previous[other] = -1
    previous[run], entries[run], distances[run], heap[0] = run, origin - starts[run], 0, run
    waiting, farthest, most, across = 1, (run, origin), 0.0, math.sqrt(metric[2, 2])
    while waiting:
        run, waiting = heap[0], waiting - 1
        _sift_down(heap, waiting, distances)
        entry = starts[run] + entries[run]
        for pixel in (starts[run], stops[run] - 1):
            distance = distances[run] + across * abs(pixel - entry)
            if distance > most:
                farthest, most = (run, pixel), distance
        for step in steps:
            for other in range(_first_beyond(stops, starts[run] + step - 1), len(starts)):
                if starts[other] > stops[run] + step:
                    break
                if previous[other] < 0:
                    pixel = min(max(entry + step, starts[other]), stops[other] - 1)
                    previous[other], entries[other] = run, pixel - starts[other]
                    distances[other] = distances[run] + _distance(entry, pixel, strides, metric)
                    _sift_up(heap, waiting, other, distances)
                    waiting += 1
    return farthest


@helper
def _sift_up(heap: np.ndarray, at: int, item: int, keys: np.ndarray) -> None:
    while at and keys[heap[(at - 1) >> 1]] > keys[item]:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = item


@helper
def _sift_down(heap: np.ndarray, size: int, keys: np.ndarray) -> None:
    """Put the item that lies just past the heap's end in the place of its first."""
    at, item = 0, heap[size]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and keys[heap[child + 1]] < keys[heap[child]]
        if keys[heap[child]] >= keys[item]:
            break
        heap[at], at = heap[child], child
    heap[at] = item


@kernel
def _straightened(
    runs: Runs,
    strides: tuple[int, int],
    metric: np.ndarray,
    run: int,
    pixel: int,
    scratch: np.ndarray,
) -> float:
    """The length of the way back to the origin, in chords that double while they stay inside."""
    starts, previous, entries = runs[0], scratch[0], scratch[1]
    reached = starts[run] + entries[run]
    length, stride = 0.0, 1
    while previous[run] != run:
        ahead = run
        for _ in range(stride):
            ahead = previous[ahead]
        target = starts[ahead] + entries[ahead]
        if _line_stays_inside(runs, strides, pixel, target) or pixel == reached:
            run, reached, stride = ahead, target, 2 * stride
        else:
            length += _distance(pixel, reached, strides, metric)
            pixel, stride = reached, 1
    return length + _distance(pixel, reached, strides, metric)


@kernel
def _line_stays_inside(runs: Runs, strides: tuple[int, int], one: int, other: int) -> bool:
    """Whether the line between two pixels is all less than a pixel from the object."""
    offset = _offset(one, other, strides)
    count = max(abs(offset[0]), abs(offset[1]), abs(offset[2]))
    for taken in range(1, count):
        z, y, x = offset[0] * taken, offset[1] * taken, offset[2] * taken
        is_near = False
        for depth in range(z // count, -(-z // count) + 1):
            for row in range(y // count, -(-y // count) + 1):
                line = one + depth * strides[0] + row * strides[1]
                run = _first_beyond(runs[1], line + x // count)
                is_near |= run < len(runs[0]) and runs[0][run] <= line - (-x // count)
        if not is_near:
            return False
    return True

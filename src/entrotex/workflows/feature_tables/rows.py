"""Measure mosaics of crops, and collect the table's rows."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from entrotex.errors import concerning
from entrotex.io.tables import Row
from entrotex.texture.preparation.discretisation import bins_for, common_span
from entrotex.texture.region_table import RegionTable, measure_cutout
from entrotex.workflows.feature_tables.crops import Mosaic, RowKey
from entrotex.workflows.ranges import MOST_BEYOND, Spans, beyond_like, pooled

_ROWS_AT_ONCE, _BYTES_IN_MEMORY = 64, 1 << 22


class _Block(NamedTuple):
    """Some columns of many rows. With `bins`, that is the start of the names of their bins."""

    rank: tuple[int, ...]
    names: tuple[str, ...]
    table: RegionTable
    suffix: str
    bins: str | None
    cells: tuple[tuple[str, object], ...]


# For each row, its key and where its cells lie: in some blocks, at an index.
Measured = dict[tuple[int, ...], tuple[RowKey, list[tuple[list[_Block], int]]]]


def spans_of(mosaics: Iterable[Mosaic]) -> Spans:
    """The range of what is counted, for each kind of pixel."""
    return pooled(
        {job.kind: common_span([cutout], job.columns[-1].channel.settings.binning)}
        for job, _, cutout in mosaics
        if job.needs_range
    )


def measured(mosaics: Iterable[Mosaic], spans: Spans) -> Measured:
    """With bins that cover `spans`, where the settings do not fix them."""
    rows: Measured = {}
    for job, keys, cutout in mosaics:
        blocks = []
        for rank, suffix, channel, plan in job.columns:
            settings, shared = channel.settings, None
            with concerning(keys[0].names["path"]):
                if not settings.own_bins:
                    span = settings.binning.fixed_span(job.dtype) or spans.get(job.kind)
                    shared = bins_for(span, settings)
                table = measure_cutout(cutout, channel, plan, shared)
            if job.is_like and shared and plan.needs_levels:
                shares = enumerate(cutout.shares(shared.beyond(cutout.values)).tolist())
                notes = {row: beyond_like(share) for row, share in shares if share > MOST_BEYOND}
                table = replace(table, flat=notes | table.flat)
            names = tuple(name + suffix + job.suffix for name in table.names)
            # Each filter's own bins follow from its values, and would only crowd the table.
            has_bins = (shared or not channel.prefix) and (
                plan.needs_levels or not plan.needs_geometry
            )
            bins = channel.prefix if has_bins else None
            blocks.append(_Block((job.band, *rank), names, table, job.suffix, bins, job.cells))
        for index, key in enumerate(keys):
            rows.setdefault(key.order, (key, []))[1].append((blocks, index))
    return rows


def _row(key: RowKey, pieces: list[tuple[list[_Block], int]], record: Row) -> Row:
    found = sorted(
        ((block, at) for blocks, at in pieces for block in blocks), key=lambda p: p[0].rank
    )
    ours: Row = {}
    notes = []
    for _, of_band in groupby(found, lambda piece: piece[0].rank[0]):
        counted: Row = {}
        for (_, names, table, suffix, prefix, cells), at in of_band:
            ours.update(zip(names, table.values[:, at].tolist(), strict=True))
            notes += table.notes(at)
            counted[f"pixels{suffix}"] = int(table.pixels[at])
            if prefix is not None:
                bins = table.quantizations[at]
                of_bins = {"levels": bins.levels, "bin_width": bins.bin_width}
                of_bins |= {"range_low": bins.low, "range_high": bins.high}
                counted |= {prefix + n + suffix: v for n, v in of_bins.items() if v is not None}
            record = record | dict(cells) if cells else record
        ours |= counted
    ours |= record | {"note": "; ".join(dict.fromkeys(notes))}
    given = {
        f"given_{name}" if name in ours or name in key.names else name: cell
        for name, cell in key.given.items()
    }
    return key.names | given | ours


class Rows:
    """The rows of a run, in the order of its cases.

    They wait in a temporary file, since any case may still add a column.
    """

    def __init__(self, record: Row) -> None:
        self._record, self._file = record, SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._batches: list[tuple[tuple[int, ...], int]] = []
        self._first_with: dict[tuple[str, ...], tuple[int, ...]] = {}

    def add(self, rows: Measured) -> None:
        for _, of_case in groupby(sorted(rows), lambda order: order[0]):
            while orders := list(islice(of_case, _ROWS_AT_ONCE)):
                batch = [_row(*rows.pop(order), self._record) for order in orders]
                for order, columns in zip(orders, map(tuple, batch), strict=True):
                    self._first_with[columns] = min(order, self._first_with.get(columns, order))
                self._batches.append((orders[0], self._file.tell()))
                pickle.dump(batch, self._file)

    @property
    def columns(self) -> list[str]:
        """In their order of appearance."""
        in_order = sorted(self._first_with, key=self._first_with.__getitem__)
        return list(dict.fromkeys(chain.from_iterable(in_order)))

    def __iter__(self) -> Iterator[Row]:
        """They can be read once."""
        with self._file as file:
            for _, start in sorted(self._batches):
                file.seek(start)
                yield from pickle.load(file)

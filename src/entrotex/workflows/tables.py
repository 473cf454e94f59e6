"""From images on disk to one table of features, whose rows share their bins."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from entrotex.errors import InputError, attempt
from entrotex.io.tables import Row
from entrotex.parallel import map_anywhere
from entrotex.progress import SILENT, Monitor
from entrotex.workflows.cases import Case
from entrotex.workflows.ranges import Spans, pooled
from entrotex.workflows.rows import CaseRows, TableSettings

Result = TypeVar("Result")

# Smaller files are mostly Python's own work, over which threads only get in each other's way.
THREADED_BYTES = 30_000


def measure_cases(
    cases: Sequence[Case],
    settings: TableSettings,
    *,
    workers: int | None = None,
    monitor: Monitor = SILENT,
) -> tuple[list[Row], list[InputError]]:
    """The rows of the cases that can be measured, and what is wrong with the others."""
    files = (path for case in cases for path in case.image.files if path.is_file())
    if workers is None and all(path.stat().st_size < THREADED_BYTES for path in files):
        workers = 1

    def each(task: Callable[[Case], Result], cases: Sequence[Case]) -> list[Result | InputError]:
        outcomes = map_anywhere(partial(_attempt, task), cases, workers)
        return list(monitor.track("Measuring", outcomes, len(cases)))

    is_shared = len(cases) > 1 and settings.common.range_from != "image"
    outcomes = each(partial(_rows_or_spans, settings, is_shared), cases)
    waiting = {at: spans for at, spans in enumerate(outcomes) if isinstance(spans, dict)}
    if waiting:
        task = partial(_rows_within, settings, pooled(waiting.values()))
        for at, outcome in zip(waiting, each(task, [cases[at] for at in waiting]), strict=True):
            outcomes[at] = outcome
    rows = [row for outcome in outcomes if isinstance(outcome, list) for row in outcome]
    return rows, [outcome for outcome in outcomes if isinstance(outcome, InputError)]


def _attempt(task: Callable[[Case], Result], case: Case) -> Result | InputError:
    return attempt(case.name, partial(task, case))


def _rows_or_spans(settings: TableSettings, is_shared: bool, case: Case) -> list[Row] | Spans:
    """The rows at once; or, where the bins depend on the other cases too, this one's share."""
    opened = CaseRows(case, settings)
    return opened.spans() if is_shared and opened.needs_range else opened.rows()


def _rows_within(settings: TableSettings, spans: Spans, case: Case) -> list[Row]:
    return CaseRows(case, settings).rows(spans)

"""What the person at the terminal sees: lines of trouble, and progress bars."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer

from entrotex.errors import InputError
from entrotex.io.text import plain
from entrotex.progress import SILENT, Monitor

__all__ = ["exit_with", "plain", "progress_bar", "say", "warn"]

# The options that are not spelled as the library's arguments are.
_OPTIONS = {"offsets": "offset", "features": "feature", "families": "family", "masks": "mask"}


def say(line: object) -> None:
    """Print one line of results."""
    print(_with_options(line), flush=True)


def warn(line: object) -> None:
    """Print one line on stderr."""
    print(f"entrotex: {_with_options(line)}", file=sys.stderr)


def _with_options(line: object) -> str:
    """Where the library names `an_argument`, name --an-argument."""

    def option(argument: re.Match[str]) -> str:
        return "--" + _OPTIONS.get(argument[1], argument[1]).replace("_", "-")

    return re.sub(r"(?<![^\s(])`([a-z][a-z_0-9]*)`", option, plain(line))


def exit_with(faults: Sequence[InputError]) -> None:
    """Name each entry of a batch that was lost. If any was, the exit status is 1."""
    for fault in faults:
        warn(fault)
    if faults:
        raise typer.Exit(1)


@contextmanager
def progress_bar() -> Iterator[Monitor]:
    """A monitor that draws a bar on stderr, if a person is watching."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield SILENT
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("")

    def report(description: str, done: int, total: int) -> None:
        bar.update(task, description=escape(description), completed=done, total=total)
        # Between steps the bar is gone, so that it never mingles with a line of results.
        if done < total:
            bar.start()
        else:
            bar.stop()

    try:
        yield Monitor(report)
    finally:
        bar.stop()

"""How the process starts and ends: one line for a user's mistake, and no traceback."""

import gc
import io
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import click

from entrotex.cli.terminal import warn
from entrotex.errors import InputError


def run(app: click.Group) -> NoReturn:
    """Run the command that `sys.argv` names, and exit with its status."""
    _prepare()
    status = status_of(app)
    # Spare Python a last search for garbage among everything that was imported.
    gc.freeze()
    sys.exit(status)


def _prepare() -> None:
    # Importing makes many objects and no garbage; collecting less often saves a tenth of the start.
    gc.set_threshold(300_000)
    for number in _stop_signals():  # Unwind, so that drafts are removed.
        signal.signal(number, lambda number, frame: sys.exit(128 + number))
    # What libraries log or warn of is for programmers. Whatever stops the work is raised.
    logging.disable()
    warnings.showwarning = _show_own_warning
    sys.unraisablehook, sys.excepthook = _after_error_in_callback, _show_crash
    # A scheduler may start us with a stream closed.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _stop_signals() -> list[signal.Signals]:
    """Under nohup, a hang-up stays ignored."""
    known = (getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP"))
    return [number for number in known if number and signal.getsignal(number) != signal.SIG_IGN]


@contextmanager
def lines_until_stopped() -> Iterator[Iterator[bytes]]:
    """The lines of stdin, which a signal ends as the end of the input would.

    A camera's stream has no other end, so its outputs are completed before the process exits.
    A second signal stops it at once.
    """
    received: list[int] = []
    is_waiting = False

    def stop(number: int, frame: Any) -> None:
        received.append(number)
        if len(received) > 1:
            sys.exit(128 + number)
        if is_waiting:
            raise EOFError

    def lines() -> Iterator[bytes]:
        nonlocal is_waiting
        stream = iter(sys.stdin.buffer)
        while True:
            try:
                is_waiting = True
                line = b"" if received else next(stream, b"")
                is_waiting = False
            except EOFError:
                return
            if not line:
                return
            yield line

    earlier = {number: signal.signal(number, stop) for number in _stop_signals()}
    try:
        yield lines()
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    if received:
        sys.exit(128 + received[0])


def _show_own_warning(message: Any, category: type, filename: str, *_: Any, **__: Any) -> None:
    # NumPy's warnings, of overflow and the like, are raised in our name too.
    if category is not RuntimeWarning and Path(filename).is_relative_to(Path(__file__).parents[1]):
        warn(message)


def _after_error_in_callback(error: Any) -> None:
    """Libraries' own are not shown. But a signal that arrived in a callback must still stop us."""
    if isinstance(stop := error.exc_value, SystemExit) and isinstance(stop.code, int):
        threading.Timer(0.01, signal.raise_signal, [stop.code - 128]).start()


def _show_crash(kind: Any, error: Any, traceback: Any) -> None:
    if traceback is not None:  # An error in a callback has none.
        sys.__excepthook__(kind, error, traceback)


def status_of(app: click.Group, arguments: list[str] | None = None) -> int:
    """Run a command, and say in one line what stopped it."""
    try:
        status = app(arguments, prog_name="entrotex", standalone_mode=False)
        sys.stdout.flush()
        return status or 0
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "entrotex"
        warn(f"{' '.join(error.format_message().split())} See '{command} --help'.")
        return 2
    except InputError as error:
        warn(error)
    except MemoryError:
        warn("out of memory; close other programs, or use fewer workers or a smaller input")
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            cause = error.strerror or error
            warn(f"{error.filename}: {cause}" if error.filename else cause)
        if error.errno:
            # Python would fail once more at exit, flushing to the closed pipe or the full disk.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1

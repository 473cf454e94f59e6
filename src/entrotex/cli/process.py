"""How the process starts and ends: one line for a user's mistake, and no traceback."""

import gc
import io
import logging
import os
import signal
import sys
import warnings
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
    # Unwind, so that drafts are removed. Under nohup, a hang-up stays ignored.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, frame: sys.exit(128 + number))
    # What libraries log or warn of is for programmers. Whatever stops the work is raised.
    logging.disable()
    warnings.showwarning = _show_own_warning
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _show_own_warning(message: Any, category: type, filename: str, *_: Any, **__: Any) -> None:
    # NumPy's warnings, of overflow and the like, are raised in our name too.
    if category is not RuntimeWarning and Path(filename).is_relative_to(Path(__file__).parents[1]):
        warn(message)


def status_of(app: click.Group, arguments: list[str] | None = None) -> int:
    """Run a command, and say in one line what stopped it."""
    try:
        status = app(arguments, prog_name="entrotex", standalone_mode=False)
        sys.stdout.flush()
        return status or 0
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "entrotex"
        warn(f"{error.format_message()} See '{command} --help'.")
        return 2
    except InputError as error:
        warn(error)
    except MemoryError:
        warn("out of memory; close other programs, or use fewer workers or a smaller input")
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            warn(f"{error.filename}: {error.strerror}" if error.filename else error)
        if error.errno:
            # Python would fail once more at exit, flushing to the closed pipe or the full disk.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1

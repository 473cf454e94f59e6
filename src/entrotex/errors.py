"""The one error that a user's input can cause."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Result = TypeVar("Result")


class InputError(ValueError):
    """A file, folder or argument cannot be used.

    The message is one line that names the culprit, the cause and, where there is one, the remedy.
    The command line prints it without a traceback, and shows an `argument` in backticks as its
    option.
    """


@contextmanager
def concerning(name: object) -> Iterator[None]:
    """Put a file's name before the errors of code that sees only its pixels."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def attempt(name: object, task: Callable[[], Result]) -> Result | InputError:
    """The result of one entry of a batch, or why it has none: it must not cost the others."""
    try:
        return task()
    except InputError as error:
        return error
    except MemoryError:
        return InputError(f"{name} does not fit in the memory that is free")

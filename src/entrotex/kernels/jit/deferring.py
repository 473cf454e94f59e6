"""Names that only the compiler uses, and that would import it."""

from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Any


class Deferred:
    """Stands for `module.name`, or with `arguments` for the result of calling it."""

    def __init__(self, module: str, name: str, *arguments: Any) -> None:
        self._module, self._name, self._arguments = module, name, arguments

    @cached_property
    def value(self) -> Any:
        found = getattr(import_module(self._module), self._name)
        return found(*self._arguments) if self._arguments else found


def resolve(module: ModuleType) -> None:
    """Give a module's deferred names their values."""
    for name, each in list(vars(module).items()):
        if isinstance(each, Deferred):
            setattr(module, name, each.value)

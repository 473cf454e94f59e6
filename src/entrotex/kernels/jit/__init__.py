"""How every kernel is compiled, kept and called.

Importing Numba takes longer than most small jobs, so only `compiling` does it. The machine code is
kept in the `cache`, and later processes load it by `calling`, with LLVM alone.
"""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

from entrotex.kernels.jit import cache
from entrotex.kernels.jit.calling import Caller, flatten, load
from entrotex.kernels.jit.deferring import Deferred

_ONE_AT_A_TIME = threading.Lock()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile for each set of types on first use.

    A kernel takes arrays, numbers, None and tuples of these. It allocates nothing, releases the
    GIL, and returns at most some numbers.
    """
    callers: dict[tuple, Caller] = {}

    @wraps(function)
    def call(*arguments: Any) -> Any:
        types, words = flatten(arguments)
        caller = callers.get(types)
        if caller is None:
            with _ONE_AT_A_TIME:
                caller = callers.get(types) or _caller(function, arguments, types, words)
                callers[types] = caller
        return caller(arguments, words)

    return call


def helper(function: Callable[..., Any]) -> Any:
    """Compile as part of a kernel."""
    return Deferred("entrotex.kernels.jit.compiling", "inlined", function)


def _caller(function: Callable[..., Any], arguments: tuple, types: tuple, words: list) -> Caller:
    code = cache.read(function, types)
    if code is None:
        from entrotex.kernels.jit import compiling

        code = compiling.machine_code(function, arguments)
        if code is None:
            return compiling.through_numba(function)
        cache.write(function, types, code)
    return load(code, words)

"""Load a kernel's machine code, and call it through ctypes.

Its entry takes a buffer of 64-bit *words*: each number among the arguments, and the address of each
array's Python object. It writes its results over the first of them.
"""

import ctypes
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

ENTRY = "entry"
# Takes the arguments and their words.
Caller = Callable[[tuple, list], Any]


class MachineCode(NamedTuple):
    """Two object files, and the format of the results as `struct` takes it."""

    entry: bytes
    body: bytes
    results: bytes


def flatten(arguments: tuple) -> tuple[tuple, list]:
    """All that decides how a kernel is compiled for these arguments, and their words."""
    types: list = []
    words: list = []
    _flatten(arguments, types, words)
    return tuple(types), words


def _flatten(values: tuple, types: list, words: list) -> None:
    for value in values:
        if isinstance(value, np.ndarray):
            types += value.dtype, value.ndim, value.flags.c_contiguous
            words.append(id(value))
        elif isinstance(value, tuple):
            types += type(value), len(value)
            _flatten(value, types, words)
        else:
            types.append(type(value))
            words.append(0 if value is None else value)


def target_machine() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(opt=0, jit=True)


def load(code: MachineCode, words: list) -> Caller:
    """For arguments whose words are like these."""
    from llvmlite import binding

    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), target_machine())
    for each in (code.body, code.entry):
        engine.add_object_file(binding.ObjectFileRef.from_data(each))
    engine.finalize_object()
    entry = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p)(engine.get_function_address(ENTRY))
    engine.detach()  # The code stays until the process ends, as other threads may be in it.
    given, results = struct.Struct("".join(map(_format, words))), struct.Struct(code.results)
    new_buffer = ctypes.c_int64 * max(len(words), len(code.results))

    def call(arguments: tuple, words: list) -> Any:
        buffer = new_buffer()
        given.pack_into(buffer, 0, *words)
        if not entry(buffer):
            raise RuntimeError("a kernel was given arrays that do not fit each other")
        found = results.unpack_from(buffer)
        return found[0] if len(found) == 1 else found or None

    return call


def _format(word: Any) -> str:
    if isinstance(word, bool | np.bool_):
        return "?7x"
    return "d" if isinstance(word, float | np.floating) else "q"

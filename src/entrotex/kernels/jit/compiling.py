"""Compile a kernel with Numba, into machine code that runs without it.

Some of what is used here is internal to Numba. Without it, kernels are compiled anew in each
process and called through Numba, with the same results.
"""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types

from entrotex.kernels.jit.cache import modules_behind
from entrotex.kernels.jit.calling import ENTRY, Caller, MachineCode, target_machine
from entrotex.kernels.jit.deferring import resolve

_WORD = ir.IntType(64)
# NumPy's PyArrayObject: the header of any object, then its data, axes, shape and strides.
_DATA, _SHAPE, _STRIDES = (object.__basicsize__ // 8 + field for field in (0, 2, 3))
_CALLS_NUMBA = re.compile(r'^declare .*@"?(numba_|NRT_|Py)', re.MULTILINE)


def _known(**options: bool) -> dict[str, bool]:
    """Those of Numba's undocumented options that this version has."""
    try:
        from numba.core.cpu import CPUTargetOptions
    except ImportError:
        return {}
    return {name: value for name, value in options.items() if hasattr(CPUTargetOptions, name)}


# Kernels allocate nothing, so they need no reference counting, which is slow in inner loops.
_OPTIONS = {"error_model": "numpy"} | _known(_nrt=False, no_cfunc_wrapper=True)
_NOT_FOR_PYTHON = _OPTIONS | _known(no_cpython_wrapper=True)


def inlined(function: Callable[..., Any]) -> Any:
    return numba.njit(function, forceinline=True, **_NOT_FOR_PYTHON)


def through_numba(function: Callable[..., Any]) -> Caller:
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    return lambda arguments, words: compiled(*arguments)


def machine_code(function: Callable[..., Any], arguments: tuple) -> MachineCode | None:
    """For arguments like these; None if it would need Numba to run."""
    for module in modules_behind(function.__module__):
        resolve(sys.modules[module])
    signature = tuple(map(_type_of, arguments))
    dispatcher = numba.njit([signature], **_NOT_FOR_PYTHON)(function)
    if not _CALLS_NUMBA.search(dispatcher.inspect_llvm(signature)):
        with suppress(Exception):
            compiled = dispatcher.overloads[signature]
            _, _, (body, _) = compiled.library.serialize_using_object_code()
            entry, results = _entry(compiled)
            return MachineCode(target_machine().emit_object(entry), body, results)
    return None


def _type_of(value: Any) -> Any:
    """As Numba's, without the differences that `calling.flatten` ignores."""
    if isinstance(value, np.ndarray):
        layout = "C" if value.flags.c_contiguous else "A"
        return types.Array(numba.from_dtype(value.dtype), value.ndim, layout)
    if isinstance(value, tuple):
        return types.BaseTuple.from_types([*map(_type_of, value)], type(value))
    return numba.typeof(value)


def _entry(compiled: Any) -> tuple[Any, bytes]:
    """The function that `calling` describes, and the format of its results."""
    context, signature = compiled.target_context, compiled.signature
    module = context.create_module(ENTRY)
    entry = ir.Function(module, ir.FunctionType(ir.IntType(8), [_WORD.as_pointer()]), ENTRY)
    builder, (buffer,) = ir.IRBuilder(entry.append_basic_block()), entry.args
    words = (_word(builder, buffer, index) for index in count())
    arguments = [_argument(context, builder, kind, words) for kind in signature.args]
    body, returned = context.declare_function(module, compiled.fndesc), signature.return_type
    status, value = context.call_conv.call_function(
        builder, body, returned, signature.args, arguments
    )
    formats = b""
    for index, (number, kind) in enumerate(_results(builder, value, returned)):
        formats += b"d" if isinstance(kind, types.Float) else b"q"
        number = context.cast(builder, number, kind, _as_word(kind))
        builder.store(builder.bitcast(number, _WORD), builder.gep(buffer, [_WORD(index)]))
    builder.ret(builder.zext(status.is_ok, ir.IntType(8)))
    return binding.parse_assembly(str(module)), formats


def _argument(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    if isinstance(kind, types.BaseTuple):
        members = [_argument(context, builder, each, words) for each in kind]
        return context.make_tuple(builder, kind, members)
    word = next(words)
    if isinstance(kind, types.Array):
        return _array(context, builder, kind, word)
    if kind == types.none:
        return context.get_dummy_value()
    if kind == types.boolean:
        return builder.trunc(word, ir.IntType(1))
    number = builder.bitcast(word, context.get_value_type(_as_word(kind)))
    return context.cast(builder, number, _as_word(kind), kind)


def _array(context: Any, builder: Any, kind: Any, address: Any) -> Any:
    def words_at(address: Any, indices: Any) -> list[Any]:
        start = builder.inttoptr(address, _WORD.as_pointer())
        return [_word(builder, start, index) for index in indices]

    data, shape, strides = words_at(address, (_DATA, _SHAPE, _STRIDES))
    array = context.make_array(kind)(context, builder)
    context.populate_array(
        array,
        data=builder.inttoptr(data, array.data.type),
        shape=words_at(shape, range(kind.ndim)),
        strides=words_at(strides, range(kind.ndim)),
        itemsize=context.get_abi_sizeof(context.get_data_type(kind.dtype)),
        meminfo=None,
    )
    return array._getvalue()


def _results(builder: Any, value: Any, kind: Any) -> list[tuple[Any, Any]]:
    if isinstance(kind, types.BaseTuple):
        return [(builder.extract_value(value, index), each) for index, each in enumerate(kind)]
    return [] if kind == types.none else [(value, kind)]


def _as_word(kind: Any) -> Any:
    return types.float64 if isinstance(kind, types.Float) else types.int64


def _word(builder: Any, start: Any, index: int) -> Any:
    return builder.load(builder.gep(start, [_WORD(index)]))

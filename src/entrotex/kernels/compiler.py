"""Numba's compiler without the steps that kernels have no use for, to shorten the first run.

Numba optimises each function twice and makes machine code of it, and does all that again in each
of its callers. A helper never runs on its own, so here that is done once, for the whole kernel.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# They serve closures, exceptions, `with`, literals and whole-array expressions.
_UNUSED_PASSES = {
    "WithLifting",
    "InlineClosureLikes",
    "RewriteDynamicRaises",
    "MakeFunctionToJitFunction",
    "InlineInlinables",
    "FindLiterallyCalls",
    "LiteralUnroll",
    "LiteralPropagationSubPipelinePass",
    "InlineOverloads",
    "NopythonRewrites",
}


class _HelperLibrary(JITCodeLibrary):
    codegen = SimpleNamespace(set_env=lambda *_: None)  # It has no address to be told of.

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class LeanCompiler(Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._arguments = arguments

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [e for e in pipeline.passes if e[0].__name__ not in _UNUSED_PASSES]
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        try:
            if self.state.flags.forceinline:
                codegen = self.state.targetctx.codegen()
                self.state.library = _HelperLibrary(codegen, function.__qualname__)
            return super().compile_extra(function)
        except (AttributeError, TypeError):  # This Numba's insides are not those that we know.
            return Compiler(*self._arguments).compile_extra(function)

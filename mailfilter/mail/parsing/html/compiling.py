"""Compile the many small functions of the HTML reader as parts of the one that Python calls.

Left alone, Numba optimises each function together with all that it calls, makes machine code of
that, and does it again for each constant that a caller passes. At this depth that takes minutes.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Unfinished(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _PartCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.flags.no_compile = True
        self.state.library = _Unfinished(self.state.targetctx.codegen(), function.__name__)
        # Numba tells compiled functions apart by their entry points, so any new built-in will do.
        result = super().compile_extra(function)._replace(entry_point=[].copy)
        result.target_context.insert_user_function(
            result.entry_point, result.fndesc, [result.library]
        )
        return result


def compiled_part(function: _Function) -> _Function:
    """As `jit_lean`, but only compiled code can call it."""
    compiled = numba.njit(
        function,
        pipeline_class=_PartCompiler,
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda types, named: resolve(
        tuple(map(numba.types.unliteral, types)), named
    )
    return cast(_Function, compiled)

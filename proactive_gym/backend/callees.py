"""Compiles the functions that a kernel calls only as far as inlining them needs.

numba would optimise each one, with all that it calls, and make machine code that never runs. That
is a quarter of the time that a deep tree of calls takes to compile.
"""

from typing import Any

from numba.core import codegen, compiler


class _UnoptimisedLibrary(codegen.JITCodeLibrary):
    """A function's LLVM IR, for the kernel to optimise once it is whole."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """numba asks for it only to call `set_env`, which would write into the machine code."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        pass


class CalleeCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _UnoptimisedLibrary(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)

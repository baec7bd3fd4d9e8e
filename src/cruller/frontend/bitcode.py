"""What LLVM does to portable modules before Python reads them: linking, SROA and printing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from cruller.frontend.errors import BuildError, InputError


@cache
def _any_machine() -> Any:
    """A pass builder needs a target, though the passes here ask it nothing."""
    llvm.initialize_native_target()
    return llvm.Target.from_default_triple().create_target_machine()


@contextmanager
def _parsed(bitcode: bytes, context: Any = None) -> Iterator[Any]:
    own_context = None if context else llvm.create_context()
    try:
        try:
            module = llvm.parse_bitcode(bitcode, context or own_context)
        except RuntimeError as error:
            raise InputError(f"error: the program's bitcode is corrupt: {error}") from None
        try:
            yield module
        finally:
            module.close()
    finally:
        if own_context:
            own_context.close()


def plain_text(bitcode: bytes) -> str:
    """The module as clang made it, with its line tables."""
    with _parsed(bitcode) as module:
        return str(module)


def _text_after(bitcode: bytes, pass_names: Sequence[str]) -> str:
    """Without names, it runs the pipeline of -O0."""
    with (
        _parsed(bitcode) as module,
        llvm.create_pipeline_tuning_options(0) as tuning,
        llvm.create_pass_builder(_any_machine(), tuning) as builder,
    ):
        passes = llvm.create_new_module_pass_manager() if pass_names else builder.getModulePassManager()
        for name in pass_names:
            getattr(passes, f"add_{name}_pass")()
        passes.run(module, builder)
        llvm.NewPassManager._dispose(passes)  # llvmlite's own `close` never reaches this
        passes.detach()
        return str(module)


def promoted_text(bitcode: bytes, line_tables: bool = False) -> str:
    """The module after SROA alone. Without line tables, it also lacks the names of all that is internal."""
    return _text_after(bitcode, ["sroa"] if line_tables else ["strip_symbols", "sroa"])


def inlined_text(bitcode: bytes) -> str:
    """The module with its `alwaysinline` functions inlined, and nothing else done."""
    return _text_after(bitcode, [])


def folded_text(text: str) -> str:
    """The module with its operations on constants worked out."""
    return _text_after(from_text(text), ["instruction_combine"])


def from_text(text: str) -> bytes:
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        return bytes(module.as_bitcode())


def link(units: Sequence[bytes]) -> tuple[bytes, bool]:
    """Joins modules, and tells whether they agree on each function's type.

    Each may have its own copy of an `inline` function.
    """
    with llvm.create_context() as context, _parsed(units[0], context) as linked:
        _share_inline_functions(linked)
        types = _function_types(linked)
        for unit in units[1:]:
            with _parsed(unit, context) as module:
                _share_inline_functions(module)
                types |= _function_types(module)
                try:
                    linked.link_in(module)
                except RuntimeError as error:
                    raise BuildError(f"error: {str(error).strip()}") from None
        return bytes(linked.as_bitcode()), len(types) == len(dict(types))


def _function_types(module: Any) -> set[tuple[str, str]]:
    shared = (function for function in module.functions if function.linkage is not llvm.Linkage.internal)
    return {(function.name, str(function.global_value_type)) for function in shared}


def _share_inline_functions(module: Any) -> None:
    for function in module.functions:
        shared = function.linkage in (llvm.Linkage.external, llvm.Linkage.available_externally)
        if shared and not function.is_declaration and any(b"inlinehint" in each for each in function.attributes):
            function.linkage = llvm.Linkage.weak_odr

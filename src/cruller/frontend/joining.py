"""Joins portable modules with LLVM's linker."""

from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm

from cruller.frontend.bitcode import corrupt
from cruller.frontend.errors import BuildError


def _parsed(bitcode: bytes, context: Any) -> Any:
    try:
        return llvm.parse_bitcode(bitcode, context)
    except RuntimeError as error:
        raise corrupt(error) from None


def join(units: Sequence[bytes]) -> tuple[bytes, bool]:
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

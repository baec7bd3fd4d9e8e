"""Leaves one function for LLVM to keep, and has it inline the others.

The exceptions are those that the caller names, and a `noinline` function that is `const` or `cold` and needs nothing
but its arguments: such a slow path stays a call. SPIR's calling conventions go, and no name can collide with the C
library's any more.
"""

from collections.abc import Container

from cruller.analysis.callees import STAYS
from cruller.analysis.memory import is_careful
from cruller.ir.constants import globals_in
from cruller.ir.ops import Op
from cruller.ir.values import Function, Variable
from cruller.passes.lower.calls import copy_arguments_by_value
from cruller.passes.lower.make_safe import UNSET

_HINTS = ("noinline", "optnone", "alwaysinline", "inlinehint", "optsize", "minsize")


def inline_all(root: Function, staying: Container[Function] = ()) -> None:
    module = root.module
    for function in (*module.functions, *module.declarations):
        function.convention = ""
    for function in module.functions:
        for call in function.instructions(Op.CALL):
            call.convention, call.attributes = "", tuple(word for word in call.attributes if word not in _HINTS)
        if function is not root:
            words = function.attributes
            is_slow_path = (
                "noinline" in words and ("memory(none)" in words or "cold" in words) and _is_self_contained(function)
            )
            function.attributes = [word for word in words if word not in _HINTS]
            function.attributes += (
                ["noinline"] if is_slow_path else ["noinline", STAYS] if function in staying else ["alwaysinline"]
            )
            function.linkage, function.suffix = "internal", ""
            if function in staying:
                copy_arguments_by_value(function)
            module.rename(function, f"function.{function.name}")


def _is_self_contained(function: Function) -> bool:
    """Whether a function asks nothing of its work-item, its group or its launch, and cannot wait for others."""
    seen, pending = {function}, [function]
    while pending:
        for instruction in pending.pop().instructions():
            if is_careful(instruction):
                return False
            for named in (each for operand in instruction.operands for each in globals_in(operand)):
                if isinstance(named, Variable) and not named.read_only:
                    return False
                if isinstance(named, Function) and named not in seen:
                    if named.is_declaration and not named.name.startswith(("llvm.", UNSET)):
                        return False
                    seen.add(named)
                    pending.append(named)
    return True

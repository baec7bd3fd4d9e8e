"""Lets calls stay calls, so that the time to compile a kernel follows its text and not the size of its call tree.

    @f(%x) { ... %GlobalId.0 ... }      =>    @f(%x, %GlobalId.0) { ... }
    call @f(%x)                               call @f(%x, %GlobalId.0)

A function that stays takes its inputs as further arguments, which its callers hand down.
"""

from collections import Counter
from collections.abc import Set
from graphlib import TopologicalSorter
from math import inf
from typing import NamedTuple

from cruller.analysis.callees import hiding_accesses, with_callers
from cruller.analysis.memory import MAYBE_LOCAL, may_be_volatile_local
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, integer
from cruller.ir.types import I64, VOID, PointerType
from cruller.ir.values import Argument, Function, Module, Value
from cruller.kernel.inputs import Position, argument_for, input_of

# Items meet at these, so the function that is cut into regions must hold them itself.
_MEETINGS = (intrinsics.BARRIER, intrinsics.SUB_GROUP_PREFIX, intrinsics.LOCK_STEP, intrinsics.YIELD)


class Budget(NamedTuple):
    """Which functions are inlined, in instructions."""

    growth: float  # any whose copies add no more
    small: int = 0  # any that is no larger, as a call would cost much of its time
    whole: int = 0  # and all, where the kernel then has no more


USUAL_BUDGET = Budget(growth=2500, small=30, whole=12000)
LEAST_BUDGET = Budget(growth=-1, small=12)  # for tests: even a function with one call stays


def callees_first(module: Module) -> list[Function]:
    """The functions that have a body."""
    callees = {function: dict[Function, None]() for function in module.functions}
    for function in callees:
        for call in function.users:
            callees[call.function][function] = None
    return list(TopologicalSorter(callees).static_order())


def must_be_inlined(module: Module) -> set[Function]:
    meetings = [each for each in module.declarations if each.name.startswith(_MEETINGS)]
    return with_callers(meetings + [each for each in module.functions if each.signature.variadic])


def inlined_sizes(
    module: Module, budget: Budget, inlined: Set[Function] = frozenset()
) -> tuple[dict[Function, int], set[Function]]:
    """Each function's instructions after inlining, and the functions that stay calls. None of `inlined` does."""
    if budget.whole and max((sizes := _sizes(module, Budget(inf), set())[0]).values()) <= budget.whole:
        return sizes, set()
    return _sizes(module, budget, must_be_inlined(module) | inlined)


def _sizes(module: Module, budget: Budget, forced: set[Function]) -> tuple[dict[Function, int], set[Function]]:
    sizes, staying = Counter[Function](), set[Function]()
    for function in callees_first(module):
        sizes[function] += sum(len(block.contents()) for block in function.blocks)
        size = sizes[function]
        if function not in forced and size > budget.small and size * (len(function.users) - 1) > budget.growth:
            staying.add(function)
        else:
            for call in function.users:
                sizes[call.function] += size
    return sizes, staying


def staying_beside_waits(module: Module, budget: Budget = USUAL_BUDGET) -> set[Function]:
    """Waits and lock-step are looked for in one function, which must show all that may take part in them."""
    if not inlined_sizes(module, budget)[1]:
        return set()
    shown = hiding_accesses(module.functions)
    if any(map(may_be_volatile_local, module.instructions())):
        shown |= with_callers(f for f in module.functions if any(each.type in MAYBE_LOCAL for each in f.arguments))
    return inlined_sizes(module, budget, shown)[1]


def copy_arguments_by_value(function: Function) -> None:
    """The callee makes its own copy of a struct, as a stack slot like any other."""
    for argument in (each for each in function.arguments if each.by_value):
        assert argument.by_value
        build, size = Builder.at_start(function.entry), integer(I64, argument.by_value.size)
        alignments = [int(word.split()[1]) for word in argument.attributes if word.startswith("align ")]
        slot = build.alloca(argument.by_value, max([argument.by_value.alignment, *alignments]))
        argument.replace_uses(slot)
        Builder.after(slot).call_named("llvm.memcpy.p0.p0.i64", VOID, slot, argument, size, FALSE)
        argument.by_value = None
    for call in function.users:
        call.argument_attributes = tuple(
            tuple(word for word in words if not word.startswith("byval(")) for words in call.argument_attributes
        )


def hand_inputs_down(module: Module) -> None:
    """Gives each call the inputs that its callee has come to take."""
    for function in callees_first(module):
        for call in list(function.users):
            if missing := function.arguments[len(call.arguments) :]:
                inputs = [_handed_down(call.function, each) for each in missing]
                call.set_operands([*call.arguments, *inputs, function])
                call.element_type = function.signature
                if any(isinstance(each.type, PointerType) for each in missing):
                    # What was known about memory told arguments and variables apart.
                    call.attributes = tuple(_without_effects(call.attributes))
                    function.attributes = _without_effects(tuple(function.attributes))


def _handed_down(caller: Function, parameter: Argument) -> Value:
    """A callee runs for one vector at a time, so its items count from 0."""
    input = input_of(parameter)
    return integer(parameter.type, 0) if input is Position.IN_TILE else argument_for(caller, input, parameter.type)


def _without_effects(attributes: tuple[str, ...]) -> list[str]:
    return [word for word in attributes if not word.startswith("memory(")]

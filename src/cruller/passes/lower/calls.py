"""Lets calls stay calls, so that the time to compile a kernel follows its text and not the size of its call tree.

    @f(%x) { ... %GlobalId.0 ... }      =>    @f(%x, %GlobalId.0) { ... }
    call @f(%x)                               call @f(%x, %GlobalId.0)

A function that stays takes its inputs as further arguments, which its callers hand down.
"""

from collections import Counter
from graphlib import TopologicalSorter

from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, integer
from cruller.ir.types import I64, VOID, PointerType
from cruller.ir.values import Function, Module
from cruller.kernel.inputs import argument_for, input_of

# Items meet at these, so the function that is cut into regions must hold them itself.
_MEETINGS = (intrinsics.BARRIER, intrinsics.SUB_GROUP_PREFIX, intrinsics.LOCK_STEP, intrinsics.YIELD)


def callees_first(module: Module) -> list[Function]:
    """The functions that have a body."""
    callees = {function: dict[Function, None]() for function in module.functions}
    for function in callees:
        for call in function.users:
            callees[call.function][function] = None
    return list(TopologicalSorter(callees).static_order())


def must_be_inlined(module: Module) -> set[Function]:
    pending = [each for each in module.declarations if each.name.startswith(_MEETINGS)]
    pending += [each for each in module.functions if each.signature.variadic]
    found = set(pending)
    while pending:
        callers = {call.function for call in pending.pop().users} - found
        found |= callers
        pending += callers
    return found


def inlined_sizes(module: Module, most_growth: float) -> tuple[dict[Function, int], set[Function]]:
    """Each function's instructions after inlining, and the functions that stay calls.

    Those are the ones whose copies would add more than `most_growth` instructions.
    """
    sizes, staying, forced = Counter[Function](), set[Function](), must_be_inlined(module)
    for function in callees_first(module):
        sizes[function] += sum(len(block.contents()) for block in function.blocks)
        if function not in forced and sizes[function] * (len(function.users) - 1) > most_growth:
            staying.add(function)
        else:
            for call in function.users:
                sizes[call.function] += sizes[function]
    return sizes, staying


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
                inputs = [argument_for(call.function, input_of(each), each.type) for each in missing]
                call.set_operands([*call.arguments, *inputs, function])
                call.element_type = function.signature
                if any(isinstance(each.type, PointerType) for each in missing):
                    # What was known about memory told arguments and variables apart.
                    call.attributes = tuple(_without_effects(call.attributes))
                    function.attributes = _without_effects(tuple(function.attributes))


def _without_effects(attributes: tuple[str, ...]) -> list[str]:
    return [word for word in attributes if not word.startswith("memory(")]

"""The forms that IR takes on its way through a pipeline. Passes require, give and break them."""

from collections.abc import Callable, Iterator
from enum import Flag, auto

from cruller.analysis.loops import Loops
from cruller.ir import intrinsics
from cruller.ir.ops import ARITHMETIC, Op
from cruller.ir.types import member_count
from cruller.ir.values import Function

_MEMBERS = (Op.EXTRACTELEMENT, Op.INSERTELEMENT, Op.EXTRACTVALUE, Op.INSERTVALUE)


class Form(Flag):
    NONE = 0
    LINKED = auto()  # it calls only intrinsics, and functions that have a body
    INLINED = auto()  # it calls only intrinsics, and slow paths that are to stay calls
    INPUTS = auto()  # all that it asks of its launch comes as arguments, each of which stands for an input
    LOOPS = auto()  # it is reducible and has no switch; a loop has one latch, and values leave it through phis
    SCALARS = auto()  # vectors and structs are only loaded, stored, passed to calls, built and taken apart
    NO_STACK = auto()  # it has no stack slot
    REGIONS = auto()  # it has no barrier and no yield


def faults_of_form(function: Function, forms: Form) -> Iterator[str]:
    """What keeps a function from being in these forms."""
    for form in forms:
        yield from (f"it is not in the form {form.name}: {fault}" for fault in _FAULTS[form](function))


def _callees(function: Function) -> list[Function]:
    return [call.callee for call in function.instructions(Op.CALL) if call.callee]


def _not_linked(function: Function) -> Iterator[str]:
    for callee in _callees(function):
        if callee.is_declaration and not callee.name.startswith(("llvm.", intrinsics.PREFIX)):
            yield f"it calls '{callee.name}', which has no body"


def _not_inlined(function: Function) -> Iterator[str]:
    return (f"it calls '{each.name}'" for each in _callees(function) if "alwaysinline" in each.attributes)


def _not_inputs(function: Function) -> Iterator[str]:
    yield from (f"%{each.name} stands for no input" for each in function.arguments if each.input is None)
    yield from (f"it calls '{each.name}'" for each in _callees(function) if each.name in intrinsics.QUERIES)


def _not_loops(function: Function) -> Iterator[str]:
    loops = Loops(function)
    yield from ["a cycle has several entries"] * (not loops.is_reducible)
    yield from (f"`{each}` is a switch" for each in function.instructions(Op.SWITCH))
    yield from (f"the loop at '{loop.header.name}' has several latches" for loop in loops if len(loop.latches) > 1)
    for block, loop in loops.innermost.items():
        for value in block.instructions():
            for user in value.used_by:
                places = [at for each, at in user.incoming if each is value] if user.op is Op.PHI else [user.block]
                if any(place not in loop and place in loops.dominators.index for place in places):
                    yield f"`{user}` takes a value out of its loop"


def _not_scalars(function: Function) -> Iterator[str]:
    for each in function.instructions(Op.PHI, *ARITHMETIC.difference(_MEMBERS)):
        if member_count(each.type):
            yield f"`{each}` is no scalar"


def _finding(test: Callable[[str], bool], *ops: Op) -> Callable[[Function], Iterator[str]]:
    return lambda function: (f"it has `{each}`" for each in function.instructions(*ops) if test(each.callee_name))


_FAULTS: dict[Form, Callable[[Function], Iterator[str]]] = {
    Form.LINKED: _not_linked,
    Form.INLINED: _not_inlined,
    Form.INPUTS: _not_inputs,
    Form.LOOPS: _not_loops,
    Form.SCALARS: _not_scalars,
    Form.NO_STACK: _finding(lambda _: True, Op.ALLOCA),
    Form.REGIONS: _finding(lambda name: name in (intrinsics.BARRIER, intrinsics.YIELD), Op.CALL),
}

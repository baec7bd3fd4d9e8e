"""The table of builtin functions. A rule gets the call and its arguments, and emits the result for any overload.

@componentwise("hadd")
def _hadd(call: Call, x: Term, y: Term) -> Term:
    return (x & y) + ((x ^ y) >> 1)
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from cruller.builtins.terms import Term
from cruller.builtins.traits import Traits
from cruller.ir.builder import Builder
from cruller.ir.constants import constant
from cruller.ir.intrinsics import call_intrinsic
from cruller.ir.types import DOUBLE, FLOAT, HALF, I8, I16, I32, I64, Type, vector_type
from cruller.opencl.mangling import Number, Parameter, Pointer

SCALARS: dict[str, Type] = {
    **{"char": I8, "uchar": I8, "short": I16, "ushort": I16, "int": I32, "uint": I32, "long": I64, "ulong": I64},
    **{"half": HALF, "float": FLOAT, "double": DOUBLE},
}
SIGNED = ("char", "short", "int", "long")
VECTOR_SUFFIXES = ("2", "3", "4", "8", "16")


class Call(NamedTuple):
    build: Builder
    name: str
    parameters: tuple[Parameter, ...]
    result: Type
    traits: Traits

    def number(self, type: Type, value: float, signed: bool = False) -> Term:
        return Term(self.build, constant(type, value), signed)

    def intrinsic(self, name: str, result: Type, *arguments: Term) -> Term:
        """One of ir/intrinsics.py."""
        return Term(self.build, call_intrinsic(self.build, name, result, *(each.value for each in arguments)))

    def pointee(self, index: int) -> Type:
        """The numbers that a parameter points to."""
        pointer = self.parameters[index]
        if not isinstance(pointer, Pointer) or not isinstance(pointer.pointee, Number):
            raise TypeError("not a pointer to numbers")
        scalar = SCALARS[pointer.pointee.name]
        return scalar if pointer.pointee.lanes == 1 else vector_type(scalar, pointer.pointee.lanes)


class Rule(NamedTuple):
    emit: Callable[..., Term | None]
    spreads: bool  # scalar arguments become vectors if another argument is one
    in_place: bool  # emitted at each call, where it sees which arguments are constants


RULES: dict[str, Rule] = {}
_Emit = TypeVar("_Emit", bound=Callable[..., Term | None])


def rule(*names: str, spreads: bool = False, in_place: bool = False) -> Callable[[_Emit], _Emit]:
    def register(emit: _Emit) -> _Emit:
        assert RULES.keys().isdisjoint(names)
        RULES.update(dict.fromkeys(names, Rule(emit, spreads, in_place)))
        return emit

    return register


def componentwise(*names: str) -> Callable[[_Emit], _Emit]:
    return rule(*names, spreads=True)

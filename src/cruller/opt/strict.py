"""Checks each use that a user's pass makes of the interface: the kinds of its arguments, and the rules in slips.py.

The IR's classes are the compiler's own, whose passes are type-checked, must be quick, and write `if instruction:` to
test for None. So the classes get these checks only while a user's pass runs, and only for calls from outside Cruller.
"""

import inspect
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from cruller.analysis.loops import Loop, Loops
from cruller.ir.builder import Builder
from cruller.ir.constants import Constant
from cruller.ir.dominators import Dominators, PostDominators
from cruller.ir.types import PointerType, Type
from cruller.ir.values import Block, Function, Instruction, IRError, Module, Value
from cruller.opt.argument_kinds import checked_arguments
from cruller.opt.slips import RULES, number_fits
from cruller.opt.uniformity import Uniformity

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_Code = Callable[..., Any]

_IR_CLASSES = (Value, Instruction, Block, Function, Module)
_TOOL_CLASSES = (Builder, Dominators, PostDominators, Loops, Loop, Uniformity)
_unentered: dict[object, str] = {}  # each context that no `with` has taken yet, and where it was made


def is_ours(module_name: str) -> bool:
    return module_name.partition(".")[0] == "cruller"


def _is_called_by_us() -> bool:
    """Of the function that asks."""
    return is_ours(sys._getframe(2).f_globals.get("__name__", ""))


def checked(
    function: Callable[_Parameters, _Result], rule: Callable[..., None] | None = None
) -> Callable[_Parameters, _Result]:
    @wraps(function)
    def check_and_call(*given: _Parameters.args, **named: _Parameters.kwargs) -> Any:
        if _is_called_by_us():
            return function(*given, **named)
        arguments = checked_arguments(function, given, named)
        if rule:
            rule(*arguments)
        result = function(*given, **named)
        if isinstance(result, AbstractContextManager):
            caller = sys._getframe(1)
            _unentered[result] = f"{caller.f_code.co_filename}:{caller.f_lineno}: {function.__name__}()"
            return _entered(result)
        return _Walk(result) if function.__name__ == "instructions" and isinstance(result, Iterator) else result

    return check_and_call


@contextmanager
def _entered(context: AbstractContextManager[_Result]) -> Iterator[_Result]:
    del _unentered[context]
    with context as result:
        yield result


class _Walk(Iterator[Instruction]):
    """False when nothing is left, where a generator is always true."""

    def __init__(self, instructions: Iterable[Instruction]) -> None:
        self._left = deque(instructions)

    def __bool__(self) -> bool:
        while self._left and type(self._left[0]) is not Instruction:  # it was erased
            self._left.popleft()
        return bool(self._left)

    def __next__(self) -> Instruction:
        if not self:
            raise StopIteration
        return self._left.popleft()


def _special_method(owner: type, name: str, usual: _Code) -> _Code:
    """One that the class leaves to Python."""
    rule = RULES[owner, name]

    def check_and_call(*arguments: Any) -> Any:
        if not _is_called_by_us():
            rule(*arguments)
        return usual(*arguments)

    return check_and_call


class _NoElementType:
    """Python asks this only for an instruction that has none of its own."""

    def __init__(self, usual: Type) -> None:
        self._usual = usual

    def __get__(self, instruction: Instruction | None, owner: type) -> Type:
        if instruction is not None and not _is_called_by_us():
            RULES[Instruction, "element_type"](instruction)
        return self._usual


def _checked_members(owner: type) -> Iterator[tuple[str, Any]]:
    for name, member in vars(owner).items():
        rule = RULES.get((owner, name))
        if name.startswith("_") and not (owner in _TOOL_CLASSES and name in ("__init__", "__contains__")):
            continue
        if inspect.isfunction(member):
            yield name, checked(member, rule)
        elif isinstance(member, classmethod):
            yield name, classmethod(checked(member.__func__, rule))
        elif isinstance(member, property) and member.fget and rule:
            yield name, property(checked(member.fget, rule))


@cache
def _replacements() -> list[tuple[type, str, Any]]:
    make_number = Builder._number

    def fitting_number(type: Type, number: int | float) -> Value:
        if number != 0 or not isinstance(type, PointerType):  # the builder takes 0 for null
            number_fits(type, number)
        return make_number(type, number)

    return [
        *((owner, *member) for owner in (*_IR_CLASSES, *_TOOL_CLASSES) for member in _checked_members(owner)),
        (Value, "__bool__", _special_method(Value, "__bool__", lambda _: True)),
        (Value, "__eq__", _special_method(Value, "__eq__", object.__eq__)),
        (Constant, "__setattr__", _special_method(Constant, "__setattr__", object.__setattr__)),
        (Instruction, "element_type", _NoElementType(Instruction.element_type)),
        (Builder, "_number", staticmethod(fitting_number)),
        (Loops, "__bool__", lambda loops: next(iter(loops), None) is not None),
    ]


@contextmanager
def strictly() -> Iterator[None]:
    with ExitStack() as undo:
        undo.callback(_unentered.clear)
        for owner, name, replacement in _replacements():
            if name in vars(owner):
                undo.callback(setattr, owner, name, vars(owner)[name])
            else:
                undo.callback(delattr, owner, name)
            setattr(owner, name, replacement)
        yield
        for call in _unentered.values():
            raise IRError(f"{call} builds nothing by itself: write `with` before it, and indent what it is to hold")

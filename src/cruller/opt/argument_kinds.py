"""Holds the arguments of a call against the function's annotations, as a type checker would."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from cruller.ir.metadata import Position
from cruller.ir.ops import Op
from cruller.ir.types import Type
from cruller.ir.values import Block, Function, Instruction, IRError, Module, Value

_OPERATIONS = frozenset(Op)
# For what was given and what is wanted, the first that applies.
_ADVICE: tuple[tuple[type | UnionType, type, str], ...] = (
    (bool, Value, "Python worked this out as the pass ran; build a test with compare() or is_zero()"),
    (int | float, Value, "write constant(type, number)"),
    (str, Value, "write string(module, text)"),
    (str, Function, "write module.function(name), or declare() it"),
    (list | tuple | set | frozenset, Op, "put * before it"),
    (object, Op, "write one such as Op.STORE"),
    (object, Type, "write one such as I32, or value.type"),
    (Instruction, Block, "write instruction.block; to build there, Builder.before(instruction)"),
    (Block, Instruction, "write block.terminator; to build there, Builder.at_start(block)"),
    (Value, str, "the program's values can go into a record()"),
    (Position, str, "write its `file` and its `line`"),
    (Function, Module, "write function.module"),
    (Module, Function, "take each of module.functions"),
)


@cache
def _signature(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function, eval_str=True)


def checked_arguments(function: Callable[..., Any], given: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, ...]:
    """All of them in order, with the defaults. Raises IRError."""
    signature = _signature(function)
    subject = f"{function.__qualname__.removesuffix('.__init__')}()"
    try:
        bound = signature.bind(*given, **named)
    except TypeError as error:
        raise IRError(f"{subject}: {error}") from None
    for name, argument in bound.arguments.items():
        parameter = signature.parameters[name]
        for each in argument if parameter.kind is parameter.VAR_POSITIONAL else [argument]:
            _check(each, parameter.annotation, f"'{name}' of {subject}")
    bound.apply_defaults()
    return bound.args


def _check(argument: object, annotation: Any, subject: str) -> None:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin in (Sequence, Iterable) and isinstance(argument, list | tuple):
        for each in argument:
            _check(each, parts[0], subject)
    elif origin is Mapping:
        if not isinstance(argument, Mapping):
            raise IRError(f"{subject} must be a dict, not {_shown(argument)}")
        for key, each in argument.items():
            _check(key, parts[0], f"each key of {subject}")
            _check(each, parts[1], f"each value of {subject}")
    elif origin is Iterable and not isinstance(argument, Iterable):
        raise IRError(f"{subject} must be a list of {getattr(parts[0], '__name__', 'them')}, not {_shown(argument)}")
    elif origin is tuple:
        if not isinstance(argument, list | tuple) or len(argument) != len(parts):
            raise IRError(f"{subject} must be tuples ({_names(parts, ', ')}), not {_shown(argument)}")
        for each, part in zip(argument, parts, strict=True):
            _check(each, part, subject)
    elif origin in (None, UnionType) and annotation is not inspect.Parameter.empty:
        wanted = parts or (annotation,)
        if not any(_is_a(argument, kind) for kind in wanted):
            advice = (f": {text}" for given, kind, text in _ADVICE if isinstance(argument, given) and kind in wanted)
            raise IRError(f"{subject} must be {_names(wanted, ' or ')}, not {_shown(argument)}{next(advice, '')}")


def _is_a(argument: object, kind: type) -> bool:
    if kind is Op:
        return isinstance(argument, str) and argument in _OPERATIONS
    return isinstance(argument, kind)


def _names(kinds: Iterable[type], separator: str) -> str:
    return separator.join("None" if kind is NoneType else kind.__name__ for kind in kinds)


def _shown(argument: object) -> str:
    """An erased instruction raises its own error here."""
    return f"the {type(argument).__name__} `{argument!r}`" if isinstance(argument, Value | Type) else repr(argument)

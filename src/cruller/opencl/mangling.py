"""The names that clang gives to overloaded OpenCL C functions: `_Z5fractDv4_fPU3AS1S_`."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Number(NamedTuple):
    name: str  # of the element, as in OpenCL C: "uint", "half"; also "void" and "bool". A size_t is a "ulong".
    lanes: int = 1


class Named(NamedTuple):
    name: str  # "ocl_image2d_array_ro", "ocl_sampler", "ocl_event", "memory_order", "memory_scope"


class Pointer(NamedTuple):
    pointee: Number | Named
    space: int = 0
    const: bool = False
    volatile: bool = False
    atomic: bool = False  # the pointee is an `atomic_int` or the like


Parameter = Number | Named | Pointer


class Overload(NamedTuple):
    name: str
    parameters: tuple[Parameter, ...]


_CODES = {
    **{"void": "v", "bool": "b", "char": "c", "uchar": "h", "short": "s", "ushort": "t", "int": "i", "uint": "j"},
    **{"long": "l", "ulong": "m", "half": "Dh", "float": "f", "double": "d"},
}
_NAMES = {code: name for name, code in _CODES.items()}
_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_HEAD = re.compile(r"_Z(\d{1,3})")
_PARAMETER = re.compile(
    r"(?P<pointer>P(?:U3AS(?P<space>\d))?(?P<volatile>V)?(?P<const>K)?(?P<atomic>U7_Atomic)?)?"
    r"(?:S(?P<earlier>[0-9A-Z]?)_|(?:Dv(?P<lanes>\d\d?)_)?(?P<code>Dh|[vbchstijlmfd])|(?P<length>\d{1,3}))"
)


def mangle(name: str, parameters: Iterable[Parameter]) -> str:
    """A compound type that has been spelled before is replaced by its number."""
    seen: list[str] = []

    def spell(layers: list[str]) -> str:
        # Each layer is a prefix to the type within. A private pointee's qualifier counts, though it is empty.
        key = "|".join(layers)
        if key in _NAMES:
            return key
        if key in seen:
            return f"S{_DIGITS[seen.index(key) - 1] if seen.index(key) else ''}_"
        text = layers[0] + (spell(layers[1:]) if layers[1:] else "")
        seen.append(key)
        return text

    return f"_Z{len(name)}{name}{''.join(spell(_layers(parameter)) for parameter in parameters) or 'v'}"


def _layers(type: Parameter) -> list[str]:
    if isinstance(type, Pointer):
        qualifiers = (f"U3AS{type.space}" if type.space else "") + "V" * type.volatile + "K" * type.const
        return ["P", qualifiers, *["U7_Atomic"] * type.atomic, *_layers(type.pointee)]
    if isinstance(type, Named):
        return [f"{len(type.name)}{type.name}"]
    return [(f"Dv{type.lanes}_" if type.lanes > 1 else "") + _CODES[type.name]]


def demangle(symbol: str) -> Overload | None:
    """None for a name that is not mangled, or that has a type which no builtin takes."""
    head = _HEAD.match(symbol)
    if not head:
        return None
    at = head.end() + int(head[1])
    name, parameters = symbol[head.end() : at], []
    seen: list[Parameter] = []  # a qualified or atomic type stands here as the pointer to it
    while at < len(symbol):
        part = _PARAMETER.match(symbol, at)
        if not part:
            return None
        at = part.end() + int(part["length"] or 0)
        type: Parameter
        if part["earlier"] is not None:
            index = _DIGITS.index(part["earlier"]) + 1 if part["earlier"] else 0
            if index >= len(seen):
                return None
            type = seen[index]
        else:
            code = part["code"]
            type = Number(_NAMES[code], int(part["lanes"] or 1)) if code else Named(symbol[part.end() : at])
            if part["lanes"] or not code:
                seen.append(type)
        if part["pointer"]:
            atomic = bool(part["atomic"]) or (isinstance(type, Pointer) and type.atomic)
            pointee = type.pointee if isinstance(type, Pointer) else type
            type = Pointer(pointee, int(part["space"] or 0), bool(part["const"]), bool(part["volatile"]), atomic)
            seen += [type] * (3 if part["atomic"] else 2)
        parameters.append(type)
    return Overload(name, () if parameters == [Number("void")] else tuple(parameters))

"""Changes a float's sign in integers wherever its bits may be looked at.

    neg.f32 %r2, %r1;  st.global.b32 [%rd1], %r2;    =>    xor.b32 %r2, %r1, 0x80000000;  st.global.b32 [%rd1], %r2;

LLVM turns integer operations on the sign bit into these, up to its last step. But PTX's may give any NaN for a NaN,
and programs keep integers in floats. As an operand of arithmetic they cost nothing, so there they stay.
"""

import re
from collections import defaultdict

_SIGN_CHANGE = re.compile(r"^\t(abs|neg)\.(f16|f16x2|f32|f64)\s+(%\w+), (%\w+);", re.MULTILINE)
_INSTRUCTION = re.compile(r"\b([a-z][\w.:]*)\s*([^;]*);")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_REGISTER = re.compile(r"%\w+")
_ARITHMETIC = re.compile(
    r"(add|sub|mul|fma|div|min|max|setp|cvt|sqrt|rsqrt|rcp|ex2|lg2|sin|cos|tanh)\.\S*f(16|16x2|32|64)"
)
_CARRIERS = ("mov.", "selp.", "abs.f", "neg.f")  # their results have bits of their operands
_SIGNS = {"f16": (16, 1 << 15), "f16x2": (32, 1 << 31 | 1 << 15), "f32": (32, 1 << 31), "f64": (64, 1 << 63)}


def with_exact_signs(ptx: str) -> str:
    if not _SIGN_CHANGE.search(ptx):
        return ptx
    seen = _registers_seen_as_bits(ptx)

    def in_integers(change: re.Match[str]) -> str:
        operation, type, result, source = change.groups()
        bits, sign = _SIGNS[type]
        operation, mask = ("xor", sign) if operation == "neg" else ("and", (1 << bits) - 1 - sign)
        return f"\t{operation}.b{bits} \t{result}, {source}, {mask:#x};" if result in seen else change[0]

    return _SIGN_CHANGE.sub(in_integers, ptx)


def _registers_seen_as_bits(ptx: str) -> set[str]:
    """Functions share their registers' names, which can only add some."""
    pending: list[str] = []
    sources: dict[str, list[str]] = defaultdict(list)
    for name, operands in _INSTRUCTION.findall(_COMMENT.sub("", ptx)):
        first, _, others = operands.partition(",")
        if name.startswith(_CARRIERS) and _REGISTER.fullmatch(first):
            sources[first] += _REGISTER.findall(others)
        elif not _ARITHMETIC.fullmatch(name):
            pending += _REGISTER.findall(operands)
    seen = set(pending)
    while pending:
        found = set(sources[pending.pop()]) - seen
        seen |= found
        pending += found
    return seen

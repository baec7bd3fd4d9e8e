"""Spells out copies and fills as loads and stores, which run in vectors, where they are small or touch private arrays.

memcpy(%to, %from, 16)    =>    store (load <4 x i32> %from), %to
memset(%array, 0, 400)    =>    a loop that stores 100 words
"""

from cruller.analysis.pointers import find_roots, is_memory_intrinsic
from cruller.ir.builder import Builder
from cruller.ir.constants import Integer, integer
from cruller.ir.ops import Op
from cruller.ir.types import I64, Type, int_type, member_count, member_type, vector_type
from cruller.ir.values import Function, Instruction, Value

_MOST_AT_ONCE = 16  # words


def lower_memory_intrinsics(function: Function) -> None:
    calls = [call for call in function.instructions(Op.CALL) if is_memory_intrinsic(call)]
    roots = find_roots(function) if calls else {}
    for call in calls:
        size = call.operands[2]
        slots = [r for p in call.operands[:2] if isinstance(r := roots.get(p, p), Instruction) and r.op is Op.ALLOCA]
        if not isinstance(size, Integer):
            continue
        bits = size.value | (_first_leaf(slots[0].element_type).size if slots else 4) | 8
        word = int_type(8 * (bits & -bits))
        count = size.value // word.size
        build, alignment = Builder.before(call), min(word.size, alignment_of(call))
        if 0 < count <= _MOST_AT_ONCE:
            _move(build, call, word, count, 0, alignment)
        elif slots and not call.callee_name.startswith("llvm.memmove"):
            with build.loop(0, integer(I64, count)) as index:
                _move(build, call, word, 1, build.mul(index, word.size), alignment)
        else:
            continue
        call.erase()


def _first_leaf(type: Type) -> Type:
    while member_count(type):
        type = member_type(type, 0)
    return type


def alignment_of(call: Instruction) -> int:
    """What holds for all of its pointers."""
    pointers = 1 if call.callee_name.startswith("llvm.memset") else 2
    lists = [*call.argument_attributes, (), ()][:pointers]
    return min(next((int(word.split()[1]) for word in words if word.startswith("align ")), 1) for words in lists)


def _move(build: Builder, call: Instruction, word: Type, count: int, offset: Value | int, alignment: int) -> None:
    target, source = call.operands[:2]
    type = vector_type(word, count) if count > 1 else word
    if call.callee_name.startswith("llvm.memset"):
        value = build.mul(build.resize(source, word), int.from_bytes(b"\1" * word.size))
        value = build.compose(type, [value] * count) if count > 1 else value
    else:
        value = build.load(type, build.offset(source, offset), alignment)
    build.store(value, build.offset(target, offset), alignment)

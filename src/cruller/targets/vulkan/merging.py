"""Merges accesses to neighbouring words of global memory, which not every driver does.

load i32 %p, align 16; load i32 %p + 4; load i32 %p + 8; load i32 %p + 12    =>    load <4 x i32> %p
"""

from collections import defaultdict

from cruller.analysis.shapes import gep_terms, has_effects, is_plain
from cruller.ir.builder import Builder
from cruller.ir.ops import ACCESSES, Op
from cruller.ir.types import I32, Type, pointer_type, vector_type
from cruller.ir.values import Function, Instruction, Value
from cruller.targets.vulkan import calls

_GLOBAL = tuple(map(pointer_type, (calls.PLAIN, calls.COHERENT, calls.READ_ONLY)))
_WIDTHS = (4, 2)  # words

_Run = dict[int, Instruction]  # by their offsets from one pointer, in their order


def merge_accesses(function: Function) -> None:
    for block in function.blocks:
        runs = defaultdict[tuple[Op, Type, Value], _Run](dict)
        for each in block.instructions(*ACCESSES, Op.FENCE, Op.CALL):
            if (each.op is Op.CALL and not has_effects(each)) or (each.op in ACCESSES and _is_private(each)):
                continue
            key, offset = None, 0
            if each.op in (Op.LOAD, Op.STORE) and is_plain(each) and each.address.type in _GLOBAL:
                base, offset = _displaced(each.address)
                key = (each.op, each.address.type, base) if each.accessed_type is I32 else None
            for other in list(runs):
                if _stand_in_way(each, other) if other != key else offset in runs[other]:
                    _merge(runs.pop(other))
            if key:
                runs[key][offset] = each
        for run in runs.values():
            _merge(run)


def _is_private(access: Instruction) -> bool:
    return access.address.type.space >= calls.PRIVATE_WORDS  # type: ignore[attr-defined, no-any-return]


def _stand_in_way(instruction: Instruction, run: tuple[Op, Type, Value]) -> bool:
    """Whether the accesses of a run cannot move across it."""
    op, type, _ = run
    if instruction.op not in (Op.LOAD, Op.STORE) or not is_plain(instruction):
        return True
    is_unrelated = instruction.address.type not in _GLOBAL or _GLOBAL[-1] in (type, instruction.address.type)
    return not (is_unrelated or instruction.op is op is Op.LOAD)


def _displaced(pointer: Value) -> tuple[Value, int]:
    offset = 0
    while isinstance(pointer, Instruction) and pointer.op in (Op.GEP, Op.ADDRSPACECAST):
        terms, constant = gep_terms(pointer)
        if terms:
            break
        pointer, offset = pointer.operands[0], offset + constant
    return pointer, offset


def _merge(run: _Run) -> None:
    order = {access: at for at, access in enumerate(run.values())}
    for start in sorted(run):
        for width in _WIDTHS:
            offsets = range(start, start + width * I32.size, I32.size)
            if all(each in run for each in offsets) and run[start].alignment >= width * I32.size:
                accesses = [run.pop(each) for each in offsets]
                (_merge_loads if accesses[0].op is Op.LOAD else _merge_stores)(accesses, order)


def _merge_loads(loads: list[Instruction], order: dict[Instruction, int]) -> None:
    first = min(loads, key=order.__getitem__)
    build = Builder.before(first)
    whole = build.load(vector_type(I32, len(loads)), build.offset(first.address, -I32.size * loads.index(first)))
    for load, word in zip(loads, [build.extract(whole, at) for at in range(len(loads))], strict=True):
        load.replace_with(word)


def _merge_stores(stores: list[Instruction], order: dict[Instruction, int]) -> None:
    build = Builder.before(max(stores, key=order.__getitem__))
    build.store(build.compose(vector_type(I32, len(stores)), [each.operands[0] for each in stores]), stores[0].address)
    for store in stores:
        store.erase()

"""Narrows an access to a vector down to the components that it means. Clang spells `v[i].y = 1` with all of `v[i]`.

%old = load <4 x float>, ptr %p                  %y = getelementptr float, ptr %p, i64 1
%new = insertelement %old, float 1.0, 1    =>    store float 1.0, ptr %y
store %new, ptr %p
"""

from collections.abc import Iterator, Sequence
from math import gcd

from cruller.checker.instrument.spelling import require_alignment, required_alignment
from cruller.frontend.spirv.lines import WORDS_FILE
from cruller.ir.builder import Builder
from cruller.ir.constants import Constant, Integer, members, zero
from cruller.ir.ops import ATOMICS, Op
from cruller.ir.types import I1, I64, VectorType, vector_type
from cruller.ir.values import Function, Instruction, Value


def narrow_vector_accesses(function: Function) -> None:
    for store in function.instructions(Op.STORE):
        if _has_addressable_components(store):
            _narrow_store(store)
    for load in function.instructions(Op.LOAD):
        if _has_addressable_components(load) and load.users:
            _narrow_load(load)


def _has_addressable_components(access: Instruction) -> bool:
    return isinstance(access.accessed_type, VectorType) and access.accessed_type.scalar is not I1


def _choices(shuffle: Instruction) -> list[int | None]:
    mask = shuffle.operands[2]
    assert isinstance(mask, Constant)
    return [lane.value if isinstance(lane, Integer) else None for lane in members(mask)]


def _place(build: Builder, access: Instruction, lane: int) -> tuple[Value, int]:
    """A component's address and alignment."""
    offset = lane * access.accessed_type.scalar.size
    return build.offset(access.address, offset), gcd(access.alignment, offset)


def _old_value(store: Instruction) -> Instruction | None:
    """The load that belongs to the same assignment. A macro's statements all have one place, and so nothing that
    may write can stand between the two."""
    load = store.previous
    while load and not (load.op is Op.LOAD and load.address is store.address):
        if load.op in (Op.STORE, Op.CALL, *ATOMICS):
            return None
        load = load.previous
    has_no_lines = store.position and store.position.file == WORDS_FILE.decode()
    return load if load and (has_no_lines or load.location is store.location) else None


def _narrow_store(store: Instruction) -> None:
    old = _old_value(store)
    if old and not old.users:  # where all components are assigned, clang loads the old ones all the same
        return old.erase()
    new = store.operands[0]
    if not isinstance(new, Instruction) or new.op not in (Op.INSERTELEMENT, Op.SHUFFLEVECTOR) or len(new.users) > 1:
        return
    if not old or old is not new.operands[0] or old.type is not new.type or len(old.users) > 1:
        return
    build, count = Builder.before(store), new.type.lanes
    if new.op is Op.INSERTELEMENT and not isinstance(new.operands[2], Integer):
        element, subscript = new.type.scalar, new.operands[2]
        build.emit(Op.EXTRACTELEMENT, element, zero(new.type), subscript)  # for the check of the subscript
        with build.if_then(build.compare("ult", build.resize(subscript, I64), count)):
            address = build.gep(element, store.address, build.resize(subscript, I64))
            build.store(new.operands[1], address, gcd(store.alignment, element.size))
    elif isinstance(index := new.operands[2], Integer):
        part = build.store(new.operands[1], *_place(build, store, index.value))
        require_alignment(part, gcd(required_alignment(store), index.value * new.type.scalar.size))
    else:
        for lane, choice in enumerate(_choices(new)):
            if choice is not None and choice >= count:
                build.store(build.extract(new.operands[1], choice - count), *_place(build, store, lane))
    for instruction in (store, new, old):
        instruction.erase()


def _runs(lanes: Sequence[int]) -> Iterator[range]:
    start = lanes[0]
    for lane, following in zip(lanes, [*lanes[1:], -1], strict=True):
        if following != lane + 1:
            yield range(start, lane + 1)
            start = following


def _narrow_load(load: Instruction) -> None:
    used: set[int] = set()
    for user in load.users:
        if user.op is Op.EXTRACTELEMENT and isinstance(index := user.operands[1], Integer):
            used.add(index.value)
        elif user.op is Op.SHUFFLEVECTOR and user.operands[1].is_constant:
            used.update(choice for choice in _choices(user) if choice is not None)
        else:
            return
    lanes = [lane for lane in range(load.type.lanes) if lane in used]
    if not 0 < len(lanes) < load.type.lanes:
        return
    build, element = Builder.before(load), load.type.scalar
    vector: Value = zero(load.type)
    for run in _runs(lanes):
        part = build.load(vector_type(element, len(run)) if run[1:] else element, *_place(build, load, run.start))
        require_alignment(part, gcd(required_alignment(load), run.start * element.size))
        for at, lane in enumerate(run):
            vector = build.with_member(vector, lane, build.extract(part, at) if run[1:] else part)
    load.replace_with(vector)

"""The general case: runs an instruction for each item that is on, in order. Atomics on one address combine first."""

from collections.abc import Callable

from cruller.analysis.accesses import indexed
from cruller.analysis.shapes import VARYING
from cruller.ir.builder import Builder, type_suffix
from cruller.ir.constants import TRUE, constant, integer, zero
from cruller.ir.ops import ACCESSES, ATOMICS, Op
from cruller.ir.types import I64, VOID, FloatType, IntType, bit_width, int_type, vector_type
from cruller.ir.values import Instruction, Value
from cruller.passes.elementwise import REDUCTIONS, combine
from cruller.passes.lower.odd_accesses import padded
from cruller.passes.lower.scalarize import leaf_types, put_together, take_apart
from cruller.passes.lower.unshared import is_unshared, update_plainly
from cruller.passes.vectorize.bundles import Bundle, Bundles, is_all
from cruller.passes.vectorize.masks import Mask, all_of, any_of, bits
from cruller.passes.vectorize.moves import branches
from cruller.passes.vectorize.shuffles import lane_reader

Reader = Callable[[Value], Value]  # from a lane's number to its value


def run_lane_by_lane(bundles: Bundles, instruction: Instruction, mask: Mask) -> list[Bundle]:
    places = [(row, column or 0) for row, column in bundles.tile.parts(VARYING)]
    if can_combine(instruction, bundles[instruction.operands[0]].shape[0]):
        first = _combine_first if isinstance(instruction.type, IntType) else _update_in_turn
        parts = [first(bundles, instruction, *place, mask.of(*place)) for place in places]
    else:
        readers = {
            place: [_operand_reader(bundles, instruction, operand, *place) for operand in instruction.operands]
            for place in places
        }
        parts = [_each_lane(bundles, instruction, readers[place], mask.of(*place)) for place in places]
    return [Bundle(VARYING, list(field)) for field in zip(*parts, strict=True)]


def can_combine(instruction: Instruction, stride: int | None) -> bool:
    if instruction.op is not Op.ATOMICRMW or stride != 0:
        return False
    if isinstance(instruction.type, FloatType):
        return instruction.predicate != "xchg" and instruction.ordering.endswith("monotonic")
    return isinstance(instruction.type, IntType) and instruction.predicate in (
        ("add", "sub") if instruction.users else REDUCTIONS
    )


def run_once(build: Builder, instruction: Instruction, operands: list[Value]) -> Value:
    if instruction.op in ATOMICS and is_unshared(instruction):
        return update_plainly(build, instruction, operands)
    twin = build.insert(instruction.copy(operands))
    twin.flags = tuple(flag for flag in twin.flags if "tail" not in flag)
    return twin


def _combine_first(bundles: Bundles, atomic: Instruction, row: int, column: int, on: Value) -> list[Value]:
    build, type, width = bundles.build, atomic.type, bundles.tile.width
    name, neutral = REDUCTIONS[atomic.predicate]
    values = bundles.part(bundles[atomic.operands[1]], row, column)
    values = build.select(on, values, constant(values.type, neutral(bit_width(type))))
    slot = build.alloca(type)
    build.store(zero(type), slot)
    with build.if_then(any_of(build, on)):
        total = build.call_named(f"llvm.vector.reduce.{name}.{type_suffix(values.type)}", type, values)
        build.store(run_once(build, atomic, [bundles.part(bundles[atomic.address], row, None), total]), slot)
    if not atomic.users:
        return []
    sums = values
    for distance in (1 << step for step in range(width.bit_length() - 1)):
        earlier = [lane - distance if lane >= distance else width for lane in range(width)]
        sums = build.add(sums, build.shuffle(sums, zero(sums.type), earlier))
    return [build.binary(Op(atomic.predicate), build.splat(build.load(type, slot), width), build.sub(sums, values))]


def _update_in_turn(bundles: Bundles, atomic: Instruction, row: int, column: int, on: Value) -> list[Value]:
    """Floats may not be regrouped. So the lanes update a copy one after another, and one exchange publishes it."""
    build, type, width = bundles.build, atomic.type, bundles.tile.width
    values, address = (
        bundles.part(bundles[atomic.operands[1]], row, column),
        bundles.part(bundles[atomic.address], row, None),
    )
    word, olds = int_type(bit_width(type)), build.alloca(values.type)
    build.store(zero(values.type), olds)

    def updated(running: Value) -> Value:
        seen = []
        for lane in range(width):
            seen.append(running)
            new = combine(build, atomic.predicate, running, build.extract(values, lane))
            running = new if is_all(on, 1) else build.select(build.extract(on, lane), new, running)
        build.store(build.compose(values.type, seen), olds)
        return running

    with build.if_then(any_of(build, on)):
        first = build.load(word, address)
        if is_unshared(atomic):
            build.store(updated(build.bitcast(first, type)), address)
        else:
            first.ordering = atomic.ordering
            before, attempt, done = build.block, build.function.add_block(), build.function.add_block()
            build.branch(attempt)
            build.move_to(attempt)
            old = build.phi(word, (first, before))
            new = build.bitcast(updated(build.bitcast(old, type)), word)
            outcome = build.compare_exchange(address, old, new, f"{atomic.ordering} monotonic")
            old.add_incoming(build.extract(outcome, 0), attempt)
            build.branch_if(build.extract(outcome, 1), done, attempt)
            build.move_to(done)
    return [build.load(values.type, olds)] if atomic.users else []


def _reader(bundles: Bundles, bundle: Bundle, row: int, column: int) -> Reader:
    if bundle.shape[0] == 0:
        value = bundles.part(bundle, row, None)
        return lambda lane: value
    # Between stores, a load from the stack is fast only if its vector was put there well ahead.
    is_ahead = bundles.tile.span * bundles.tile.rows >= 64
    return lane_reader(bundles.build, bundles.part(bundle, row, column), is_ahead)


def _operand_reader(bundles: Bundles, instruction: Instruction, operand: Value, row: int, column: int) -> Reader:
    build = bundles.build
    if instruction.op in ACCESSES and operand is instruction.address and bundles[operand].shape[0] is None:
        parts = indexed(operand)
        if parts and parts[2] in (1, 2, 4, 8):
            base, index = (_reader(bundles, bundles[each], row, column) for each in parts[:2])
            return lambda lane: build.offset(build.gep(int_type(8 * parts[2]), base(lane), index(lane)), parts[3])
    if operand.is_constant:
        return lambda lane: operand
    readers = [_reader(bundles, each, row, column) for each in bundles.components(operand)]
    return lambda lane: put_together(build, operand.type, [read(lane) for read in readers])


def _each_lane(bundles: Bundles, instruction: Instruction, readers: list[Reader], on: Value) -> list[Value]:
    build, width = bundles.build, bundles.tile.width
    types = leaf_types(instruction.type) if instruction.users and instruction.type is not VOID else []
    slots = [build.alloca(vector_type(padded(type), width)) for type in types]
    for slot in slots:
        build.store(zero(slot.element_type), slot)

    def run(lane: Value) -> None:
        result = run_once(build, instruction, [read(lane) for read in readers])
        for slot, part in zip(slots, take_apart(build, result) if slots else (), strict=True):
            build.store(build.cast(Op.ZEXT, part, padded(part.type)), build.gep(padded(part.type), slot, lane))

    if instruction.op in ATOMICS and is_unshared(instruction):
        for every in [True] if is_all(on, 1) else branches(build, all_of(build, on)):
            if every:
                for lane in range(width):
                    run(integer(I64, lane))
            else:
                _for_each_bit(build, on, run)
    else:
        _for_each_bit(build, on, run)
    loads = [build.load(slot.element_type, slot) for slot in slots]
    return [build.cast(Op.TRUNC, load, vector_type(type, width)) for load, type in zip(loads, types, strict=True)]


def _for_each_bit(build: Builder, on: Value, run: Callable[[Value], None]) -> None:
    first, before = build.resize(bits(build, on), I64), build.block
    body, after = build.function.add_block(), build.function.add_block()
    build.branch_if(build.is_zero(first), after, body)
    build.move_to(body)
    left = build.phi(I64, (first, before))
    run(build.intrinsic("cttz", left, TRUE))
    rest = build.and_(left, build.sub(left, 1))
    left.add_incoming(rest, build.block)
    build.branch_if(build.is_zero(rest), after, body)
    build.move_to(after)

"""The loops over a group's items."""

from collections.abc import Iterator
from contextlib import contextmanager

from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE, Integer, integer
from cruller.ir.ops import Op
from cruller.ir.types import I1, I8, I32, I64, VOID
from cruller.ir.values import Instruction, Value
from cruller.passes.editing import copy_blocks
from cruller.passes.vectorize import vectorize
from cruller.passes.vectorize.bundles import Tile
from cruller.passes.vectorize.moves import Moves
from cruller.targets.cpu.emit.clipping import spans_of
from cruller.targets.cpu.emit.group_function import Group
from cruller.targets.cpu.state import Body, RegionPlan


@contextmanager
def counting(build: Builder, start: Value, stop: Value | None, step: int) -> Iterator[Value]:
    """A loop that runs at least once; with no `stop`, just once."""
    if not stop or (isinstance(start, Integer) and isinstance(stop, Integer) and start.value + step >= stop.value):
        yield start
        return
    before, header = build.block, build.function.add_block()
    build.branch(header)
    build.move_to(header)
    counter = build.phi(I64, (start, before))
    yield counter
    following, after = build.add(counter, step, "nuw"), build.function.add_block()
    counter.add_incoming(following, build.block)
    build.branch_if(build.compare("ult", following, stop), header, after)
    build.move_to(after)


@contextmanager
def _each_position(build: Builder, group: Group, plan: RegionPlan, tile: Tile) -> Iterator[tuple[Value, Value, Value]]:
    """The local ids at which tiles start."""
    across, down, deep = spans_of(build, group, plan.anywhere, plan.guards, (tile.span, tile.rows, 1))
    with (
        counting(build, *deep, 1) as z,
        counting(build, *down, tile.rows) as y,
        counting(build, *across, tile.span) as x,
    ):
        yield x, y, z


def run_one_by_one(build: Builder, group: Group, plan: RegionPlan) -> None:
    region = plan.anywhere
    with _each_position(build, group, plan, Tile(1)) as (x, y, z):
        values = group.arguments(build, region, (x, y, z))
        twins: dict[Value, Value] = {
            argument: value for argument, value in zip(region.arguments, values, strict=True) if value
        }
        copies = copy_blocks(region.blocks, build.function, twins)
        build.branch(copies[0])
        build.move_to(build.function.add_block())
        for block in copies:
            for slot in block.instructions(Op.ALLOCA):
                slot.replace_with(_filled_slot(build, slot))
            if block.terminator.op in (Op.RET, Op.UNREACHABLE):
                Builder.before(block.terminator).branch(build.block)
                block.terminator.erase()


def _filled_slot(build: Builder, old: Instruction) -> Value:
    """Filled once for all items: LLVM drops the code after a branch on memory that it knows to be unset."""
    slot, size = build.alloca(old.element_type, old.alignment), integer(I64, old.element_type.size)
    Builder.after(slot).call_named("llvm.memset.p0.i64", VOID, slot, integer(I8, 0), size, FALSE)
    return slot


def run_in_tiles(moves: Moves, group: Group, plan: RegionPlan) -> None:
    """Whole tiles run as the first of `tiled` that does not decline. All else runs in `single` masked vectors."""
    build, (across, down, _), tiled, single = moves.build, group.sizes, plan.tiled, plan.single
    tile = next(body.tile for body in (*tiled, single) if body)
    width = tile.width

    def run(body: Body, ids: tuple[Value, Value, Value], count: Value | None, done: Value | None = None) -> None:
        function, (x, y, z) = body.accesses.shapes.structure.function, ids

        def arguments_of(row: int) -> list[Value | None]:
            return group.arguments(build, function, (x, build.add(y, row) if row else y, z), done)

        vectorize(moves, body.accesses, body.tile, arguments_of, count)

    def run_rest(x: Value, y: Value, z: Value) -> None:
        assert single
        x_end = _least(build, build.add(x, tile.span), across) if tile.columns > 1 else None
        y_end = _least(build, build.add(y, tile.rows), down) if tile.rows > 1 else None
        with counting(build, y, y_end, 1) as row, counting(build, x, x_end, width) as start:
            is_whole = isinstance(across, Integer) and across.value % width == 0
            run(single, (start, row, z), None if is_whole else build.resize(build.sub(across, start), I32))

    with _each_position(build, group, plan, tile) as (x, y, z):
        if len(tiled) + bool(single) == 1:
            return run(tiled[0], (x, y, z), None) if tiled else run_rest(x, y, z)
        done = build.alloca(I1)
        build.store(FALSE, done)
        fits = build.and_(_fits(build, x, tile.span, across), _fits(build, y, tile.rows, down))
        for body in tiled:
            with build.if_then(build.and_(fits, build.not_(build.load(I1, done)))):
                build.store(TRUE, done)
                run(body, (x, y, z), None, done)
        if single:
            with build.if_then(build.not_(build.load(I1, done))):
                run_rest(x, y, z)


def _least(build: Builder, first: Value, second: Value) -> Value:
    if isinstance(first, Integer) and isinstance(second, Integer):
        return min(first, second, key=lambda each: each.value)
    return build.intrinsic("umin", first, second)


def _fits(build: Builder, start: Value, step: int, size: Value) -> Value:
    if step == 1 or (isinstance(size, Integer) and size.value % step == 0):
        return TRUE
    return build.compare("ule", build.add(start, step), size)

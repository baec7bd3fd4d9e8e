"""What the items of a sub-group or a work-group work out together. The order of the operations is fixed."""

import math
import operator
from collections.abc import Callable

from cruller.builtins.atomics import LOCAL_FENCE
from cruller.builtins.integers import limits
from cruller.builtins.rules import Call, rule
from cruller.builtins.terms import Term, either, vector, where
from cruller.builtins.work_items import (
    barrier,
    group_size,
    linear,
    local_linear_id,
    max_sub_group_size,
    sub_group_local_id,
    sub_group_size,
)
from cruller.ir import intrinsics
from cruller.ir.constants import undef
from cruller.ir.types import I32, I64, LOCAL, array_type
from cruller.ir.values import Variable
from cruller.opencl.abi import MAX_GROUP_SIZE

_GPU_GROUP_SIZE = 1024
_FOLD_WIDTH = 16
FORMS = ("reduce", "scan_inclusive", "scan_exclusive")
OPERATIONS = ("add", "min", "max", "mul", "and", "or", "xor", "logical_and", "logical_or", "logical_xor")
_NAMES = [f"{form}_{operation}" for form in FORMS for operation in OPERATIONS]
_OPERATORS = {"add": operator.add, "mul": operator.mul, "and": operator.and_, "or": operator.or_, "xor": operator.xor}
# The lane that an item reads, from its own and the arguments.
_SOURCE_LANES: dict[str, Callable[..., Term]] = {
    "broadcast": lambda own, lane: lane,
    "non_uniform_broadcast": lambda own, lane: lane,
    "shuffle": lambda own, lane: lane,
    "shuffle_xor": lambda own, mask: own ^ mask,
    "shuffle_up": lambda own, delta: own - delta,
    "shuffle_down": lambda own, delta: own + delta,
    "clustered_rotate": lambda own, delta, size: own & -size | own + delta & size - 1,
}


def from_lane(call: Call, x: Term, lane: Term) -> Term:
    lane &= call.traits.sub_group_size - 1
    return vector(
        [x.like(call.intrinsic(intrinsics.SUB_GROUP_SHUFFLE, each.type, each, lane)) for each in x.components]
    )


@rule(*(f"sub_group_{name}" for name in _SOURCE_LANES))
def _shuffle(call: Call, x: Term, *arguments: Term) -> Term:
    return from_lane(call, x, _SOURCE_LANES[call.name.removeprefix("sub_group_")](sub_group_local_id(call), *arguments))


@rule("sub_group_rotate")
def _rotate(call: Call, x: Term, delta: Term) -> Term:
    """A group that is smaller than a sub-group rotates within its own size."""
    size = max_sub_group_size(call)
    lane = sub_group_local_id(call) + (delta - delta / size * size) + size
    return from_lane(call, x, lane - lane / size * size)


def ballot(call: Call, condition: Term) -> Term:
    """A bit for each item that is here and meets it, in the narrowest type that has one for each lane."""
    votes = call.intrinsic(intrinsics.SUB_GROUP_BALLOT, I64, condition)
    return votes.to(I32) if call.traits.sub_group_size <= I32.bits else votes


@rule("sub_group_any", "sub_group_all", "sub_group_non_uniform_any", "sub_group_non_uniform_all")
def _vote(call: Call, x: Term) -> Term:
    is_any = call.name.endswith("any")
    votes = ballot(call, x.differs(0) if is_any else x.equals(0))
    return (votes.differs(0) if is_any else votes.equals(0)).to(I32)


def combine(call: Call, earlier: Term, later: Term) -> Term:
    operation = call.name.rpartition("_")[2]
    if operation in _OPERATORS:
        combined: Term = _OPERATORS[operation](earlier, later)
        return combined
    if earlier.is_float:
        return earlier.intrinsic(f"{operation}num", later)
    return earlier.at_most(later) if operation in ("min", "all") else earlier.at_least(later)


def identity(call: Call, x: Term) -> Term:
    least, most = (-math.inf, math.inf) if x.is_float else limits(x.width, x.signed)
    neutral = {"mul": 1, "min": most, "max": least, "and": 1 if "logical" in call.name else -1}
    return x.like(neutral.get(call.name.rpartition("_")[2], 0))


def operand(call: Call, x: Term) -> Term:
    return x.differs(0).to(I32) if "logical" in call.name else x


def _scan_run(call: Call, x: Term, lane: Term, length: int) -> Term:
    """The inclusive scan along a sub-group. It reads only earlier lanes, which even the last sub-group has."""
    for step in (1 << bit for bit in range(length.bit_length() - 1)):
        x = where(lane >= step, combine(call, from_lane(call, x, lane - step), x), x)
    return x


@rule(*(f"sub_group_{name}" for name in _NAMES))
def _across_sub_group(call: Call, x: Term) -> Term:
    lane = sub_group_local_id(call)
    scan = _scan_run(call, operand(call, x), lane, call.traits.sub_group_size)
    if "reduce" in call.name:
        return from_lane(call, scan, sub_group_size(call) - 1)
    return scan if "inclusive" in call.name else where(lane > 0, from_lane(call, scan, lane - 1), identity(call, x))


def _scratch(call: Call, count: int) -> Term:
    """Room in local memory for so many numbers of any type. Each use ends with a barrier, so all share it."""
    name, type, module = f"{intrinsics.SCRATCH_PREFIX}{count}", array_type(I64, count), call.build.module
    if name not in module.globals:
        module.add(variable := Variable(name, type, undef(type), LOCAL))
        variable.alignment = I64.size
    return Term(call.build, module.globals[name])


def _shared(call: Call, read: Callable[[], Term]) -> Term:
    barrier(call, LOCAL_FENCE)
    value = read()
    barrier(call, LOCAL_FENCE)
    return value


def from_item(call: Call, x: Term, is_source: Term) -> Term:
    """The value of the one item of the group that is the source."""
    slot = _scratch(call, 1)
    with call.build.if_then(is_source.value):
        slot.store(x)
    return _shared(call, lambda: slot.load(x.type))


@rule("work_group_broadcast")
def _broadcast(call: Call, x: Term, *ids: Term) -> Term:
    return from_item(call, x, local_linear_id(call).equals(linear(call, list(ids))))


@rule("work_group_any", "work_group_all")
def _group_vote(call: Call, x: Term) -> Term:
    return _across_group(call, x.differs(0).to(I32))


@rule(*(f"work_group_{name}" for name in _NAMES))
def _across_group(call: Call, x: Term) -> Term:
    """Runs of items scan among themselves, and one item scans the runs' totals. On a CPU a run is one item."""
    build, length = call.build, call.traits.sub_group_size if call.traits.gpu else 1
    item, last_item = local_linear_id(call), group_size(call) - 1
    lane, run, last_run = (item & length - 1).to(I32), item / length, last_item / length
    totals = _scratch(call, (_GPU_GROUP_SIZE if call.traits.gpu else MAX_GROUP_SIZE) // length)

    def total(index: Term | int) -> Term:
        return x.like(totals.element(x.type, index).load(x.type))

    def fold(first: Term, step: int, keeps_each: bool = False) -> Term:
        running = x.like(build.alloca(x.type))
        running.store(total(first))
        with build.loop((first + step).value, (last_run + 1).value, step) as counter:
            combined = combine(call, running.load(x.type), total(item.like(counter)))
            running.store(combined)
            if keeps_each:
                totals.element(x.type, item.like(counter)).store(combined)
        return running.load(x.type)

    scan = _scan_run(call, operand(call, x), lane, length)
    with build.if_then((lane.equals(length - 1) | item.equals(last_item)).value):
        totals.element(x.type, run).store(scan)
    barrier(call, LOCAL_FENCE)
    if "scan" not in call.name and not call.traits.gpu:
        # A reduction may regroup its terms, and so a vector of items does most of it.
        with build.if_then((item < _FOLD_WIDTH).value):
            totals.element(x.type, item).store(fold(item, _FOLD_WIDTH))
        barrier(call, LOCAL_FENCE)
        last_run = last_run.at_most(_FOLD_WIDTH - 1)
    with build.if_then(item.equals(0).value):
        fold(item.like(0), 1, keeps_each=True)
    if "scan" not in call.name:
        return _shared(call, lambda: total(last_run))
    if "exclusive" in call.name:
        scan = where(lane > 0, from_lane(call, scan, lane - 1), identity(call, x)) if length > 1 else identity(call, x)
    return _shared(call, lambda: either(run > 0, lambda: [combine(call, total(run - 1), scan)], lambda: [scan])[0])

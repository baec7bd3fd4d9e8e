"""Ids, sizes and barriers."""

from cruller.builtins.atomics import fence_beyond_group
from cruller.builtins.rules import Call, rule
from cruller.builtins.terms import Term, where
from cruller.ir import intrinsics
from cruller.ir.types import I32, I64, VOID

# With the answer for a dimension past the third.
_QUERIES = {
    "get_global_id": (intrinsics.GLOBAL_ID, 0),
    "get_local_id": (intrinsics.LOCAL_ID, 0),
    "get_group_id": (intrinsics.GROUP_ID, 0),
    "get_global_offset": (intrinsics.GLOBAL_OFFSET, 0),
    "get_global_size": (intrinsics.GLOBAL_SIZE, 1),
    "get_local_size": (intrinsics.LOCAL_SIZE, 1),
    "get_enqueued_local_size": (intrinsics.ENQUEUED_LOCAL_SIZE, 1),
    "get_num_groups": (intrinsics.GROUP_COUNT, 1),
}


def _ask(call: Call, query: str, dimension: int) -> Term:
    return Term(call.build, intrinsics.query(call.build, query, dimension))


def _each_dimension(call: Call, query: str, count: int = 3) -> list[Term]:
    return [_ask(call, query, dimension) for dimension in range(count)]


@rule(*_QUERIES, in_place=True)
def _query(call: Call, dimension: Term) -> Term:
    query, beyond = _QUERIES[call.name]
    answer = call.number(I64, beyond)
    if dimension.known is not None:
        return _ask(call, query, dimension.known) if dimension.known < 3 else answer
    for index, value in enumerate(_each_dimension(call, query)):
        answer = where(dimension.equals(index), value, answer)
    return answer


@rule("get_work_dim", in_place=True)
def _work_dim(call: Call) -> Term:
    return call.intrinsic(intrinsics.WORK_DIM, I32)


def linear(call: Call, ids: list[Term], size_query: str = intrinsics.LOCAL_SIZE) -> Term:
    """The position of one to three ids, with the first running fastest."""
    position = ids[-1]
    for dimension in reversed(range(len(ids) - 1)):
        position = position * _ask(call, size_query, dimension) + ids[dimension]
    return position


@rule("get_global_linear_id")
def _global_linear_id(call: Call) -> Term:
    ids, offsets = _each_dimension(call, intrinsics.GLOBAL_ID), _each_dimension(call, intrinsics.GLOBAL_OFFSET)
    return linear(call, [id - offset for id, offset in zip(ids, offsets, strict=True)], intrinsics.GLOBAL_SIZE)


@rule("get_local_linear_id")
def local_linear_id(call: Call) -> Term:
    return linear(call, _each_dimension(call, intrinsics.LOCAL_ID))


def group_size(call: Call, query: str = intrinsics.LOCAL_SIZE) -> Term:
    x, y, z = _each_dimension(call, query)
    return x * y * z


@rule("get_max_sub_group_size")
def max_sub_group_size(call: Call) -> Term:
    return group_size(call, intrinsics.ENQUEUED_LOCAL_SIZE).to(I32).at_most(call.traits.sub_group_size)


@rule("get_sub_group_local_id")
def sub_group_local_id(call: Call) -> Term:
    return local_linear_id(call).to(I32) & call.traits.sub_group_size - 1


@rule("get_sub_group_id")
def _sub_group_id(call: Call) -> Term:
    return local_linear_id(call).to(I32) / call.traits.sub_group_size


@rule("get_sub_group_size")
def sub_group_size(call: Call) -> Term:
    size = call.traits.sub_group_size
    return (group_size(call).to(I32) - (local_linear_id(call).to(I32) & -size)).at_most(size)


@rule("get_num_sub_groups", "get_enqueued_num_sub_groups")
def _sub_group_count(call: Call) -> Term:
    query = intrinsics.ENQUEUED_LOCAL_SIZE if "enqueued" in call.name else intrinsics.LOCAL_SIZE
    size = call.traits.sub_group_size
    return (group_size(call, query).to(I32) + (size - 1)) / size


def barrier(call: Call, flags: int) -> None:
    intrinsics.barrier(call.build, call.number(I32, flags).value)


@rule("barrier", "work_group_barrier", "sub_group_barrier", in_place=True)
def _barrier(call: Call, flags: Term, scope: Term | None = None) -> None:
    fence_beyond_group(call, scope)
    if call.name == "sub_group_barrier":
        call.intrinsic(intrinsics.SUB_GROUP_BARRIER, VOID)
    else:
        intrinsics.barrier(call.build, flags.value)
    fence_beyond_group(call, scope)

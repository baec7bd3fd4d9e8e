"""Pipes, as calls of the functions that clang makes of OpenCL C's."""

from cruller.frontend.spirv.atomics import group_prefix
from cruller.frontend.spirv.calls import call_builtin, call_function, generic
from cruller.frontend.spirv.reader import Declared, Place, Reader, computes, reads
from cruller.frontend.spirv.types import PIPES, RESERVATION
from cruller.frontend.spirv.words import require
from cruller.ir.types import I1, I32, VOID, Type
from cruller.ir.values import Value


def _pipe(reader: Reader) -> Value:
    pipe = reader.value()
    require(pipe.type in PIPES, "an operand must be a pipe")
    return pipe


def _count(reader: Reader) -> Value:
    return reader.build.resize(reader.integers(1), I32)


def _call(reader: Reader, name: str, result: Type, pipe: Value, *arguments: Value) -> Value:
    """`name` has {} for the side. The packets' size and alignment are the last operands."""
    side = PIPES[pipe.type].removesuffix("_only")
    require("{}" not in name or side in reader.name.lower(), f"the pipe is {PIPES[pipe.type]}")
    return call_function(reader, name.format(side), result, pipe, *arguments, _count(reader), _count(reader))


def _scope(reader: Reader) -> str:
    return f"__{group_prefix(reader)}_" if reader.name.startswith("Group") else "__"


@computes(ReadPipe=274, WritePipe=275)
def _move_next(reader: Reader, result: Declared) -> Value:
    return _call(reader, "__{}_pipe_2", I32, _pipe(reader), generic(reader))


@computes(ReservedReadPipe=276, ReservedWritePipe=277)
def _move(reader: Reader, result: Declared) -> Value:
    return _call(reader, "__{}_pipe_4", I32, _pipe(reader), reader.value(RESERVATION), _count(reader), generic(reader))


@computes(ReserveReadPipePackets=278, ReserveWritePipePackets=279)
@computes(GroupReserveReadPipePackets=285, GroupReserveWritePipePackets=286)
def _reserve(reader: Reader, result: Declared) -> Value:
    return _call(reader, _scope(reader) + "reserve_{}_pipe", RESERVATION, _pipe(reader), _count(reader))


@reads(Place.BLOCK, CommitReadPipe=280, CommitWritePipe=281, GroupCommitReadPipe=287, GroupCommitWritePipe=288)
def _commit(reader: Reader) -> None:
    _call(reader, _scope(reader) + "commit_{}_pipe", VOID, _pipe(reader), reader.value(RESERVATION))


@computes(IsValidReserveId=282)
def _is_valid(reader: Reader, result: Declared) -> Value:
    return call_builtin(reader, "is_valid_reserve_id", I1, reader.value(RESERVATION))


@computes(GetNumPipePackets=283, GetMaxPipePackets=284)
def _query(reader: Reader, result: Declared) -> Value:
    pipe = _pipe(reader)
    return _call(reader, f"__get_pipe_{reader.name[3:6].lower()}_packets_{PIPES[pipe.type][0]}o", I32, pipe)

"""Tells LLVM which accesses cannot meet, by the objects that their addresses come from.

    load float, ptr %area[%i]    =>    load float, ptr %area[%i], !tbaa "private"

Its loop vectoriser gives up where it would have to compare addresses of two address spaces at run time.
"""

from functools import cache

from cruller.analysis.pointers import find_roots
from cruller.analysis.shapes import is_plain
from cruller.ir.metadata import Metadata
from cruller.ir.ops import Op
from cruller.ir.values import Function, Instruction, Value, Variable
from cruller.kernel.inputs import Area, BufferArgument, LocalArgument, LocalVariable


def tell_apart(functions: list[Function], buffers_are_apart: bool) -> None:
    memory = Metadata.of('!{!"memory"}')

    @cache
    def tag(name: str) -> Metadata:
        kind = Metadata.of(f'!{{!"{name}", !0, i64 0}}', memory)
        return Metadata.of("!{!0, !0, i64 0}", kind)

    for function in functions:
        roots = find_roots(function)
        for access in filter(is_plain, function.instructions(Op.LOAD, Op.STORE)):
            if name := _object_name(roots.get(access.address, access.address), buffers_are_apart):
                access.metadata = {**access.metadata, "tbaa": tag(name)}


def are_apart(first: Value, second: Value, buffers_are_apart: bool) -> bool:
    """Whether a write through one of these roots of addresses cannot reach the other."""
    if any(isinstance(each, Variable) and each.read_only for each in (first, second)):
        return True
    names = [_object_name(each, buffers_are_apart) for each in (first, second)]
    is_same = first is second or (first.input is not None and first.input == second.input)
    return all(names) and not is_same and names != ["global", "global"]


def _object_name(root: Value, buffers_are_apart: bool) -> str:
    """Empty where the address could lead anywhere."""
    if isinstance(root.input, BufferArgument):
        return str(root.input) if buffers_are_apart else "global"
    if isinstance(root.input, LocalArgument | LocalVariable):
        return "local"
    is_private = isinstance(root.input, Area) or (isinstance(root, Instruction) and root.op is Op.ALLOCA)
    return "private" if is_private else ""

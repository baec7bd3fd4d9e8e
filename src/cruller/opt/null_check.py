"""Guards every access to memory against a null pointer.

    %x = load i32, ptr %field    =>    br (%object < 4096), %null, %safe
                                       null:  report; br %rest
                                       safe:  %loaded = load i32, ptr %field; br %rest
                                       rest:  %x = phi [0, %null], [%loaded, %safe]

It tests the pointer that an address is computed from, so it also catches `p->field`, `p[i]` and `*p++`. Atomic
operations, `vload`, `vstore`, and the copies and fills that clang makes of whole structs count as loads and stores.
"""

from typing import Literal

from cruller.ir.builder import Builder, type_suffix
from cruller.ir.constants import FALSE, Expression, Zero, zero
from cruller.ir.ops import ACCESSES, Op
from cruller.ir.types import GLOBAL, I8, I64, LOCAL, VOID, PointerType
from cruller.ir.values import Argument, Function, Global, Instruction, Value
from cruller.opencl.cxx_names import readable_name
from cruller.opencl.mangling import demangle
from cruller.opt.definition import function_pass
from cruller.opt.instrumenting import report, skip_if
from cruller.opt.llvm_text import is_opencl

Action = Literal["skip", "trap", "return"]

_COPIES, _FILLS = ("llvm.memcpy.", "llvm.memmove."), ("llvm.memset.",)
_BUILTINS = ("vload", "vstore", "atomic_", "atom_")
_FIRST_PAGE = 4096


@function_pass
def null_check(function: Function, action: Action = "skip") -> None:
    """Report loads and stores through a null pointer, and skip them."""
    module = function.module
    # From the end, so that each split of a long block moves little.
    for access in reversed(list(function.instructions(*ACCESSES, Op.CALL))):
        if access.op is not Op.CALL:
            _guard(access, access.address, "load" if access.op is Op.LOAD else "store", action)
        elif access.callee_name.startswith(_COPIES + _FILLS):
            target, source, length = access.arguments[:3]
            _guard(access, target, "store", action, length)
            if access.callee_name.startswith(_COPIES) and (build := _guard(access, source, "load", action, length)):
                fill = f"llvm.memset.{type_suffix(target.type)}.{length.type}"
                build.call_named(fill, VOID, target, zero(I8), length, FALSE)
        elif (builtin := demangle(access.callee_name)) and builtin.name.startswith(_BUILTINS) and is_opencl(module):
            for pointer in [each for each in access.arguments if isinstance(each.type, PointerType)][:1]:
                _guard(access, pointer, "load" if "load" in builtin.name else "store", action)


def _guard(
    access: Instruction, address: Value, kind: str, action: Action, length: Value | None = None
) -> Builder | None:
    """Gives the builder of what runs in the access's place, if the program can go on from there."""
    pointer = _origin(address)
    roots = _roots(pointer)
    if all(map(_is_object, roots)):
        return None
    build, function, position = Builder.before(access), access.function, access.position
    is_null = _is_null(build, roots[0] if len(roots) == 1 else pointer)
    if length:
        is_null = build.and_(is_null, build.compare("ne", length, 0))
    place = f"{position.file}:{position.line}: " if position and position.line else ""
    message = f"{place}null {kind} in '{readable_name(position.function if position else function.name)}'\n".replace(
        "%", "%%"
    )
    if action == "skip":
        instead = skip_if(is_null, access)
        report(instead, message)
        return instead
    with build.if_then(is_null):
        report(build, message)
        if action == "trap":
            build.call_named("llvm.trap", VOID)
        result = function.signature.result
        build.ret(None if result is VOID else zero(result))
    return None


def _origin(address: Value) -> Value:
    while isinstance(address, Instruction | Expression) and address.op in (Op.GEP, Op.ADDRSPACECAST):
        base = address.operands[0]
        # LLVM can spell an integer that is cast to a pointer as an offset from null.
        if isinstance(base, Zero) and isinstance(address, Instruction) and "inbounds" not in address.flags:
            break
        address = base
    return address


def _roots(pointer: Value) -> list[Value]:
    """The pointers that phis and selects lead back to."""
    pending, seen, roots = [pointer], {pointer}, []
    while pending:
        value = pending.pop()
        if isinstance(value, Instruction) and value.op in (Op.PHI, Op.SELECT):
            choices = {_origin(choice) for choice in value.operands[value.op is Op.SELECT :]}
            pending += choices - seen
            seen |= choices
        else:
            roots.append(value)
    return roots


def _is_null(build: Builder, pointer: Value) -> Value:
    """`&p->field` of a null `p` may have come through memory or a call. A GPU's other spaces do use low addresses."""
    assert isinstance(pointer.type, PointerType)
    if pointer.type.space != (GLOBAL if is_opencl(build.module) else 0):
        return build.is_zero(pointer)
    return build.compare("ult", build.cast(Op.PTRTOINT, pointer, I64), _FIRST_PAGE)


def _is_object(value: Value) -> bool:
    if isinstance(value, Global):
        return "extern_weak" not in value.linkage
    if isinstance(value, Argument):
        is_local = isinstance(value.type, PointerType) and value.type.space == LOCAL and value.function.is_kernel
        return is_local or bool(value.by_value) or any(word.startswith("sret(") for word in value.attributes)
    return isinstance(value, Instruction) and (
        value.op is Op.ALLOCA or value.callee_name.startswith("llvm.threadlocal.address")
    )

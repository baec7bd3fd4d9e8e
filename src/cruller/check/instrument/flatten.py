"""Makes one function in SSA form of a kernel, without losing a fault on the way.

LLVM's SROA deletes an access past a variable's end, and takes an unset variable for any value that suits it. So each
variable is first filled with the result of `@unset`, and is pinned in memory until all its accesses are seen to fit.

    %a = alloca [4 x i32]    =>    call void @pin(ptr %a)
                                   call void @llvm.memset(ptr %a, i8 @unset(i32 0), i64 16)

Builtins that touch memory or steer control are linked and inlined, so that later passes see plain instructions.
"""

import re
from collections.abc import Callable
from functools import partial

from cruller.analysis.pointers import is_memory_intrinsic
from cruller.analysis.shapes import gep_terms
from cruller.builtins.link import link_builtins
from cruller.builtins.traits import Traits
from cruller.check.instrument.segments import UNSET, Declaration, member_array, stored_size
from cruller.check.instrument.spelling import note_spelling, required_alignment
from cruller.frontend import bitcode
from cruller.frontend.signature import Signature
from cruller.ir.builder import Builder, type_suffix
from cruller.ir.constants import FALSE, Integer, integer
from cruller.ir.ops import ACCESSES, DIVISIONS, Op
from cruller.ir.parser import ModuleSource
from cruller.ir.types import I8, I32, I64, VOID, ArrayType, PointerType, StructType
from cruller.ir.values import Function, Instruction, Module, Value
from cruller.opencl.mangling import demangle
from cruller.passes.editing import calls_of, remove_unreachable_blocks
from cruller.passes.lower.variables import program_variables

_PIN, _HIDDEN, _OPAQUE = "cruller.check.pin", "cruller.check.hidden.", "cruller.check.opaque."
_LINKED = re.compile(
    r"get_(?!image_).*|(work_group_|sub_group_)?barrier|.*mem_fence|atom(ic)?_.*|v(load|store).*|__to_.*|prefetch"
    r"|(bit)?select|shuffle2?|intel_sub_group_block_.*|__\w*_pipe\w*|__(enqueue|get)_kernel_.*|enqueue_marker|ndrange_.D"
    r"|capture_event_profiling_info|__null_.*"
)
_HINTS = ("noinline", "optnone", "alwaysinline", "inlinehint")
_MOST_ROUNDS = 4
_FROM_CLANG = "llvm.ident"


def builtin_name(symbol: str) -> str:
    overload = demangle(symbol)
    return overload.name if overload else symbol


def flatten(source: ModuleSource, signature: Signature, checks_casts: bool) -> tuple[Function, list[Declaration]]:
    """Also gives the private variables, by the argument of their `@unset`.

    The program's shared variables all stay, in their order: that decides where each lies.
    """
    shared = [variable.name for variable in program_variables(source)]
    module = source.module([*shared, signature.name])
    kernel = module.function(signature.name)
    declarations: list[Declaration] = []
    for function in module.functions if _FROM_CLANG in module.named_metadata else ():
        note_spelling(function, checks_casts)
    _link_some_builtins(module, signature.cpu_sub_group_size)
    _copy_structs_passed_by_value(kernel)
    for function in module.functions:
        if function is not kernel:
            function.attributes = [*(word for word in function.attributes if word not in _HINTS), "alwaysinline"]
            function.linkage = "internal"
        for instruction in function.instructions(Op.ALLOCA, Op.CALL, Op.GEP, *DIVISIONS):
            if instruction.op is Op.ALLOCA:
                first_use = next((user.location for user in instruction.users if user.location), None)
                _fill_and_pin(instruction, integer(I32, len(declarations)))
                declarations.append(Declaration(instruction.name, first_use))
            elif instruction.op is Op.GEP:
                if member_array(instruction) and gep_terms(instruction) == ([], 0):
                    _keep_from_folding(instruction)
            elif instruction.op in DIVISIONS:
                if instruction.operands[1].is_constant:
                    _keep_from_folding(instruction)
            elif instruction.callee_name.startswith("llvm.lifetime."):
                instruction.erase()
            else:
                instruction.attributes = tuple(word for word in instruction.attributes if word not in _HINTS)
    kernel = _after(kernel, shared, bitcode.inlined_text)
    for call in calls_of(kernel.module, _OPAQUE):
        call.replace_with(call.arguments[0])
    for slot in kernel.instructions(Op.ALLOCA):  # inlining adds the copies of structs that are passed by value
        if not _is_simple(slot):
            _pin(slot)
    for round in range(_MOST_ROUNDS):
        if not _unpin_harmless(kernel) and round:
            break
        kernel = _after(kernel, shared, partial(bitcode.promoted_text, line_tables=True))
    for pin in calls_of(kernel.module, _PIN):
        pin.erase()
    remove_unreachable_blocks(kernel)
    for name in shared:
        kernel.module.globals[name] = kernel.module.globals.pop(name)
    return kernel, declarations


def _keep_from_folding(instruction: Instruction) -> None:
    """The inliner would fold away a step to a struct's first member, and a division by zero."""
    value = instruction.operands[1]
    name = _OPAQUE + type_suffix(value.type)
    instruction.set_operand(1, Builder.before(instruction).call_named(name, value.type, value))


def _after(kernel: Function, shared: list[str], transform: Callable[[bytes], str]) -> Function:
    source = ModuleSource(transform(bitcode.from_text(str(kernel.module))))
    return source.module([*shared, kernel.name]).function(kernel.name)


def _link_some_builtins(module: Module, sub_group_size: int) -> None:
    own = set(module.functions)
    hidden = [
        each
        for each in module.declarations
        if not _LINKED.fullmatch(builtin_name(each.name)) or "ocl_image" in each.name
    ]
    for function in hidden:
        module.rename(function, _HIDDEN + function.name)
    link_builtins(module, Traits(has_fma=False, sub_group_size=sub_group_size))
    for function in hidden:
        module.rename(function, function.name.removeprefix(_HIDDEN))
    for function in set(module.functions) - own:  # what has no place of its own takes that of the call
        function.metadata = ()
        for instruction in function.instructions():
            instruction.location = None


def _copy_structs_passed_by_value(kernel: Function) -> None:
    for argument in kernel.arguments:
        if argument.by_value:
            build = Builder.at_start(kernel.entry)
            copy = build.alloca(argument.by_value, 128)
            copy.name = f"{argument.name}.copy"
            argument.replace_uses(copy)
            size = integer(I64, argument.by_value.size)
            build.call_named("llvm.memcpy.p0.p0.i64", VOID, copy, argument, size, FALSE)


def _fill_and_pin(slot: Instruction, number: Value) -> None:
    build, type, is_simple = Builder.after(slot), slot.element_type, _is_simple(slot)
    if isinstance(type, ArrayType | StructType):
        byte = build.call_named(UNSET + "i8", I8, number)
        build.call_named("llvm.memset.p0.i64", VOID, slot, byte, integer(I64, type.size), FALSE)
    else:
        build.store(build.call_named(UNSET + type_suffix(type), type, number), slot, slot.alignment)
    if not is_simple:
        _pin(slot)


def _pin(slot: Instruction) -> None:
    Builder.after(slot).call_named(_PIN, VOID, slot)


def _is_simple(slot: Instruction) -> bool:
    return all(
        user.op in ACCESSES and user.address is slot and stored_size(user.accessed_type) <= slot.element_type.size
        for user in slot.users
    )


def _unpin_harmless(kernel: Function) -> bool:
    slots = [slot for slot in {pin.operands[0]: None for pin in calls_of(kernel.module, _PIN)} if _is_harmless(slot)]
    for pin in [user for slot in slots for user in slot.users if user.callee_name == _PIN]:
        pin.erase()
    return bool(slots)


def _is_harmless(slot: Value) -> bool:
    """Whether every access is at a constant offset, and fits."""
    assert isinstance(slot, Instruction)
    pending = [(slot, 0, range(slot.element_type.size))]
    while pending:
        pointer, offset, allowed = pending.pop()
        for user in pointer.users:
            if user.op is Op.ADDRSPACECAST:
                pending.append((user, offset, allowed))
            elif user.op is Op.GEP and not (terms := gep_terms(user))[0]:
                member = member_array(user)
                inner = range(offset + member.offset, offset + member.offset + member.size) if member else allowed
                inner = range(max(inner.start, allowed.start), min(inner.stop, allowed.stop))
                pending.append((user, offset + terms[1], inner))
            elif user.callee_name != _PIN:
                size = _bytes_moved(user, pointer)
                if size is None or offset < allowed.start or offset + size > allowed.stop:
                    return False
                if user.op in ACCESSES and offset % required_alignment(user):
                    return False
    return True


def _bytes_moved(user: Instruction, pointer: Value) -> int | None:
    if user.op in ACCESSES:
        is_address = user.address is pointer and user.operands.count(pointer) == 1
        return stored_size(user.accessed_type) if is_address else None
    if not is_memory_intrinsic(user) or not isinstance(size := user.operands[2], Integer):
        return None
    # SROA would split a copy to other memory into stores, and those of the padding would look like results.
    target = user.operands[0]
    while isinstance(target, Instruction) and target.op in (Op.GEP, Op.ADDRSPACECAST):
        target = target.operands[0]
    return size.value if isinstance(target.type, PointerType) and not target.type.space else None

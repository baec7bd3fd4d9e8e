"""The facts that take a look at the whole of a kernel's code, as it was written."""

from cruller.analysis.assembly import assembly_of, is_blank, is_opaque_assembly
from cruller.analysis.intervals import lock_step_accesses
from cruller.analysis.memory import is_careful, is_object, pointers_read, pointers_written
from cruller.analysis.pointers import is_offset_from_null, pointer_origins
from cruller.analysis.waiting import find_waits
from cruller.builtins.link import link_builtins
from cruller.builtins.traits import Traits
from cruller.frontend.signature import Signature
from cruller.frontend.unsupported import is_of_pipes
from cruller.ir import intrinsics
from cruller.ir.constants import Expression, Undefined, Zero
from cruller.ir.ops import Op
from cruller.ir.parser import parse_module
from cruller.ir.types import LOCAL, PRIVATE, PointerType, Type
from cruller.ir.values import Function, Instruction, Module, Value
from cruller.opencl.abi import ArgumentKind
from cruller.opencl.mangling import demangle
from cruller.passes import portable
from cruller.passes.lower import calls, variables
from cruller.passes.lower.inline_all import inline_all
from cruller.passes.lower.make_safe import make_safe, remove_unset_fills
from cruller.records import dataclass

_SCOPES = (intrinsics.THREAD_SCOPE, intrinsics.GROUP_SCOPE, intrinsics.DEVICE_SCOPE)
_POINTER_MAKERS = (Op.LOAD, Op.INTTOPTR, Op.EXTRACTVALUE, Op.EXTRACTELEMENT)


@dataclass(frozen=True)
class Sharing:
    """How a kernel's items deal with each other through memory. The checker's additions do not count."""

    synchronises: bool = False  # an item may learn through memory what others have done, with no barrier between
    may_wait: bool = False  # for another item, another group or the host
    spins: bool = False  # on a volatile or atomic access
    waits_for_groups: bool = False  # as far as it could on a GPU
    may_lock: bool = False  # it waits for something that it also writes
    relies_on_lock_step: bool = False
    has_opaque_assembly: bool = False
    signals_host: bool = False  # it has an atomic operation or a fence that the host may rely on
    follows_untraced_pointers: bool = False  # which may lead anywhere, into its buffers too


def find_sharing(kernel: Function, signature: Signature) -> Sharing:
    """Before its builtins are linked."""
    if not _may_synchronise(kernel.module):
        if not any(map(_makes_pointer, kernel.module.instructions())):
            return Sharing()
        if _follows_members(kernel.module, signature):
            return Sharing(follows_untraced_pointers=True)
    kernel = _flattened(parse_module(str(kernel.module)).function(kernel.name))
    careful = [each for each in kernel.instructions() if is_careful(each)]
    parameters = zip(kernel.arguments, signature.parameters, strict=True)
    images: set[Value] = {argument for argument, each in parameters if each.kind is ArgumentKind.IMAGE}
    waits, is_opaque = find_waits(kernel), any(map(is_opaque_assembly, kernel.module.instructions(Op.CALL)))
    return Sharing(
        synchronises=is_opaque or any(each.users or each.op in (Op.FENCE, Op.CALL) for each in careful),
        may_wait=bool(waits),
        spins=any(each.spins for each in waits),
        waits_for_groups=any(each.reaches_other_groups for each in waits),
        may_lock=any(each.is_released for each in waits),
        has_opaque_assembly=is_opaque,
        relies_on_lock_step=bool(lock_step_accesses(kernel)),
        signals_host=any(each.ordering and not each.ordering.startswith(_SCOPES) for each in careful),
        follows_untraced_pointers=is_opaque or not traces_all_pointers(kernel, images),
    )


def _may_synchronise(module: Module) -> bool:
    """Most kernels have no atomic operation but to count."""
    for function in module.declarations:
        name = overload.name if (overload := demangle(function.name)) else ""
        is_ordered = name.endswith(("fence", "_explicit")) or "compare_exchange" in name
        if (
            is_ordered
            or is_of_pipes(function.name)
            or (name.startswith("atom") and any(call.users for call in function.users))
        ):
            return True
    return any(is_careful(each) or _may_be_fence(each) for each in module.instructions())


def _follows_members(module: Module, signature: Signature) -> bool:
    """As SYCL's kernels do. Flattening is slow, and `lift-members` does it for the code that gains from it."""
    has_pointers = any(each.kind is not ArgumentKind.INTEGER for each in signature.members)
    return has_pointers and not all(traces_all_pointers(each, set()) for each in module.functions)


def _may_be_fence(instruction: Instruction) -> bool:
    found = assembly_of(instruction)
    return bool(found and is_blank(found[0])) or is_opaque_assembly(instruction)


def _makes_pointer(instruction: Instruction) -> bool:
    if instruction.op in _POINTER_MAKERS and _may_be_global(instruction.type):
        return True
    return is_offset_from_null(instruction) or any(map(_is_absolute, instruction.operands))


def _may_be_global(type: Type) -> bool:
    return isinstance(type, PointerType) and type.space not in (PRIVATE, LOCAL)


def _is_absolute(value: Value) -> bool:
    return isinstance(value, Expression) and (value.op is Op.INTTOPTR or any(map(_is_absolute, value.operands)))


def _flattened(kernel: Function) -> Function:
    """A call that stays counts as reading and writing through the pointers that it is handed."""
    module = kernel.module
    module.triple, module.data_layout = portable.TRIPLE, portable.LAYOUT
    link_builtins(module, Traits(has_fma=True))
    make_safe(module)
    variables.make_external(module, [each.name for each in module.variables if not each.read_only])
    inline_all(kernel, calls.staying_beside_waits(module))
    (kernel,) = portable.through_llvm([kernel], portable.FLATTEN)
    remove_unset_fills(kernel.module)
    variables.expand_constant_expressions(kernel)
    return kernel


def traces_all_pointers(kernel: Function, images: set[Value]) -> bool:
    """Whether each access of a flattened function goes to an argument or a variable that it names."""
    return all(_is_traced(each, images) for each in _accessed_origins(kernel))


def _accessed_origins(kernel: Function) -> set[Value]:
    """Where the pointers start that are read or written through."""
    pending = [pointer for each in kernel.instructions() for pointer in (*pointers_read(each), *pointers_written(each))]
    return pointer_origins(pending)


def _is_traced(origin: Value, images: set[Value]) -> bool:
    if is_object(origin) or isinstance(origin, Zero | Undefined) or not _may_be_global(origin.type):
        return True
    if not isinstance(origin, Instruction):
        return False
    holds_pixels = origin.op is Op.LOAD and pointer_origins([origin.address]) <= images
    return holds_pixels or origin.callee_name == intrinsics.PRINT_BUFFER

"""Takes from LLVM the liberties that would turn a common slip in a kernel into a trap, or into no code at all.

    %q = udiv i32 %x, %y          =>  the divisor is 1 where it would trap
    %i = fptosi float %x to i32   =>  frozen, so that a value out of range gives some number
    %p = mul nsw i32 %x, %y       =>  wraps, as the authors of hashes and random numbers expect
    undef, poison                 =>  zero
    %a = alloca [9 x i32]         =>  filled with an opaque byte, which `remove_unset_fills` takes away again
    noalias, fast-math flags      =>  dropped: the first is false across barriers, the second differs by variant

It runs before any optimisation.
"""

from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, Aggregate, Integer, Undefined, integer, map_leaves, zero
from cruller.ir.intrinsics import call_intrinsic
from cruller.ir.ops import DIVISIONS, FAST_MATH_FLAGS, Op
from cruller.ir.types import HALF, I8, I64, VOID, bit_width
from cruller.ir.values import Instruction, Module, Value
from cruller.passes.editing import calls_of

UNSET = "cruller.unset"
_ASSUMED = ("noalias", "noundef", "nonnull", "nofpclass", "dereferenceable")
_DROPPED_FLAGS = FAST_MATH_FLAGS | {"inbounds", "nusw"}


def make_safe(module: Module) -> None:
    for call in calls_of(module, "llvm.invariant.start"):  # it follows the constructor of a `const` variable
        call.replace_with(zero(call.type))
    for function in (*module.functions, *module.declarations):
        if not function.name.startswith("llvm."):
            function.result_attributes = _without_assumptions(function.result_attributes)
            for argument in function.arguments:
                argument.attributes = list(_without_assumptions(tuple(argument.attributes)))
            # An endless loop without effects must stay a loop, and not become `unreachable`.
            function.attributes = [word for word in function.attributes if not word.startswith(('"', "mustprogress"))]
        for instruction in function.instructions():
            _make_instruction_safe(instruction)


def _without_assumptions(attributes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(word for word in attributes if not word.startswith(_ASSUMED))


def _make_instruction_safe(instruction: Instruction) -> None:
    op = instruction.op
    if instruction.flags:
        wraps = not (op is Op.ADD and _is_small_step(instruction.operands[1]))
        kept = (flag for flag in instruction.flags if flag not in _DROPPED_FLAGS)
        instruction.flags = tuple(flag for flag in kept if flag != "nsw" or not wraps)
    for index, operand in enumerate(instruction.operands):
        if isinstance(operand, Undefined | Aggregate):
            instruction.set_operand(index, map_leaves(operand, _defined))
    if op in DIVISIONS:
        _guard_division(instruction)
    elif op in (Op.FPTOSI, Op.FPTOUI) or _may_give_poison_lanes(instruction):
        instruction.replace_uses(Builder.after(instruction).freeze(instruction))
    elif op is Op.ALLOCA and not instruction.operands:
        build = Builder.after(instruction)
        size = integer(I64, instruction.element_type.size)
        build.call_named("llvm.memset.p0.i64", VOID, instruction, call_intrinsic(build, UNSET, I8), size, FALSE)
    elif op is Op.CALL and not instruction.callee_name.startswith("llvm."):
        instruction.result_attributes = _without_assumptions(instruction.result_attributes)
        instruction.argument_attributes = tuple(map(_without_assumptions, instruction.argument_attributes))


def _defined(value: Value) -> Value:
    return zero(value.type) if isinstance(value, Undefined) else value


def _is_small_step(value: Value) -> bool:
    """Counters keep their promise not to wrap: LLVM needs it to count a loop's iterations."""
    return isinstance(value, Integer) and abs(value.signed) <= 1024


def _may_give_poison_lanes(instruction: Instruction) -> bool:
    return instruction.op in (Op.EXTRACTELEMENT, Op.INSERTELEMENT) and not instruction.operands[-1].is_constant


def _guard_division(division: Instruction) -> None:
    dividend, divisor = division.operands
    if isinstance(divisor, Integer) and divisor.signed not in (0, -1):
        return
    build = Builder.before(division)
    traps = build.is_zero(divisor)
    if division.op in (Op.SDIV, Op.SREM):
        is_least = build.compare("eq", dividend, 1 << bit_width(dividend.type) - 1)
        traps = build.or_(traps, build.and_(is_least, build.compare("eq", divisor, -1)))
    division.set_operand(1, build.select(traps, 1, divisor))


def unset_fills(module: Module) -> list[Instruction]:
    return [
        user for byte in calls_of(module, UNSET) for user in byte.users if user.callee_name.startswith("llvm.memset")
    ]


def remove_unset_fills(module: Module, zeroed_bytes: int = 0) -> None:
    """After optimisation, memory that is still there may hold anything, and values that were never set are zero.

    Variables of up to `zeroed_bytes` still start as zeros, for code in which they have not become values.
    """
    for fill in unset_fills(module):
        if not (isinstance(size := fill.operands[2], Integer) and size.value <= zeroed_bytes):
            fill.erase()
    for byte in calls_of(module, UNSET):
        byte.replace_with(zero(I8))


def fuse_multiply_adds(module: Module, has_fma: bool, halves_too: bool = True) -> None:
    """Decides each `a * b + c` once, so that all variants of a kernel round alike."""
    for call in calls_of(module, "llvm.fmuladd."):
        build, (a, b, c) = Builder.before(call), call.arguments
        fused = has_fma and (halves_too or call.type.scalar is not HALF)
        call.replace_with(build.intrinsic("fma", a, b, c) if fused else build.add(build.mul(a, b), c))

"""Which memory an instruction reads or writes. The function's constant expressions must have been expanded."""

from cruller.analysis.pointers import find_roots, is_memory_intrinsic, pointer_sources
from cruller.analysis.shapes import has_effects, is_plain
from cruller.ir.constants import TRUE
from cruller.ir.ops import ATOMICS, Op
from cruller.ir.types import GENERIC, LOCAL, PointerType, pointer_type
from cruller.ir.values import Argument, Function, Instruction, Value, Variable

MAYBE_LOCAL = (pointer_type(LOCAL), pointer_type(GENERIC))


def is_careful(instruction: Instruction) -> bool:
    """Whether it is atomic or volatile, or a fence."""
    return not is_plain(instruction) or (is_memory_intrinsic(instruction) and instruction.arguments[-1] is TRUE)


def pointers_read(instruction: Instruction) -> list[Value]:
    if instruction.op is Op.LOAD or instruction.op in ATOMICS:
        return [instruction.address]
    return _handed_over(instruction)[is_memory_intrinsic(instruction) :]


def pointers_written(instruction: Instruction) -> list[Value]:
    if instruction.op is Op.STORE or instruction.op in ATOMICS:
        return [instruction.address]
    return instruction.operands[:1] if is_memory_intrinsic(instruction) else _handed_over(instruction)


def may_be_volatile_local(access: Instruction) -> bool:
    """Going by the types of its pointers."""
    is_volatile = is_careful(access) and not access.ordering
    return is_volatile and any(each.type in MAYBE_LOCAL for each in pointers_read(access) + pointers_written(access))


def _handed_over(call: Instruction) -> list[Value]:
    if call.op is not Op.CALL or not has_effects(call) or call.callee_name.startswith("llvm.lifetime."):
        return []
    return [each for each in call.arguments if isinstance(each.type, PointerType)]


def is_object(root: Value | None) -> bool:
    """Whether a pointer is the start of an argument, a variable or a stack slot, and not one from elsewhere."""
    return isinstance(root, Argument | Variable) or (isinstance(root, Instruction) and root.op is Op.ALLOCA)


class Objects:
    """The objects that a function's pointers lie in."""

    def __init__(self, function: Function) -> None:
        self._roots = find_roots(function)

    def root(self, pointer: Value) -> Value | None:
        """None where it may come from several."""
        return self._roots.get(pointer) if pointer_sources(pointer) else pointer

    def space(self, pointer: Value) -> int:
        """GENERIC where it is not known."""
        types = (each.type for each in (self.root(pointer), pointer) if each)
        return next((type.space for type in types if isinstance(type, PointerType) and type.space != GENERIC), GENERIC)

    def may_be_in(self, pointer: Value, space: int) -> bool:
        return self.space(pointer) in (space, GENERIC)

    def may_share_root(self, first: Value, second: Value) -> bool:
        """Two buffer arguments do not, although they may be given one buffer."""
        roots = self.root(first), self.root(second)
        if all(map(is_object, roots)):
            return roots[0] is roots[1]
        return self.may_be_in(first, self.space(second)) or self.space(second) == GENERIC

"""Where pointers come from, and what is done through them."""

from collections.abc import Iterator

from cruller.ir.constants import Expression, Undefined, Zero
from cruller.ir.ops import Op
from cruller.ir.types import PointerType
from cruller.ir.values import Argument, Function, Instruction, Value
from cruller.records import dataclass, field

_MEMORY_INTRINSICS = ("llvm.memcpy", "llvm.memmove", "llvm.memset")


def is_memory_intrinsic(instruction: Instruction) -> bool:
    return instruction.callee_name.startswith(_MEMORY_INTRINSICS)


def pointer_sources(pointer: Value) -> list[Value] | None:
    """The pointers of which this one is a displaced copy, or None if it starts here."""
    if isinstance(pointer, Instruction | Expression):
        if pointer.op in (Op.GEP, Op.ADDRSPACECAST, Op.FREEZE):
            return [pointer.operands[0]]
        if pointer.op is Op.SELECT:
            return list(pointer.operands[1:])
        if pointer.op is Op.PHI:
            return list(pointer.operands)
    return None


def is_offset_from_null(value: Value) -> bool:
    return isinstance(value, Instruction) and value.op is Op.GEP and _is_null(value.operands[0])


def _is_null(pointer: Value) -> bool:
    while isinstance(pointer, Instruction | Expression) and pointer.op is Op.ADDRSPACECAST:
        pointer = pointer.operands[0]
    return isinstance(pointer, Zero)


def pointer_origins(pointers: list[Value]) -> set[Value]:
    """Where they start."""
    seen, origins = set(pointers), set[Value]()
    pending = list(seen)
    while pending:
        pointer = pending.pop()
        sources = None if is_offset_from_null(pointer) else pointer_sources(pointer)
        if sources is None:
            origins.add(pointer)
        else:
            pending += set(sources) - seen
            seen.update(sources)
    return origins


def find_roots(function: Function) -> dict[Value, Value]:
    """For each pointer that is known to lie in one object, the argument, variable or instruction that starts it."""
    roots: dict[Value, Value] = {}
    mixed: set[Value] = set()
    derived = [i for i in function.instructions() if isinstance(i.type, PointerType) and pointer_sources(i)]
    is_derived, pending = set(derived), derived[::-1]
    while pending:
        pointer, found = pending.pop(), set[Value]()
        for source in pointer_sources(pointer) or ():
            if source in is_derived:
                found |= {source, pointer} if source in mixed else {roots[source]} if source in roots else set()
            elif not isinstance(source, Undefined):
                found.add(source)
        if pointer in mixed or not found or found == {roots.get(pointer)}:
            continue
        if len(found) == 1 and not found & mixed:
            roots[pointer] = found.pop()
        else:
            mixed.add(pointer)
            roots.pop(pointer, None)
        pending += [user for user in pointer.users if user in is_derived]
    return roots


@dataclass
class Uses:
    """All that may happen through one pointer and its displaced copies."""

    accesses: list[Instruction] = field(default_factory=list)  # loads, stores, atomics and memory intrinsics
    derived: dict[Instruction, None] = field(default_factory=dict)
    comparisons: list[Instruction] = field(default_factory=list)
    parameters: set[Argument] = field(default_factory=set)  # that it is passed as, where calls are followed
    escapes: bool = False
    is_written: bool = False


def uses_of(root: Value, follows_calls: bool = False) -> Uses:
    uses, pending = Uses(), [root]
    while pending:
        pointer = pending.pop()
        for user in pointer.users:
            if isinstance(user.type, PointerType) and pointer in (pointer_sources(user) or ()):
                if user not in uses.derived:
                    uses.derived[user] = None
                    pending.append(user)
            elif user.op is Op.ICMP:
                uses.comparisons.append(user)
            elif is_memory_intrinsic(user):
                uses.accesses.append(user)
                uses.is_written |= user.operands[0] is pointer
            elif user.op in (Op.LOAD, Op.STORE, Op.ATOMICRMW, Op.CMPXCHG) and _only_addresses(user, pointer):
                uses.accesses.append(user)
                uses.is_written |= user.op is not Op.LOAD
            elif follows_calls and (callee := user.callee) and callee.blocks and not callee.signature.variadic:
                pairs = zip(callee.arguments, user.arguments, strict=True)
                uses.parameters.update(parameter for parameter, argument in pairs if argument is pointer)
            elif user.op is not Op.DEBUG_RECORD:
                uses.escapes = uses.is_written = True
    return uses


def uses_in_calls(root: Value) -> Iterator[Uses]:
    """Those of the pointer, and of each parameter that it is passed as."""
    seen, pending = set[Value](), [root]
    while pending:
        yield (uses := uses_of(pending.pop(), follows_calls=True))
        pending += uses.parameters - seen
        seen |= uses.parameters


def may_be_written(root: Value) -> bool:
    """Like `uses_of(root).is_written`, but it follows the pointer into the functions that it is passed to."""
    return any(uses.is_written for uses in uses_in_calls(root))


def _only_addresses(access: Instruction, pointer: Value) -> bool:
    return access.address is pointer and access.operands.count(pointer) == 1

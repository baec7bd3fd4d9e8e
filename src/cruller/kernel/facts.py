"""What holds for a kernel whatever its schedule. Each fact is found once, before any lowering can hide it."""

from collections.abc import Sequence

from cruller.analysis.memory import is_careful, pointers_read
from cruller.analysis.pointers import may_be_written, uses_of
from cruller.frontend.signature import Parameter, Signature
from cruller.ir import intrinsics
from cruller.ir.values import Function, Module
from cruller.kernel.inputs import BufferArgument
from cruller.kernel.sharing import Sharing
from cruller.opencl.abi import PROMISED_SLOTS, ArgumentKind, CodeFlag
from cruller.passes.editing import calls_of
from cruller.passes.lower.variables import scratch_variables
from cruller.records import dataclass


@dataclass(frozen=True)
class Facts:
    """These are the same in every variant."""

    sharing: Sharing
    has_barriers: bool
    has_sub_groups: bool
    has_atomics: bool  # or fences, or volatile accesses
    can_see_groups: bool  # or else the driver may choose them
    groups_share: bool  # the items of a group have more in common than their ids and barriers
    prints: bool

    @property
    def shares_memory(self) -> bool:
        """Whether an item can see what another writes."""
        return self.has_barriers or self.has_sub_groups or self.has_atomics

    @property
    def code_flags(self) -> int:
        """What the driver gets of them."""
        flags = CodeFlag.GROUPLESS * (not self.can_see_groups) | CodeFlag.PRINTS * self.prints
        return flags | CodeFlag.MAY_WAIT * self.sharing.may_wait


def find_facts(module: Module, signature: Signature, sharing: Sharing) -> Facts:
    """The module holds the kernel and all that it calls, builtins too."""
    careful = [each for each in module.instructions() if is_careful(each)]
    has_barriers, has_sub_groups, prints = (
        bool(calls_of(module, name))
        for name in (intrinsics.BARRIER, intrinsics.SUB_GROUP_PREFIX, intrinsics.PRINT_BUFFER)
    )
    has_sub_groups |= sharing.has_opaque_assembly
    groups_share = (
        has_sub_groups
        or sharing.may_wait
        or bool(signature.local_bytes)
        or bool(scratch_variables(module))
        or any(each.kind is ArgumentKind.LOCAL for each in signature.parameters)
        or any(each.ordering.startswith(intrinsics.GROUP_SCOPE) for each in careful)
    )
    can_see_groups = groups_share or has_barriers or any(calls_of(module, name) for name in intrinsics.ABOUT_GROUPS)
    return Facts(sharing, has_barriers, has_sub_groups, bool(careful), can_see_groups, groups_share, prints)


@dataclass(frozen=True)
class ArgumentUses:
    """By their indices. A variant may do less with an argument than the general one, but never more."""

    unread: frozenset[int] = frozenset()
    unwritten: frozenset[int] = frozenset()

    @property
    def unwritten_bits(self) -> int:
        return sum(1 << index for index in self.unwritten if index < PROMISED_SLOTS)


def find_argument_uses(item: Function, parameters: Sequence[Parameter]) -> ArgumentUses:
    """Of the buffers and images of a work-item's function. Other slots than `parameters` count as read and written."""
    unread = set[int]()
    unwritten = {at for at, each in enumerate(parameters) if each.kind is ArgumentKind.CONSTANT or _is_read_only(each)}
    for argument in item.arguments:
        if isinstance(argument.input, BufferArgument) and argument.input.index < len(parameters):
            uses = uses_of(argument)
            read = (pointer for access in uses.accesses for pointer in pointers_read(access))
            if not uses.escapes and not any(pointer is argument or pointer in uses.derived for pointer in read):
                unread.add(argument.input.index)
            if not may_be_written(argument):
                unwritten.add(argument.input.index)
    return ArgumentUses(frozenset(unread), frozenset(unwritten))


def _is_read_only(parameter: Parameter) -> bool:
    return parameter.kind is ArgumentKind.IMAGE and parameter.access == "read_only"

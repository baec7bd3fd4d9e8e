"""The stage that all targets share: from a program's kernel to the optimised function of one work-item."""

from collections.abc import Sequence
from typing import TypeVar

from cruller.builtins import link
from cruller.builtins.traits import Traits
from cruller.frontend.signature import Signature
from cruller.ir import intrinsics
from cruller.ir.ops import Op
from cruller.ir.values import Function, Module, Value
from cruller.kernel import facts, sharing
from cruller.kernel.facts import ArgumentUses, Facts
from cruller.kernel.inputs import ProgramVariable, ValueArgument
from cruller.kernel.request import Request
from cruller.opencl.abi import INITIALIZER_KERNEL, ArgumentKind, VariantFlag
from cruller.passes import portable
from cruller.passes.editing import calls_of
from cruller.passes.forms import Form
from cruller.passes.llvm import Tuning
from cruller.passes.lower import calls, inline_all, item_function, members, variables
from cruller.passes.lower import make_safe as safety
from cruller.passes.runner import Pass, as_pass

_ZEROED_BYTES = 1024  # of a private variable: optimised code keeps small ones in registers, which start as zeros


class Kernel:
    """A kernel on its way to code. A target adds what its own passes need."""

    sharing: sharing.Sharing
    facts: Facts
    uses: ArgumentUses

    def __init__(self, request: Request, traits: Traits, tuning: Tuning, triple: str, data_layout: str) -> None:
        self.request, self.signature, self.variant = request, request.signature, request.variant
        self.traits, self.tuning, self.forms = traits, tuning, Form.NONE
        self.objections: list[str] = []  # where the schedule that was asked for cannot be followed, and why
        self.traces_members = False  # the pointers in its struct arguments are the only ones that it finds in memory
        self.variable_offsets = variables.lay_out(variables.program_variables(request.source))[0]
        name = self.signature.name
        if name == INITIALIZER_KERNEL:
            self.function = variables.initializer_kernel(request.source)
        else:
            self.function = request.source.module([name]).function(name)
        self.module.triple, self.module.data_layout = triple, data_layout

    @property
    def module(self) -> Module:
        return self.function.module

    @property
    def functions(self) -> list[Function]:
        return [self.function]

    @property
    def is_hot(self) -> bool:
        return bool(self.variant.flags & VariantFlag.HOT)

    @property
    def is_quick(self) -> bool:
        """Whether it gets the code that is quickest to make. That is known once its facts are."""
        return False

    def staying_functions(self) -> set[Function]:
        """Those that are not to be inlined."""
        return set()

    @property
    def is_wide(self) -> bool:
        return bool(self.variant.flags & VariantFlag.WIDE)

    @property
    def buffers_are_apart(self) -> bool:
        """Whether each is reached through its own slot alone."""
        traces_pointers = self.traces_members or not self.sharing.follows_untraced_pointers
        return bool(self.variant.flags & VariantFlag.DISJOINT) and traces_pointers and not self.sharing.signals_host

    @property
    def fixed_members(self) -> dict[int, bytes]:
        """The values that the variant promises, by their offset in the argument block."""
        slots = enumerate(self.signature.members, len(self.signature.parameters))
        fixed = (slot for index, slot in slots if self.variant.fixed_arguments >> index & 1)
        return {slot.offset: self.request.arguments[slot.offset : slot.offset + slot.size] for slot in fixed}

    def fuse_multiply_adds(self) -> None:
        # For a CPU, LLVM would call a function for each half.
        safety.fuse_multiply_adds(self.module, self.traits.has_fma, halves_too=self.traits.gpu)

    def flatten(self) -> None:
        """Inlines what is marked for it, and takes variables out of memory."""
        (self.function,) = portable.through_llvm([self.function], portable.FLATTEN, self.tuning)

    @property
    def global_size(self) -> tuple[int, ...]:
        """Zeros where it is not known."""
        return tuple(self.variant.global_size)

    @property
    def local_size(self) -> tuple[int, ...]:
        """That of every group, or zeros."""
        required = self.signature.required_size if self.signature.uniform_groups else None
        return (required or tuple(self.variant.local_size)) if self.keeps_groups else (0, 0, 0)

    @property
    def keeps_groups(self) -> bool:
        """Whether its code runs the launch's own groups, or else any that the driver chooses."""
        return self.facts.can_see_groups


K = TypeVar("K", bound=Kernel)


def preparation(
    before_linking: Sequence[Pass[K]], adapt: Sequence[Pass[K]], optimize: Sequence[Pass[K]]
) -> list[Pass[K]]:
    """A target's own passes come at three places. Those that `optimize` must inline what is marked for it."""
    return [
        find_sharing,
        *before_linking,
        link_builtins,
        find_facts,
        make_safe,
        fuse_multiply_adds,
        *adapt,
        make_item,
        lift_members,
        mark_apart,
        *optimize,
        take_inputs,
    ]


@as_pass()
def find_sharing(kernel: Kernel) -> bool:
    kernel.sharing = kernel.request.sharing or sharing.find_sharing(kernel.function, kernel.signature)
    return False


@as_pass(gives=Form.LINKED)
def link_builtins(kernel: Kernel) -> None:
    link.link_builtins(kernel.module, kernel.traits)


@as_pass(requires=Form.LINKED)
def find_facts(kernel: Kernel) -> bool:
    kernel.facts = facts.find_facts(kernel.module, kernel.signature, kernel.sharing)
    return False


@as_pass(requires=Form.LINKED)
def make_safe(kernel: Kernel) -> None:
    safety.make_safe(kernel.module)


@as_pass(requires=Form.LINKED)
def fuse_multiply_adds(kernel: Kernel) -> None:
    kernel.fuse_multiply_adds()


@as_pass(requires=Form.LINKED)
def make_item(kernel: Kernel) -> None:
    """Builds in what the variant promises."""
    promises, staying = (kernel.variant, kernel.request.arguments), kernel.staying_functions()
    kernel.function = item_function.make_item_function(kernel.function, kernel.signature, *promises, staying)
    item_function.bound_queries(kernel.module, kernel.variant, kernel.local_size)
    variables.make_external(kernel.module, kernel.variable_offsets)
    inline_all.inline_all(kernel.function, staying)


def _lifts_pointers(kernel: Kernel) -> bool:
    return not kernel.traits.gpu and any(each.kind is not ArgumentKind.INTEGER for each in kernel.signature.members)


def _gains_from_members(kernel: Kernel) -> bool:
    if kernel.is_quick or calls_of(kernel.module, intrinsics.CHECKER):
        return False
    return _lifts_pointers(kernel) or bool(kernel.fixed_members)


@as_pass(requires=Form.LINKED, when=_gains_from_members)
def lift_members(kernel: Kernel) -> None:
    kernel.flatten()
    item, signature = kernel.function, kernel.signature
    members.fix_integers(item, signature, kernel.fixed_members)
    if _lifts_pointers(kernel):
        variables.expand_constant_expressions(item)
        members.lift_pointers(item, signature)
        images: set[Value] = {each for each in item.arguments if _is_image(each, signature)}
        has_calls = any(callee.blocks for call in item.instructions(Op.CALL) if (callee := call.callee))
        kernel.traces_members = not has_calls and sharing.traces_all_pointers(item, images)


def _is_image(argument: Value, signature: Signature) -> bool:
    input = argument.input
    return isinstance(input, ValueArgument) and signature.parameters[input.index].kind is ArgumentKind.IMAGE


@as_pass(requires=Form.LINKED)
def mark_apart(kernel: Kernel) -> None:
    item_function.mark_apart(kernel.function, kernel.buffers_are_apart, kernel.facts.shares_memory)


@as_pass(requires=Form.INLINED, gives=Form.INPUTS)
def take_inputs(kernel: Kernel) -> None:
    module = kernel.module
    safety.remove_unset_fills(module, _ZEROED_BYTES if kernel.is_quick else 0)
    item_function.remove_escapes(module)
    for function in module.functions:
        variables.expand_constant_expressions(function)
    item_function.take_queries_as_arguments(module)
    variables.take_variables_as_arguments(module, ProgramVariable, kernel.variable_offsets)
    variables.place_local_variables(module)
    calls.hand_inputs_down(module)
    slots = kernel.signature.slots if kernel.traces_members else kernel.signature.parameters
    kernel.uses = facts.find_argument_uses(kernel.function, slots)

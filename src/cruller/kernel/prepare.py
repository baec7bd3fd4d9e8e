"""The stage that all targets share: from a program's kernel to the optimised function of one work-item."""

from collections.abc import Sequence
from typing import TypeVar

from cruller.builtins import link
from cruller.builtins.traits import Traits
from cruller.ir.values import Function, Module
from cruller.kernel import facts, sharing
from cruller.kernel.facts import ArgumentUses, Facts
from cruller.kernel.inputs import ProgramVariable
from cruller.kernel.request import Request
from cruller.opencl.abi import INITIALIZER_KERNEL, VariantFlag
from cruller.passes.forms import Form
from cruller.passes.llvm import Tuning
from cruller.passes.lower import calls, inline_all, item_function, variables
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
        return bool(self.variant.flags & VariantFlag.DISJOINT) and self.sharing.buffers_can_be_apart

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
    # For a CPU, LLVM would call a function for each half.
    safety.fuse_multiply_adds(kernel.module, kernel.traits.has_fma, halves_too=kernel.traits.gpu)


@as_pass(requires=Form.LINKED)
def make_item(kernel: Kernel) -> None:
    """Builds in what the variant promises."""
    promises = kernel.variant, kernel.request.arguments, kernel.buffers_are_apart, kernel.facts.shares_memory
    staying = kernel.staying_functions()
    kernel.function = item_function.make_item_function(kernel.function, kernel.signature.parameters, *promises, staying)
    item_function.bound_queries(kernel.module, kernel.variant, kernel.local_size)
    variables.make_external(kernel.module, kernel.variable_offsets)
    inline_all.inline_all(kernel.function, staying)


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
    kernel.uses = facts.find_argument_uses(kernel.function, kernel.signature.parameters)

"""The first half of the CPU's pipeline: from a kernel to the optimised function of one work-item."""

from dataclasses import dataclass

from cruller.builtins.link import link_builtins
from cruller.builtins.traits import Traits
from cruller.ir import intrinsics
from cruller.ir.parser import ModuleSource
from cruller.ir.values import Function
from cruller.opencl.abi import CPU_SUB_GROUP_SIZE, INITIALIZER_KERNEL, ArgumentKind, VariantFlag
from cruller.passes import item_function, variables
from cruller.passes.editing import calls_of
from cruller.passes.inline_all import inline_all
from cruller.passes.insert_yields import insert_yields
from cruller.passes.keep_conditional import hide_costly_calls, show_costly_calls
from cruller.passes.lock_step import mark_steps
from cruller.passes.make_safe import fuse_multiply_adds, make_safe, remove_unset_fills
from cruller.passes.print_before_trap import flush_before_traps
from cruller.passes.relax_alignment import relax_alignment
from cruller.targets import llvm, portable
from cruller.targets.cpu.long_functions import item_optimizations
from cruller.targets.cpu.processor import Processor
from cruller.targets.request import Request

_HINTS = ("llvm.assume", "llvm.experimental.noalias.scope.decl", "llvm.prefetch", "llvm.sideeffect")


@dataclass
class Item:
    function: Function
    local_size: tuple[int, ...]  # zeros where it is not known
    is_groupless: bool
    has_sub_groups: bool
    prints: bool
    unwritten_arguments: int


def make_item(source: ModuleSource, request: Request, processor: Processor) -> Item:
    signature, variant = request.signature, request.variant
    if signature.name == INITIALIZER_KERNEL:
        kernel = variables.initializer_kernel(source)
    else:
        kernel = source.module([signature.name]).function(signature.name)
    module = kernel.module
    module.triple, module.data_layout = portable.TRIPLE, portable.LAYOUT
    wide = bool(variant.flags & VariantFlag.WIDE)
    traits = Traits(processor.has_fma, False, processor.estimate_bits, CPU_SUB_GROUP_SIZE, request.relaxed_math, wide)
    link_builtins(module, traits)
    flush_before_traps(module)
    make_safe(module)
    relax_alignment(module)
    if request.facts.relies_on_lock_step:
        mark_steps(module)
    fuse_multiply_adds(module, processor.has_fma, halves_too=False)  # LLVM would call a function for each half
    is_groupless = not (item_function.depends_on_groups(module) or _has_local_memory(request) or request.facts.may_wait)
    promised = signature.required_size if signature.uniform_groups else None
    local_size = (0, 0, 0) if is_groupless else promised or tuple(variant.local_size)
    has_sub_groups = bool(calls_of(module, "cruller.sub_group"))
    prints = bool(calls_of(module, intrinsics.PRINT_BUFFER))
    shared = variables.lay_out(variables.program_variables(source))[0]

    function = item_function.make_item_function(kernel, signature.parameters, variant, request.arguments)
    function.attributes.append('"no-builtins"')  # a loop that fills or copies must stay one, to run in vectors
    item_function.bound_queries(module, variant, local_size)
    variables.make_external(module, shared)
    inline_all(function)
    if request.facts.may_wait:
        (function,) = portable.through_llvm([function], portable.FLATTEN)
        module = function.module
        variables.expand_constant_expressions(function)
        insert_yields(function, request.facts.relies_on_lock_step)
    hide_costly_calls(module)
    llvm.set_option("-speculate-one-expensive-inst=false")
    llvm.set_option(f"-unroll-threshold={1000 if variant.flags & VariantFlag.HOT else 150}")
    (function,) = portable.through_llvm([function], ["always_inliner", "sroa", *item_optimizations(function)])

    module = function.module
    remove_unset_fills(module)
    show_costly_calls(module)
    item_function.remove_escapes(module)
    for hint in (call for name in _HINTS for call in calls_of(module, name)):
        hint.erase()
    variables.expand_constant_expressions(function)
    item_function.take_queries_as_arguments(function)
    variables.take_variables_as_arguments(function, "variable", shared)
    item_function.take_members_as_arguments(function, signature.parameters)
    unwritten = item_function.unwritten_arguments(function, signature.parameters)
    for argument in function.arguments:
        argument.attributes = []
    return Item(function, local_size, is_groupless, has_sub_groups, prints, unwritten)


def _has_local_memory(request: Request) -> bool:
    signature = request.signature
    return bool(signature.local_bytes) or any(each.kind is ArgumentKind.LOCAL for each in signature.parameters)

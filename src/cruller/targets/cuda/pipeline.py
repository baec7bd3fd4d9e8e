"""From a portable module to the PTX of one variant of one kernel."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cruller.builtins.link import link_builtins
from cruller.builtins.traits import Traits
from cruller.ir import intrinsics
from cruller.ir.constants import undef
from cruller.ir.parser import ModuleSource, parse_module
from cruller.ir.types import LOCAL
from cruller.ir.values import Function, Module
from cruller.opencl.abi import (
    ARENA_ALIGNMENT,
    GPU_SIGNALLING_THREADS,
    INITIALIZER_KERNEL,
    WARP_SIZE,
    ArgumentKind,
    CodeFlag,
    CodeInfo,
    Variant,
    VariantFlag,
)
from cruller.passes import item_function, make_safe, variables
from cruller.passes.editing import calls_of
from cruller.passes.inline_all import inline_all
from cruller.passes.narrow_addresses import narrow_addresses
from cruller.passes.print_before_trap import exit_instead_of_traps
from cruller.targets import llvm
from cruller.targets.cuda import instructions
from cruller.targets.cuda.address_spaces import renumber_address_spaces
from cruller.targets.cuda.coarsening import coarsen, free_registers
from cruller.targets.cuda.entry import BUFFERS, Plan, build_entry
from cruller.targets.cuda.gpu import FEW_THREADS, TRIPLE, Gpu
from cruller.targets.cuda.private_exchanges import lower_private_exchanges
from cruller.targets.cuda.truncations import spell_out_truncations
from cruller.targets.request import Code, Machine, Request

_SCRATCH = "cruller.scratch."
# The size up to which loops are unrolled, in LLVM's units: its own choice, ours for a kernel that proved hot, and
# ours for one whose few threads must hide latency by themselves.
_USUAL_UNROLLING, _HOT_UNROLLING, _DEEP_UNROLLING = 300, 1200, 3000


def compile_kernel(source: ModuleSource, request: Request, machine: Machine) -> Code:
    gpu = Gpu.of(machine, request.signature)
    module, info = _lower(source, request, gpu)
    with _finished(module, gpu) as finished:
        return Code(spell_out_truncations(gpu.target_machine.emit_assembly(finished)).encode(), info)


def emit_assembly(source: ModuleSource, request: Request, machine: Machine) -> str:
    return compile_kernel(source, request, machine).image.decode()


def emit_ir(source: ModuleSource, request: Request, machine: Machine) -> str:
    gpu = Gpu.of(machine, request.signature)
    with _finished(_lower(source, request, gpu)[0], gpu) as finished:
        return str(finished)


def _lower(source: ModuleSource, request: Request, gpu: Gpu) -> tuple[Module, CodeInfo]:
    variant, signature = request.variant, request.signature
    shared = variables.lay_out(variables.program_variables(source))[0]
    kernel = _link(source, request, gpu)
    module = kernel.module
    variables.make_external(module, shared)
    has_locals = signature.local_bytes or any(each.kind is ArgumentKind.LOCAL for each in signature.parameters)
    groupless = not (has_locals or signature.required_size or item_function.depends_on_groups(module))
    groupless &= not request.facts.may_wait
    local_size = (0, 0, 0) if groupless else signature.required_size or tuple(variant.local_size)
    if not (signature.uniform_groups or all(variant.local_size)):
        local_size = (0, 0, 0)
    item = item_function.make_item_function(kernel, signature.parameters, variant, request.arguments)
    shares_memory = item_function.shares_memory(module)
    item_function.bound_queries(module, variant, local_size)
    inline_all(item)

    item = _optimize(item, gpu, variant)
    module = item.module
    prints = bool(calls_of(module, intrinsics.PRINT_BUFFER))
    cooperates = bool(calls_of(module, intrinsics.BARRIER) or calls_of(module, "cruller.sub_group"))
    instructions.hide_unset_memory(module)
    item_function.remove_escapes(module)
    variables.expand_constant_expressions(item)
    item_function.take_queries_as_arguments(item)
    _place_variables(item, shared)
    instructions.hide_constants_from_approximations(item)
    instructions.lower_cooperation(module)
    lower_private_exchanges(item)
    instructions.lower_memory_order(module)
    unwritten = item_function.unwritten_arguments(item, signature.parameters)
    narrow_addresses(item, _small_objects(item, request).__contains__)

    if shares_memory:
        for argument in item.arguments:
            argument.attributes = [word for word in argument.attributes if word != "noalias"]
    read_only = unwritten if variant.flags & VariantFlag.DISJOINT else 0
    # A thread that returns early must end at once where others wait for it at a barrier.
    signals = not cooperates and math.prod(variant.global_size) <= GPU_SIGNALLING_THREADS
    plan = Plan(local_size, groupless, read_only, gpu.overlaps_launches, signals)
    if groupless and all(variant.global_size) and variant.flags & VariantFlag.DISJOINT:
        plan = coarsen(item, plan, tuple(variant.global_size), gpu)
    if all(variant.global_size):
        plan = free_registers(item, plan, tuple(variant.global_size), gpu)
    _give_plain_names(module)
    build_entry(item, request, plan)
    flags = CodeFlag.GROUPLESS * groupless | CodeFlag.PRINTS * prints | CodeFlag.OVERLAPS * plan.overlaps
    flags |= CodeFlag.SIGNALS * signals | CodeFlag.MAY_WAIT * request.facts.may_wait
    return module, CodeInfo(flags=flags, unwritten_arguments=unwritten, step=plan.items)


def _link(source: ModuleSource, request: Request, gpu: Gpu) -> Function:
    """The kernel, in a module that has all that it calls, and is safe to optimise for NVPTX."""
    name = request.signature.name
    kernel = (
        variables.initializer_kernel(source) if name == INITIALIZER_KERNEL else source.module([name]).function(name)
    )
    module = kernel.module
    instructions.use_approximations(module, request.relaxed_math)
    instructions.gather_warps(module)
    wide = bool(request.variant.flags & VariantFlag.WIDE)
    link_builtins(module, Traits(True, True, 22, WARP_SIZE, request.relaxed_math, wide))
    exit_instead_of_traps(module)
    _drop_line_tables(module)
    make_safe.make_safe(module)
    make_safe.fuse_multiply_adds(module, has_fma=True)
    renumber_address_spaces(module)
    instructions.lower_pure_intrinsics(module)
    module.triple, module.data_layout = TRIPLE, str(gpu.target_machine.target_data)
    return kernel


def _drop_line_tables(module: Module) -> None:
    """With any, LLVM marks the PTX as a debug build."""
    if module.named_metadata.pop("llvm.dbg.cu", None):
        for value in module.globals.values():
            value.metadata = ()
        for function in module.functions:
            for instruction in function.instructions():
                instruction.location, instruction.metadata = None, {}


def _optimize(item: Function, gpu: Gpu, variant: Variant) -> Function:
    size = _HOT_UNROLLING if variant.flags & VariantFlag.HOT else _USUAL_UNROLLING
    has_few_threads = 0 < math.prod(variant.global_size) <= FEW_THREADS * gpu.multiprocessors
    llvm.set_option(f"-unroll-threshold={size}")
    # With the option above set, this one governs only loops that stay loops, which may grow to a quarter of it.
    llvm.set_option(f"-unroll-threshold-aggressive={_DEEP_UNROLLING if has_few_threads else size}")
    try:
        text = llvm.optimized_text(str(item.module), gpu.target_machine, ["always_inliner", "sroa", "O3"])
    finally:
        llvm.set_option(f"-unroll-threshold-aggressive={_USUAL_UNROLLING}")
    return parse_module(text).function(item.name)


@contextmanager
def _finished(module: Module, gpu: Gpu) -> Iterator[Any]:
    with llvm.optimized(str(module), gpu.target_machine, ["O2-rolled"]) as finished:
        yield finished


def _place_variables(item: Function, shared: dict[str, int]) -> None:
    """The kernel's own `local` variables start the launch's dynamic memory. The builtins' are static."""
    variables.take_variables_as_arguments(item, "variable", shared)
    own = []
    for variable in item.module.variables:
        if variable.name.startswith(_SCRATCH):
            variable.initializer, variable.linkage = undef(variable.value_type), "internal"
        elif variable.space == LOCAL:
            own.append(variable)
    variables.take_variables_as_arguments(item, "local", variables.lay_out(own, ARENA_ALIGNMENT)[0])


def _give_plain_names(module: Module) -> None:
    """PTX has no quoted names, and has words of its own."""
    for index, value in enumerate((*module.variables, *module.functions)):
        module.rename(value, f"cruller_{index}")


def _small_objects(item: Function, request: Request) -> set[Any]:
    buffers = {f"argument.{index}" for index, each in enumerate(request.signature.parameters) if each.kind in BUFFERS}
    is_narrow = not request.variant.flags & VariantFlag.WIDE
    return {
        each
        for each in item.arguments
        if getattr(each.type, "space", 0) == LOCAL or (is_narrow and each.name in buffers)
    }

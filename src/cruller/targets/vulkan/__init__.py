"""SPIR-V for any Vulkan device. Its driver turns that into machine code when the kernel is loaded."""

import struct

from cruller.ir.types import round_up
from cruller.kernel.request import Code, Machine, Request
from cruller.opencl.abi import ARENA_ALIGNMENT, ArgumentKind, ShaderHead
from cruller.passes.runner import Runner
from cruller.targets.gpu.schedule import Schedule
from cruller.targets.gpu.state import lower_on_grid
from cruller.targets.vulkan.pipeline import PIPELINE
from cruller.targets.vulkan.spirv.writer import write_shader
from cruller.targets.vulkan.state import VulkanKernel


def lower_kernel(request: Request, machine: Machine, runner: Runner) -> VulkanKernel:
    return lower_on_grid(VulkanKernel, PIPELINE, request, machine, runner)


def make_code(kernel: VulkanKernel, runner: Runner) -> Code:
    with runner.timing("write-spirv"):
        spirv, offsets = write_shader(kernel)
    pointers = kernel.constant_pointers
    head = ShaderHead(len(offsets), len(pointers), len(kernel.constants), len(spirv), kernel.scratch_bytes)
    head.has_sub_groups = kernel.has_sub_groups
    if not any(each.kind is ArgumentKind.LOCAL for each in kernel.signature.parameters):
        threads = [size // count for size, count in zip(kernel.global_size, kernel.counts, strict=True)]
        head.threads[:] = kernel.block if kernel.facts.can_see_groups else threads
        head.local_bytes = round_up(kernel.signature.local_bytes, ARENA_ALIGNMENT)
    tables = struct.pack(f"<{len(offsets) + len(pointers)}I", *offsets, *pointers)
    return Code(
        b"".join([bytes(head), tables, kernel.constants, spirv]), kernel.info, (f"schedule: {kernel.schedule}",)
    )


def emit_ir(kernel: VulkanKernel, runner: Runner) -> str:
    return str(kernel.module)


def emit_final(kernel: VulkanKernel, runner: Runner) -> bytes:
    with runner.timing("write-spirv"):
        return write_shader(kernel)[0]


def list_schedules(request: Request, machine: Machine) -> list[Schedule]:
    return [lower_kernel(request, machine, Runner()).schedule]

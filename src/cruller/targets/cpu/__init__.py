"""The CPU target: from a kernel to a shared library."""

from cruller.ir.parser import ModuleSource
from cruller.targets.cpu.library import finished, make_library
from cruller.targets.cpu.pipeline import lower_kernel
from cruller.targets.cpu.processor import Processor
from cruller.targets.request import Code, Machine, Request


def compile_kernel(source: ModuleSource, request: Request, machine: Machine) -> Code:
    lowered = lower_kernel(source, request, processor := Processor(machine))
    return Code(make_library(lowered.module, processor, lowered.steps), lowered.info, lowered.remarks)


def emit_ir(source: ModuleSource, request: Request, machine: Machine) -> str:
    lowered = lower_kernel(source, request, processor := Processor(machine))
    with finished(lowered.module, processor, lowered.steps) as module:
        return str(module)


def emit_assembly(source: ModuleSource, request: Request, machine: Machine) -> str:
    lowered = lower_kernel(source, request, processor := Processor(machine))
    with finished(lowered.module, processor, lowered.steps) as module:
        return str(processor.generator().emit_assembly(module))

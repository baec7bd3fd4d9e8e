"""From an order to what a target takes."""

import os
import sys
from collections.abc import Iterator

from cruller.frontend.options import SOURCE_NAME, parse_options
from cruller.frontend.signature import Signature
from cruller.interface.errors import UsageError
from cruller.interface.order import Order, Program
from cruller.kernel.prepare import Kernel
from cruller.kernel.request import Request
from cruller.opencl.abi import ArgumentKind, Variant, VariantFlag
from cruller.opencl.cxx_names import readable_name
from cruller.records import replace
from cruller.service import programs
from cruller.service.executable import Executable
from cruller.service.settings import read_settings
from cruller.service.target_words import device_kind, is_gpu
from cruller.service.targets import host_target

_FIXABLE_ARGUMENTS = 64


def target_named(name: str) -> str:
    return host_target() if name == "cpu" else name


def open_program(order: Order, *more_options: str) -> Executable:
    """Prints any warnings. Raises BuildError."""
    program, settings = order.program, read_settings(os.environ)
    options = parse_options([*program.options, *more_options])._replace(device=device_kind(order.target))
    binary, log = programs.build(program.content, options, program.name)
    sys.stderr.write(log)
    if settings.passes and not program.has_had_passes:
        binary = programs.with_passes(binary, settings)
    executable = Executable(binary, settings)
    executable.require_runnable(order.target)
    return executable


def requests(order: Order, executable: Executable) -> Iterator[Request]:
    """One for each kernel that is wanted."""
    signatures = [executable.signatures[name] for name in _chosen_kernels(order.program, list(executable.signatures))]
    integers = {each.name for s in signatures for each in s.parameters if each.kind is ArgumentKind.INTEGER}
    if unknown := [name for name in order.arguments if name not in integers]:
        raise UsageError(f"no kernel has an integer argument {unknown[0][:40]!r}")
    for signature in signatures:
        request = executable.request(signature.name, *_variant(order, signature))
        yield request if order.schedule is None else replace(request, schedule=order.schedule)


def _chosen_kernels(program: Program, names: list[str]) -> list[str]:
    if chosen := [name for name in names if program.kernel in (None, name, readable_name(name))]:
        return chosen
    if program.kernel is None:
        return []
    subject = "the program" if program.name == SOURCE_NAME else program.name
    raise UsageError(f"{subject} has no kernel {program.kernel!r}; it has {', '.join(names) or 'none'}")


def require_schedule(order: Order, kernel: Kernel) -> None:
    """A setting is followed as far as it can be, but an order must be followed wholly."""
    if order.schedule and kernel.objections:
        raise UsageError(f"the kernel '{kernel.signature.name}' cannot have this schedule: {kernel.objections[0]}")


def _variant(order: Order, signature: Signature) -> tuple[Variant, bytes]:
    if not order.names_launch:
        return Variant(), b""
    block, fixed = bytearray(signature.argument_bytes), 0
    for index, each in enumerate(signature.parameters[:_FIXABLE_ARGUMENTS]):
        if each.kind is ArgumentKind.INTEGER and each.name in order.arguments:
            fixed |= 1 << index
            value = order.arguments[each.name] % 256**each.size
            block[each.offset : each.offset + each.size] = value.to_bytes(each.size, "little")
    sizes = (size or (0, 0, 0) for size in (order.local_size, order.global_size))
    flags = VariantFlag.HOT | VariantFlag.DISJOINT | VariantFlag.NO_OFFSET | VariantFlag.ALIGNED * is_gpu(order.target)
    return Variant(flags, 0, fixed, *sizes), bytes(block)

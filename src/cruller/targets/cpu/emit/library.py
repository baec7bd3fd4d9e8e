"""From the finished module to a shared library."""

import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from cruller import toolchain
from cruller.builtins.link import link_runtime
from cruller.passes import llvm
from cruller.passes.runner import Runner
from cruller.targets.cpu.state import CpuKernel

_FROM_THE_HOST = frozenset({"memcpy", "memmove", "memset"})
# Two segments in place of four, and calls within the library that the host's names cannot replace.
_LINK_OPTIONS = ("--no-rosegment", "-z", "norelro", "-z", "now", "-Bsymbolic", "--eh-frame-hdr")
# Twice the largest page leaves a gap between them, by which a loaded library keeps its file: see cached_library.c.
_SEGMENT_ALIGNMENT = {"x86_64": 2 * 4096, "aarch64": 2 * 65536}
_SYMBOL_TABLE = 2


@contextmanager
def finished(kernel: CpuKernel, runner: Runner) -> Iterator[Any]:
    generator, module = kernel.processor.generator(emits=False), kernel.module
    module.triple, module.data_layout = kernel.processor.triple, str(generator.target_data)
    with ExitStack() as stack:
        with runner.timing("llvm-optimize"):
            optimized = stack.enter_context(llvm.optimized(str(module), generator, kernel.llvm_passes, kernel.tuning))
        yield optimized


def make_library(kernel: CpuKernel, runner: Runner) -> bytes:
    processor, supplied = kernel.processor, set[str]()
    while True:
        with finished(kernel, runner) as optimized, runner.timing("llvm-generate"):
            code: bytes = processor.generator(0 if kernel.is_quick else 2).emit_object(optimized)
        missing = _undefined_symbols(code) - _FROM_THE_HOST
        if not missing:
            alignment = _SEGMENT_ALIGNMENT[processor.machine.architecture]
            with runner.timing("link"):
                return toolchain.link_library(code, (*_LINK_OPTIONS, "-z", f"max-page-size={alignment}"))
        if missing & supplied:
            raise LookupError(f"the generated code calls {', '.join(sorted(missing))}, which nothing defines")
        link_runtime(kernel.module, missing)
        supplied |= missing


def _undefined_symbols(elf: bytes) -> set[str]:
    (start,), (count,) = struct.unpack_from("<Q", elf, 40), struct.unpack_from("<H", elf, 60)
    sections = list(struct.iter_unpack("<4xI16xQQI20x", elf[start : start + 64 * count]))
    _, offset, size, link = next(section for section in sections if section[0] == _SYMBOL_TABLE)
    names = sections[link][1]
    symbols = struct.iter_unpack("<I2xH16x", elf[offset : offset + size])
    return {elf[names + at : elf.index(0, names + at)].decode() for at, section in symbols if at and not section}

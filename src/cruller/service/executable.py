"""An executable binary, opened: its kernels, its faults, and code for each kernel."""

from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from itertools import islice

from cruller.builtins.link import is_builtin, link_builtins
from cruller.builtins.traits import Traits
from cruller.frontend import bitcode
from cruller.frontend.blocks import with_block_kernels
from cruller.frontend.calls import CallGraph
from cruller.frontend.errors import BuildError
from cruller.frontend.faults import find_faults
from cruller.frontend.signature import Signature, read_signatures
from cruller.frontend.unsupported import needs_cpu, unsupported_declarations
from cruller.ir.parser import ModuleSource
from cruller.kernel.request import Request
from cruller.kernel.sharing import Sharing, find_sharing
from cruller.opencl.abi import ARENA_ALIGNMENT, INITIALIZER_KERNEL, DeviceKind, Variant
from cruller.passes.lower.variables import lay_out, program_variables
from cruller.records import replace
from cruller.service.binary import Binary, Built
from cruller.service.settings import Settings
from cruller.service.target_words import device_kind, sub_group_sizes_of

MAX_FAULTS = 50
_INITIALIZER = Signature(INITIALIZER_KERNEL, (), 0, None, "", 0, 0, False)


class Executable:
    def __init__(self, binary: Binary, settings: Settings) -> None:
        binary = binary._replace(bitcode=with_block_kernels(binary.bitcode))
        self.binary, self.settings = binary, settings
        # Line tables double the text, and the time of every step after this.
        self.source = ModuleSource(bitcode.promoted_text(binary.bitcode, line_tables=Built.DEBUG in binary.flags))
        self.calls = CallGraph(self.source)
        self.sharing: dict[str, Sharing] = {}  # by kernel, once a variant has found it: all have the same

    def require_runnable(self, target: str) -> None:
        """Raises BuildError."""
        self._refuse_faults(device_kind(target))
        self._refuse_other_sub_groups(sub_group_sizes_of(target))

    def _refuse_faults(self, device: DeviceKind) -> None:
        takes_ptx = device == DeviceKind.CUDA

        def is_offered(name: str) -> bool:
            return self._is_builtin(name) and (device == DeviceKind.CPU or not needs_cpu(name))

        if messages := list(unsupported_declarations(self.source.text, self.binary.sources)):
            raise BuildError("\n".join(messages))
        if any(find_faults(self.source, self.calls, is_offered, takes_ptx)):
            located = ModuleSource(bitcode.promoted_text(self.binary.bitcode, line_tables=True))
            faults = find_faults(located, CallGraph(located), is_offered, takes_ptx)
            raise BuildError("\n".join(islice(faults, MAX_FAULTS)))

    def _refuse_other_sub_groups(self, sizes: Sequence[int]) -> None:
        for each in self.signatures.values():
            if each.uses_sub_groups and each.sub_group_size not in (0, *sizes):
                raise BuildError(
                    f"error: the kernel '{each.name}' requires sub-groups of {each.sub_group_size} work-items, "
                    f"and this device's have {', '.join(map(str, sizes))}"
                )

    def _is_builtin(self, name: str) -> bool:
        """A program may declare a function of its own under a builtin's name. Only linking tells them apart."""
        if is_builtin(name) and (self._has_overloads or not name.startswith(("_Z", "llvm."))):
            try:
                link_builtins(self.source.module([name]), Traits(has_fma=True))
            except BuildError:
                return False
        return is_builtin(name)

    @cached_property
    def _has_overloads(self) -> bool:
        is_cxx = "!opencl.cxx.version" in self.source.text
        return is_cxx or any(b"overloadable" in text for text in self.binary.sources.values())

    @cached_property
    def signatures(self) -> dict[str, Signature]:
        return read_signatures(self.source, self.calls)

    @cached_property
    def _plain_text(self) -> str:
        """For the checker, from which SROA would hide unset values."""
        return bitcode.plain_text(self.binary.bitcode)

    @property
    def variable_bytes(self) -> int:
        return lay_out(program_variables(self.source), ARENA_ALIGNMENT)[1]

    def request(self, kernel: str, variant: Variant, arguments: bytes) -> Request:
        """What a target takes."""
        signature = _INITIALIZER if kernel == INITIALIZER_KERNEL else self.signatures[kernel]
        settings, is_relaxed = self.settings, Built.RELAXED_MATH in self.binary.flags
        schedule = variant.schedule.decode() or settings.schedule
        request = Request(self.source, signature, variant, arguments, schedule, settings.width, is_relaxed)
        wants_rivals = not (settings.schedule or settings.width or variant.checks)
        request = replace(
            request, few_copies=settings.few_copies, is_large=settings.is_large, wants_rivals=wants_rivals
        )
        if not variant.checks:
            return replace(request, sharing=self.sharing.get(kernel))
        instrument = import_module("cruller.checker.instrument.pipeline").instrument
        source = instrument(self._plain_text, signature, self.binary.sources, variant, arguments)
        sharing = self.sharing.get(kernel) or find_sharing(self.source.module([kernel]).function(kernel), signature)
        return replace(request, source=source, sharing=sharing)

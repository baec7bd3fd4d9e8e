"""What the Vulkan target's passes work on."""

from collections.abc import Sequence

from cruller.builtins.traits import Traits
from cruller.ir.builder import Builder, type_suffix
from cruller.ir.intrinsics import call_intrinsic
from cruller.ir.types import DOUBLE, HALF
from cruller.ir.values import Value
from cruller.kernel.request import Machine, Request
from cruller.opencl.abi import VULKAN_GRID, CodeFlag, CodeInfo, VariantFlag
from cruller.passes import llvm
from cruller.passes.editing import calls_of
from cruller.targets.gpu.approximations import replace_by_lanes
from cruller.targets.gpu.state import TRIPLE, GridKernel
from cruller.targets.vulkan import calls
from cruller.targets.vulkan.device import Device
from cruller.targets.vulkan.signs import allow_for_flushing

_ESTIMATE_BITS = 22


class VulkanKernel(GridKernel):
    most_groups = (VULKAN_GRID,) * 3

    def __init__(self, request: Request, machine: Machine) -> None:
        self.device = device = Device.of(machine)
        is_wide = bool(request.variant.flags & VariantFlag.WIDE)
        traits = Traits(self.has("fma"), True, _ESTIMATE_BITS, device.lanes, request.relaxed_math, is_wide, True)
        traits = traits._replace(flushed_bits=tuple(bits for bits in (32, 64) if self._flushes(bits)))
        super().__init__(request, traits, device.multiprocessors, llvm.target_machine(TRIPLE, "sm_75", emits=False))
        self.traps = False
        self.read_only_offsets: set[int] = set()  # in the record: of the pointers to what no thread changes
        # From `lower_memory`:
        self.constants = bytearray()
        self.constant_pointers: list[int] = []  # see ShaderHead
        self.private_words: list[int] = []  # the length of each private array
        self.scratch_bytes = 0

    def _flushes(self, bits: int) -> bool:
        return not self.has(f"subnormal_{bits}") and not (bits == DOUBLE.bits and self.has("full_double"))

    def run_llvm(self, steps: Sequence[str]) -> None:
        if self.traits.flushed_bits:
            allow_for_flushing(self.module)
        super().run_llvm(steps)

    def has(self, feature: str) -> bool:
        return feature in self.device.features

    @property
    def has_sub_groups(self) -> bool:
        return self.facts.has_sub_groups and self.device.lanes > 1

    def fuse_multiply_adds(self) -> None:
        for call in calls_of(self.module, "llvm.fmuladd."):
            replace_by_lanes(call, self._multiply_add, call.arguments)

    def _multiply_add(self, build: Builder, a: Value, b: Value, c: Value) -> Value:
        if a.type is HALF:
            return build.add(build.mul(a, b), c)
        if self.traits.has_fma:
            return build.intrinsic("fma", a, b, c)
        return call_intrinsic(build, f"{calls.MULTIPLY_ADD}.{type_suffix(a.type)}", a.type, a, b, c)

    @property
    def info(self) -> CodeInfo:
        flags = self.facts.code_flags | CodeFlag.PRINTS * self.traps
        return CodeInfo(flags=flags, unwritten_arguments=self.uses.unwritten_bits, step=self.counts)

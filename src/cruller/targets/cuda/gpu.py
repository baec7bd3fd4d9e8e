"""What the compiler knows of a GPU."""

from ctypes import sizeof
from typing import Any

from cruller.frontend.signature import Signature
from cruller.kernel.request import Machine
from cruller.opencl.abi import GridPart, Launch
from cruller.passes import llvm
from cruller.records import dataclass
from cruller.targets.gpu.state import TRIPLE

PARAMETER_ALIGNMENT = 16
MAX_GRID = ((1 << 31) - 1, 65535, 65535)
# The oldest PTX that each architecture takes, so that any driver that knows the card also knows our code.
# A later card runs the PTX of the last one here.
# Not before 6.5: there LLVM takes a half's size through a float, which changes NaNs.
_PTX_VERSIONS = {70: 65, 75: 65, 80: 70, 86: 71, 89: 78, 90: 78}
_USUAL_PARAMETER_BYTES, _PTX_FOR_LARGE_PARAMETERS = 4096, 81


@dataclass(frozen=True)
class Gpu:
    architecture: int = 75  # the compute capability, times ten
    multiprocessors: int = 64
    least_ptx: int = 0

    @classmethod
    def of(cls, machine: Machine, signature: Signature) -> "Gpu":
        """From the words of a target such as "cuda sm_90 sms_132"."""
        numbers = {name: int(number) for name, _, number in (word.partition("_") for word in machine.features)}
        capability = numbers.get("sm", cls.architecture)
        known = max((each for each in _PTX_VERSIONS if each <= capability), default=min(_PTX_VERSIONS))
        padded = signature.argument_bytes + PARAMETER_ALIGNMENT * (len(signature.parameters) + 2)
        is_large = padded + sizeof(Launch) + sizeof(GridPart) > _USUAL_PARAMETER_BYTES
        return cls(known, numbers.get("sms", cls.multiprocessors), _PTX_FOR_LARGE_PARAMETERS * is_large)

    @property
    def overlaps_launches(self) -> bool:
        """Whether a kernel can be set up while the one before it still runs."""
        return self.architecture >= 90

    @property
    def target_machine(self) -> Any:
        version = max(_PTX_VERSIONS[self.architecture], self.least_ptx)
        return llvm.target_machine(TRIPLE, f"sm_{self.architecture}", f"+ptx{version}")

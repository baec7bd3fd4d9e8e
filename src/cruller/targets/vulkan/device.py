"""What the compiler knows of a Vulkan device. With no word but `vulkan`, it has only what Cruller requires."""

import re

from cruller.frontend.errors import BuildError
from cruller.kernel.request import Machine
from cruller.records import dataclass

_FLOAT_MODES = [f"{mode}_{bits}" for mode in ("subnormal", "nearest") for bits in (32, 64)]
FEATURES = (
    "double",
    "full_double",  # it keeps their subnormal numbers without being told
    "long_atomics",  # in both global and local memory
    "bytes",  # global memory can be written by bytes,
    "shorts",  # and by two bytes
    "fma",  # its multiply-add is known to be fused
    *_FLOAT_MODES,  # it can be told to keep subnormal numbers, and to round to nearest
)
_LANES = tuple(f"lanes_{1 << bit}" for bit in range(7))
_UNITS = re.compile(r"units_([1-9][0-9]{0,3})")
_USUAL_UNITS = 16


@dataclass(frozen=True)
class Device:
    features: frozenset[str]
    lanes: int  # of a sub-group: 1 unless the device can be held to a size
    multiprocessors: int

    @classmethod
    def of(cls, machine: Machine) -> "Device":
        """From the words of a target such as "vulkan double lanes_32 units_20"."""
        words = sorted(machine.features)
        if unknown := [word for word in words if word not in (*FEATURES, *_LANES) and not _UNITS.fullmatch(word)]:
            known = " ".join(FEATURES)
            raise BuildError(f"error: the target's feature {unknown[0][:40]!r} is none of: {known} lanes_N units_N")
        lanes = [1 << bit for bit, word in enumerate(_LANES) if word in words]
        units = [int(found[1]) for word in words if (found := _UNITS.fullmatch(word))]
        return cls(machine.features, max(lanes, default=1), max(units, default=_USUAL_UNITS))

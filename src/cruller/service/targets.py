"""Target strings, such as "x86_64 amd avx2 fma cache_32" and "cuda sm_90"."""

import os
import re
from importlib import import_module
from types import ModuleType

from cruller.frontend.errors import BuildError
from cruller.kernel.request import Machine
from cruller.service.target_words import GPUS, package_of

_VENDORS = {"amd": "AuthenticAMD", "intel": "GenuineIntel"}
_CACHE, _MIB_BITS = re.compile(r"cache_([0-9]{1,6})"), 20  # the last level, in MiB
# Those that the driver looks for, in its order.
_FEATURES = {
    "x86_64": "sse3 ssse3 sse4.1 sse4.2 popcnt lzcnt bmi bmi2 avx avx2 fma f16c avx512f avx512vl avx512bw avx512dq "
    "avx512cd avx512vbmi avx512vbmi2 avx512vnni avx512bitalg avx512vpopcntdq",
    "aarch64": "neon lse fullfp16 dotprod",
}


def read_target(target: str) -> tuple[ModuleType, Machine]:
    """The package that serves a target, and its machine."""
    architecture, *words = target.split() or [""]
    if architecture not in (*_FEATURES, *GPUS):
        raise BuildError(f"error: the target {target[:40]!r} does not start with x86_64, aarch64, cuda or vulkan")
    caches = [int(match[1]) << _MIB_BITS for word in words if (match := _CACHE.fullmatch(word))]
    words = [word for word in words if not _CACHE.fullmatch(word)]
    if (known := _FEATURES.get(architecture)) and (unknown := set(words).difference(_VENDORS, known.split())):
        raise BuildError(f"error: the target's feature {min(unknown)[:40]!r} is none of: {known}")
    vendor = next((word for word in words if word in _VENDORS), "")
    machine = Machine(architecture, frozenset(words).difference(_VENDORS), vendor, max(caches, default=0))
    return import_module(package_of(target)), machine


def host_target() -> str:
    """What the driver would name on this machine."""
    if chosen := os.environ.get("CRULLER_CPU_TARGET"):
        return chosen
    import llvmlite.binding as llvm

    with open("/proc/cpuinfo") as file:
        description = file.read(256)
    vendors = [word for word, name in _VENDORS.items() if name in description]
    architecture, present = os.uname().machine, llvm.get_host_cpu_features()
    return " ".join([architecture, *vendors, *filter(present.get, _FEATURES[architecture].split()), *_cache_words()])


def _cache_words() -> list[str]:
    """Rounded down to a power of two, so that similar CPUs share their code."""
    from pathlib import Path

    sizes = [path.read_text() for path in sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size"))]
    megabytes = int(sizes[-1].removesuffix("K\n")) >> 10 if sizes else 0
    return [f"cache_{1 << megabytes.bit_length() - 1}"] if megabytes > 1 else []

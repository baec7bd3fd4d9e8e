"""The compiler's time for a checked kernel, as a multiple of that for the same kernel unchecked, in each first tier."""

import statistics
import time

from job import FOLDER

from cruller.checker.report.checks import DEFAULT_CHECKS, as_flags
from cruller.frontend import clang
from cruller.frontend.options import Options
from cruller.opencl.abi import Variant, VariantFlag
from cruller.opencl.checking import Check
from cruller.passes.runner import Runner
from cruller.service import programs
from cruller.service.binary import BinaryType
from cruller.service.executable import Executable
from cruller.service.settings import Settings
from cruller.service.targets import host_target, read_target

TIERS = {"quick code": VariantFlag.QUICK, "general variant": 0}
CHECKS = as_flags(DEFAULT_CHECKS) | Check.MARK_WRITES | Check.APART
ROUNDS = 2


def seconds_to_build(source, flags, checks):
    """From the source to the kernel's library."""
    start, (target, machine) = time.perf_counter(), read_target(host_target())
    binary = programs.from_translation(clang.translate(source, Options()), Options(), BinaryType.EXECUTABLE)
    executable = Executable(binary, Settings())
    (name,) = executable.signatures
    request = executable.request(name, Variant(flags, checks), b"")
    target.make_code(target.lower_kernel(request, machine, Runner()), Runner())
    return time.perf_counter() - start


def main():
    sources = [path.read_bytes() for path in sorted(FOLDER.glob("classic/*.cl"))]
    for tier, flags in TIERS.items():
        plain, checked = (
            [min(seconds_to_build(source, flags, checks) for _ in range(ROUNDS)) for source in sources]
            for checks in (0, CHECKS)
        )
        ratios = [slow / fast for slow, fast in zip(checked, plain, strict=True)]
        times = f"median {statistics.median(plain) * 1e3:.0f} ms, checked {statistics.median(checked) * 1e3:.0f} ms"
        print(f"{tier}: {times}; geometric mean {statistics.geometric_mean(ratios):.1f} times, worst {max(ratios):.1f}")


if __name__ == "__main__":
    main()

"""The settings under which the CPU device compiles one kernel differently. All must give the same bits."""

import platform
from pathlib import Path

# With these, a kernel that the vectoriser gives up on is an error, where users get width 1.
STRICT = {"CRULLER_STRICT": "1"}

# Each keeps kernels in one tier. By default, a launch that is short would meet only quick code.
QUICK = {"CRULLER_TIER": "quick"}
GENERAL = {"CRULLER_TIER": "general"}
HOT = {"CRULLER_SPECIALIZE": "always"}
FEW_COPIES = {"CRULLER_FEW_COPIES": "1"}  # small kernels then keep their calls, and have their joins cut

_SSE = "sse3 ssse3 sse4.1 sse4.2 popcnt"
_AVX2 = f"{_SSE} avx avx2 fma f16c bmi bmi2"
_AVX512 = f"{_AVX2} avx512f avx512vl avx512bw avx512dq"
# By name: the flag of /proc/cpuinfo that it needs, and its vendor and features.
_FEATURE_SETS = {
    "sse": ("sse4_2", f"intel {_SSE}"),
    "avx2": ("avx2", f"intel {_AVX2}"),
    "amd-avx2": ("avx2", f"amd {_AVX2}"),
    "avx512": ("avx512vl", f"intel {_AVX512}"),
}

# None of the features that decide whether multiply-adds are fused differ among these.
SAME_BITS = {
    "quick": QUICK,
    "general": GENERAL,
    "hot": HOT,
    **{f"few-{name}": tier | FEW_COPIES for name, tier in (("quick", QUICK), ("general", GENERAL), ("hot", HOT))},
    "large": HOT | {"CRULLER_LARGE_LAUNCHES": "1"},
    "mixed": {"CRULLER_TIER": "mixed"},
    **{f"width{width}": GENERAL | {"CRULLER_VECTOR_WIDTH": str(width)} for width in (1, 4, 8, 16)},
    # A set width keeps the cost model from choosing scalar code, and narrow vectors fit more tiles in a small group.
    **{f"hot{width}": HOT | {"CRULLER_VECTOR_WIDTH": str(width)} for width in (4, 16)},
}


def _feature_sets_of_this_cpu():
    flags = Path("/proc/cpuinfo").read_text().split() if platform.machine() == "x86_64" else []
    return {
        name: HOT | {"CRULLER_CPU_TARGET": f"x86_64 {features}"}
        for name, (flag, features) in _FEATURE_SETS.items()
        if flag in flags
    }


CONFIGURATIONS = SAME_BITS | _feature_sets_of_this_cpu()
EMULATED = {"arm64": HOT, "arm64-quick": QUICK}
# What `make test` runs; the others are `long`.
USUAL = ("quick", "general", "hot")

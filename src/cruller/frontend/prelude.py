"""The arguments that give clang OpenCL C's predefined names. Families of macros are made here; the rest is in
prelude.h."""

import math
import os
from collections.abc import Iterator, Sequence
from functools import cache

from cruller.opencl import features
from cruller.opencl.abi import DeviceKind
from cruller.opencl.device_side import EnqueueStatus

HEADER = os.path.join(os.path.dirname(__file__), "prelude.h")
_PIPES, _DEVICE_ENQUEUE = "__opencl_c_pipes", "__opencl_c_device_enqueue"

_SCALARS = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"]
_ADDRESS_TYPES = ["size_t", "ptrdiff_t", "intptr_t", "uintptr_t"]
_CONSTANTS = {
    "E": math.e,
    "LOG2E": 1.4426950408889634,
    "LOG10E": 0.4342944819032518,
    "LN2": 0.6931471805599453,
    "LN10": 2.302585092994046,
    "PI": math.pi,
    "PI_2": math.pi / 2,
    "PI_4": math.pi / 4,
    "1_PI": 0.3183098861837907,
    "2_PI": 0.6366197723675814,
    "2_SQRTPI": 1.1283791670955126,
    "SQRT2": 1.4142135623730951,
    "SQRT1_2": 0.7071067811865476,
}
# The limits' prefix, the constants' suffix, the literals' suffix, bits of mantissa, and the largest exponent.
_FORMATS = [("HALF", "_H", "h", 11, 16), ("FLT", "_F", "f", 24, 128), ("DBL", "", "", 53, 1024)]
# In the order of their values, which are the API's.
_CHANNEL_ORDERS = (
    "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL sRGB sRGBx sRGBA sBGRA ABGR"
)
_CHANNEL_TYPES = (
    "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 UNORM_INT_101010 SIGNED_INT8 "
    "SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT FLOAT UNORM_INT24 "
    "UNORM_INT_101010_2"
)


def _float_macros() -> Iterator[str]:
    for prefix, constant_suffix, suffix, bits, exponent in _FORMATS:
        largest, least = math.ldexp(1 - 2.0**-bits, exponent), math.ldexp(1, 2 - exponent)
        integers = {
            "DIG": int((bits - 1) * math.log10(2)),
            "MANT_DIG": bits,
            "MAX_10_EXP": int(math.log10(largest)),
            "MAX_EXP": exponent,
            "MIN_10_EXP": int(math.log10(least)),
            "MIN_EXP": 3 - exponent,
            "RADIX": 2,
        }
        for name, integer in integers.items():
            yield f"{prefix}_{name}={integer}"
        for name, value in {"MAX": largest, "MIN": least, "EPSILON": 2.0 ** (1 - bits)}.items():
            yield f"{prefix}_{name}={value.hex()}{suffix}"
        for name, value in _CONSTANTS.items():
            yield f"M_{name}{constant_suffix}={value!r}{suffix}"


def _macros(version: int, offered: Sequence[str]) -> Iterator[str]:
    yield "__OPENCL_VERSION__={}{}0".format(*features.OPENCL_VERSION)
    yield "CL_VERSION_3_1=310"
    yield "__CRULLER__=1"
    yield from (f"{name}=1" for name in offered if version >= 200 or name in features.EXTENSIONS)
    # These two switch on parts of clang's table of builtin functions.
    yield "__opencl_c_named_address_space_builtins=1"
    yield "__opencl_subgroup_builtins=1"
    vectors = [scalar + count for scalar in _SCALARS for count in ("", "2", "3", "4", "8", "16")]
    for name in vectors + _ADDRESS_TYPES:
        yield f"as_{name}(...)=__builtin_astype((__VA_ARGS__), {name})"
    for first, names in ((0x10B0, _CHANNEL_ORDERS), (0x10D0, _CHANNEL_TYPES)):
        for value, name in enumerate(names.split(), first):
            yield f"CLK_{name}={value:#x}"
    yield from _float_macros()
    if version >= 200 and _DEVICE_ENQUEUE in offered:
        yield from (f"CLK_{status.name}=({status.value})" for status in EnqueueStatus)


def _language(version: int, is_cxx: bool) -> tuple[str, ...]:
    if is_cxx:
        # No kernel runs when a program is released.
        return "-x", "clcpp", f"-cl-std=CLC++{'2021' if version >= 300 else '1.0'}", "-fc++-static-destructors=none"
    known_version = min(version, 300)  # clang has no 3.1, which differs only in its builtin functions
    return (
        *("-x", "cl", f"-cl-std=CL{known_version // 100}.{known_version // 10 % 10}"),
        "-fgnu89-inline",  # real kernels expect a plain `inline` to have a body
        *("-U__OPENCL_C_VERSION__", f"-D__OPENCL_C_VERSION__={version}"),
    )


@cache
def prelude_arguments(
    version: int, device: DeviceKind = DeviceKind.CPU, is_cxx: bool = False, frees_names: bool = False
) -> tuple[str, ...]:
    """With `frees_names` there are no pipes and no device-side enqueue, so a program may declare their names."""
    offered = features.offered(features.EXTENSIONS + features.FEATURES, device)
    offered = [name for name in offered if not (frees_names and name in (_PIPES, _DEVICE_ENQUEUE))]
    return (
        *_language(version, is_cxx),
        "-cl-ext=-all,+__cl_clang_variadic_functions," + ",".join(f"+{name}" for name in offered),
        "-fdeclare-opencl-builtins",
        *(f"-D{macro}" for macro in _macros(version, offered)),
        *("-include", HEADER),
    )

"""What a target string tells by itself, before any of the compiler is loaded."""

import re
from collections.abc import Sequence

from cruller.opencl.abi import CPU_SUB_GROUP_SIZES, WARP_SIZE, DeviceKind

GPUS = ("cuda", "vulkan")


def is_gpu(target: str) -> bool:
    return device_kind(target) != DeviceKind.CPU


def package_of(target: str) -> str:
    return f"cruller.targets.{target.split()[0] if is_gpu(target) else 'cpu'}"


def device_kind(target: str) -> DeviceKind:
    architecture, *words = target.split() or [""]
    if architecture != "vulkan":
        return DeviceKind.CUDA if architecture == "cuda" else DeviceKind.CPU
    lacks = DeviceKind.NO_DOUBLE * ("double" not in words) | DeviceKind.NO_LONG_ATOMICS * ("long_atomics" not in words)
    return DeviceKind.VULKAN | lacks


def sub_group_sizes_of(target: str) -> Sequence[int]:
    if device_kind(target) & DeviceKind.VULKAN:
        return (int(found[1]) if (found := re.search(r"\blanes_([0-9]{1,2})\b", target)) else 1,)
    return (WARP_SIZE,) if is_gpu(target) else CPU_SUB_GROUP_SIZES

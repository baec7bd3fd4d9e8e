"""Has Khronos' tools judge the Vulkan platform."""

import re

VULKAN_PLATFORM = "Cruller Vulkan"
# How the driver refuses doubles, 64-bit atomics, groups of over 128 items, and sub-groups of a certain size.
BEYOND_THE_LEAST = re.compile(
    r"requires cl_khr_fp64|unknown type name '(atomic_)?(double|u?long)\d*'|'atom_\w+'"
    r"|undeclared identifier '\w*double\w*'|capability (Float64|Int64Atomics)|INVALID_WORK_(GROUP|ITEM)_SIZE"
    r"|requires sub-groups of|undeclared identifier 'atomic_u?long'|sizes of 'ulong'.* and 'float' must match"
)
# The layers also give each shader to spirv-val. Any message ends the process with SIGTRAP.
VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_VALIDATE_SYNC": "1",
    "VK_LAYER_REPORT_FLAGS": "warn,error",
    "VK_LAYER_DEBUG_ACTION": "VK_DBG_LAYER_ACTION_LOG_MSG,VK_DBG_LAYER_ACTION_BREAK",
    "VK_LAYER_LOG_FILENAME": "/dev/stderr",
    "VK_LAYER_CHECK_SHADERS_CACHING": "0",
}

"""What the devices offer. The driver reports these lists, and the front end defines their macros."""

from collections.abc import Iterable

OPENCL_VERSION = (3, 1)

_CPU_API_EXTENSIONS = (
    "cl_ext_buffer_device_address",
    "cl_intel_unified_shared_memory",
)

# Those that change the language.
EXTENSIONS = (
    "cl_khr_byte_addressable_store",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_3d_image_writes",
    "cl_khr_image2d_from_buffer",
    "cl_khr_extended_bit_ops",
    "cl_khr_integer_dot_product",
    "cl_khr_subgroups",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
)

# Those that only the host sees.
API_EXTENSIONS = (
    "cl_khr_icd",
    "cl_khr_create_command_queue",
    "cl_khr_device_uuid",
    "cl_khr_expect_assume",
    "cl_khr_extended_versioning",
    "cl_khr_il_program",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
    "cl_khr_suggested_local_work_size",
    *_CPU_API_EXTENSIONS,
)

# Every other extension has version 1.0.0.
EXTENSION_VERSIONS: dict[str, tuple[int, int, int]] = {
    "cl_khr_integer_dot_product": (2, 0, 0),
    "cl_ext_buffer_device_address": (1, 0, 2),
    "cl_intel_unified_shared_memory": (1, 2, 0),
}

FEATURES = (
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
)

_PLAIN_TYPES = ("UNORM_INT8", "UNORM_INT16", "SNORM_INT8", "SNORM_INT16", "HALF_FLOAT", "FLOAT")
_INTEGER_TYPES = tuple(f"{sign}_INT{bits}" for sign in ("SIGNED", "UNSIGNED") for bits in (8, 16, 32))
_BYTE_TYPES = ("UNORM_INT8", "SNORM_INT8", "SIGNED_INT8", "UNSIGNED_INT8")

# Channel order and channel type, without their CL_. Kernels read and write each, in every kind of image.
IMAGE_FORMATS = (
    *((order, kind) for order in ("RGBA", "R", "RG", "A") for kind in _PLAIN_TYPES + _INTEGER_TYPES),
    *((order, kind) for order in ("BGRA", "ARGB") for kind in _BYTE_TYPES),
    *((order, kind) for order in ("INTENSITY", "LUMINANCE") for kind in _PLAIN_TYPES),
)

# What the SPIR-V reader takes. The numbers are SPIR-V's own.
SPIRV_VERSIONS = tuple((1, minor) for minor in range(7))
SPIRV_INSTRUCTION_SETS = ("OpenCL.std", "OpenCL.DebugInfo.100")
SPIRV_EXTENSIONS = (
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_subgroup_rotate",
)
SPIRV_CAPABILITIES = {
    **{"Addresses": 4, "Linkage": 5, "Kernel": 6, "Vector16": 7, "Float16Buffer": 8, "Float16": 9, "Float64": 10},
    **{"Int64": 11, "Int64Atomics": 12, "ImageBasic": 13, "ImageReadWrite": 14, "Groups": 18, "LiteralSampler": 20},
    **{"Int16": 22, "GenericPointer": 38, "Int8": 39, "Sampled1D": 43, "Image1D": 44, "SampledBuffer": 46},
    **{"ImageBuffer": 47, "SubgroupDispatch": 58, "GroupNonUniform": 61, "GroupNonUniformShuffle": 65},
    **{"GroupNonUniformShuffleRelative": 66, "ExpectAssumeKHR": 5629, "DotProductInput4x8Bit": 6017},
    **{"DotProductInput4x8BitPacked": 6018, "DotProduct": 6019, "BitInstructions": 6025},
    **{"GroupNonUniformRotateKHR": 6026, "UniformDecoration": 71},
}

_CPU_ONLY = frozenset(_CPU_API_EXTENSIONS)


def offered(names: Iterable[str], by_gpu: bool) -> list[str]:
    """Those of any list here that a device has. The CPU has them all."""
    return [name for name in names if not (by_gpu and name in _CPU_ONLY)]

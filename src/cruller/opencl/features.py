"""What the devices offer. The driver reports these lists, and the front end defines their macros."""

from collections.abc import Iterable

from cruller.opencl.abi import DeviceKind

OPENCL_VERSION = (3, 1)


_LACKS = (0, DeviceKind.NO_DOUBLE, DeviceKind.NO_LONG_ATOMICS, DeviceKind.NO_DOUBLE | DeviceKind.NO_LONG_ATOMICS)
DEVICE_KINDS = (DeviceKind.CPU, DeviceKind.CUDA, *(DeviceKind.VULKAN | each for each in _LACKS))

_CPU_FEATURES = ("__opencl_c_device_enqueue", "__opencl_c_pipes")
_CPU_SPIRV_CAPABILITIES = ("Pipes", "DeviceEnqueue")
_CUDA_API_EXTENSIONS = ("cl_nv_device_attribute_query",)
_CUDA_EXTENSIONS = ("cl_nv_pragma_unroll",)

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
    "cl_khr_depth_images",
    "cl_khr_srgb_image_writes",
    "cl_khr_extended_bit_ops",
    "cl_khr_integer_dot_product",
    "cl_khr_subgroups",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_ext_float_atomics",
    "cl_intel_required_subgroup_size",
    "cl_intel_subgroups",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_work_group_uniform_arithmetic",
    *_CUDA_EXTENSIONS,
)

# Those that only the host sees.
API_EXTENSIONS = (
    "cl_khr_icd",
    "cl_khr_create_command_queue",
    "cl_khr_device_uuid",
    "cl_ext_cxx_for_opencl",
    "cl_khr_expect_assume",
    "cl_khr_extended_versioning",
    "cl_khr_il_program",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
    "cl_khr_suggested_local_work_size",
    "cl_ext_buffer_device_address",
    "cl_intel_unified_shared_memory",
    "cl_khr_command_buffer",
    "cl_khr_command_buffer_mutable_dispatch",
    *_CUDA_API_EXTENSIONS,
)

# Every other extension has version 1.0.0.
EXTENSION_VERSIONS: dict[str, tuple[int, int, int]] = {
    "cl_khr_integer_dot_product": (2, 0, 0),
    "cl_ext_buffer_device_address": (1, 0, 2),
    "cl_intel_unified_shared_memory": (1, 2, 0),
    "cl_khr_command_buffer": (0, 9, 8),
    "cl_khr_command_buffer_mutable_dispatch": (0, 9, 5),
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
    *_CPU_FEATURES,
    *(
        f"__opencl_c_ext_fp{bits}_{space}_atomic_{kind}"
        for bits in (16, 32, 64)
        for space in ("global", "local")
        for kind in ("add", "min_max", *["load_store"] * (bits == 16))
    ),
)

_PLAIN_TYPES = ("UNORM_INT8", "UNORM_INT16", "SNORM_INT8", "SNORM_INT16", "HALF_FLOAT", "FLOAT")
_INTEGER_TYPES = tuple(f"{sign}_INT{bits}" for sign in ("SIGNED", "UNSIGNED") for bits in (8, 16, 32))
_BYTE_TYPES = ("UNORM_INT8", "SNORM_INT8", "SIGNED_INT8", "UNSIGNED_INT8")

# Channel order and channel type, without their CL_. Kernels read and write each, in every kind of image,
# except that depth images are 2D images or arrays of those.
IMAGE_FORMATS = (
    *((order, kind) for order in ("RGBA", "R", "RG", "A") for kind in _PLAIN_TYPES + _INTEGER_TYPES),
    *((order, kind) for order in ("BGRA", "ARGB") for kind in _BYTE_TYPES),
    *((order, kind) for order in ("INTENSITY", "LUMINANCE") for kind in _PLAIN_TYPES),
    *((order, "UNORM_INT8") for order in ("sRGBA", "sBGRA")),
    *(("DEPTH", kind) for kind in ("UNORM_INT16", "FLOAT")),
)

# What the SPIR-V reader takes.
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
    "SPV_EXT_optnone",
    "SPV_INTEL_fp_fast_math_mode",
    "SPV_INTEL_memory_access_aliasing",
    "SPV_INTEL_optnone",
    "SPV_INTEL_unstructured_loop_controls",
    "SPV_EXT_shader_atomic_float16_add",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_INTEL_subgroups",
    "SPV_KHR_uniform_group_instructions",
)
SPIRV_CAPABILITIES = (
    *("Addresses", "Linkage", "Kernel", "Vector16", "Float16Buffer", "Float16", "Float64", "Int64", "Int64Atomics"),
    *("ImageBasic", "ImageReadWrite", "Groups", "LiteralSampler", "Int16", "GenericPointer", "Int8", "Sampled1D"),
    *("Image1D", "SampledBuffer", "ImageBuffer", "SubgroupDispatch", "GroupNonUniform", "GroupNonUniformShuffle"),
    *("GroupNonUniformShuffleRelative", "ExpectAssumeKHR", "DotProductInput4x8Bit", "DotProductInput4x8BitPacked"),
    *("DotProduct", "BitInstructions", "GroupNonUniformRotateKHR", "UniformDecoration", "FPFastMathModeINTEL"),
    *("MemoryAccessAliasingINTEL", "OptNoneEXT", "UnstructuredLoopControlsINTEL"),
    *(f"AtomicFloat{bits}{kind}EXT" for bits in (16, 32, 64) for kind in ("Add", "MinMax")),
    *(f"GroupNonUniform{kind}" for kind in ("Arithmetic", "Ballot", "Clustered", "Vote")),
    *(f"Subgroup{kind}INTEL" for kind in ("BufferBlockIO", "ImageBlockIO", "Shuffle")),
    "GroupUniformArithmeticKHR",
    *_CPU_SPIRV_CAPABILITIES,
)

_CPU_ONLY, _CUDA_ONLY = _CPU_FEATURES + _CPU_SPIRV_CAPABILITIES, _CUDA_API_EXTENSIONS + _CUDA_EXTENSIONS
# CLBlast takes a GPU with this to have sub-groups of 8, and its sums are wrong with any other size.
_MARKS_OF_INTELS_GPUS = ("cl_intel_subgroups",)
_DOUBLE_ATOMICS = ("__opencl_c_ext_fp64_", "AtomicFloat64")
# How the names start that a device with this flag does not have.
_LACKED = {
    DeviceKind.VULKAN: ("cl_ext_buffer_device_address", "cl_intel_unified_shared_memory", "cl_khr_subgroups"),
    DeviceKind.NO_DOUBLE: ("cl_khr_fp64", "__opencl_c_fp64", "Float64", *_DOUBLE_ATOMICS),
    DeviceKind.NO_LONG_ATOMICS: ("cl_khr_int64_", "Int64Atomics", *_DOUBLE_ATOMICS),
}


def offered(names: Iterable[str], kind: DeviceKind) -> list[str]:
    """Those of any list here that a device has."""
    is_cpu = kind in (DeviceKind.CPU, DeviceKind.AS_GPU)
    lacked = (*_CPU_ONLY * (not is_cpu), *_CUDA_ONLY * (kind != DeviceKind.CUDA))
    lacked += _MARKS_OF_INTELS_GPUS * (kind != DeviceKind.CPU)
    lacked += tuple(start for flag, starts in _LACKED.items() if kind & flag for start in starts)
    return [name for name in names if not name.startswith(lacked)]

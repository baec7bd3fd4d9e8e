"""What the CPU device offers. The driver reports these lists, and the front end defines their macros."""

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
)

# Those that only the host sees.
API_EXTENSIONS = (
    "cl_khr_icd",
    "cl_khr_create_command_queue",
    "cl_khr_device_uuid",
    "cl_khr_extended_versioning",
    "cl_khr_suggested_local_work_size",
)

# Every other extension has version 1.0.0.
EXTENSION_VERSIONS: dict[str, tuple[int, int, int]] = {}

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

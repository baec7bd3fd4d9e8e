#include "api/command_buffer.h"
#include "api/platform.h"

enum {
    MAX_PARAMETER_BYTES = 4096,
    MAX_OPAQUE_ARGUMENTS = 128,
    /* Nothing holds a program to these three. */
    MAX_RESERVATIONS = 16,
    MAX_DEVICE_QUEUES = 16,
    MAX_DEVICE_EVENTS = 1024,
    ATOMIC_CAPABILITIES = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_ORDER_ACQ_REL |
                          CL_DEVICE_ATOMIC_ORDER_SEQ_CST | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP |
                          CL_DEVICE_ATOMIC_SCOPE_DEVICE | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES,
    FLOAT_ATOMICS = CL_DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT | CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT |
                    CL_DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT | CL_DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT |
                    CL_DEVICE_LOCAL_FP_ATOMIC_ADD_EXT | CL_DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT,
    REPLAYABLE = CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR,
    ANY_ACCESS = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL |
                 CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL |
                 CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL,
    FLOATING_POINT = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST,
    ROUNDINGS = CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF,
};

typedef const char *Text;

static const cl_name_version IL_LIST[] = {ILS}, KERNEL_LIST[] = {BUILT_IN_KERNELS};

static const size_t SUB_GROUP_SIZES[] = {CPU_SUB_GROUP_SIZES};

static cl_uint native_width(cl_device_id device, size_t element_bytes) {
    return MIN(MAX(device->description->vector_bytes / element_bytes, 1u), 16u);
}

static cl_bitfield floating_point(bool flushes) { return FLOATING_POINT & ~(flushes ? CL_FP_DENORM : 0); }

static cl_bitfield usm_access(bool shares_atomics) {
    return ANY_ACCESS & ~(shares_atomics ? 0 : CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL);
}

static cl_int answer_as_nvidia(cl_device_id device, cl_uint name, Answer answer) {
    /* NVIDIA's driver answers these too, and programs ask for them, though no header has them. */
    enum { COPY_ENGINES = 0x4007, PCI_BUS, PCI_SLOT, PCI_DOMAIN };
    const NvidiaDescription *card = device->description->nvidia;
    switch (name) {
    case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV: return ANSWER(cl_uint, card->major);
    case CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV: return ANSWER(cl_uint, card->minor);
    case CL_DEVICE_REGISTERS_PER_BLOCK_NV: return ANSWER(cl_uint, card->registers_per_block);
    case CL_DEVICE_WARP_SIZE_NV: return ANSWER(cl_uint, device->sub_group_size);
    case CL_DEVICE_GPU_OVERLAP_NV: return ANSWER(cl_bool, card->copy_engines != 0);
    case CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV: return ANSWER(cl_bool, card->has_timeout);
    case CL_DEVICE_INTEGRATED_MEMORY_NV: return ANSWER(cl_bool, card->is_integrated);
    case COPY_ENGINES: return ANSWER(cl_uint, card->copy_engines);
    case PCI_BUS: return ANSWER(cl_uint, card->pci_bus);
    case PCI_SLOT: return ANSWER(cl_uint, card->pci_slot);
    case PCI_DOMAIN: return ANSWER(cl_uint, card->pci_domain);
    default: return UNKNOWN_QUERY(name);
    }
}

/* Whether the query is about something that only some devices have, and this kind has not. */
static bool is_lacking(DeviceKind kind, cl_uint name) {
    switch (name) {
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE:
    case CL_DEVICE_DOUBLE_FP_CONFIG: return kind & DEVICE_KIND_NO_DOUBLE;
    case CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT:
        return kind & (DEVICE_KIND_NO_DOUBLE | DEVICE_KIND_NO_LONG_ATOMICS);
    case CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS:
    case CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL ... CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL:
        return kind & DEVICE_KIND_VULKAN;
    default: return false;
    }
}

static cl_int answer_for_what_is_lacking(cl_uint name, Answer answer) {
    bool is_short = name == CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE || name == CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE ||
                    name == CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS;
    return is_short ? ANSWER(cl_uint, 0) : ANSWER(cl_bitfield, 0);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_uint name, size_t capacity, void *value, size_t *size) {
    REQUIRE_HANDLE(device, CL_INVALID_DEVICE);
    if (is_checking()) checker->asked(name);
    Answer answer = {capacity, value, size};
    const DeviceDescription *description = device->description;
    if (device->platform->describe_devices && name != CL_DEVICE_TYPE && name != CL_DEVICE_PLATFORM)
        device->platform->describe_devices();
    DeviceKind kind = kind_of_device(device);
    if (is_lacking(kind, name)) return answer_for_what_is_lacking(name, answer);
    switch (name) {
    /* Who it is. */
    case CL_DEVICE_TYPE: return ANSWER(cl_bitfield, shown_type(device));
    case CL_DEVICE_PLATFORM: return ANSWER(cl_platform_id, device->platform);
    case CL_DEVICE_NAME: return ANSWER_STRING(description->name);
    case CL_DEVICE_VENDOR: return ANSWER_STRING(description->vendor ?: VENDOR);
    case CL_DEVICE_VENDOR_ID: return ANSWER(cl_uint, description->vendor_id);
    case CL_DEVICE_PROFILE: return ANSWER_STRING(PROFILE);
    case CL_DEVICE_VERSION: return ANSWER_STRING(VERSION_TEXT);
    case CL_DEVICE_NUMERIC_VERSION: return ANSWER(cl_uint, MAKE_VERSION(OPENCL_MAJOR, OPENCL_MINOR));
    case CL_DRIVER_VERSION: return ANSWER_STRING(CRULLER_VERSION);
    /* The form that the query demands, with a date that says none. */
    case CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED: return ANSWER_STRING("v0000-01-01-00");
    case CL_DEVICE_UUID: return ANSWER_ARRAY(description->uuid, CL_UUID_SIZE);
    case CL_DRIVER_UUID: return ANSWER_ARRAY("Cruller " CRULLER_VERSION "\0\0\0", CL_UUID_SIZE);
    case CL_DEVICE_LUID: return ANSWER_ARRAY((char[CL_LUID_SIZE]){0}, CL_LUID_SIZE);
    case CL_DEVICE_LUID_VALID:
    case CL_DEVICE_NODE_MASK: return ANSWER(cl_uint, 0);
    case CL_DEVICE_EXTENSIONS: return ANSWER_OFFER(shown_kind(device), char, EXTENSION_NAMES);
    case CL_DEVICE_EXTENSIONS_WITH_VERSION: return ANSWER_OFFER(shown_kind(device), cl_name_version, EXTENSIONS);

    /* Execution. */
    case CL_DEVICE_AVAILABLE: return ANSWER(cl_bool, !description->obstacle);
    case CL_DEVICE_ENDIAN_LITTLE: return ANSWER(cl_bool, CL_TRUE);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return ANSWER(cl_uint, device->compute_units);
    case CL_DEVICE_MAX_CLOCK_FREQUENCY: return ANSWER(cl_uint, description->megahertz);
    case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: return ANSWER(cl_uint, COUNT(device->max_item_sizes));
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: return ANSWER_ARRAY(device->max_item_sizes, COUNT(device->max_item_sizes));
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return ANSWER(size_t, device->max_group_size);
    case CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: return ANSWER(size_t, device->sub_group_size);
    case CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT: return ANSWER(cl_bool, CL_TRUE);
    case CL_DEVICE_MAX_NUM_SUB_GROUPS:
        return ANSWER(cl_uint, device->max_group_size / (is_cpu(device) ? SUB_GROUP_SIZES[0] : device->sub_group_size));
    case CL_DEVICE_SUB_GROUP_SIZES_INTEL:
        if (is_cpu(device)) return ANSWER_ARRAY(SUB_GROUP_SIZES, COUNT(SUB_GROUP_SIZES));
        return ANSWER(size_t, device->sub_group_size);
    case CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS: return ANSWER(cl_bool, CL_TRUE);
    case CL_DEVICE_EXECUTION_CAPABILITIES: return ANSWER(cl_bitfield, device->execution_capabilities);
    case CL_DEVICE_QUEUE_ON_HOST_PROPERTIES: return ANSWER(cl_bitfield, QUEUE_FLAGS);
    case CL_DEVICE_PROFILING_TIMER_RESOLUTION: return ANSWER(size_t, 1);
    case CL_DEVICE_PREFERRED_INTEROP_USER_SYNC: return ANSWER(cl_bool, CL_TRUE);
    case CL_DEVICE_MAX_PARAMETER_SIZE: return ANSWER(size_t, MAX_PARAMETER_BYTES);
    case CL_DEVICE_PRINTF_BUFFER_SIZE: return ANSWER(size_t, PRINT_BUFFER_BYTES);

    /* Numbers. Kernels are vectorised across work-items, so scalar code is what runs best. */
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR ... CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF: return ANSWER(cl_uint, 1);
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR: return ANSWER(cl_uint, native_width(device, 1));
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF: return ANSWER(cl_uint, native_width(device, 2));
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_INT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT: return ANSWER(cl_uint, native_width(device, 4));
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE: return ANSWER(cl_uint, native_width(device, 8));
    case CL_DEVICE_HALF_FP_CONFIG: return ANSWER(cl_bitfield, FLOATING_POINT);
    case CL_DEVICE_SINGLE_FP_CONFIG:
        return ANSWER(cl_bitfield, floating_point(description->flushes_floats) | ROUNDINGS |
                                       CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT | (description->has_fma ? CL_FP_FMA : 0));
    case CL_DEVICE_DOUBLE_FP_CONFIG:
        return ANSWER(cl_bitfield, floating_point(description->flushes_doubles) | ROUNDINGS | CL_FP_FMA);
    case CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES:
        return ANSWER(cl_bitfield,
                      CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED);
    case CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT:
    case CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED: return ANSWER_ARRAY((cl_bool[6]){0}, 6);

    /* Memory. */
    case CL_DEVICE_ADDRESS_BITS: return ANSWER(cl_uint, 64);
    case CL_DEVICE_GLOBAL_MEM_SIZE: return ANSWER(cl_ulong, description->memory_bytes);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return ANSWER(cl_ulong, device->max_allocation);
    case CL_DEVICE_GLOBAL_MEM_CACHE_TYPE: return ANSWER(cl_uint, CL_READ_WRITE_CACHE);
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE: return ANSWER(cl_ulong, description->cache_bytes);
    case CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE: return ANSWER(cl_uint, description->cache_line_bytes);
    case CL_DEVICE_LOCAL_MEM_TYPE:
        return ANSWER(cl_uint, shown_type(device) == CL_DEVICE_TYPE_CPU ? CL_GLOBAL : CL_LOCAL);
    case CL_DEVICE_LOCAL_MEM_SIZE: return ANSWER(cl_ulong, device->local_bytes);
    case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE: return ANSWER(cl_ulong, MIN(device->max_allocation, 16u << 20));
    case CL_DEVICE_MAX_CONSTANT_ARGS: return ANSWER(cl_uint, MAX_OPAQUE_ARGUMENTS);
    case CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE:
    case CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE: return ANSWER(size_t, 1 << 20);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN: return ANSWER(cl_uint, 8 * BUFFER_ALIGNMENT);
    case CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE: return ANSWER(cl_uint, BUFFER_ALIGNMENT);
    case CL_DEVICE_ERROR_CORRECTION_SUPPORT: return ANSWER(cl_bool, description->corrects_errors);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return ANSWER(cl_bool, is_cpu(device) || device->shares_memory);
    case CL_DEVICE_SVM_CAPABILITIES: return ANSWER(cl_bitfield, offered_svm(device));
    case CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL: return ANSWER(cl_bitfield, ANY_ACCESS);
    case CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL: return ANSWER(cl_bitfield, usm_access(device->shares_atomics_on_host));
    case CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL:
    case CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL:
        return ANSWER(cl_bitfield, usm_access(device->svm_capabilities & CL_DEVICE_SVM_ATOMICS));
    case CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL:
        return ANSWER(cl_bitfield, offered_svm(device) & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM ? ANY_ACCESS : 0);
    case CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES: return ANSWER(cl_bitfield, ATOMIC_CAPABILITIES);
    case CL_DEVICE_ATOMIC_FENCE_CAPABILITIES:
        return ANSWER(cl_bitfield, ATOMIC_CAPABILITIES | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM);
    case CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT ... CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT:
        return ANSWER(cl_bitfield, FLOAT_ATOMICS);
    case CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT ... CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT:
        return ANSWER(cl_uint, 0); /* the type's own */

    /* Images. */
    case CL_DEVICE_IMAGE_SUPPORT: return ANSWER(cl_bool, CL_TRUE);
    case CL_DEVICE_MAX_READ_IMAGE_ARGS:
    case CL_DEVICE_MAX_SAMPLERS: return ANSWER(cl_uint, MAX_OPAQUE_ARGUMENTS);
    case CL_DEVICE_MAX_WRITE_IMAGE_ARGS:
    case CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS: return ANSWER(cl_uint, MAX_OPAQUE_ARGUMENTS / 2);
    case CL_DEVICE_IMAGE2D_MAX_WIDTH:
    case CL_DEVICE_IMAGE2D_MAX_HEIGHT: return ANSWER(size_t, image_2d_limit(device));
    case CL_DEVICE_IMAGE3D_MAX_WIDTH ... CL_DEVICE_IMAGE3D_MAX_DEPTH: return ANSWER(size_t, IMAGE_3D_LIMIT);
    case CL_DEVICE_IMAGE_MAX_BUFFER_SIZE: return ANSWER(size_t, IMAGE_BUFFER_LIMIT);
    case CL_DEVICE_IMAGE_MAX_ARRAY_SIZE: return ANSWER(size_t, IMAGE_LAYER_LIMIT);
    case CL_DEVICE_IMAGE_PITCH_ALIGNMENT:
    case CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT: return ANSWER(cl_uint, 1);

    /* Languages. */
    case CL_DEVICE_COMPILER_AVAILABLE:
    case CL_DEVICE_LINKER_AVAILABLE:
    case CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT:
    case CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT: return ANSWER(cl_bool, CL_TRUE);
    case CL_DEVICE_OPENCL_C_VERSION: return ANSWER_STRING("OpenCL C 1.2 Cruller"); /* the default language */
    case CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT: return ANSWER(cl_uint, MAKE_VERSION(1, 0)); /* of CLC++ */
    case CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR: return ANSWER(cl_uint, MAKE_VERSION(1, 2));
    case CL_DEVICE_OPENCL_C_ALL_VERSIONS: return ANSWER_OFFER(kind, cl_name_version, LANGUAGES);
    case CL_DEVICE_OPENCL_C_FEATURES: return ANSWER_OFFER(kind, cl_name_version, FEATURES);
    case CL_DEVICE_BUILT_IN_KERNELS: return ANSWER_STRING(BUILT_IN_KERNEL_NAMES);
    case CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION: return ANSWER_ARRAY(KERNEL_LIST, COUNT(KERNEL_LIST));
    case CL_DEVICE_IL_VERSION: return ANSWER_STRING(IL_NAMES);
    case CL_DEVICE_ILS_WITH_VERSION: return ANSWER_ARRAY(IL_LIST, COUNT(IL_LIST));
    case CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS: return ANSWER(const char *, SPIRV_INSTRUCTION_SETS);
    case CL_DEVICE_SPIRV_EXTENSIONS: return ANSWER_OFFER(kind, Text, SPIRV_EXTENSIONS);
    case CL_DEVICE_SPIRV_CAPABILITIES: return ANSWER_OFFER(kind, cl_uint, SPIRV_CAPABILITIES);

    /* Partitions. */
    case CL_DEVICE_PARENT_DEVICE: return ANSWER(cl_device_id, device->parent);
    case CL_DEVICE_REFERENCE_COUNT: return ANSWER(cl_uint, object_references(device));
    case CL_DEVICE_PARTITION_MAX_SUB_DEVICES: return ANSWER(cl_uint, is_divisible(device) ? device->compute_units : 0);
    case CL_DEVICE_PARTITION_AFFINITY_DOMAIN: return ANSWER(cl_bitfield, 0);
    case CL_DEVICE_PARTITION_TYPE: return ANSWER_ARRAY(device->partition, device->partition_count);
    case CL_DEVICE_PARTITION_PROPERTIES:
        if (!is_divisible(device)) return ANSWER(cl_device_partition_property, 0);
        return ANSWER(cl_device_partition_property, CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS);

    /* Command buffers. */
    case CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR:
        return ANSWER(cl_bitfield, REPLAYABLE | is_cpu(device) * CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR);
    case CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR: return ANSWER(cl_bitfield, QUEUE_FLAGS);
    case CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR: return ANSWER(cl_bitfield, 0);
    case CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR: return ANSWER(cl_bitfield, MUTABLE_FIELDS);

    /* Pipes, and queues on the device. */
    case CL_DEVICE_PIPE_SUPPORT: return ANSWER(cl_bool, is_cpu(device));
    case CL_DEVICE_MAX_PIPE_ARGS: return ANSWER(cl_uint, is_cpu(device) ? MAX_OPAQUE_ARGUMENTS : 0);
    case CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS: return ANSWER(cl_uint, is_cpu(device) ? MAX_RESERVATIONS : 0);
    case CL_DEVICE_PIPE_MAX_PACKET_SIZE: return ANSWER(cl_uint, is_cpu(device) ? MAX_PACKET_BYTES : 0);
    case CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES:
        return ANSWER(cl_bitfield,
                      is_cpu(device) ? CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT : 0);
    case CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES: return ANSWER(cl_bitfield, is_cpu(device) ? QUEUE_FLAGS : 0);
    case CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE:
    case CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE: return ANSWER(cl_uint, is_cpu(device) ? DEVICE_QUEUE_BYTES : 0);
    case CL_DEVICE_MAX_ON_DEVICE_QUEUES: return ANSWER(cl_uint, is_cpu(device) ? MAX_DEVICE_QUEUES : 0);
    case CL_DEVICE_MAX_ON_DEVICE_EVENTS: return ANSWER(cl_uint, is_cpu(device) ? MAX_DEVICE_EVENTS : 0);
    default: return description->nvidia ? answer_as_nvidia(device, name, answer) : UNKNOWN_QUERY(name);
    }
}

#include "api/platform.h"

#include <stdio.h>

static cl_int check_list(cl_uint capacity, const void *list, const cl_uint *count) {
    REQUIRE(capacity || !list, CL_INVALID_VALUE, "the list has room for nothing");
    REQUIRE(list || count, CL_INVALID_VALUE, "neither the list nor its length is asked for");
    return CL_SUCCESS;
}

static void fill_list(const void *handles, cl_uint available, cl_uint capacity, void *list, cl_uint *count) {
    if (list && available) memcpy(list, handles, MIN(capacity, available) * sizeof(void *));
    if (count) *count = available;
}

cl_int clGetPlatformIDs(cl_uint capacity, cl_platform_id *list, cl_uint *count) {
    TRY(check_list(capacity, list, count));
    /* Many programs take the first. Some loaders put a platform with GPUs there themselves, and others do not. */
    cl_platform_id platforms[MOST_VULKAN_PLATFORMS + 2];
    cl_uint found = 0;
    wiring.cuda_platform->find_devices();
    if (wiring.cuda_platform->device_count) platforms[found++] = wiring.cuda_platform;
    for (cl_uint index = 0, end = wiring.find_vulkan_platforms(); index < end; index++)
        platforms[found++] = &wiring.vulkan_platforms[index];
    platforms[found++] = wiring.cpu_platform;
    fill_list(platforms, found, capacity, list, count);
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_uint name, size_t capacity, void *value, size_t *size) {
    if (!platform) platform = wiring.cpu_platform;
    REQUIRE_HANDLE(platform, CL_INVALID_PLATFORM);
    Answer answer = {capacity, value, size};
    DeviceKind kind = platform == wiring.cpu_platform ? shown_kind(platform->devices[0]) : platform->kind;
    switch (name) {
    case CL_PLATFORM_PROFILE: return ANSWER_STRING(PROFILE);
    case CL_PLATFORM_VERSION: return ANSWER_STRING(VERSION_TEXT);
    case CL_PLATFORM_NUMERIC_VERSION: return ANSWER(cl_uint, MAKE_VERSION(OPENCL_MAJOR, OPENCL_MINOR));
    case CL_PLATFORM_NAME: return ANSWER_STRING(platform->name);
    case CL_PLATFORM_VENDOR: return ANSWER_STRING(VENDOR);
    case CL_PLATFORM_EXTENSIONS: return ANSWER_OFFER(kind, char, EXTENSION_NAMES);
    case CL_PLATFORM_EXTENSIONS_WITH_VERSION: return ANSWER_OFFER(kind, cl_name_version, EXTENSIONS);
    case CL_PLATFORM_HOST_TIMER_RESOLUTION: return ANSWER(cl_ulong, 1);
    case CL_PLATFORM_ICD_SUFFIX_KHR: return ANSWER_STRING("CRULLER");
    default: return UNKNOWN_QUERY(name);
    }
}

static bool asks_for_gpu(cl_platform_id platform, cl_bitfield type) {
    if (platform != wiring.cpu_platform) return type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT);
    return type & CL_DEVICE_TYPE_GPU && !(type & CL_DEVICE_TYPE_CPU);
}

static void tell_of_stand_in(void) {
    static atomic_flag told = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&told))
        fputs("cruller check: the program asked for a GPU, and gets the checked CPU device in its place\n", stderr);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_bitfield type, cl_uint capacity, cl_device_id *list, cl_uint *count) {
    if (!platform) platform = wiring.cpu_platform;
    REQUIRE_HANDLE(platform, CL_INVALID_PLATFORM);
    REQUIRE(type == CL_DEVICE_TYPE_ALL || (type && type < 2 * CL_DEVICE_TYPE_CUSTOM), CL_INVALID_DEVICE_TYPE,
            "0x%lx is no set of device types", type);
    TRY(check_list(capacity, list, count));
    if (is_checking() && asks_for_gpu(platform, type)) {
        platform = wiring.cpu_platform, type = CL_DEVICE_TYPE_ALL;
        platform->find_devices();
        if (list && !platform->devices[0]->poses_as_gpu) tell_of_stand_in();
    }
    platform->find_devices();
    /* A platform's devices are of one type, and its first is the default. */
    cl_uint found = platform->device_count;
    if (found && !(type & shown_type(platform->devices[0]))) found = (type & CL_DEVICE_TYPE_DEFAULT) != 0;
    fill_list(platform->devices, found, capacity, list, count);
    return found ? CL_SUCCESS : CL_DEVICE_NOT_FOUND; /* an answer to a search, which nobody needs to hear of */
}

/* What platforms and devices both say of themselves. */
#pragma once

#include "api/entry.h"
#include "offers.h"

#define SPELLED(number) #number
#define SPELL(number) SPELLED(number)
#define VENDOR "Cruller"
#define PROFILE "FULL_PROFILE"
#define VERSION_TEXT "OpenCL " SPELL(OPENCL_MAJOR) "." SPELL(OPENCL_MINOR) " Cruller " CRULLER_VERSION
#define MAKE_VERSION(major, minor) ((major) << 22 | (minor) << 12)

enum {
    QUEUE_FLAGS = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE,
    DEVICE_QUEUE_BYTES = 16 << 20,
    MAX_PACKET_BYTES = 64 << 10,
};

#define OFFER_CASE(kind, type, ...)                     \
    case kind: {                                        \
        static const type offered[] = {__VA_ARGS__};    \
        status = ANSWER_ARRAY(offered, COUNT(offered)); \
    } break;

/* One of the lists in offers.h, as in `ANSWER_OFFER(platform->kind, cl_name_version, EXTENSIONS)`. */
#define ANSWER_OFFER(kind, type, list)                            \
    ({                                                            \
        cl_int status = CL_INVALID_DEVICE;                        \
        switch ((int)(kind)) { OFFERED_##list(OFFER_CASE, type) } \
        status;                                                   \
    })

static inline cl_bitfield shown_type(cl_device_id device) {
    return device->poses_as_gpu ? CL_DEVICE_TYPE_GPU : device->type;
}

static inline DeviceKind shown_kind(cl_device_id device) {
    return device->poses_as_gpu ? DEVICE_KIND_AS_GPU : kind_of_device(device);
}

/* A Vulkan device may allow no allocation over 1 GB. That holds a square of this side, with four bytes to a pixel. */
static inline size_t image_2d_limit(cl_device_id device) {
    enum { USUAL_SIDE = 65536, VULKAN_SIDE = 16384 };
    return kind_of_device(device) & DEVICE_KIND_VULKAN ? VULKAN_SIDE : USUAL_SIDE;
}

static inline bool is_divisible(cl_device_id device) { return is_cpu(device) && device->compute_units > 1; }

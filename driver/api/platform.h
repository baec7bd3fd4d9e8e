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

cl_int answer_extensions(Answer answer);

static inline bool is_divisible(cl_device_id device) {
    return device->type == CL_DEVICE_TYPE_CPU && device->compute_units > 1;
}

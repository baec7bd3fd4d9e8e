/* Checks the sizes of a launch, whether the host or a kernel asks for it. */
#pragma once

#include "core/device.h"

cl_int read_range(cl_uint dimensions, const size_t *offset, const size_t *size, Launch *range, uint64_t *items);
/* Leaves zeros where the choice is the driver's. */
cl_int read_local_size(cl_device_id device, const KernelSignature *signature, const size_t *given, Launch *range);

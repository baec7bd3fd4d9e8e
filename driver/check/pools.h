/* PyOpenCL's memory pools round a size up, and hand out old buffers as new. OpenCL hears of neither. */
#pragma once

#include "opencl.h"

/* Has them tell the checker, if this is a thread of a Python that has imported PyOpenCL. Without the lock. */
void watch_pools(void (*lease)(cl_mem memory, size_t size));

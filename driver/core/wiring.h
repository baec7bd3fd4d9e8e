/* All that core and api know of the other folders. driver/wire_up.c fills it in when the library is loaded. */
#pragma once

#include "core/debugger.h"

enum { MOST_VULKAN_PLATFORMS = 8 };

typedef struct {
    void *const *dispatch_table;  /* loaders find it in the first word of every handle */
    cl_platform_id cpu_platform;  /* the default, and always listed */
    cl_platform_id cuda_platform; /* listed only where it has devices */
    /* One for each device, as Vulkan's cannot share memory. None has a device before the call, which gives their
     * number. */
    struct _cl_platform_id *vulkan_platforms;
    cl_uint (*find_vulkan_platforms)(void);
    const Checker *(*open_checker)(uint32_t checks, const char *journal_folder);
    const Debugger *(*open_debugger)(const char *folder);
} Wiring;

extern Wiring wiring __attribute__((visibility("hidden")));

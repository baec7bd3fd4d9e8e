/* The one file that knows every folder of the driver. It starts nothing. */
#include "api/icd.h"
#include "check/check.h"
#include "core/device.h"
#include "core/wiring.h"
#include "debug/debug.h"
#include "devices/cpu/cpu_platform.h"
#include "devices/cuda/cuda_platform.h"
#include "devices/vulkan/vulkan_platform.h"

__attribute__((constructor)) static void wire_up(void) {
    wiring = (Wiring){dispatch_table,        &cpu_platform, &cuda_platform, vulkan_platforms,
                      find_vulkan_platforms, check_open,    debug_open};
    cpu_platform.object = cuda_platform.object = permanent_object(TAG_PLATFORM);
}

/* The platforms named Cruller Vulkan. Unless the user asks for them, there are none and nothing of Vulkan is loaded. */
#include "devices/vulkan/vulkan_platform.h"

#include <stdlib.h>
#include <string.h>

#include "core/affinity.h"
#include "core/exit.h"
#include "core/thread.h"
#include "devices/vulkan/vulkan.h"

struct _cl_platform_id vulkan_platforms[MOST_VULKAN_PLATFORMS];
static cl_uint platform_count;

static void have_found_devices(void) {}

static void add_platform(Card *card) {
    cl_platform_id platform = &vulkan_platforms[platform_count++];
    cl_device_id device = card->handle = &card->device;
    device->object = permanent_object(TAG_DEVICE);
    device->platform = platform;
    device->type = CL_DEVICE_TYPE_GPU;
    device->target = card->target;
    device->execution_capabilities = CL_EXEC_KERNEL;
    device->description = &card->description;
    card->generation = process_generation();
    DeviceKind kind = DEVICE_KIND_VULKAN | (card->features.basic.features.shaderFloat64 ? 0 : DEVICE_KIND_NO_DOUBLE) |
                      (card->features.of_1_2.shaderBufferInt64Atomics ? 0 : DEVICE_KIND_NO_LONG_ATOMICS);
    *platform = (struct _cl_platform_id){permanent_object(TAG_PLATFORM),
                                         "Cruller Vulkan",
                                         kind,
                                         &vulkan_backend,
                                         have_found_devices,
                                         &card->handle,
                                         .device_count = 1};
    log_message("Vulkan: %s is listed, with the driver %s and the target '%s'", card->name, card->driver, card->target);
}

static void find_cards(void) {
    const char *setting = getenv(VULKAN_SETTING) ?: "";
    bool takes_software = strcmp(setting, "all") == 0;
    if (!takes_software && strcmp(setting, "1")) return;
    process_affinity(); /* for the first time while no lock is held */
    const char *failure = vulkan_start();
    if (failure) return log_message("Vulkan: it cannot start: %s", failure);
    VkPhysicalDevice physical[MOST_VULKAN_PLATFORMS];
    uint32_t count = COUNT(physical);
    if (vk.vkEnumeratePhysicalDevices(vk.instance, &count, physical) < 0 || !count)
        return log_message("Vulkan: it has no device");
    for (uint32_t index = 0; index < count; index++) {
        Card *card = calloc(1, sizeof *card);
        if (!card) return;
        const char *obstacle = describe_card(card, physical[index], takes_software);
        obstacle ? (log_message("Vulkan: %s is not listed: %s", card->name, obstacle), free(card)) : add_platform(card);
    }
    exit_watch_unloading();
}

cl_uint find_vulkan_platforms(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_cards);
    return platform_count;
}

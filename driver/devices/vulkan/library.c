#include "devices/vulkan/library.h"

#include <dlfcn.h>

#include "core/object.h"

VulkanLibrary vk;

const char *vulkan_start(void) {
    static const struct {
        const char *name;
        void *slot;
    } functions[] = {
#define ENTRY(result, name, ...) {#name, &vk.name},
        VULKAN_FUNCTIONS(ENTRY)};
    void *library = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) return dlerror();
    VkResult (*create_instance)(const VkInstanceCreateInfo *, const void *, VkInstance *) =
        dlsym(library, "vkCreateInstance");
    for (size_t index = 0; index < COUNT(functions); index++)
        if (!create_instance || !(*(void **)functions[index].slot = dlsym(library, functions[index].name)))
            return "libvulkan.so.1 is older than Vulkan 1.2";
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Cruller",
                                     .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkResult result = create_instance(&info, NULL, &vk.instance);
    return result ? vulkan_reason(result) : NULL;
}

const char *vulkan_reason(VkResult result) {
    switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY: return "the host is out of memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: return "the device is out of memory";
    case VK_ERROR_INITIALIZATION_FAILED: return "Vulkan's driver could not set it up";
    case VK_ERROR_MEMORY_MAP_FAILED: return "the memory cannot be mapped";
    case VK_ERROR_INCOMPATIBLE_DRIVER: return "no Vulkan driver is installed";
    case VK_ERROR_TOO_MANY_OBJECTS: return "Vulkan's driver allows no more allocations";
    case VK_ERROR_DEVICE_LOST:
        return "the device was lost: a kernel has faulted, or has run for longer than the system allows. "
               "Make a new context. `cruller check` finds the line of a fault";
    default: return "Vulkan's driver gives no reason";
    }
}

/* Vulkan's loader, which is loaded only when the user asks for its devices. */
#pragma once

#include "core/log.h"
#include "devices/vulkan/types.h"

#define VULKAN_FUNCTIONS(F)                                                                                           \
    F(VkResult, vkEnumeratePhysicalDevices, VkInstance, uint32_t *, VkPhysicalDevice *)                               \
    F(VkResult, vkEnumerateDeviceExtensionProperties, VkPhysicalDevice, const char *, uint32_t *,                     \
      VkExtensionProperties *)                                                                                        \
    F(void, vkGetPhysicalDeviceProperties, VkPhysicalDevice, VkPhysicalDeviceProperties *)                            \
    F(void, vkGetPhysicalDeviceProperties2, VkPhysicalDevice, VkPhysicalDeviceProperties2 *)                          \
    F(void, vkGetPhysicalDeviceFeatures2, VkPhysicalDevice, VkPhysicalDeviceFeatures2 *)                              \
    F(void, vkGetPhysicalDeviceMemoryProperties, VkPhysicalDevice, VkPhysicalDeviceMemoryProperties *)                \
    F(void, vkGetPhysicalDeviceQueueFamilyProperties, VkPhysicalDevice, uint32_t *, VkQueueFamilyProperties *)        \
    F(VkResult, vkCreateDevice, VkPhysicalDevice, const VkDeviceCreateInfo *, const void *, VkDevice *)               \
    F(void, vkDestroyDevice, VkDevice, const void *)                                                                  \
    F(void, vkGetDeviceQueue, VkDevice, uint32_t, uint32_t, VkQueue *)                                                \
    F(VkResult, vkCreateBuffer, VkDevice, const VkBufferCreateInfo *, const void *, VkBuffer *)                       \
    F(void, vkDestroyBuffer, VkDevice, VkBuffer, const void *)                                                        \
    F(VkResult, vkCreateCommandPool, VkDevice, const VkCommandPoolCreateInfo *, const void *, VkCommandPool *)        \
    F(void, vkDestroyCommandPool, VkDevice, VkCommandPool, const void *)                                              \
    F(VkResult, vkCreateFence, VkDevice, const VkFenceCreateInfo *, const void *, VkFence *)                          \
    F(void, vkDestroyFence, VkDevice, VkFence, const void *)                                                          \
    F(VkResult, vkCreateQueryPool, VkDevice, const VkQueryPoolCreateInfo *, const void *, VkQueryPool *)              \
    F(void, vkDestroyQueryPool, VkDevice, VkQueryPool, const void *)                                                  \
    F(VkResult, vkCreateShaderModule, VkDevice, const VkShaderModuleCreateInfo *, const void *, VkShaderModule *)     \
    F(void, vkDestroyShaderModule, VkDevice, VkShaderModule, const void *)                                            \
    F(VkResult, vkCreatePipelineLayout, VkDevice, const VkPipelineLayoutCreateInfo *, const void *,                   \
      VkPipelineLayout *)                                                                                             \
    F(void, vkDestroyPipelineLayout, VkDevice, VkPipelineLayout, const void *)                                        \
    F(VkResult, vkCreateComputePipelines, VkDevice, void *, uint32_t, const VkComputePipelineCreateInfo *,            \
      const void *, VkPipeline *)                                                                                     \
    F(void, vkDestroyPipeline, VkDevice, VkPipeline, const void *)                                                    \
    F(void, vkGetBufferMemoryRequirements, VkDevice, VkBuffer, VkMemoryRequirements *)                                \
    F(VkResult, vkAllocateMemory, VkDevice, const VkMemoryAllocateInfo *, const void *, VkDeviceMemory *)             \
    F(void, vkFreeMemory, VkDevice, VkDeviceMemory, const void *)                                                     \
    F(VkResult, vkBindBufferMemory, VkDevice, VkBuffer, VkDeviceMemory, uint64_t)                                     \
    F(VkResult, vkMapMemory, VkDevice, VkDeviceMemory, uint64_t, uint64_t, uint32_t, void **)                         \
    F(uint64_t, vkGetBufferDeviceAddress, VkDevice, const VkBufferDeviceAddressInfo *)                                \
    F(VkResult, vkAllocateCommandBuffers, VkDevice, const VkCommandBufferAllocateInfo *, VkCommandBuffer *)           \
    F(VkResult, vkResetCommandPool, VkDevice, VkCommandPool, uint32_t)                                                \
    F(VkResult, vkBeginCommandBuffer, VkCommandBuffer, const VkCommandBufferBeginInfo *)                              \
    F(VkResult, vkEndCommandBuffer, VkCommandBuffer)                                                                  \
    F(VkResult, vkQueueSubmit, VkQueue, uint32_t, const VkSubmitInfo *, VkFence)                                      \
    F(VkResult, vkResetFences, VkDevice, uint32_t, const VkFence *)                                                   \
    F(VkResult, vkWaitForFences, VkDevice, uint32_t, const VkFence *, uint32_t, uint64_t)                             \
    F(VkResult, vkDeviceWaitIdle, VkDevice)                                                                           \
    F(VkResult, vkGetQueryPoolResults, VkDevice, VkQueryPool, uint32_t, uint32_t, size_t, void *, uint64_t, uint32_t) \
    F(void, vkCmdResetQueryPool, VkCommandBuffer, VkQueryPool, uint32_t, uint32_t)                                    \
    F(void, vkCmdWriteTimestamp, VkCommandBuffer, uint32_t, VkQueryPool, uint32_t)                                    \
    F(void, vkCmdPipelineBarrier, VkCommandBuffer, uint32_t, uint32_t, uint32_t, uint32_t, const VkMemoryBarrier *,   \
      uint32_t, const void *, uint32_t, const void *)                                                                 \
    F(void, vkCmdCopyBuffer, VkCommandBuffer, VkBuffer, VkBuffer, uint32_t, const VkBufferCopy *)                     \
    F(void, vkCmdFillBuffer, VkCommandBuffer, VkBuffer, uint64_t, uint64_t, uint32_t)                                 \
    F(void, vkCmdBindPipeline, VkCommandBuffer, uint32_t, VkPipeline)                                                 \
    F(void, vkCmdPushConstants, VkCommandBuffer, VkPipelineLayout, uint32_t, uint32_t, uint32_t, const void *)        \
    F(void, vkCmdDispatch, VkCommandBuffer, uint32_t, uint32_t, uint32_t)

typedef struct {
    VkInstance instance;
#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
    VULKAN_FUNCTIONS(DECLARE)
#undef DECLARE
} VulkanLibrary;

extern VulkanLibrary vk;

/* Fills in `vk`. Returns NULL, or why that failed. */
const char *vulkan_start(void);
const char *vulkan_reason(VkResult result);

/* Leaves a function that returns a VkResult. */
#define VULKAN_TRY(call)                           \
    do {                                           \
        VkResult failure = (call);                 \
        if (failure != VK_SUCCESS) return failure; \
    } while (0)

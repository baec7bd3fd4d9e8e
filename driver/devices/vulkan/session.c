/* A card's logical device. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/context.h"
#include "devices/vulkan/vulkan.h"

static VkResult furnish(Session *session) {
    const Card *card = session->card;
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = card->queue_family,
                                     .queueCount = 1, .pQueuePriorities = &(float){0.5f}};
    VkDeviceCreateInfo device = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                 &card->features.basic,
                                 .queueCreateInfoCount = 1,
                                 .pQueueCreateInfos = &queue,
                                 .enabledExtensionCount = card->extension_count,
                                 .ppEnabledExtensionNames = card->extensions};
    VULKAN_TRY(vk.vkCreateDevice(card->physical, &device, NULL, &session->device));
    vk.vkGetDeviceQueue(session->device, card->queue_family, 0, &session->queue);
    VkPushConstantRange pushed = {VK_SHADER_STAGE_COMPUTE_BIT, 0, PUSHED_WORDS * sizeof(uint32_t)};
    VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &pushed};
    return vk.vkCreatePipelineLayout(session->device, &layout, NULL, &session->layout);
}

VkResult session_open(Card *card, Session **opened) {
    Session *session = calloc(1, sizeof *session);
    if (!session) return VK_ERROR_OUT_OF_HOST_MEMORY;
    session->card = card;
    VkResult result = furnish(session) ?: track_open(&session->main, session) ?: track_open(&session->side, session);
    if (result) session_free(session);
    *opened = result ? NULL : session;
    return result;
}

void session_free(Session *session) {
    if (session->device) {
        vk.vkDeviceWaitIdle(session->device);
        track_close(&session->main);
        track_close(&session->side);
        give_memory(session, session->print_buffer);
        free_empty_blocks(session);
        vk.vkDestroyPipelineLayout(session->device, session->layout, NULL);
        vk.vkDestroyDevice(session->device, NULL);
    }
    free(session->blocks.sorted);
    free(session);
}

cl_int vulkan_failure(cl_context context, VkResult result, const char *action) {
    char text[1024];
    snprintf(text, sizeof text, "%s failed: %s (Vulkan error %d)", action, vulkan_reason(result), result);
    context_post_notice(context, text);
    return refuse(CL_OUT_OF_RESOURCES, "%s", text);
}

VkResult copy_aside(Session *session, void *destination, const void *source, size_t size) {
    Location from = locate(session, source);
    if (locate(session, destination).is_mapped && (!from.buffer || from.is_mapped))
        return memcpy(destination, source, size), VK_SUCCESS;
    Track *track = &session->side;
    pthread_mutex_lock(&session->side_lock);
    if (track_make_room(track, 0) == VK_SUCCESS) {
        order_after_all(track->open); /* the memory may have had another use */
        record_copy(track, (Place){destination, size, size}, (Place){(char *)source, size, size},
                    (size_t[3]){size, 1, 1});
    }
    VkResult result = track_drain(track);
    pthread_mutex_unlock(&session->side_lock);
    return result;
}

/* Records, submits and ends batches. What a batch has recorded cannot be taken back, so any failure loses the session.
 */
#include <string.h>

#include "core/thread.h"
#include "devices/vulkan/vulkan.h"

enum {
    STAGES = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
    STAGING_ALIGNMENT = 16,
    SPARE_TIMESTAMPS = 3, /* a command's two, and the batch's last */
};

static void lose(Session *session, VkResult result) {
    if (result) atomic_compare_exchange_strong(&session->loss, &(VkResult){VK_SUCCESS}, result);
}

static void add_barrier(Batch *batch, uint32_t later_stages) {
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                               VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vk.vkCmdPipelineBarrier(batch->buffer, STAGES, later_stages, 0, 1, &barrier, 0, NULL, 0, NULL);
}

void order_after_all(Batch *batch) { add_barrier(batch, STAGES); }

uint32_t add_timestamp(Batch *batch) {
    if (batch->timestamps)
        vk.vkCmdWriteTimestamp(batch->buffer, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, batch->timestamps,
                               batch->timestamp_count);
    return batch->timestamp_count++;
}

size_t take_staging(Batch *batch, size_t bytes) {
    size_t offset = batch->staged_bytes;
    batch->staged_bytes += round_up(bytes, STAGING_ALIGNMENT);
    return offset;
}

static VkResult furnish(Session *session, Batch *batch) {
    VkDevice device = session->device;
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = session->card->queue_family};
    VULKAN_TRY(vk.vkCreateCommandPool(device, &pool, NULL, &batch->pool));
    VkCommandBufferAllocateInfo buffer = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = batch->pool,
                                          .commandBufferCount = 1};
    VULKAN_TRY(vk.vkAllocateCommandBuffers(device, &buffer, &batch->buffer));
    VULKAN_TRY(vk.vkCreateFence(device, &(VkFenceCreateInfo){VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, .flags = 0}, NULL,
                                &batch->fence));
    VkQueryPoolCreateInfo queries = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = MOST_TIMESTAMPS};
    return session->card->tick_mask ? vk.vkCreateQueryPool(device, &queries, NULL, &batch->timestamps) : VK_SUCCESS;
}

VkResult track_open(Track *track, Session *session) {
    track->session = session;
    for (Batch *batch = track->batches; batch < track->batches + TRACK_BATCHES; batch++) {
        VULKAN_TRY(take_memory(session, true, STAGING_BYTES, (void **)&batch->staging));
        batch->staging_location = locate(session, batch->staging);
        VULKAN_TRY(furnish(session, batch));
    }
    return VK_SUCCESS;
}

static VkResult begin(Session *session, Batch *batch) {
    VULKAN_TRY(vk.vkResetCommandPool(session->device, batch->pool, 0));
    VULKAN_TRY(vk.vkResetFences(session->device, 1, &batch->fence));
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    VULKAN_TRY(vk.vkBeginCommandBuffer(batch->buffer, &info));
    /* Only those of its last use need it, and each costs the device some time. */
    if (batch->timestamps)
        vk.vkCmdResetQueryPool(batch->buffer, batch->timestamps, 0, batch->timestamp_count ?: MOST_TIMESTAMPS);
    batch->timestamp_count = batch->staged_bytes = batch->command_count = batch->expected_time = 0;
    batch->bound = NULL;
    batch->oldest = batch->newest = NULL;
    add_timestamp(batch);
    return VK_SUCCESS;
}

static bool has_room(const Batch *batch, size_t staged_bytes) {
    return fits(batch->staged_bytes, staged_bytes, STAGING_BYTES) && batch->delivery_count < MOST_DELIVERIES &&
           batch->timestamp_count + SPARE_TIMESTAMPS <= MOST_TIMESTAMPS;
}

VkResult track_make_room(Track *track, size_t staged_bytes) {
    Session *session = track->session;
    if (track->open && !has_room(track->open, staged_bytes)) track_submit(track);
    if (track->open) return session->loss;
    while (track->submitted - track->ended == TRACK_BATCHES) track_await(track, UINT64_MAX);
    Batch *batch = &track->batches[track->submitted % TRACK_BATCHES];
    if (!session->loss) lose(session, begin(session, batch));
    VULKAN_TRY(session->loss);
    track->open = batch;
    return VK_SUCCESS;
}

static VkResult submit(Session *session, Batch *batch) {
    add_barrier(batch, VK_PIPELINE_STAGE_HOST_BIT);
    add_timestamp(batch);
    VULKAN_TRY(vk.vkEndCommandBuffer(batch->buffer));
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &batch->buffer};
    pthread_mutex_lock(&session->queue_lock);
    VkResult result = vk.vkQueueSubmit(session->queue, 1, &info, batch->fence);
    pthread_mutex_unlock(&session->queue_lock);
    return result;
}

void track_submit(Track *track) {
    Batch *batch = track->open;
    if (!batch) return;
    uint64_t time = now();
    VkResult result = track->session->loss ?: submit(track->session, batch);
    lose(track->session, result);
    batch->submitted_at = result ? 0 : time;
    track->open = NULL;
    track->submitted++;
}

static void deliver(const Delivery *delivery) {
    for (size_t row = 0; row < delivery->rows; row++)
        memcpy(delivery->destination.address + row * delivery->destination.row_pitch,
               delivery->source + row * delivery->row_bytes, delivery->row_bytes);
}

bool track_await(Track *track, uint64_t timeout) {
    Session *session = track->session;
    Batch *batch = &track->batches[track->ended % TRACK_BATCHES];
    /* Even in a lost session, as its memory may still be in use. */
    VkResult result =
        batch->submitted_at ? vk.vkWaitForFences(session->device, 1, &batch->fence, true, timeout) : VK_SUCCESS;
    if (result == VK_TIMEOUT) return false;
    lose(session, result);
    for (size_t index = 0; index < batch->delivery_count && !session->loss; index++) deliver(&batch->deliveries[index]);
    track->delivery_count -= batch->delivery_count;
    batch->delivery_count = 0;
    track->ended++;
    if (track->has_ended) track->has_ended(track, batch);
    return true;
}

VkResult track_drain(Track *track) {
    track_submit(track);
    while (track->ended < track->submitted) track_await(track, UINT64_MAX);
    return track->session->loss;
}

void track_close(Track *track) {
    if (!track->session) return;
    VkDevice device = track->session->device;
    for (Batch *batch = track->batches; batch < track->batches + TRACK_BATCHES; batch++) {
        vk.vkDestroyCommandPool(device, batch->pool, NULL);
        vk.vkDestroyFence(device, batch->fence, NULL);
        vk.vkDestroyQueryPool(device, batch->timestamps, NULL);
        give_memory(track->session, batch->staging);
    }
}

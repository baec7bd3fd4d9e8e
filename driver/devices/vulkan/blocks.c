/* Memory. A driver may allow only 4096 allocations, so small ones are slots in a block of their size. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "devices/vulkan/vulkan.h"

enum {
    LARGEST_SLOT = 1 << 20,
    MOST_SLOTS = 64,
    LARGEST_DIVIDED_BLOCK = 16 << 20,
    SIZE_STEP = 64 << 10, /* of a block with one slot, so that it fits more later wishes */
    MOST_SPARE_BYTES = 256 << 20,
    REACHABLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    KNOWN_PROPERTIES = REACHABLE | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
};

struct Block {
    VkBuffer buffer;
    VkDeviceMemory memory;
    char *start;
    size_t size;
    uint64_t device_address;
    size_t padding; /* before the first slot, which it aligns on the device */
    bool is_mapped;
    size_t slot_bytes;
    uint64_t all_slots, free_slots; /* a bit for each */
};

/* 0 for a type that will not do. */
static int merit(uint32_t properties, bool is_mapped, bool is_shared) {
    bool is_local = properties & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
         is_reachable = (properties & REACHABLE) == REACHABLE;
    if (properties & ~KNOWN_PROPERTIES || (is_mapped && !is_reachable)) return 0;
    if (!is_mapped) return 1 + 2 * is_local + !is_reachable;
    return 1 + 2 * !!(properties & VK_MEMORY_PROPERTY_HOST_CACHED_BIT) + (is_local == is_shared);
}

static VkResult provide_memory(Session *session, Block *block) {
    const Card *card = session->card;
    VkMemoryRequirements needs;
    vk.vkGetBufferMemoryRequirements(session->device, block->buffer, &needs);
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, 0};
    int best = 0;
    for (uint32_t type = 0; type < card->memory.memoryTypeCount; type++) {
        int own = merit(card->memory.memoryTypes[type].propertyFlags, block->is_mapped, card->device.shares_memory);
        if (needs.memoryTypeBits >> type & 1 && own > best) best = own, info.memoryTypeIndex = type;
    }
    uint32_t heap = card->memory.memoryTypes[info.memoryTypeIndex].heapIndex;
    if (!best || needs.size > card->memory.memoryHeaps[heap].size) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    VULKAN_TRY(vk.vkAllocateMemory(session->device, &info, NULL, &block->memory));
    return vk.vkBindBufferMemory(session->device, block->buffer, block->memory, 0);
}

static VkResult furnish(Session *session, Block *block) {
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = block->size};
    info.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    VULKAN_TRY(vk.vkCreateBuffer(session->device, &info, NULL, &block->buffer));
    VULKAN_TRY(provide_memory(session, block));
    VkBufferDeviceAddressInfo question = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = block->buffer};
    block->device_address = vk.vkGetBufferDeviceAddress(session->device, &question);
    block->padding = -block->device_address % BUFFER_ALIGNMENT;
    if (block->is_mapped)
        return vk.vkMapMemory(session->device, block->memory, 0, block->size, 0, (void **)&block->start);
    void *range = mmap(NULL, block->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return range == MAP_FAILED ? VK_ERROR_OUT_OF_HOST_MEMORY : (block->start = range, VK_SUCCESS);
}

static void free_block(Session *session, Block *block) {
    if (block->start && !block->is_mapped) munmap(block->start, block->size);
    vk.vkDestroyBuffer(session->device, block->buffer, NULL);
    vk.vkFreeMemory(session->device, block->memory, NULL);
    free(block);
}

/* With the lock, as are the next three. The number of blocks that start at or below it. */
static size_t rank_of(const Blocks *blocks, const char *address) {
    size_t low = 0;
    for (size_t high = blocks->count; low < high;) {
        size_t middle = (low + high) / 2;
        blocks->sorted[middle]->start <= address ? (low = middle + 1) : (high = middle);
    }
    return low;
}

static bool add_block(Blocks *blocks, Block *block) {
    if (blocks->count == blocks->capacity) {
        Block **longer = realloc(blocks->sorted, (2 * blocks->capacity + 1) * sizeof *longer);
        if (!longer) return false;
        blocks->sorted = longer, blocks->capacity = 2 * blocks->capacity + 1;
    }
    size_t rank = rank_of(blocks, block->start);
    memmove(blocks->sorted + rank + 1, blocks->sorted + rank, (blocks->count++ - rank) * sizeof block);
    blocks->sorted[rank] = block;
    blocks->spare_bytes += block->size;
    return true;
}

static Block *remove_empty_block(Blocks *blocks, size_t index) {
    Block *block = blocks->sorted[index];
    memmove(blocks->sorted + index, blocks->sorted + index + 1, (--blocks->count - index) * sizeof block);
    blocks->spare_bytes -= block->size;
    return block;
}

static void *take_slot(Blocks *blocks, Block *block) {
    if (block->free_slots == block->all_slots) blocks->spare_bytes -= block->size;
    unsigned slot = __builtin_ctzll(block->free_slots);
    block->free_slots &= block->free_slots - 1;
    return block->start + block->padding + slot * block->slot_bytes;
}

static VkResult take_new_block(Session *session, bool is_mapped, size_t slot_bytes, void **address) {
    size_t slots = slot_bytes > LARGEST_SLOT ? 1 : MIN(LARGEST_DIVIDED_BLOCK / slot_bytes, (size_t)MOST_SLOTS);
    Block *block = malloc(sizeof *block);
    if (!block) return VK_ERROR_OUT_OF_HOST_MEMORY;
    *block = (Block){.size = slots * slot_bytes + BUFFER_ALIGNMENT, .is_mapped = is_mapped, .slot_bytes = slot_bytes};
    block->all_slots = block->free_slots = UINT64_MAX >> (MOST_SLOTS - slots);
    VkResult result = furnish(session, block);
    pthread_mutex_lock(&session->blocks.lock);
    if (!result && !add_block(&session->blocks, block)) result = VK_ERROR_OUT_OF_HOST_MEMORY;
    if (!result) *address = take_slot(&session->blocks, block);
    pthread_mutex_unlock(&session->blocks.lock);
    if (result) free_block(session, block);
    return result;
}

VkResult take_memory(Session *session, bool is_for_host, size_t size, void **address) {
    bool is_mapped = is_for_host || session->card->device.shares_memory;
    size_t slot_bytes = size > LARGEST_SLOT ? round_up(size, SIZE_STEP) : BUFFER_ALIGNMENT;
    while (slot_bytes < size) slot_bytes *= 2;
    Blocks *blocks = &session->blocks;
    *address = NULL;
    pthread_mutex_lock(&blocks->lock);
    for (size_t index = 0; !*address && index < blocks->count; index++) {
        Block *block = blocks->sorted[index];
        if (block->free_slots && block->slot_bytes == slot_bytes && block->is_mapped == is_mapped)
            *address = take_slot(blocks, block);
    }
    pthread_mutex_unlock(&blocks->lock);
    return *address ? VK_SUCCESS : take_new_block(session, is_mapped, slot_bytes, address);
}

void give_memory(Session *session, void *address) {
    if (!address) return;
    Blocks *blocks = &session->blocks;
    pthread_mutex_lock(&blocks->lock);
    size_t index = rank_of(blocks, address) - 1;
    Block *block = blocks->sorted[index];
    block->free_slots |= 1ull << ((char *)address - block->start - block->padding) / block->slot_bytes;
    bool is_empty = block->free_slots == block->all_slots;
    if (is_empty) blocks->spare_bytes += block->size;
    Block *unwanted = is_empty && blocks->spare_bytes > MOST_SPARE_BYTES ? remove_empty_block(blocks, index) : NULL;
    pthread_mutex_unlock(&blocks->lock);
    if (unwanted) free_block(session, unwanted);
}

void free_empty_blocks(Session *session) {
    Blocks *blocks = &session->blocks;
    pthread_mutex_lock(&blocks->lock);
    for (size_t index = blocks->count; index--;)
        if (blocks->sorted[index]->free_slots == blocks->sorted[index]->all_slots)
            free_block(session, remove_empty_block(blocks, index));
    pthread_mutex_unlock(&blocks->lock);
}

Location locate(Session *session, const void *address) {
    Blocks *blocks = &session->blocks;
    Location found = {0};
    pthread_mutex_lock(&blocks->lock);
    size_t rank = rank_of(blocks, address);
    const Block *block = rank ? blocks->sorted[rank - 1] : NULL;
    size_t offset = block ? (const char *)address - block->start : 0;
    if (block && offset < block->size)
        found = (Location){block->buffer, offset, block->device_address + offset, block->is_mapped};
    pthread_mutex_unlock(&blocks->lock);
    return found;
}

#include "core/memory.h"

#include <stdlib.h>

#include "core/profile.h"
#include "core/thread.h"

bool memory_list(cl_mem memory, AllocationKind kind) {
    memory->allocation.kind = kind;
    bool is_listed = addresses_add(memory->context, &memory->allocation.range, memory, memory->data, memory->size);
    if (is_listed && checker) checker->listed(memory);
    return is_listed;
}

bool memory_unlist(cl_mem memory) {
    bool was_listed = memory->allocation.kind && addresses_remove(memory->context, &memory->allocation.range);
    if (was_listed && checker) checker->unlisted(memory);
    return was_listed;
}

cl_mem hold_allocation(cl_context context, const void *address) {
    cl_mem found = addresses_hold(context, address);
    return !found || bounds_pointers(found) ? found : (object_drop(found), NULL);
}

static void destroy_memory(void *handle) {
    cl_mem memory = handle;
    memory_unlist(memory);
    const Backend *backend = memory->context->operations;
    for (Mapping *mapping; (mapping = memory->mappings); mapping_free(mapping)) memory->mappings = mapping->next;
    object_drop(memory->window);
    if (memory->data && !memory->parent && memory->storage != STORAGE_BORROWED)
        backend->free(memory->context, memory->storage, memory->data, memory->size);
    object_run_destructors(memory);
    object_drop(memory->allocation.device);
    object_drop(memory->around);
    object_drop(memory->parent);
    object_drop(memory->context);
}

static cl_mem new_memory(cl_context context, cl_uint type, cl_bitfield flags, size_t size) {
    cl_mem memory = object_create(TAG_MEMORY, sizeof *memory, destroy_memory);
    if (!memory) return NULL;
    memory->context = object_hold(context);
    memory->type = type;
    memory->flags = flags;
    memory->size = size;
    return memory;
}

static cl_int provide_storage(cl_mem memory, void *contents) {
    const Backend *backend = memory->context->operations;
    if (memory->host_pointer &&
        (!backend->has_own_memory || (memory->around && host_reaches(memory->around->storage)))) {
        memory->storage = STORAGE_BORROWED;
        memory->data = memory->host_pointer;
        return CL_SUCCESS;
    }
    memory->data = backend->allocate(memory->context, memory->storage, memory->size);
    REQUIRE(memory->data, CL_MEM_OBJECT_ALLOCATION_FAILURE, "the device has no room for %zu bytes", memory->size);
    if (!contents) return CL_SUCCESS;
    uint64_t start = now();
    TRY(backend->copy_now(memory->context, memory->data, contents, memory->size));
    profile_span(SPAN_KIND_TRANSFER, "copy at creation", start, memory->size);
    return CL_SUCCESS;
}

cl_int memory_create(cl_context context, cl_uint type, cl_bitfield flags, size_t size, void *host_pointer,
                     cl_mem *created) {
    cl_mem memory = new_memory(context, type, flags, size);
    REQUIRE_ALLOCATED(memory);
    if (flags & CL_MEM_USE_HOST_PTR) memory->host_pointer = host_pointer;
    if (memory->host_pointer) memory->around = hold_allocation(context, host_pointer);
    TRY_OR_RELEASE(memory, provide_storage(memory, host_pointer));
    *created = memory;
    return CL_SUCCESS;
}

cl_int memory_allocate(cl_context context, AllocationKind kind, cl_bitfield flags, size_t size, cl_mem *created) {
    cl_mem memory = new_memory(context, CL_MEM_OBJECT_BUFFER, flags, size);
    REQUIRE_ALLOCATED(memory);
    memory->storage = kind == ALLOCATION_HOST     ? STORAGE_HOST
                      : kind == ALLOCATION_DEVICE ? STORAGE_DEVICE
                                                  : STORAGE_SHARED;
    TRY_OR_RELEASE(memory, provide_storage(memory, NULL));
    *created = memory;
    return CL_SUCCESS;
}

cl_int memory_borrow(cl_context context, void *address, size_t size, cl_mem *created) {
    cl_mem memory = new_memory(context, CL_MEM_OBJECT_BUFFER, CL_MEM_READ_WRITE, size);
    REQUIRE_ALLOCATED(memory);
    memory->storage = STORAGE_BORROWED;
    memory->data = address;
    *created = memory;
    return CL_SUCCESS;
}

cl_int memory_create_view(cl_mem parent, cl_uint type, cl_bitfield flags, size_t offset, size_t size, cl_mem *created) {
    cl_mem memory = new_memory(parent->context, type, flags, size);
    REQUIRE_ALLOCATED(memory);
    memory->parent = object_hold(parent);
    memory->offset = offset;
    memory->around = object_hold(parent->around);
    memory->data = parent->data + offset;
    if (parent->host_pointer) memory->host_pointer = (char *)parent->host_pointer + offset;
    *created = memory;
    return CL_SUCCESS;
}

/* Pinning takes long, so a mapping shares the latest window if it fits in it. */
static cl_int place_in_window(cl_mem memory, Mapping *mapping, size_t span) {
    cl_mem window = memory->window;
    if (!window || !fits(mapping->offset - memory->window_offset, span, window->size)) {
        size_t start = mapping->offset / BUFFER_ALIGNMENT * BUFFER_ALIGNMENT, size = mapping->offset - start + span;
        REQUIRE(memory_allocate(memory->context, ALLOCATION_HOST, CL_MEM_READ_WRITE, size, &window) == CL_SUCCESS,
                CL_MAP_FAILURE, "the host has no room for %zu bytes", size);
        object_drop(memory->window);
        memory->window = object_hold(window), memory->window_offset = start;
        object_release(window);
    }
    mapping->window = object_hold(window);
    mapping->pointer = window->data + (mapping->offset - memory->window_offset);
    return CL_SUCCESS;
}

cl_int memory_place_mapping(cl_mem memory, Mapping *mapping, size_t span) {
    cl_context context = memory->context;
    if (memory->host_pointer || !context->operations->has_own_memory || context->devices[0]->shares_memory) {
        mapping->pointer = (char *)(memory->host_pointer ?: memory->data) + mapping->offset;
        return CL_SUCCESS;
    }
    pthread_mutex_lock(&memory->lock);
    cl_int error = place_in_window(memory, mapping, span);
    pthread_mutex_unlock(&memory->lock);
    return error;
}

void mapping_free(Mapping *mapping) {
    object_drop(mapping->window);
    free(mapping);
}

void memory_add_mapping(cl_mem memory, Mapping *mapping) {
    pthread_mutex_lock(&memory->lock);
    mapping->next = memory->mappings;
    memory->mappings = mapping;
    memory->map_count++;
    pthread_mutex_unlock(&memory->lock);
}

Mapping *memory_take_mapping(cl_mem memory, const void *pointer) {
    pthread_mutex_lock(&memory->lock);
    Mapping **link = &memory->mappings;
    while (*link && (*link)->pointer != pointer) link = &(*link)->next;
    Mapping *mapping = *link;
    if (mapping) {
        *link = mapping->next;
        memory->map_count--;
    }
    cl_mem unused = memory->map_count ? NULL : memory->window;
    if (unused) memory->window = NULL;
    pthread_mutex_unlock(&memory->lock);
    object_drop(unused);
    return mapping;
}

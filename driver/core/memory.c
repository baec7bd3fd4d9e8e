#include "core/memory.h"

#include <stdlib.h>

#include "core/profile.h"
#include "core/thread.h"

static bool is_host_storage(cl_mem memory) {
    return memory->host_pointer && !memory->context->operations->allocate_staging;
}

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
    for (Mapping *mapping; (mapping = memory->mappings); free(mapping)) memory->mappings = mapping->next;
    if (memory->staging) backend->free_staging(memory->context, memory->staging, memory->size);
    if (memory->data && !memory->parent && !is_host_storage(memory))
        backend->free(memory->context, memory->data, memory->size);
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
    if (is_host_storage(memory)) {
        memory->data = memory->host_pointer;
        return CL_SUCCESS;
    }
    memory->data = backend->allocate(memory->context, memory->size);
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

char *memory_host_view(cl_mem memory) {
    const Backend *backend = memory->context->operations;
    if (memory->host_pointer) return memory->host_pointer;
    if (!backend->allocate_staging) return memory->data;
    if (memory->parent) {
        char *view = memory_host_view(memory->parent);
        return view ? view + memory->offset : NULL;
    }
    pthread_mutex_lock(&memory->lock);
    if (!memory->staging) memory->staging = backend->allocate_staging(memory->context, memory->size);
    char *view = memory->staging;
    pthread_mutex_unlock(&memory->lock);
    return view;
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
    pthread_mutex_unlock(&memory->lock);
    return mapping;
}

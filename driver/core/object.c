#include "core/object.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/checker.h"
#include "core/context.h"
#include "core/handles.h"

_Static_assert(sizeof(Object) >= HANDLE_SPACING, "each object has a mark of its own");

struct Destructor {
    Errand errand; /* the newest one's carries the object to another thread */
    Destructor *next;
    Object *object;
    cl_context context;
    void (*callback)(void *object, void *data);
    void *data;
};

/* Whether this thread is in a clRelease function, and so in the middle of nothing that a callback could wait for. */
static _Thread_local bool may_call_back;

/* Loaders follow a handle's first word unchecked. Destroyed objects wait here before they are freed, so that a
 * handle released once too often gives an error. Events have a row of their own, or they would flush the rest out. */
enum { QUARANTINE_SIZE = 128 };
static struct {
    _Atomic(void *) objects[QUARANTINE_SIZE];
    atomic_uint next;
} quarantines[2];

void *object_create(Tag tag, size_t size, void (*destroy)(void *object)) {
    Object *object = malloc(size); /* calloc passes by the allocator's per-thread cache, and takes a lock */
    if (!object) return NULL;
    memset(object + 1, 0, size - sizeof *object);
    *object = permanent_object(tag);
    object->destroy = destroy;
    if (handles_add(object)) return object;
    free(object);
    return NULL;
}

void object_retain(void *handle) {
    Object *object = handle;
    if (atomic_fetch_add(&object->references, 1) == 0) object_hold(object);
}

cl_int object_release(void *handle) {
    static const cl_int invalid[] = {CL_INVALID_PLATFORM,   CL_INVALID_DEVICE,
                                     CL_INVALID_CONTEXT,    CL_INVALID_COMMAND_QUEUE,
                                     CL_INVALID_MEM_OBJECT, CL_INVALID_PROGRAM,
                                     CL_INVALID_KERNEL,     CL_INVALID_EVENT,
                                     CL_INVALID_SAMPLER,    CL_INVALID_COMMAND_BUFFER_KHR};
    Object *object = handle;
    Tag tag = object->tag;
    unsigned references = object->references;
    do {
        if (!references && is_checking()) checker->use_after_release(object, true);
        REQUIRE(references, tag - TAG_PLATFORM < COUNT(invalid) ? invalid[tag - TAG_PLATFORM] : CL_INVALID_VALUE,
                "the object was released more often than retained");
    } while (!atomic_compare_exchange_weak(&object->references, &references, references - 1));
    if (references == 1 && is_checking()) checker->released(object);
    if (references == 1) object_drop(object);
    return CL_SUCCESS;
}

cl_int object_release_and_call_back(void *object) {
    may_call_back = true;
    cl_int error = object_release(object);
    may_call_back = false;
    return error;
}

void *object_hold(void *object) {
    if (object) atomic_fetch_add_explicit(&((Object *)object)->holds, 1, memory_order_relaxed);
    return object;
}

bool object_try_hold(void *handle) {
    Object *object = handle;
    unsigned holds = object->holds;
    while (holds && !atomic_compare_exchange_weak(&object->holds, &holds, holds + 1)) {
    }
    return holds;
}

static void destroy_now(Object *object, bool is_event) {
    __auto_type quarantine = &quarantines[is_event];
    object->destroy(object);
    object_run_destructors(object);
    /* Threads that race for a place only shorten one object's stay. */
    unsigned place = atomic_load_explicit(&quarantine->next, memory_order_relaxed);
    atomic_store_explicit(&quarantine->next, (place + 1) % QUARANTINE_SIZE, memory_order_relaxed);
    object_unwatch(atomic_exchange(&quarantine->objects[place], object));
}

static void destroy_posted(Errand *errand) {
    Destructor *destructor = (Destructor *)errand;
    cl_context context = object_watch(destructor->context);
    destroy_now(destructor->object, false);
    callback_returned(&context->callbacks);
    object_unwatch(context);
}

void object_drop(void *handle) {
    Object *object = handle;
    if (!object) return;
    bool is_event = object->tag == TAG_EVENT;
    /* Nothing tries to hold an event, so its only holder has nobody to race with. */
    if (!(is_event && object->holds == 1) && atomic_fetch_sub(&object->holds, 1) != 1) return;
    if (object->story) checker->destroyed(object);
    atomic_store_explicit(&object->tag, TAG_DESTROYED, memory_order_relaxed);
    Destructor *newest = object->destructors;
    if (!newest || may_call_back) return destroy_now(object, is_event);
    callback_expected(&newest->context->callbacks);
    callback_post(&newest->context->callbacks, &newest->errand);
}

void *object_watch(void *object) {
    if (object) atomic_fetch_add_explicit(&((Object *)object)->watchers, 1, memory_order_relaxed);
    return object;
}

void object_unwatch(void *handle) {
    Object *object = handle;
    if (!object || (object->watchers != 1 && atomic_fetch_sub(&object->watchers, 1) != 1)) return;
    handles_remove(object);
    free(object);
}

cl_int object_add_destructor(void *handle, cl_context context, void (*callback)(void *object, void *data), void *data) {
    Object *object = handle;
    REQUIRE(callback, CL_INVALID_VALUE, "the callback is null");
    Destructor *destructor = malloc(sizeof *destructor);
    REQUIRE_ALLOCATED(destructor);
    *destructor = (Destructor){{.run = destroy_posted}, object->destructors, object, context, callback, data};
    while (!atomic_compare_exchange_weak(&object->destructors, &destructor->next, destructor)) {
    }
    return CL_SUCCESS;
}

void object_run_destructors(void *handle) {
    Object *object = handle;
    for (Destructor *destructor; (destructor = object->destructors); free(destructor)) {
        object->destructors = destructor->next;
        bool is_releasing = may_call_back;
        may_call_back = false; /* not in the calls that the callback makes */
        destructor->callback(object, destructor->data);
        may_call_back = is_releasing;
    }
}

static bool is_platform_or_its_device(const void *address, cl_platform_id platform) {
    for (cl_uint index = 0; index < platform->device_count; index++)
        if (address == platform->devices[index]) return true;
    return address == platform;
}

static bool is_object(const void *address) {
    if (handles_contain(address) || is_platform_or_its_device(address, wiring.cpu_platform)) return true;
    for (int index = 0; index < MOST_VULKAN_PLATFORMS; index++)
        if (is_platform_or_its_device(address, &wiring.vulkan_platforms[index])) return true;
    return is_platform_or_its_device(address, wiring.cuda_platform);
}

bool has_tag(const void *handle, Tag tag) {
    return is_object(handle) && atomic_load_explicit(&((const Object *)handle)->tag, memory_order_relaxed) == tag;
}

cl_int refuse_handle(cl_int code, const void *handle, const char *format, ...) {
    char name[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    if (!handle) return refuse(code, "%s is null", name);
    if (!is_object(handle))
        return refuse(code, "%s is no handle: a number, a host pointer, another platform's, or long released", name);
    if (!has_tag(handle, TAG_DESTROYED)) return refuse(code, "%s is another kind of object", name);
    if (is_checking()) checker->use_after_release(handle, true);
    return refuse(code, "%s was released", name);
}

/* The check of the API: errors, objects that are used after their release, and those that are never released. */
#include "check/objects.h"

#include <stdlib.h>
#include <string.h>

#include "check/hooks.h"
#include "check/host_memory.h"
#include "check/pools.h"
#include "core/queue.h"
#include "core/thread.h"

static size_t queue_count;
static _Thread_local bool is_explained; /* the next refusal, by a finding that says more */

static const char *call_name(void) { return current_call ? current_call : "a command"; }

/* PyOpenCL asks every device for what only some vendors answer, and takes a private attribute that a program lacks for
 * a kernel's name. Its user can do nothing about either. */
static bool is_probe(cl_int code, const char *reason) {
    if (host_caller() == CALLER_USER) return false;
    return code == CL_INVALID_KERNEL_NAME ? strstr(reason, "'_") != NULL
                                          : code == CL_INVALID_VALUE && strstr(call_name(), "Info");
}

void checker_refusal(cl_int code, const char *reason) {
    const char *texts[] = {call_name(), host_place(), error_name(code), reason, NULL};
    if (!is_explained && !is_probe(code, reason)) journal_count(&(Entry){.kind = ENTRY_KIND_API_ERROR}, 0, 3, texts);
    is_explained = false;
}

static Tally *count_alive(const char *kind, size_t size) {
    Entry first = {.kind = ENTRY_KIND_ALIVE, .bytes = size};
    return journal_count(&first, size, 2, (const char *[]){kind, host_place(), NULL});
}

static void count_gone(Tally *alive) {
    if (alive && alive->generation == process_generation())
        __atomic_fetch_sub(&alive->entry->count, 1, __ATOMIC_RELEASE);
}

static const char *kind_of(const Object *object) {
    static const char *const names[] = {"platform", "sub-device", "context", "command queue", "buffer",
                                        "program",  "kernel",     "event",   "sampler",       "command buffer"};
    const struct _cl_mem *memory = (const void *)object;
    if (object->tag != TAG_MEMORY) return names[object->tag - TAG_PLATFORM];
    if (memory->allocation.kind >= ALLOCATION_SVM)
        return memory->allocation.kind == ALLOCATION_SVM ? "SVM allocation" : "USM allocation";
    if (memory->type == CL_MEM_OBJECT_PIPE) return "pipe";
    return memory->type != CL_MEM_OBJECT_BUFFER ? "image" : memory->parent ? "sub-buffer" : "buffer";
}

static size_t weight_of_queue(const Object *object) {
    if (object->tag != TAG_QUEUE) return 0;
    return ((cl_command_queue)object)->flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE ? 2 : 1;
}

Story *story_of(void *handle) {
    Object *object = handle;
    if (object->story || !(object->story = malloc(sizeof(Story)))) return object->story;
    *object->story = (Story){kind_of(object), "", "", .weight = weight_of_queue(object)};
    queue_count += object->story->weight;
    return object->story;
}

bool has_parallel_queues(void) { return queue_count > 1; }

static void lease(cl_mem memory, size_t size) {
    if (!is_checking() || !IS_VALID(memory)) return;
    checker_lock();
    Story *story = story_of(memory);
    if (story) story->leased_size = MIN(size, memory->size), story->lease++, story->leased_in = session_number();
    checker_unlock();
}

void checker_resume(void) {
    if (is_check_on(CHECK_BOUNDS | CHECK_UNINITIALIZED)) watch_pools(lease);
}

void checker_handed_out(void *handle) {
    Object *object = handle;
    if (!object) return;
    checker_lock();
    Story *story = story_of(object);
    bool is_new = story && !story->session;
    if (is_new) story->session = session_number(), story->created = host_place();
    checker_unlock();
    if (is_new) story->alive = count_alive(story->kind, object->tag == TAG_MEMORY ? ((cl_mem)handle)->size : 0);
    if (object->tag == TAG_CONTEXT || object->tag == TAG_QUEUE) checker_resume();
}

void checker_released(void *handle) {
    Story *story = ((Object *)handle)->story;
    if (!story) return;
    count_gone(story->alive);
    story->alive = NULL;
    story->released = host_place();
}

/* The structure stays, so that its handle is never another object's. Events are too many for that. */
void checker_destroyed(void *handle) {
    static _Atomic(Object *) events[1 << 16];
    static _Atomic(Object *) last_kept __attribute__((used));
    static atomic_uint next;
    Object *object = handle;
    Story *story = object->story;
    checker_lock();
    count_gone(story->alive); /* if it was released between two sessions */
    shadow_drop(story->shadow);
    clock_drop(story->clock);
    clock_drop(story->since_marker);
    queue_count -= story->weight;
    for (const Mapping *each = object->tag == TAG_MEMORY ? ((cl_mem)handle)->mappings : NULL; each; each = each->next)
        end_loan_of_mapping(each, false);
    *story = (Story){story->kind, story->created, story->released, .session = story->session};
    checker_unlock();
    if (story->session != session_number()) {
        object->story = NULL;
        return free(story);
    }
    object_watch(object);
    if (object->tag != TAG_EVENT) {
        story->kept_before = atomic_exchange(&last_kept, object);
    } else if ((object = atomic_exchange(&events[next++ % COUNT(events)], object))) {
        free(object->story);
        object->story = NULL;
        object_unwatch(object);
    }
}

void checker_use_after_release(const void *handle, bool is_refused) {
    const Object *object = handle;
    /* Queries give handles without a reference, and callbacks get them: those may be used while the object lasts. */
    bool may_be_borrowed = object->tag >= TAG_PLATFORM && object->tag <= TAG_PROGRAM && object->tag != TAG_MEMORY;
    may_be_borrowed |= strncmp(call_name(), "clGet", 5) == 0 || strncmp(call_name(), "clRetain", 8) == 0;
    const Story *story = object->story;
    if (!story || (!is_refused && (may_be_borrowed || strncmp(call_name(), "clRelease", 9) == 0))) return;
    const char *texts[] = {call_name(), host_place(), story->kind, story->created, story->released, NULL};
    journal_count(&(Entry){.kind = ENTRY_KIND_USE_AFTER_RELEASE}, 0, 5, texts);
    is_explained = is_refused;
}

const char *creation_place(const void *handle) {
    const Story *story = ((const Object *)handle)->story;
    return story ? story->created : "";
}

Shadow *shadow_of(cl_mem memory) {
    while (memory->parent) memory = memory->parent;
    bool is_pipe = memory->type == CL_MEM_OBJECT_PIPE;
    Story *story = memory->type == CL_MEM_OBJECT_BUFFER || is_pipe ? story_of(memory) : NULL;
    if (story && story->shadow && story->shadow->session != session_number()) shadow_renew(story->shadow);
    if (story && !story->shadow) {
        /* Even USM of the device's own: on a CPU, SYCL's libraries work on it from the host. */
        bool is_open = memory->flags & CL_MEM_USE_HOST_PTR || memory->allocation.kind >= ALLOCATION_SVM;
        bool is_set = is_open || is_pipe || memory->flags & CL_MEM_COPY_HOST_PTR || story->session != session_number();
        story->shadow = shadow_create(memory->data, memory->size, memory->flags, story->created, is_set);
        if (story->shadow) story->shadow->is_open = is_open;
    }
    return story ? story->shadow : NULL;
}

static const Story *lease_of(cl_mem memory) {
    const Story *story = memory->object.story;
    return story && story->leased_in == session_number() ? story : NULL;
}

size_t checker_size_of(cl_mem memory) {
    const Story *leased = lease_of(memory);
    return leased ? leased->leased_size : memory->size;
}

Holding holding_of(cl_mem memory) {
    cl_mem root = memory;
    while (root->parent) root = root->parent;
    const Story *leased = lease_of(root);
    return (Holding){checker_size_of(memory), leased ? leased->lease : 0};
}

Shadow *held_shadow(cl_mem memory, const Holding *holding) {
    Shadow *shadow = shadow_of(memory);
    if (shadow && shadow->lease < holding->lease) {
        shadow->lease = holding->lease;
        if (!shadow->is_open) shadow_mark_unset(shadow);
    }
    return shadow;
}

static struct {
    Shadow **shadows; /* held */
    size_t count;
} listed;

Shadow *const *listed_shadows(size_t *count) {
    *count = listed.count;
    for (size_t index = 0; index < listed.count; index++)
        if (listed.shadows[index]->session != session_number()) shadow_renew(listed.shadows[index]);
    return listed.shadows;
}

static size_t place_in_list(const char *address) {
    size_t place = listed.count;
    while (place && listed.shadows[place - 1]->data >= address) place--;
    return place;
}

void checker_listed(cl_mem memory) {
    if (is_checking()) checker_handed_out(memory);
    checker_lock();
    size_t place = place_in_list(memory->data);
    if (place < listed.count && listed.shadows[place]->data == memory->data) return checker_unlock();
    Shadow *shadow = shadow_of(memory), **shadows = realloc(listed.shadows, (listed.count + 1) * sizeof *shadows);
    if (shadows) listed.shadows = shadows;
    if (shadow && shadows) {
        memmove(shadows + place + 1, shadows + place, (listed.count++ - place) * sizeof *shadows);
        shadows[place] = shadow_hold(shadow);
    } else {
        lack_of_shadow(sizeof *shadow);
    }
    checker_unlock();
}

void checker_unlisted(cl_mem memory) {
    checker_lock();
    size_t place = place_in_list(memory->data);
    if (place < listed.count && listed.shadows[place]->data == memory->data) {
        shadow_drop(listed.shadows[place]);
        memmove(listed.shadows + place, listed.shadows + place + 1, (--listed.count - place) * sizeof *listed.shadows);
    }
    checker_unlock();
}

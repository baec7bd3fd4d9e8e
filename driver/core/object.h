/* What every handle starts with: the loaders' dispatch table, a tag and reference counts. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "core/checker.h"
#include "core/log.h"
#include "core/wiring.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b)                      \
    ({                                 \
        __auto_type min_a = (a);       \
        __auto_type min_b = (b);       \
        min_a < min_b ? min_a : min_b; \
    })
#define MAX(a, b)                      \
    ({                                 \
        __auto_type max_a = (a);       \
        __auto_type max_b = (b);       \
        max_a > max_b ? max_a : max_b; \
    })

static inline uint64_t divide_up(uint64_t size, uint64_t unit) { return size / unit + (size % unit != 0); }
static inline uint64_t round_up(uint64_t size, uint64_t unit) { return (size + unit - 1) / unit * unit; }
static inline bool fits(size_t offset, size_t size, size_t limit) { return offset <= limit && size <= limit - offset; }

typedef enum {
    TAG_DESTROYED = 0x43524c30,
    TAG_PLATFORM,
    TAG_DEVICE,
    TAG_CONTEXT,
    TAG_QUEUE,
    TAG_MEMORY,
    TAG_PROGRAM,
    TAG_KERNEL,
    TAG_EVENT,
    TAG_SAMPLER,
    TAG_COMMAND_BUFFER,
    TAG_MUTABLE_COMMAND,
    TAG_INTERNAL, /* never a handle */
} Tag;

typedef struct Destructor Destructor;
typedef struct Story Story;

typedef struct {
    void *const *dispatch;
    _Atomic Tag tag;
    atomic_uint references; /* the application's */
    atomic_uint holds;      /* the driver's, and one for all references together */
    atomic_uint watchers;   /* they keep only the structure; one stands for all holds together */
    void (*destroy)(void *object);
    _Atomic(Destructor *) destructors;
    Story *story; /* the checker's */
} Object;

/* For platforms and root devices, which are never destroyed. */
static inline Object permanent_object(Tag tag) {
    return (Object){.dispatch = wiring.dispatch_table, .tag = tag, .references = 1, .holds = 1, .watchers = 1};
}

/* A zeroed structure that starts with an Object and has one reference, or NULL.
 * `destroy` frees what the object owns, however little of it was set, but not the structure. */
void *object_create(Tag tag, size_t size, void (*destroy)(void *object));

/* The application's references. */
void object_retain(void *object);
cl_int object_release(void *object);
/* For the clRelease functions: the destructor callbacks that come due run before this returns. */
cl_int object_release_and_call_back(void *object);
static inline cl_uint object_references(const void *object) { return ((const Object *)object)->references; }

/* TRY, while a new object is being filled in. */
#define TRY_OR_RELEASE(object, call) \
    do {                             \
        cl_int failure = (call);     \
        if (failure != CL_SUCCESS) { \
            object_release(object);  \
            return failure;          \
        }                            \
    } while (0)

/* The driver's own references. Both take NULL, and `hold` returns its argument. */
void *object_hold(void *object);
void object_drop(void *object);

/* A cheaper `object_hold`, for an object that no other thread knows yet. */
static inline void object_hold_unshared(Object *object) {
    atomic_store_explicit(&object->holds, object->holds + 1, memory_order_relaxed);
}

/* Weak references: a watched object may be destroyed, but can be asked for a hold. Both take NULL. */
void *object_watch(void *object);
void object_unwatch(void *object);
bool object_try_hold(void *object);

/* Callbacks run newest first. Where `destroy` does not call `object_run_destructors`, they run after it. If the driver
 * is the last to let go of an object that has any, it is destroyed in the series of `context`'s callbacks. */
cl_int object_add_destructor(void *object, cl_context context, void (*callback)(void *object, void *data), void *data);
void object_run_destructors(void *object);

/* Takes any value, and reads through it only if it is the address of an object. */
bool has_tag(const void *handle, Tag tag);

#define TAG_OF(handle)                                    \
    _Generic((handle), cl_platform_id                     \
             : TAG_PLATFORM, cl_device_id                 \
             : TAG_DEVICE, cl_context                     \
             : TAG_CONTEXT, cl_command_queue              \
             : TAG_QUEUE, cl_mem                          \
             : TAG_MEMORY, cl_program                     \
             : TAG_PROGRAM, cl_kernel                     \
             : TAG_KERNEL, cl_event                       \
             : TAG_EVENT, cl_sampler                      \
             : TAG_SAMPLER, cl_command_buffer_khr         \
             : TAG_COMMAND_BUFFER, cl_mutable_command_khr \
             : TAG_MUTABLE_COMMAND)

#define IS_VALID(handle) has_tag(handle, TAG_OF(handle))

/* Says whether the handle is null, released, of another kind or none at all. The format names where it was given. */
cl_int refuse_handle(cl_int code, const void *handle, const char *format, ...) PRINTF_LIKE(3) __attribute__((cold));

#define REQUIRE_HANDLE(handle, code) REQUIRE_NAMED_HANDLE(handle, code, "'%s'", #handle)

#define REQUIRE_NAMED_HANDLE(handle, code, ...)                                                     \
    do {                                                                                            \
        if (!IS_VALID(handle)) return refuse_handle(code, handle, __VA_ARGS__);                     \
        if (is_checking() && !object_references(handle)) checker->use_after_release(handle, false); \
    } while (0)

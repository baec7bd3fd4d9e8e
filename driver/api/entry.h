/* What entry points are written with: checks, answers to info queries, and results that travel beside an error. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "core/checker.h"
#include "core/context.h"
#include "core/launch.h"
#include "core/memory.h"
#include "core/queue.h"

/* The last three parameters of an info query. The ANSWER macros expect one named `answer`. */
typedef struct {
    size_t capacity;
    void *value;
    size_t *size;
} Answer;

cl_int answer_bytes(Answer answer, const void *data, size_t size);

/* As in `case CL_MEM_SIZE: return ANSWER(size_t, memory->size);` */
#define ANSWER(type, ...) answer_bytes(answer, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))
#define ANSWER_ARRAY(array, count) answer_bytes(answer, array, (count) * sizeof *(array))
#define ANSWER_STRING(text) answer_bytes(answer, text, strlen(text) + 1)
#define UNKNOWN_QUERY(name) refuse(CL_INVALID_VALUE, "no query has the number 0x%x", name)

/* The body of an entry point that returns an object or a pointer. `function` returns a cl_int, and takes the place
 * for the result as one more, last, argument. */
#define RETURN_CREATED(type, error, function, ...)                                                        \
    type created = NULL;                                                                                  \
    cl_int outcome = function(__VA_ARGS__, &created);                                                     \
    if (error) *error = outcome;                                                                          \
    if (is_checking() && _Generic(created, void * : false, default : true)) checker->handed_out(created); \
    return created

#define DEFINE_RETAIN_AND_RELEASE(Name, type, invalid) \
    cl_int clRetain##Name(type handle) {               \
        REQUIRE_HANDLE(handle, invalid);               \
        object_retain(handle);                         \
        return CL_SUCCESS;                             \
    }                                                  \
    cl_int clRelease##Name(type handle) {              \
        REQUIRE_HANDLE(handle, invalid);               \
        return object_release_and_call_back(handle);   \
    }

/* The value of `call`, made with the object's lock held. */
#define WITH_LOCK(object, call)                \
    ({                                         \
        pthread_mutex_lock(&(object)->lock);   \
        cl_int locked_result = (call);         \
        pthread_mutex_unlock(&(object)->lock); \
        locked_result;                         \
    })

/* The last three parameters of an enqueueing call, as a Waits. */
#define WAIT_PARAMETERS cl_uint wait_count, const cl_event *wait_list, cl_event *event
#define WAITS ((Waits){wait_count, wait_list, event})

/* Checks the pairs of a zero-terminated list for repeated names. `*count` includes the zero, and is 0 for NULL. */
cl_int count_properties(const cl_properties *properties, cl_int invalid, size_t *count);

/* That the list has devices, and only the context's. */
cl_int check_context_devices(cl_context context, cl_uint count, const cl_device_id *devices);

/* That the kernel can be launched in the queue. */
cl_int check_kernel(cl_command_queue queue, cl_kernel kernel, bool needs_arguments, KernelCode **code);

/* Shared by buffers and images, in api/memory.c. */

/* Checks flags and host pointer for a new memory object, and adds to `*flags` what it inherits from `parent`. */
cl_int check_memory_flags(cl_bitfield *flags, const void *host_pointer, cl_mem parent);
/* That the queue and the memory object are valid, and of one context. */
cl_int check_memory(cl_command_queue queue, cl_mem memory);
/* The same, and that it is a buffer. */
cl_int check_buffer(cl_command_queue queue, cl_mem buffer);
cl_int check_migration_flags(cl_bitfield flags);
cl_int check_map_flags(cl_bitfield map_flags);
/* That `map_flags` are valid CL_MAP_ bits, and that the object's CL_MEM_HOST_ flags allow such access. */
cl_int check_host_access(cl_mem memory, cl_bitfield map_flags);
/* That the pattern's size is a power of two up to MAX_PATTERN_BYTES, and divides `start` and `size`. */
cl_int check_pattern(const void *pattern, size_t pattern_size, size_t start, size_t size);
/* Maps the box whose first byte lies `offset` into the object. Its size in dimension 0 counts bytes, and its pitches
 * are the object's own. */
cl_int enqueue_map(cl_command_queue queue, cl_mem memory, cl_bitfield map_flags, size_t offset, const size_t size[3],
                   Waits waits, bool blocking, void **pointer);

static inline cl_bitfield offered_svm(cl_device_id device) {
    return device->svm_capabilities & ~(is_checking() ? checker->unsupported_svm : 0);
}

/* Stands in for NVIDIA's driver, so that the code around it can be tested without a GPU. Kernels only take time.
 *
 * It is strict where the real one is: a call needs a current context, the host cannot read device memory, and a
 * kernel's fault stays. Tests steer it, and read what it saw, through the variables that start with `mock_`.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { INVALID_VALUE = 1, OUT_OF_MEMORY, INVALID_DEVICE = 101, INVALID_CONTEXT = 201, NOT_READY = 600, MOST = 4096 };
#define DEVICE_BIT (1ull << 62)

typedef struct {
    uint64_t grid[3], block[3], shared_bytes, overlaps, first_group[3], first_thread[3];
} SeenLaunch;

typedef struct {
    _Atomic uint64_t done_at;
} Timeline; /* a stream or an event */

char mock_failing[64]; /* the function that gives `mock_error` */
int mock_error, mock_fault, mock_capability = 90, mock_gpu_count = 1, mock_kernel_microseconds, mock_started;
int mock_print_buffer_at, mock_trap_flag_at;
int mock_most_allocations;
atomic_int mock_launch_count, mock_allocations, mock_managed_allocations, mock_waits, mock_objects;
SeenLaunch mock_launches[MOST];
char mock_last_ptx[1 << 20];

static _Thread_local int depth;
static _Atomic int fault;
static _Atomic unsigned most_shared_bytes = 48 << 10; /* until a function asks for more */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    _Atomic(char *) start;
    atomic_size_t size;
} pinned[MOST];

#define INJECT() \
    if (!strncmp(__func__, mock_failing, sizeof mock_failing)) return mock_error
#define ENTER()                          \
    if (!depth) return INVALID_CONTEXT;  \
    INJECT()
#define WORK()              \
    ENTER();                \
    if (fault) return fault

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static char *on_host(const void *address) { return (char *)((uintptr_t)address & ~DEVICE_BIT); }
static void take_time(Timeline *stream, uint64_t length) {
    uint64_t time = now();
    stream->done_at = (stream->done_at > time ? stream->done_at : time) + length;
}

int mock_context_depth(void) { return depth; }

int cuInit(unsigned flags) { INJECT(); mock_started = 1; return 0; }
int cuGetErrorString(int error, const char **text) {
    *text = error == 700 ? "an illegal memory access was encountered" : error == 2 ? "out of memory" : "mock error";
    return 0;
}
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return ordinal < mock_gpu_count ? 0 : INVALID_DEVICE; }
int cuDeviceGetName(char *name, int size, int device) { snprintf(name, size, "Mock GPU %d", device); return 0; }
int cuDeviceGetUuid(void *uuid, int device) { memset(uuid, device + 1, 16); return 0; }
int cuDeviceTotalMem_v2(size_t *size, int device) { *size = 8ull << 30; return 0; }
int cuDeviceGetAttribute(int *value, int name, int device) {
    static const int values[128] = {[1] = 1024, 1024, 1024, 64, INT32_MAX, 65535, 65535, 48 << 10, [11] = 1 << 20,
                                    [13] = 1500000, [16] = 132, [38] = 50 << 20, [97] = 227 << 10};
    *value = name == 75 ? mock_capability / 10 : name == 76 ? mock_capability % 10 : values[name];
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device) { INJECT(); *context = &lock; return 0; }
int cuCtxPushCurrent_v2(void *context) { depth += context != NULL; return 0; }
int cuCtxPopCurrent_v2(void **context) { ENTER(); depth--; return 0; }

int cuMemAlloc_v2(void **address, size_t size) {
    WORK();
    if (mock_most_allocations && mock_allocations >= mock_most_allocations) return OUT_OF_MEMORY;
    *address = (void *)((uintptr_t)aligned_alloc(256, (size + 255) & -256) | DEVICE_BIT);
    return mock_allocations++, 0;
}
int cuMemAllocManaged(void **address, size_t size, unsigned flags) {
    return mock_managed_allocations++, cuMemAlloc_v2(address, size);
}
int cuMemFree_v2(void *address) { ENTER(); free(on_host(address)); return mock_allocations--, 0; }

/* The place among the pinned blocks of the one that holds the address; for NULL, a free place. */
static int find_pinned(const char *address) {
    for (int at = 0; at < MOST; at++)
        if (address ? (size_t)(address - pinned[at].start) < pinned[at].size : !pinned[at].size) return at;
    return -1;
}
int cuMemHostAlloc(void **address, size_t size, unsigned flags) {
    WORK();
    pthread_mutex_lock(&lock);
    int at = find_pinned(NULL);
    *address = pinned[at].start = aligned_alloc(4096, (size + 4095) & -4096), pinned[at].size = size;
    return pthread_mutex_unlock(&lock);
}
int cuMemFreeHost(void *address) { ENTER(); pinned[find_pinned(address)].size = 0; free(address); return 0; }
int cuPointerGetAttribute(unsigned *type, int name, const void *address) {
    ENTER();
    *type = (uintptr_t)address & DEVICE_BIT ? 2 : 1;
    return *type == 2 || find_pinned(address) >= 0 ? 0 : INVALID_VALUE;
}

int cuMemcpyAsync(void *to, const void *from, size_t size, Timeline *stream) {
    WORK();
    memcpy(on_host(to), on_host(from), size);
    return 0;
}
int cuMemcpy3DAsync_v2(const uint64_t *copy, Timeline *stream) {
    enum { ADDRESS = 6, PITCH = 9, ROWS = 10, SIDE = 11 };
    const uint64_t *from = copy, *to = copy + SIDE, *size = copy + 2 * SIDE;
    WORK();
    for (const uint64_t *side = from; side <= to; side += SIDE)
        if (side[PITCH] < size[0] || side[PITCH] > 1 << 20 || side[ROWS] < size[1]) return INVALID_VALUE;
    for (size_t slice = 0; slice < size[2]; slice++)
        for (size_t row = 0; row < size[1]; row++)
            memcpy(on_host((void *)to[ADDRESS]) + (slice * to[ROWS] + row) * to[PITCH],
                   on_host((void *)from[ADDRESS]) + (slice * from[ROWS] + row) * from[PITCH], size[0]);
    return 0;
}
#define MEMSET(bits)                                                                              \
    int cuMemsetD##bits##Async(void *to, uint##bits##_t value, size_t count, Timeline *stream) { \
        WORK();                                                                                   \
        if ((uintptr_t)to % sizeof value) return INVALID_VALUE;                                   \
        while (count--) ((uint##bits##_t *)on_host(to))[count] = value;                           \
        return 0;                                                                                 \
    }
MEMSET(8) MEMSET(16) MEMSET(32)

static int create(Timeline **timeline) { return *timeline = calloc(1, sizeof **timeline), mock_objects++, 0; }
static int destroy(Timeline *timeline) { return free(timeline), mock_objects--, 0; }
static int query(Timeline *timeline) { return timeline->done_at > now() ? NOT_READY : fault; }
static int synchronize(Timeline *timeline) {
    mock_waits++;
    for (uint64_t end = timeline->done_at; now() < end;) usleep(100);
    return fault;
}
int cuStreamCreate(Timeline **stream, unsigned flags) { WORK(); return create(stream); }
int cuStreamDestroy_v2(Timeline *stream) { ENTER(); return destroy(stream); }
int cuStreamSynchronize(Timeline *stream) { ENTER(); return synchronize(stream); }
int cuEventCreate(Timeline **event, unsigned flags) { WORK(); return create(event); }
int cuEventDestroy_v2(Timeline *event) { ENTER(); return destroy(event); }
int cuEventQuery(Timeline *event) { ENTER(); return query(event); }
int cuEventSynchronize(Timeline *event) { ENTER(); return synchronize(event); }
int cuEventRecord(Timeline *event, Timeline *stream) {
    WORK();
    take_time(stream, 0);
    event->done_at = stream->done_at;
    return 0;
}
int cuEventElapsedTime(float *milliseconds, Timeline *start, Timeline *end) {
    WORK();
    *milliseconds = (int64_t)(end->done_at - start->done_at) / 1e6;
    return query(end);
}

/* A module is the number of its kernel's parameters. */
int cuModuleLoadDataEx(intptr_t *module, const char *ptx, unsigned count, int *options, void **values) {
    if (!strcmp(mock_failing, __func__)) snprintf(values[0], (size_t)values[1], "ptxas fatal: mock log");
    WORK();
    snprintf(mock_last_ptx, sizeof mock_last_ptx, "%s", ptx);
    const char *at = strstr(ptx, ".entry"), *end = strchr(at, ')');
    while ((at = strstr(at + 1, ".param")) && at < end) ++*module;
    return mock_objects++, 0;
}
int cuModuleUnload(intptr_t module) { ENTER(); return mock_objects--, 0; }
int cuModuleGetFunction(intptr_t *function, intptr_t module, const char *name) { WORK(); *function = module; return 0; }
int cuFuncGetAttribute(int *value, int name, intptr_t function) { WORK(); *value = 0; return 0; }
int cuFuncSetAttribute(intptr_t function, int name, int value) { WORK(); most_shared_bytes = value; return 0; }

typedef struct {
    unsigned grid[3], block[3], shared_bytes;
    Timeline *stream;
    void *attributes;
    unsigned attribute_count;
} Config;

int cuLaunchKernelEx(const Config *config, intptr_t parameter_count, void **parameters, void **extra) {
    WORK();
    const unsigned *grid = config->grid, *block = config->block;
    if (!grid[0] || grid[0] > INT32_MAX || grid[1] > 65535 || grid[2] > 65535 || block[2] > 64 ||
        block[0] * block[1] * block[2] - 1 >= 1024 || config->shared_bytes > most_shared_bytes)
        return INVALID_VALUE;
    SeenLaunch *seen = &mock_launches[mock_launch_count++ % MOST];
    for (int at = 0; at < 3; at++) seen->grid[at] = grid[at], seen->block[at] = block[at];
    seen->shared_bytes = config->shared_bytes, seen->overlaps = config->attribute_count;
    memcpy(seen->first_group, parameters[parameter_count - 1], 6 * sizeof(uint64_t));
    take_time(config->stream, mock_kernel_microseconds * 1000ull);
    fault = mock_fault;
    if (mock_trap_flag_at) { /* the offsets of Launch.print_buffer and PrintBuffer.has_trapped */
        char *print_buffer = *(char **)((char *)parameters[parameter_count - 2] + mock_print_buffer_at);
        *(uint64_t *)on_host(print_buffer + mock_trap_flag_at) = 1;
    }
    struct { uint64_t firsts[6]; uint32_t *counter; _Atomic uint32_t *signal; uint32_t goal; } *part;
    part = parameters[parameter_count - 1];
    if (part->counter && !fault && !mock_kernel_microseconds) *part->signal = part->goal;
    return 0;
}

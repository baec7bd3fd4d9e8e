/* Stands in for NVIDIA's driver, so that the code around it can be tested without a GPU. Kernels only take time.
 *
 * It is strict where the real one is: a call needs a current context, the host cannot read device memory, and a
 * kernel's fault stays. A handle from before a reset ends the process.
 * Tests steer it, and read what it saw, through the variables that start with `mock_`.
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
enum { CAPTURE_UNSUPPORTED = 900, RELAXED = 2, COOPERATIVE = 2 };
#define DEVICE_BIT (1ull << 62)

typedef struct {
    uint64_t grid[3], block[3], shared_bytes, overlaps, first_group[3], first_thread[3], is_cooperative, takes_numbers, start, end;
} SeenLaunch;

typedef struct {
    _Atomic uint64_t done_at;
    int generation;
    struct Graph *capture;
} Timeline; /* a stream or an event */

typedef struct Graph {
    int launches;
} Graph;

char mock_failing[64]; /* the function that gives `mock_error` */
int mock_error, mock_fault, mock_capability = 90, mock_gpu_count = 1, mock_kernel_microseconds, mock_started;
int mock_print_buffer_at, mock_trap_flag_at;
int mock_most_allocations, mock_error_count; /* unless 0, how often the failing function fails */
int mock_manages_memory = 1, mock_host_captures, mock_capture_spoiled, mock_prefetched_bytes, mock_prefetched_to;
atomic_int mock_retains, mock_pinned_bytes, mock_graph_launches, mock_graphs_made;
atomic_int mock_launch_count, mock_allocations, mock_managed_allocations, mock_waits, mock_objects;
SeenLaunch mock_launches[MOST];
char mock_last_ptx[1 << 20];

static _Thread_local int depth, capture_mode;
static atomic_int generation = 1;
static void *_Atomic oldest_allocation; /* since the last reset */
static _Atomic int fault;
static _Atomic unsigned most_shared_bytes = 48 << 10; /* until a function asks for more */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    _Atomic(char *) start;
    atomic_size_t size;
} pinned[MOST];

#define INJECT() \
    if (fails_now(__func__)) return mock_error
#define UNSAFE_IN_CAPTURE() \
    if (mock_host_captures && capture_mode != RELAXED) return mock_capture_spoiled = 1, CAPTURE_UNSUPPORTED
#define ENTER()                          \
    if (!depth) return INVALID_CONTEXT;  \
    INJECT()
#define WORK()              \
    ENTER();                \
    if (fault) return fault

static int fails_now(const char *function) {
    if (strncmp(function, mock_failing, sizeof mock_failing)) return 0;
    if (mock_error_count && !--mock_error_count) *mock_failing = 0;
    return 1;
}

static Timeline *alive(Timeline *timeline) { return timeline->generation == generation ? timeline : (abort(), NULL); }

/* CUDA's default streams have small numbers for handles. */
static Timeline *named(Timeline *stream) {
    static Timeline default_stream = {.generation = 1};
    return (uintptr_t)stream <= 2 ? &default_stream : stream;
}

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static char *on_host(const void *address) { return (char *)((uintptr_t)address & ~DEVICE_BIT); }
static void take_time(Timeline *stream, uint64_t length) {
    uint64_t time = now();
    alive(stream)->done_at = (stream->done_at > time ? stream->done_at : time) + length;
}

int mock_context_depth(void) { return depth; }
int mock_capture_mode(void) { return capture_mode; }
void mock_reset(void) { generation++, oldest_allocation = NULL, fault = 0; }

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
                                    65536, 1500000, [16] = 132, [33] = 5, 3, [38] = 50 << 20, [40] = 3, [95] = 1,
                                    [97] = 227 << 10};
    if (name == 89) return *value = mock_manages_memory, 0;
    *value = name == 75 ? mock_capability / 10 : name == 76 ? mock_capability % 10 : values[name];
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device) { INJECT(); *context = &lock; return mock_retains++, 0; }
int cuDevicePrimaryCtxRelease_v2(int device) { return mock_retains--, 0; }
int cuThreadExchangeStreamCaptureMode(int *mode) {
    int old = capture_mode;
    return capture_mode = *mode, *mode = old, 0;
}
int cuCtxPushCurrent_v2(void *context) { depth += context != NULL; return 0; }
int cuCtxPopCurrent_v2(void **context) { ENTER(); depth--; return 0; }

int cuMemAlloc_v2(void **address, size_t size) {
    WORK();
    UNSAFE_IN_CAPTURE();
    if (mock_most_allocations && mock_allocations >= mock_most_allocations) return OUT_OF_MEMORY;
    *address = (void *)((uintptr_t)aligned_alloc(256, (size + 255) & -256) | DEVICE_BIT);
    atomic_compare_exchange_strong(&oldest_allocation, &(void *){NULL}, *address);
    return mock_allocations++, 0;
}
int cuMemGetInfo_v2(size_t *room, size_t *total) { WORK(); *room = 1 << 30, *total = 8ull << 30; return 0; }
int cuMemPrefetchAsync(void *address, size_t size, int device, Timeline *stream) {
    WORK();
    return mock_prefetched_bytes = size, mock_prefetched_to = device, 0;
}
int cuMemAllocManaged(void **address, size_t size, unsigned flags) {
    int error = cuMemAlloc_v2(address, size);
    if (!error) mock_managed_allocations++, *address = on_host(*address);
    return error;
}
int cuMemFree_v2(void *address) {
    ENTER();
    UNSAFE_IN_CAPTURE();
    atomic_compare_exchange_strong(&oldest_allocation, &(void *){address}, NULL);
    return free(on_host(address)), mock_allocations--, 0;
}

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
    mock_pinned_bytes += size;
    return pthread_mutex_unlock(&lock);
}
int cuMemFreeHost(void *address) {
    ENTER();
    mock_pinned_bytes -= atomic_exchange(&pinned[find_pinned(address)].size, 0);
    return free(address), 0;
}
int cuPointerGetAttribute(unsigned *type, int name, const void *address) {
    ENTER();
    if (name == 7) return *(uint64_t *)type = generation, oldest_allocation ? 0 : INVALID_VALUE;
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

static int create(Timeline **timeline) {
    *timeline = calloc(1, sizeof **timeline);
    return (*timeline)->generation = generation, mock_objects++, 0;
}
static int destroy(Timeline *timeline) { return free(alive(timeline)), mock_objects--, 0; }
static int query(Timeline *timeline) {
    UNSAFE_IN_CAPTURE();
    return alive(timeline)->done_at > now() ? NOT_READY : fault;
}
static int synchronize(Timeline *timeline) {
    UNSAFE_IN_CAPTURE();
    mock_waits++;
    for (uint64_t end = alive(timeline)->done_at; now() < end;) usleep(100);
    return fault;
}
int cuStreamCreate(Timeline **stream, unsigned flags) { WORK(); return create(stream); }
int cuStreamDestroy_v2(Timeline *stream) { ENTER(); return destroy(stream); }
int cuStreamSynchronize(Timeline *stream) { ENTER(); return synchronize(stream); }
int cuStreamWaitEvent(Timeline *stream, Timeline *event, unsigned flags) {
    WORK();
    stream = named(stream);
    if (alive(event)->done_at > alive(stream)->done_at) stream->done_at = event->done_at;
    return 0;
}

/* A graph only counts its kernels. */
int cuStreamBeginCapture_v2(Timeline *stream, int mode) { WORK(); stream->capture = calloc(1, sizeof(Graph)); return 0; }
int cuStreamEndCapture(Timeline *stream, Graph **graph) { *graph = stream->capture, stream->capture = NULL; return 0; }
int cuGraphInstantiateWithFlags(Graph **executable, Graph *graph, unsigned long long flags) {
    WORK();
    *executable = memcpy(malloc(sizeof *graph), graph, sizeof *graph);
    return mock_graphs_made++, mock_objects++, 0;
}
int cuGraphLaunch(Graph *graph, Timeline *stream) {
    WORK();
    take_time(stream, graph->launches * mock_kernel_microseconds * 1000ull);
    return mock_graph_launches++, 0;
}
int cuGraphDestroy(Graph *graph) { return free(graph), 0; }
int cuGraphExecDestroy(Graph *graph) { ENTER(); return free(graph), mock_objects--, 0; }

int cuEventCreate(Timeline **event, unsigned flags) { WORK(); return create(event); }
int cuEventDestroy_v2(Timeline *event) { ENTER(); return destroy(event); }
int cuEventQuery(Timeline *event) { ENTER(); return query(event); }
int cuEventSynchronize(Timeline *event) { ENTER(); return synchronize(event); }
int cuEventRecord(Timeline *event, Timeline *stream) {
    WORK();
    take_time(stream = named(stream), 0);
    event->done_at = stream->done_at;
    return 0;
}
int cuEventElapsedTime(float *milliseconds, Timeline *start, Timeline *end) {
    WORK();
    *milliseconds = (int64_t)(end->done_at - start->done_at) / 1e6;
    return query(end);
}

/* A linker passes its PTX on as it is. */
typedef struct {
    char *log;
    const char *ptx;
} Linker;

int cuLinkCreate_v2(unsigned count, int *options, void **values, Linker **linker) {
    WORK();
    (*linker = malloc(sizeof **linker))->log = values[0];
    return mock_objects++, 0;
}
/* NVIDIA's compiler sets up exit handlers while it works, and does not survive them. */
_Atomic int mock_compiling, mock_compiled, mock_compiles_wait, mock_compile_microseconds;
static _Atomic int compiler_is_gone;
static void take_compiler_apart(void) { if (compiler_is_gone = 1, mock_compiling) abort(); }
static void compile(void) {
    if (compiler_is_gone) abort();
    mock_compiling++;
    atexit(take_compiler_apart);
    while (mock_compiles_wait && mock_compiled >= mock_compiles_wait) usleep(1000);
    usleep(mock_compile_microseconds);
    mock_compiled++, mock_compiling--;
}
int cuLinkAddData_v2(Linker *linker, int kind, const char *ptx) {
    compile();
    if (!strcmp(mock_failing, __func__)) strcpy(linker->log, "ptxas fatal: mock log");
    WORK();
    return linker->ptx = ptx, 0;
}
int cuLinkComplete(Linker *linker, const char **binary, size_t *size) { WORK(); return *binary = linker->ptx, 0; }
int cuLinkDestroy(Linker *linker) { return free(linker), mock_objects--, 0; }

/* A module is the number of its kernel's parameters. */
int cuModuleLoadData(intptr_t *module, const char *ptx) {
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
    int *attributes;
    unsigned attribute_count;
} Config;

int cuLaunchKernelEx(const Config *config, intptr_t parameter_count, void **parameters, void **extra) {
    WORK();
    const unsigned *grid = config->grid, *block = config->block;
    if (!grid[0] || grid[0] > INT32_MAX || grid[1] > 65535 || grid[2] > 65535 || block[2] > 64 ||
        block[0] * block[1] * block[2] - 1 >= 1024 || config->shared_bytes > most_shared_bytes)
        return INVALID_VALUE;
    if (config->stream->capture) return config->stream->capture->launches++, 0;
    SeenLaunch *seen = &mock_launches[mock_launch_count++ % MOST];
    for (int at = 0; at < 3; at++) seen->grid[at] = grid[at], seen->block[at] = block[at];
    seen->shared_bytes = config->shared_bytes, seen->is_cooperative = config->attribute_count && *config->attributes == COOPERATIVE;
    seen->overlaps = config->attribute_count && !seen->is_cooperative;
    memcpy(seen->first_group, parameters[parameter_count - 1], 6 * sizeof(uint64_t));
    take_time(config->stream, mock_kernel_microseconds * 1000ull);
    seen->end = config->stream->done_at, seen->start = seen->end - mock_kernel_microseconds * 1000ull;
    fault = mock_fault;
    if (mock_trap_flag_at) { /* the offsets of Launch.print_buffer and PrintBuffer.has_trapped */
        char *print_buffer = *(char **)((char *)parameters[parameter_count - 2] + mock_print_buffer_at);
        *(uint64_t *)on_host(print_buffer + mock_trap_flag_at) = 1;
    }
    struct { uint64_t firsts[6]; uint32_t *counter; _Atomic uint32_t *signal; uint32_t goal; void *next; } *part;
    part = parameters[parameter_count - 1];
    seen->takes_numbers = part->next != NULL;
    if (part->counter && !fault && !mock_kernel_microseconds) *part->signal = part->goal;
    return 0;
}

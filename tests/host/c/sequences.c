/* sequences SEED THREADS STEPS: random calls, valid and not, on objects that all threads create, use and release.
 *
 * Threads share a table of handles, and retain what they take from it. An argument is now and then null, of the wrong
 * kind or out of range: exactly those calls must fail. Each thread also has a buffer whose contents it predicts, and
 * changes it through any of the shared queues.
 */
#include <pthread.h>

#include "host.h"

typedef enum { CONTEXT, QUEUE, MEMORY, PROGRAM, KERNEL, EVENT, SAMPLER, KINDS } Kind;
enum { SLOTS = 4, WORDS = 256, BYTES = 4 * WORDS };

typedef cl_int (*Counter)(void *handle);
static void *const RETAIN[] = {clRetainContext, clRetainCommandQueue, clRetainMemObject, clRetainProgram,
                               clRetainKernel,  clRetainEvent,        clRetainSampler};
static void *const RELEASE[] = {clReleaseContext, clReleaseCommandQueue, clReleaseMemObject, clReleaseProgram,
                                clReleaseKernel,  clReleaseEvent,        clReleaseSampler};
static void *const INFO[] = {clGetContextInfo, clGetCommandQueueInfo, clGetMemObjectInfo, clGetProgramInfo,
                             clGetKernelInfo,  clGetEventInfo,        clGetSamplerInfo};
static const cl_uint FIRST_QUERY[] = {CL_CONTEXT_REFERENCE_COUNT, CL_QUEUE_CONTEXT,        CL_MEM_TYPE,
                                      CL_PROGRAM_REFERENCE_COUNT, CL_KERNEL_FUNCTION_NAME, CL_EVENT_COMMAND_QUEUE,
                                      CL_SAMPLER_REFERENCE_COUNT};
static const char *SOURCE =
    "kernel void k(global uint *p, uint n) { p[get_global_id(0)] = p[get_global_id(0)] * 3 + n; }";

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static void *table[KINDS][SLOTS];
static Session common;
static cl_program common_program;
static atomic_int callbacks_due, callbacks_run, commands, refusals;
static long steps;

static _Thread_local struct {
    uint64_t random;
    bool spoilt; /* an argument of the coming call is invalid */
    struct { Kind kind; void *handle; } taken[16];
    size_t taken_count;
    cl_event waits[3], done;
    cl_uint wait_count;
    cl_mem buffer;
    cl_event newest; /* the last command on `buffer` */
    uint32_t model[WORDS];
} self;

static uint64_t below(uint64_t limit) { return next_random(&self.random) % limit; }

static bool spoil(void) {
    bool now = below(40) == 0;
    self.spoilt |= now;
    return now;
}

/* Gives the table the caller's reference. */
static void put(Kind kind, void *handle) {
    pthread_mutex_lock(&table_lock);
    void **slot = &table[kind][below(SLOTS)], *old = *slot;
    *slot = handle;
    pthread_mutex_unlock(&table_lock);
    if (old) OK(((Counter)RELEASE[kind])(old));
}

/* NULL where the slot is empty. */
static void *take(Kind kind) {
    pthread_mutex_lock(&table_lock);
    void *handle = table[kind][below(SLOTS)];
    if (handle) OK(((Counter)RETAIN[kind])(handle));
    pthread_mutex_unlock(&table_lock);
    if (handle) self.taken[self.taken_count++] = (__typeof__(*self.taken)){kind, handle};
    return handle;
}

static void *or_spoilt(Kind kind, void *handle) {
    return spoil() ? take((kind + 1 + below(KINDS - 1)) % KINDS) : handle;
}

static void *any(Kind kind) {
    void *handle = or_spoilt(kind, take(kind));
    self.spoilt |= !handle;
    return handle;
}

static size_t within(size_t size) { return spoil() ? (size_t[]){BYTES + 4, SIZE_MAX - 3, 1ul << 63}[below(3)] : size; }

static bool verdict(cl_int code) {
    CHECK((code != CL_SUCCESS) == self.spoilt);
    refusals += self.spoilt;
    return code == CL_SUCCESS;
}

static void created(Kind kind, void *handle, const cl_int *code) {
    CHECK(verdict(*code) == (handle != NULL));
    if (handle) put(kind, handle);
}

static void create_object(void) {
    cl_int code;
    cl_context context = or_spoilt(CONTEXT, common.context);
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    switch (below(6)) {
    case 0: return created(QUEUE, clCreateCommandQueue(context, common.device, below(4), &code), &code);
    case 1: return created(MEMORY, clCreateBuffer(context, 0, spoil() ? 0 : BYTES, NULL, &code), &code);
    case 2: return created(MEMORY, clCreateImage2D(context, 0, &format, 8, spoil() ? 0 : 8, 0, NULL, &code), &code);
    case 3:
        return created(SAMPLER, clCreateSampler(context, 1, CL_ADDRESS_NONE + below(5), CL_FILTER_LINEAR, &code),
                       &code);
    case 4:
        self.spoilt = false;
        return created(CONTEXT, clCreateContext(NULL, 1, &common.device, NULL, NULL, &code), &code);
    default:
        self.spoilt = false;
        return created(KERNEL, clCreateKernel(any(PROGRAM), spoil() ? "" : "k", &code), &code);
    }
}

static void create_program(void) {
    cl_int code;
    cl_program program = clCreateProgramWithSource(or_spoilt(CONTEXT, common.context), 1, &SOURCE, NULL, &code);
    if (!verdict(code)) return;
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    put(PROGRAM, program);
}

static void release_object(void) { put(below(KINDS), NULL); }

static void query_object(void) {
    Kind kind = below(KINDS);
    char answer[256];
    cl_int (*info)(void *, cl_uint, size_t, void *, size_t *) = INFO[kind];
    verdict(info(any(kind), spoil() ? 1 : FIRST_QUERY[kind] + below(4), sizeof answer, answer, NULL));
}

static void on_event(cl_event event, cl_int status, void *data) {
    CHECK(status >= CL_COMPLETE && clReleaseEvent(event) == CL_SUCCESS);
    callbacks_run++;
}

static void on_destruction(cl_mem memory, void *data) { callbacks_run++; }

static void add_callback(void) {
    if (below(2)) {
        callbacks_due += verdict(clSetMemObjectDestructorCallback(any(MEMORY), on_destruction, NULL));
        return;
    }
    cl_event event = any(EVENT);
    if (verdict(clRetainEvent(event))) OK(clSetEventCallback(event, below(3), on_event, NULL));
    callbacks_due += !self.spoilt;
}

static void wait_for_something(void) {
    verdict(below(2) ? clFinish(any(QUEUE)) : clWaitForEvents(1, &(cl_event){any(EVENT)}));
}

/* A command waits for the last one on this thread's buffer, and perhaps for any event and for a gate. */
#define ORDERED self.wait_count, self.waits, &self.done

static cl_int launch_step(cl_command_queue queue, size_t first, size_t count, uint32_t value) {
    cl_int code;
    cl_kernel kernel = clCreateKernel(common_program, "k", &code);
    OK(code);
    OK(clSetKernelArg(kernel, 0, sizeof self.buffer, &self.buffer));
    if (!spoil()) OK(clSetKernelArg(kernel, 1, sizeof value, &value));
    code = clEnqueueNDRangeKernel(queue, or_spoilt(KERNEL, kernel), spoil() ? 4 : 1, &first, &count, NULL, ORDERED);
    OK(clReleaseKernel(kernel));
    return code;
}

static void change_buffer(cl_command_queue queue) {
    size_t half = WORDS / 2, first = below(half), count = 1 + below(half - first), kind = below(5);
    uint32_t value = below(1000), *part = self.model + first;
    cl_mem buffer = kind == 0 || kind == 4 ? NULL : or_spoilt(MEMORY, self.buffer);
    switch (kind) {
    case 0:
        if (!verdict(launch_step(queue, first, count, value))) return;
        for (size_t index = 0; index < count; index++) part[index] = part[index] * 3 + value;
        return;
    case 1:
        if (!verdict(clEnqueueFillBuffer(queue, buffer, &value, 4, within(4 * first), 4 * count, ORDERED))) return;
        for (size_t index = 0; index < count; index++) part[index] = value;
        return;
    case 2:
        if (verdict(clEnqueueCopyBuffer(queue, buffer, buffer, 4 * first, 4 * half, within(4 * count), ORDERED)))
            memcpy(self.model + half, part, 4 * count);
        return;
    case 3:
        if (verdict(clEnqueueCopyBufferRect(queue, buffer, buffer, SIZES(0, 1, 0), SIZES(within(4 * first), 0, 0),
                                            SIZES(4 * count, 1, 1), 4 * half, 0, 4 * half, 0, ORDERED)))
            memcpy(part, self.model + half, 4 * count);
        return;
    default: verdict((below(2) ? clEnqueueMarkerWithWaitList : clEnqueueBarrierWithWaitList)(queue, ORDERED));
    }
}

static void enqueue_command(void) {
    cl_int code;
    cl_event gate = below(4) ? NULL : clCreateUserEvent(common.context, &code), other = take(EVENT);
    self.wait_count = 0;
    self.waits[self.wait_count++] = or_spoilt(EVENT, self.newest);
    if (other) self.waits[self.wait_count++] = other;
    if (gate) self.waits[self.wait_count++] = gate;
    self.done = NULL;
    change_buffer(any(QUEUE));
    CHECK(!self.done == self.spoilt);
    if (self.done) {
        put(EVENT, self.newest);
        self.newest = self.done;
        commands++;
    }
    if (gate) {
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        put(EVENT, gate);
    }
}

static void compare_with_model(void) {
    cl_int code;
    void *view =
        clEnqueueMapBuffer(common.queue, self.buffer, CL_TRUE, CL_MAP_READ, 0, BYTES, 1, &self.newest, NULL, &code);
    OK(code);
    CHECK(memcmp(view, self.model, BYTES) == 0);
    put(EVENT, self.newest);
    OK(clEnqueueUnmapMemObject(common.queue, self.buffer, view, 0, NULL, &self.newest));
}

static void *run_thread(void *seed) {
    static void (*const ACTIONS[])(void) = {
        create_object,   create_object,   create_object,   create_program,     release_object,
        query_object,    add_callback,    enqueue_command, enqueue_command,    enqueue_command,
        enqueue_command, enqueue_command, enqueue_command, wait_for_something, compare_with_model,
    };
    cl_int code;
    self.random = (uintptr_t)seed;
    self.buffer = clCreateBuffer(common.context, CL_MEM_COPY_HOST_PTR, BYTES, self.model, &code);
    OK(code);
    OK(clEnqueueMarker(common.queue, &self.newest));
    for (long step = 0; step < steps; step++) {
        self.spoilt = false;
        ACTIONS[below(COUNT(ACTIONS))]();
        for (; self.taken_count; self.taken_count--) {
            __auto_type taken = self.taken[self.taken_count - 1];
            OK(((Counter)RELEASE[taken.kind])(taken.handle));
        }
    }
    compare_with_model();
    OK(clReleaseEvent(self.newest));
    OK(clReleaseMemObject(self.buffer));
    return NULL;
}

static uint64_t seed;
static size_t thread_count;

static void on_context_end(cl_context context, void *ended) { ++*(atomic_int *)ended; }
static atomic_int context_ended;

static void run_threads(Session session) {
    common = session;
    common_program = build(session, SOURCE, NULL);
    OK(clSetContextDestructorCallback(session.context, on_context_end, &context_ended));
    pthread_t threads[thread_count];
    for (size_t index = 0; index < thread_count; index++)
        CHECK(pthread_create(&threads[index], NULL, run_thread, (void *)(seed << 16 | index)) == 0);
    for (size_t index = 0; index < thread_count; index++) pthread_join(threads[index], NULL);
}

int sequences_main(char **arguments) {
    seed = atol(arguments[0]);
    thread_count = atol(arguments[1]);
    steps = atol(arguments[2]);
    OK(attempt(&(Scenario){"sequences", run_threads}));
    for (Kind kind = 0; kind < KINDS; kind++)
        for (size_t slot = 0; slot < SLOTS; slot++)
            if (table[kind][slot]) OK(((Counter)RELEASE[kind])(table[kind][slot]));
    /* The context ends only when everything in it has. */
    await_count(&context_ended, 1);
    await_count(&callbacks_run, callbacks_due);
    CHECK(callbacks_run == callbacks_due);
    memset(table, 0, sizeof table);
    printf("%d commands, %d refusals, %d callbacks\n", commands, refusals, callbacks_run);
    return 0;
}

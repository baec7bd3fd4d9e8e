/* Runs a launch's groups, each thread in its own arena and in OpenCL's floating-point mode. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/checker.h"
#include "core/queue.h"
#include "core/thread.h"
#include "core/variants.h"
#include "devices/cpu/cpu.h"
#include "devices/cpu/crew.h"
#include "devices/cpu/team.h"

enum { LEAST_ARENA = 256 << 10, MOST_IDLE_ARENA = 32 << 20 };
enum {
    LOOP_BITS = 64,
    PATIENT_ITERATIONS = 1 << 18,
    PATIENT_TIME = 1000000000, /* nanoseconds */
};

typedef struct {
    Job job;
    LaunchCommand *launch;
    _Atomic(const LoadedCode *) code;
    atomic_bool lacks_memory;
    uint64_t reported; /* nanoseconds */
} Groups;

#ifdef __x86_64__
typedef uint32_t FloatMode;
static FloatMode get_float_mode(void) { return __builtin_ia32_stmxcsr(); }
static void set_float_mode(FloatMode mode) { __builtin_ia32_ldmxcsr(mode); }
/* To nearest, with denormals and no traps. The flags stay, since changing them is slow. */
static FloatMode default_float_mode(FloatMode mode) { return 0x1f80 | (mode & 0x3f); }
#else
typedef uint64_t FloatMode; /* FPCR above FPSR */
static FloatMode get_float_mode(void) { return __builtin_arm_rsr64("fpcr") << 32 | __builtin_arm_rsr64("fpsr"); }
static void set_float_mode(FloatMode mode) {
    __builtin_arm_wsr64("fpcr", mode >> 32);
    __builtin_arm_wsr64("fpsr", (uint32_t)mode);
}
static FloatMode default_float_mode(FloatMode mode) { return (uint32_t)mode; }
#endif

typedef struct {
    void *address;
    size_t size;
} Arena;

static _Thread_local Arena arena;
static pthread_key_t arena_key;

static void free_arena(void *own) {
    if (arena.address) munmap(arena.address, arena.size);
    arena = (Arena){0};
}

static void create_arena_key(void) { pthread_key_create(&arena_key, free_arena); }

static void *arena_of_size(size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (size <= arena.size && arena.size - size < MOST_IDLE_ARENA) return arena.address;
    pthread_once(&once, create_arena_key);
    free_arena(NULL);
    if (pthread_setspecific(arena_key, &arena) != 0) return NULL;
    size = round_up(size, LEAST_ARENA);
    void *address = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address != MAP_FAILED) arena = (Arena){address, size};
    return arena.address;
}

static uint64_t private_bytes(const CodeInfo *info, const Launch *launch) {
    uint64_t items = round_up(launch->local_size[0] * launch->local_size[1] * launch->local_size[2], ARENA_ALIGNMENT),
             bytes;
    bool overflows = __builtin_mul_overflow(info->arena_bytes_per_item, items, &bytes);
    return overflows || __builtin_add_overflow(bytes, info->arena_bytes, &bytes) ? UINT64_MAX : bytes;
}

static void *arena_for(const LoadedCode *code, const Launch *launch) {
    char *start = arena_of_size(launch->local_bytes + private_bytes(&code->info, launch) + 2 * ARENA_PADDING);
    return start ? start + ARENA_PADDING : NULL;
}

cl_int cpu_check_launch(cl_device_id device, const LaunchCommand *launch) {
    uint64_t bytes = private_bytes(&launch->code->info, &launch->launch);
    REQUIRE(bytes <= MAX_GROUP_PRIVATE_BYTES, CL_OUT_OF_RESOURCES,
            "a group of kernel '%s' needs %lu bytes of private memory, and the limit is %d", launch->signature->name,
            bytes, MAX_GROUP_PRIVATE_BYTES);
    return CL_SUCCESS;
}

static _Thread_local KernelCode *running;

static void pause_after(unsigned polls) {
    if (checker) checker->pause();
    crew_pause(polls);
}

static void pause_item(void) { pause_after(1); }

/* Yielding would break lock-step, so a loop goes on for as long as it may end by itself or by another group. */
static uint32_t persist(uint32_t iterations, uint32_t loop, uint32_t polls_global_memory) {
    static _Thread_local uint64_t starts[LOOP_BITS];
    uint64_t *start = &starts[loop % LOOP_BITS], bit = 1ul << loop % LOOP_BITS;
    static _Thread_local uint32_t latest; /* the lanes of a vector all come with one number */
    if (polls_global_memory) pause_after(iterations == latest ? 1 : ITERATIONS_A_TURN);
    latest = iterations;
    if (running->loops_that_yield & bit) return false;
    if (iterations == ITERATIONS_A_TURN) *start = now();
    if (iterations < PATIENT_ITERATIONS || (polls_global_memory && now() - *start < PATIENT_TIME)) return true;
    running->loops_that_yield |= bit;
    return false;
}

static void run_groups(Job *job, uint64_t first, uint64_t end) {
    Groups *groups = (Groups *)job;
    const Launch *launch = &groups->launch->launch;
    const LoadedCode *code = groups->code;
    void *memory = arena_for(code, launch);
    if (!memory) groups->lacks_memory = true;
    if (groups->lacks_memory) return;
    FloatMode mode = get_float_mode();
    if (mode != default_float_mode(mode)) set_float_mode(default_float_mode(mode));
    running = groups->launch->variants;
    KernelEntry *entry = ((Executable *)code->executable)->entry;
    if (launch->checker)
        checker->run_groups(entry, launch, memory, first, end);
    else
        entry(launch, memory, first, end);
    if (mode != get_float_mode()) set_float_mode(mode);
}

static void report(Job *job, uint64_t busy, uint64_t count, bool is_last) {
    Groups *groups = (Groups *)job;
    LaunchCommand *launch = groups->launch;
    uint64_t items = count == job->units ? launch->items : launch->items / job->units * count;
    launch_record_speed(launch, busy, items);
    launch_account(launch, is_last ? busy - MIN(busy, groups->reported) : busy, 0);
    groups->reported += busy;
    if (is_last) return;
    const LoadedCode *best = launch_best_code(launch);
    if (best == groups->code || private_bytes(&best->info, &launch->launch) > MAX_GROUP_PRIVATE_BYTES) return;
    groups->code = best;
    log_message("kernel '%s': a running launch changes over to that variant", launch->signature->name);
}

static cl_int run_launch(LaunchCommand *launch) {
    PrintBuffer *output = NULL;
    if (launch->code->info.flags & CODE_FLAG_PRINTS) {
        launch->launch.print_buffer = output = malloc(sizeof *output + PRINT_BUFFER_BYTES);
        REQUIRE_ALLOCATED(output);
        *output = (PrintBuffer){.capacity = PRINT_BUFFER_BYTES, .flush = print_before_trap};
    }
    const uint64_t *counts = launch->launch.group_count;
    Job job = {&launch->command,
               launch->command.event.queue->device,
               counts[0] * counts[1] * counts[2],
               launch_estimate(launch),
               run_groups,
               report};
    Groups groups = {job, launch, launch->code, false, 0};
    launch->launch.pause = pause_item;
    launch->launch.persist = persist;
    bool has_threads = true;
    if (launch->code->info.flags & CODE_FLAG_MAY_WAIT)
        has_threads = crew_lead(&groups.job);
    else
        team_lead(&groups.job);
    if (output) print_records(output);
    free(output);
    REQUIRE(has_threads, CL_OUT_OF_RESOURCES, "kernel '%s' may wait, and no thread can be started for its groups",
            launch->signature->name);
    REQUIRE(!groups.lacks_memory, CL_OUT_OF_RESOURCES, "no memory for the groups of kernel '%s'",
            launch->signature->name);
    return CL_COMPLETE;
}

cl_int cpu_launch(LaunchCommand *launch) {
    if (!checker || strcmp(launch->signature->name, INITIALIZER_KERNEL) == 0) return run_launch(launch);
    void *memory = arena_for(launch->code, &launch->launch);
    REQUIRE(memory, CL_OUT_OF_RESOURCES, "no memory for the groups of kernel '%s'", launch->signature->name);
    cl_int status = checker->launch_start(launch, ((Executable *)launch->code->executable)->entry, memory);
    if (status == CL_SUCCESS) status = run_launch(launch);
    checker->launch_end(launch);
    return status;
}

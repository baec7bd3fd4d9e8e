#include "devices/cpu/run_groups.h"

#include <sys/mman.h>

#include "core/checker.h"
#include "core/code_choice.h"
#include "core/device_enqueue.h"
#include "core/hot_variants.h"
#include "core/orders.h"
#include "core/speed.h"
#include "core/thread.h"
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
    const Part *part;
    _Atomic(const LoadedCode *) code;
    atomic_bool lacks_memory;
    uint64_t reported;   /* nanoseconds */
    uint64_t items_done; /* about */
    uint64_t start;      /* if the launch is timed */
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

bool arena_suffices(const LoadedCode *code, const Launch *launch) {
    return private_bytes(&code->info, launch) <= MAX_GROUP_PRIVATE_BYTES;
}

void *arena_for(const LoadedCode *code, const Launch *launch) {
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
    if (running->checks) checker->pause();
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

static void run_around(const Showing *showing, KernelEntry *entry, const Launch *launch, void *memory, uint64_t first,
                       uint64_t end) {
    uint64_t shown = group_of_item(launch, showing->item);
    if (shown < first || shown >= end) return entry(launch, memory, first, end);
    if (first < shown) entry(launch, memory, first, shown);
    showing->entry(launch, memory, shown, shown + 1);
    if (shown + 1 < end) entry(launch, memory, shown + 1, end);
}

static void run_groups(Job *job, uint64_t first, uint64_t end) {
    Groups *groups = (Groups *)job;
    const Launch *launch = groups->part->range;
    first += groups->part->first_group, end += groups->part->first_group;
    const LoadedCode *code = groups->code;
    void *memory = arena_for(code, launch);
    if (!memory) groups->lacks_memory = true;
    if (groups->lacks_memory) return;
    FloatMode mode = get_float_mode();
    if (mode != default_float_mode(mode)) set_float_mode(default_float_mode(mode));
    running = groups->launch->variants;
    KernelEntry *entry = ((Executable *)code->executable)->entry;
    _Atomic uint64_t *used = groups->part->processor_time;
    uint64_t start = used ? thread_processor_time() : 0;
    if (launch->checker)
        checker->run_groups(entry, launch, memory, first, end);
    else if (groups->launch->showing)
        run_around(groups->launch->showing, entry, launch, memory, first, end);
    else
        entry(launch, memory, first, end);
    if (used) *used += thread_processor_time() - start;
    if (mode != get_float_mode()) set_float_mode(mode);
}

static void note_slow_time(Groups *groups, uint64_t items) {
    if (!groups->start || groups->code->is_hot) return;
    groups->launch->slow_time += now() - groups->start;
    groups->launch->slow_items += items;
}

static void report(Job *job, uint64_t busy, uint64_t count, bool is_last) {
    Groups *groups = (Groups *)job;
    LaunchCommand *launch = groups->launch;
    const Part *part = groups->part;
    uint64_t items = count == job->units ? part->items : part->items / job->units * count;
    if (!is_last || groups->code == part->code) launch_record_speed(launch, groups->code, busy, items);
    groups->items_done = is_last ? part->items : MIN(groups->items_done + items, part->items - 1);
    launch_account(launch, groups->code, is_last ? busy - MIN(busy, groups->reported) : busy,
                   part->items_after + part->items - groups->items_done);
    groups->reported += busy;
    if (is_last) launch->busy += busy;
    const LoadedCode *best = is_last || part->processor_time ? NULL : launch_best_code(launch);
    if (!best || best == groups->code || !arena_suffices(best, part->range)) return;
    if (merges_groups(best) != merges_groups(groups->code)) return; /* they have different groups */
    if (best->is_hot) note_slow_time(groups, groups->items_done);
    groups->code = best;
    log_message("kernel '%s': a running launch changes over to that variant", launch->signature->name);
}

/* A thread that shares its processor with a compiler holds the others up. A long job cannot take that one back later.
 */
static unsigned threads_for(const Job *job, const LoadedCode *code) {
    unsigned wanted = job->estimate <= TINY_TIME ? 1 : MIN((uint64_t)job->device->compute_units, job->units);
    if (wanted == 1 || (job->estimate > SHORT_JOB_TIME && !is_quick(code))) return job->device->compute_units;
    return threads_beside_compiler(wanted);
}

cl_int run_part(LaunchCommand *launch, const Part *part) {
    uint64_t estimate = time_of_items(launch, part->code, part->items);
    Job job = {&launch->command, launch->device, part->groups, estimate, run_groups, report};
    Groups groups = {job, launch, part, part->code, .start = launch->command.event.timed ? now() : 0};
    part->range->pause = pause_item;
    part->range->persist = persist;
    part->range->ask_driver = answer_kernel;
    part->range->command = launch;
    bool has_threads = true;
    if (part->code->info.flags & CODE_FLAG_MAY_WAIT)
        has_threads = crew_lead(&groups.job);
    else
        team_lead(&groups.job, threads_for(&job, part->code));
    note_slow_time(&groups, part->items);
    REQUIRE(has_threads, CL_OUT_OF_RESOURCES, "kernel '%s' may wait, and no thread can be started for its groups",
            launch->signature->name);
    REQUIRE(!groups.lacks_memory, CL_OUT_OF_RESOURCES, "no memory for the groups of kernel '%s'",
            launch->signature->name);
    return CL_COMPLETE;
}

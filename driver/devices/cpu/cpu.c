/* Decides which thread runs a command: the caller, the one that ran the last, or a worker. */
#include "devices/cpu/cpu.h"

#include "core/machine.h"
#include "core/queue.h"
#include "core/speed.h"
#include "core/thread.h"
#include "devices/cpu/crew.h"
#include "devices/cpu/pool.h"
#include "devices/cpu/team.h"

static _Thread_local struct {
    bool is_finishing; /* so it is free for the next command */
    Command *next;
    bool knows_stack;
    uintptr_t stack_bottom;
    size_t stack_size;
} thread;

/* An application's thread may have a small stack, or be on a coroutine's. */
static bool has_stack_for_kernels(void) {
    pthread_attr_t attributes;
    if (!thread.knows_stack && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, (void **)&thread.stack_bottom, &thread.stack_size);
        pthread_attr_destroy(&attributes);
    }
    thread.knows_stack = true;
    uintptr_t room = (uintptr_t)__builtin_frame_address(0) - thread.stack_bottom;
    return room >= CALLERS_STACK_BYTES && room < thread.stack_size;
}

static cl_int do_work(Command *command) {
    switch (command->work) {
    case WORK_LAUNCH: return cpu_launch((LaunchCommand *)command);
    case WORK_HOST: return command->call(command);
    case WORK_COPY: cpu_copy((CopyCommand *)command); break;
    case WORK_FILL: cpu_fill((FillCommand *)command); break;
    case WORK_MIGRATE: /* only a device with memory of its own gets these two */
    case WORK_BACKEND:
    case WORK_NONE: break;
    }
    return CL_COMPLETE;
}

static cl_int perform(Command *command) {
    command_start(command);
    return do_work(command);
}

static void post(Command *command) {
    if (!pool_post(command)) command_finish(command, refuse(CL_OUT_OF_RESOURCES, "no thread can be started"));
}

static bool may_wait(const Command *command) {
    return command->work == WORK_LAUNCH && ((const LaunchCommand *)command)->code->info.flags & CODE_FLAG_MAY_WAIT;
}

static void run_posted(Command *command);

/* Runs the command, and then those that it sets free, as far as they lead to `awaited` (NULL for a worker). */
static void run_chain(Command *command, const Command *awaited) {
    while (command) {
        /* What such launches wait for may need a worker, so they never hold the last. */
        static atomic_uint held_workers;
        bool holds = may_wait(command) && pool_worker() != NOT_A_WORKER;
        bool is_delegated = holds && ++held_workers >= machine()->threads && crew_delegate(run_posted, command);
        cl_int status = is_delegated ? CL_COMPLETE : perform(command);
        if (holds) held_workers--;
        if (is_delegated) return;
        thread.is_finishing = true;
        command_finish(command, status);
        thread.is_finishing = false;
        command = thread.next;
        thread.next = NULL;
        if (command && awaited && !command_leads_to(command, awaited)) return post(command);
    }
}

static void run_posted(Command *command) { run_chain(command, NULL); }

static const Duties duties = {.prepare = teams_prepare, .run = run_posted, .help = team_help};

static bool is_tiny(const Command *command) {
    const LaunchCommand *launch = (const LaunchCommand *)command;
    switch (command->work) {
    case WORK_LAUNCH: return !may_wait(command) && launch_estimate(launch) <= TINY_TIME;
    case WORK_COPY: return cpu_transfer_estimate(((const CopyCommand *)command)->size) <= TINY_TIME;
    case WORK_FILL: return cpu_transfer_estimate(((const FillCommand *)command)->size) <= TINY_TIME;
    default: return false;
    }
}

static void submit(Command *command) {
    if (command->work == WORK_NONE)
        command_finish(command, CL_COMPLETE);
    else if (!pool_prepare(&duties))
        command_finish(command, refuse(CL_OUT_OF_HOST_MEMORY, "no memory for the thread pool"));
    else if (command->at_once && (command->blocking || is_tiny(command)) && !command->needs_deep_stack &&
             has_stack_for_kernels())
        command_finish(command, perform(command));
    else if (!command->at_once && thread.is_finishing && !thread.next)
        thread.next = command;
    else
        post(command);
}

static void assist(Command *awaited) {
    if (pool_worker() != NOT_A_WORKER || !pool_prepare(&duties)) return;
    bool may_work = has_stack_for_kernels();
    for (uint64_t deadline = 0; !has_ended(&awaited->event); spin_pause()) {
        Command *command = may_work ? pool_reclaim(awaited) : NULL;
        if (command) run_chain(command, awaited);
        if (command || (may_work && team_help_towards(awaited)))
            deadline = 0;
        else if (!deadline)
            deadline = now() + pool_spin_time();
        else if (now() >= deadline || pool_is_full())
            return teams_call_reserve();
    }
}

static cl_int open_context(cl_context context) {
    REQUIRE(pool_prepare(&duties), CL_OUT_OF_HOST_MEMORY, "no memory for the thread pool");
    return CL_SUCCESS;
}

static void close_context(cl_context context) {}

static cl_int copy_now(cl_context context, void *destination, const void *source, size_t size) {
    REQUIRE(pool_prepare(&duties), CL_OUT_OF_HOST_MEMORY, "no memory for the thread pool");
    cpu_copy_now(context->devices[0], destination, source, size);
    return CL_SUCCESS;
}

static void *entry_of(void *executable) { return ((Executable *)executable)->entry; }

const Backend cpu_backend = {
    .open_context = open_context,
    .close_context = close_context,
    .allocate = cpu_allocate,
    .free = cpu_free,
    .copy_now = copy_now,
    .load = cpu_load,
    .entry_of = entry_of,
    .unload = cpu_unload,
    .choose_local_size = cpu_choose_local_size,
    .check_launch = cpu_check_launch,
    .submit = submit,
    .perform = do_work,
    .assist = assist,
};

#include "core/replay.h"

#include "core/event.h"
#include "core/family.h"
#include "core/hot_variants.h"
#include "core/launch_code.h"
#include "core/pointer_users.h"
#include "core/profile.h"

static void destroy_step(void *object) {
    Step *step = object;
    command_discard(step->idle);
    command_discard(step->transfer);
    if (step->kernel) object_release(step->kernel);
}

static bool is_empty(const Launch *range) {
    return !(range->global_size[0] && range->global_size[1] && range->global_size[2]);
}

static cl_int make_command(const Step *step, cl_device_id device, Command **command) {
    if (!step->transfer && !is_empty(&step->range))
        return launch_create(CL_COMMAND_NDRANGE_KERNEL, device, kernel_code(step->kernel, device),
                             &step->kernel->arguments, &step->range, command);
    *command = step->transfer ? transfer_like(step->transfer) : empty_command(CL_COMMAND_NDRANGE_KERNEL);
    REQUIRE_ALLOCATED(*command);
    return CL_SUCCESS;
}

/* This finds a launch's errors and has its code made. It also keeps the launch's memory. */
static cl_int make_idle(Step *step, cl_device_id device) {
    Command *command;
    TRY(make_command(step, device, &command));
    if (command->work == WORK_LAUNCH) hot_variants_stop_expecting((LaunchCommand *)command);
    step->pointers = command->pointers;
    step->idle = command;
    return CL_SUCCESS;
}

cl_int step_of_transfer(Command *transfer, Step **created) {
    Step *step = object_create(TAG_INTERNAL, sizeof *step, destroy_step);
    if (!step) command_discard(transfer);
    REQUIRE_ALLOCATED(step);
    step->transfer = transfer;
    step->is_complete = true;
    TRY_OR_RELEASE(step, make_idle(step, NULL));
    *created = step;
    return CL_SUCCESS;
}

cl_int step_of_launch(cl_kernel clone, cl_device_id device, const Launch *range, Step **created) {
    Step *step = object_create(TAG_INTERNAL, sizeof *step, destroy_step);
    if (!step) object_release(clone);
    REQUIRE_ALLOCATED(step);
    step->kernel = clone;
    step->range = *range;
    step->is_complete = first_unset_argument(clone) == clone->signature->parameter_count;
    if (step->is_complete) TRY_OR_RELEASE(step, make_idle(step, device));
    *created = step;
    return CL_SUCCESS;
}

static void destroy_plan(void *object) {
    Plan *plan = object;
    if (plan->backend) plan->queue->context->operations->forget_plan(plan);
    for (size_t index = 0; index < plan->count; index++) object_drop(plan->steps[index]);
    object_drop(plan->queue);
}

Plan *plan_create(cl_command_queue queue, Step *const *steps, size_t count) {
    Plan *plan = object_create(TAG_INTERNAL, sizeof *plan + count * sizeof *steps, destroy_plan);
    if (!plan) return NULL;
    plan->queue = object_hold(queue);
    for (; plan->count < count; plan->count++) plan_replace(plan, plan->count, steps[plan->count]);
    return plan;
}

void plan_replace(Plan *plan, size_t index, Step *step) {
    Step *old = plan->steps[index];
    plan->incomplete += !step->is_complete - (old && !old->is_complete);
    plan->uses_pointers |= step->pointers.named != NULL;
    plan->steps[index] = object_hold(step);
    object_drop(old);
}

typedef struct {
    Command command;
    Plan *plan; /* held */
} Replay;

/* Whether it has all that it needs, and needs nothing that only a queue gives. */
static bool can_run_here(Command *command) {
    if (command->work != WORK_LAUNCH) return true;
    LaunchCommand *launch = (LaunchCommand *)command;
    if (launch->signature->enqueues || !launch_refresh(launch)) return false;
    return !(launch->code->info.flags & (CODE_FLAG_MAY_WAIT | CODE_FLAG_DEEP_STACK));
}

/* It passes for the replay meanwhile, so that a thread that waits for that may help. */
static cl_int run_here(Command *command, const Command *replay) {
    command->event.queue = replay->event.queue;
    command->number = replay->number;
    cl_int status = replay->event.context->operations->perform(command);
    command->event.queue = NULL;
    return status;
}

static cl_int enqueue_rest(Replay *replay, size_t first) {
    const Plan *plan = replay->plan;
    for (size_t index = first; index < plan->count; index++) {
        Command *child;
        TRY(make_command(plan->steps[index], plan->queue->device, &child));
        cl_event last = NULL;
        TRY(enqueue_child(&replay->command, plan->queue, child,
                          (Waits){.event = index + 1 == plan->count ? &last : NULL}));
        if (last) event_expect(last), object_release(last);
    }
    return CL_COMPLETE;
}

static cl_int run_replay(Command *self) {
    Replay *replay = (Replay *)self;
    /* The checker and the profiler follow commands through their queues. */
    if (!self->event.context->operations->perform || is_checking() || profile_enabled()) return enqueue_rest(replay, 0);
    for (size_t index = 0; index < replay->plan->count; index++) {
        Step *step = replay->plan->steps[index];
        Command *command = atomic_exchange_explicit(&step->idle, NULL, memory_order_acquire);
        if (!command) return enqueue_rest(replay, index);
        bool runs_here = can_run_here(command);
        cl_int status = runs_here ? run_here(command, self) : CL_COMPLETE;
        atomic_store_explicit(&step->idle, command, memory_order_release);
        if (!runs_here) return enqueue_rest(replay, index);
        if (status != CL_COMPLETE) return status;
    }
    return CL_COMPLETE;
}

static bool steps_reach(const Command *replay, cl_mem allocation) {
    const Plan *plan = ((const Replay *)replay)->plan;
    for (size_t index = 0; index < plan->count; index++)
        if (pointer_use_reaches(&plan->steps[index]->pointers, allocation)) return true;
    return false;
}

static void dispose_replay(Command *command) {
    if (command->pointers.named) pointer_users_forget_steps(command);
    object_drop(((Replay *)command)->plan);
}

Command *replay_command(Plan *plan) {
    Replay *replay = command_create(CL_COMMAND_COMMAND_BUFFER_KHR, WORK_HOST, sizeof *replay);
    if (!replay) return NULL;
    replay->plan = object_hold(plan);
    replay->command.call = run_replay;
    replay->command.dispose = dispose_replay;
    if (plan->uses_pointers)
        replay->command.pointers = (PointerUse){.named = replay->command.memory, .steps_reach = steps_reach};
    return &replay->command;
}

Plan *plan_of(const Command *command) {
    bool is_replay = command->work == WORK_HOST && command->call == run_replay;
    return is_replay ? ((const Replay *)command)->plan : NULL;
}

static void give_back(Plan *plan, Command **commands, size_t count) {
    while (count--) atomic_store_explicit(&plan->steps[count]->idle, commands[count], memory_order_release);
}

void plan_give_back(Plan *plan, Command **commands) { give_back(plan, commands, plan->count); }

bool plan_borrow(Plan *plan, Command **commands) {
    for (size_t index = 0; index < plan->count; index++) {
        Command *command = commands[index] =
            atomic_exchange_explicit(&plan->steps[index]->idle, NULL, memory_order_acquire);
        if (!command || (command->work == WORK_LAUNCH && !launch_refresh((LaunchCommand *)command)))
            return give_back(plan, commands, index + (command != NULL)), false;
    }
    return true;
}

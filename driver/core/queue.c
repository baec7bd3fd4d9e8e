#include "core/queue.h"

#include <stdlib.h>

#include "core/application_calls.h"
#include "core/checker.h"
#include "core/default_queues.h"
#include "core/event.h"
#include "core/observers.h"
#include "core/pointer_users.h"
#include "core/profile.h"
#include "core/thread.h"

/* In an event's `dependents` or a command's `successor`: it is too late to wait. */
#define PASSED ((void *)1)

static void destroy_queue(void *handle) {
    cl_command_queue queue = handle;
    if (is_on_device(queue)) forget_default_queue(queue);
    if (queue->is_open) queue->context->operations->close_queue(queue);
    object_drop(queue->device);
    object_drop(queue->context);
}

cl_int queue_create(cl_context context, cl_device_id device, cl_bitfield flags, cl_command_queue *created) {
    cl_command_queue queue = object_create(TAG_QUEUE, sizeof *queue, destroy_queue);
    REQUIRE_ALLOCATED(queue);
    queue->context = object_hold(context);
    queue->device = object_hold(device);
    queue->flags = flags;
    queue->generation = process_generation();
    if (context->operations->open_queue) {
        TRY_OR_RELEASE(queue, context->operations->open_queue(queue));
        queue->is_open = true;
    }
    *created = queue;
    return CL_SUCCESS;
}

static bool is_in_order(cl_command_queue queue) { return !(queue->flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE); }

static void stamp(Command *command, int time) {
    if (command->event.timed && !command->event.times[time]) command->event.times[time] = now();
}

static void advance(Command *command, cl_int status) {
    /* Only a callback needs the ordering that event_set_status pays for. One that is missed here runs at the end. */
    if (atomic_load_explicit(&command->event.callbacks, memory_order_relaxed))
        event_set_status(&command->event, status);
    else
        atomic_store_explicit(&command->event.status, status, memory_order_release);
}

static void call_application(Errand *errand) {
    Command *command = (Command *)((char *)errand - offsetof(ApplicationCommand, errand));
    command_start(command);
    command_finish(command, command->call(command));
}

static void post_to_application(ApplicationCommand *self) {
    self->errand.run = call_application;
    if (!application_call_post(&self->errand))
        command_finish(&self->command, refuse(CL_OUT_OF_RESOURCES, "no thread can be started"));
}

/* A command may end inside `submit`, and free the next: a loop keeps the stack flat. */
static void submit(Command *command) {
    static _Thread_local struct {
        bool active;
        Command *waiting;
    } loop;
    command->next = loop.waiting;
    loop.waiting = command;
    if (loop.active) {
        command->at_once = command->blocking = false;
        return;
    }
    for (loop.active = true; (command = loop.waiting);) {
        loop.waiting = command->next;
        if (command->doomed) command->work = WORK_NONE;
        if (command->prepare && !command->doomed && !command->prepare(command)) continue;
        if (command->watch) checker->ready(command);
        stamp(command, TIME_SUBMITTED);
        advance(command, CL_SUBMITTED);
        if (command->calls_application && !command->doomed)
            post_to_application((ApplicationCommand *)command);
        else
            command->event.context->operations->submit(command);
    }
    loop.active = false;
}

void command_resume(Command *command) { submit(command); }

static void submit_first(Command *command) {
    if (command->busy) ++*command->busy;
    submit(command);
}

static void meet_dependency(Command *command) {
    if (atomic_fetch_sub(&command->unmet, 1) == 1) submit_first(command);
}

static void release_dependents(cl_event event) {
    for (Dependency *next = atomic_exchange(&event->dependents, PASSED), *dependency; (dependency = next);) {
        next = dependency->next;
        if (event->status < 0 && dependency->shares_failure) dependency->command->doomed = true;
        meet_dependency(dependency->command);
    }
}

/* Returns whether the dependency is in use. */
static bool depend(Command *command, cl_event event, Dependency *dependency, bool shares_failure) {
    *dependency = (Dependency){event->dependents, command, shares_failure};
    command->unmet++;
    while (dependency->next != PASSED && !has_ended(event))
        if (atomic_compare_exchange_weak(&event->dependents, &dependency->next, dependency)) return true;
    command->unmet--;
    if (event->status < 0 && shares_failure) command->doomed = true;
    return false;
}

void command_start(Command *command) {
    stamp(command, TIME_STARTED);
    advance(command, CL_RUNNING);
}

void command_issued(Command *command) {
    Command *successor = atomic_exchange(&command->successor, PASSED);
    if (successor && successor != PASSED) meet_dependency(successor);
}

bool is_issued(const Command *command) {
    return command->successor == PASSED && !has_ended(&command->event) && !command->doomed;
}

/* Streams order their work without the host, so a command need not wait for the end of one that is issued. */
static void follow(Command *command, cl_event event, Dependency *dependency, bool shares_failure) {
    Command *earlier = (Command *)event;
    cl_command_queue queue = command->event.queue;
    if (!event->queue || event->queue->device != queue->device || command->calls_application || !is_issued(earlier)) {
        if (depend(command, event, dependency, shares_failure)) event_expect(event);
    } else if (event->queue != queue) {
        *dependency = (Dependency){command->ahead, object_hold(earlier), shares_failure};
        command->ahead = dependency;
    }
}

static void leave_unordered(cl_command_queue queue, Command *command) {
    pthread_mutex_lock(&queue->lock);
    if (command->older) command->older->newer = command->newer;
    *(command->newer ? &command->newer->older : &queue->newest) = command->older;
    if (queue->barrier == command) queue->barrier = NULL;
    pthread_mutex_unlock(&queue->lock);
}

static void report_failure(Command *command, cl_int status) {
    command->event.queue->failure = status;
    if (!command->was_reported) context_post_notice(command->event.context, error_name(status));
}

static void write_times(const struct _cl_event *event, uint64_t times[2]) {
    times[0] = event->times[TIME_ENDED] - event->times[TIME_STARTED];
    times[1] = completion_time(event) - event->times[TIME_STARTED];
}

void command_capture_times(Command *command, uint64_t times[2]) {
    uint64_t *earlier = command->times_wanted;
    while (earlier != PASSED && !atomic_compare_exchange_weak(&command->times_wanted, &earlier, times)) {
    }
    if (earlier == PASSED) write_times(&command->event, times);
}

static void complete(Command *command, cl_int status) {
    cl_command_queue queue = command->event.queue;
    bool in_order = command->in_order;
    if (command->gate) stamp(command, TIME_COMPLETED);
    uint64_t *times = command->parent ? atomic_exchange(&command->times_wanted, PASSED) : NULL;
    if (times) write_times(&command->event, times);
    if (status < 0 && !command->parent) report_failure(command, status);
    if (command->was_reported && command->parent) command->parent->was_reported = true;
    /* Before the end, so that a release that follows a wait is the last one. */
    command_dispose(command);
    for (Dependency *each = command->ahead; each; each = each->next) object_drop(each->command);
    free(command->dependencies);

    event_set_status(&command->event, command->doomed ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : status);
    if (command->pointers.named) pointer_users_remove(command);
    if (!in_order)
        leave_unordered(queue, command);
    else if (atomic_compare_exchange_strong(&queue->last, &(Command *){command}, NULL))
        object_drop(command);
    else
        command_issued(command);
    release_dependents(&command->event);
    if (command->busy) --*command->busy;
    object_drop(command);
}

/* Notes the end of its own work or of a child. Returns whether that was the last. */
static bool leave_family(Command *head, cl_int status) {
    if (status < 0) atomic_compare_exchange_strong(&head->failure, &(int){CL_COMPLETE}, status);
    return atomic_fetch_sub(&head->children, 1) == 1;
}

void command_finish(Command *command, cl_int status) {
    if (command->watch) checker->ended(command);
    stamp(command, TIME_STARTED);
    stamp(command, TIME_ENDED);
    if (command->event.timed && status == CL_COMPLETE) profile_command(command);
    if (command->gate) {
        user_event_end(command->gate, status);
        object_release(command->gate);
        if (!leave_family(command, status)) return;
        status = command->failure;
    }
    for (Command *parent;; command = parent, status = parent->failure) {
        parent = command->parent;
        cl_int outcome = command->doomed ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : status;
        complete(command, status);
        if (!parent || !leave_family(parent, outcome)) return;
    }
}

bool user_event_end(cl_event event, cl_int status) {
    object_hold(event); /* a thread that sees the status may release the event at once */
    bool is_first = atomic_compare_exchange_strong(&event->status, &(int){CL_SUBMITTED}, status);
    if (is_first) {
        release_dependents(event);
        event_set_status(event, status); /* last, since callbacks run here and may wait for another thread */
    }
    object_drop(event);
    return is_first;
}

static cl_int check_waits(cl_command_queue queue, Waits waits) {
    REQUIRE(!waits.count == !waits.list, CL_INVALID_EVENT_WAIT_LIST, "the wait list and its length disagree");
    for (cl_uint index = 0; index < waits.count; index++) {
        cl_event awaited = waits.list[index];
        REQUIRE_HANDLE(awaited, CL_INVALID_EVENT_WAIT_LIST);
        REQUIRE(awaited->context == queue->context, CL_INVALID_CONTEXT, "event %u is another context's", index);
    }
    return CL_SUCCESS;
}

static cl_int reserve_dependencies(Command *command, size_t count) {
    if (!count) return CL_SUCCESS;
    command->dependencies = malloc(count * sizeof(Dependency));
    REQUIRE_ALLOCATED(command->dependencies);
    return CL_SUCCESS;
}

static cl_int join_in_order(cl_command_queue queue, Command *command, Waits waits) {
    TRY(reserve_dependencies(command, waits.count + command->calls_application));
    object_hold_unshared(&command->event.object);
    Command *previous = atomic_exchange(&queue->last, command);
    if (!previous) return CL_SUCCESS;
    /* No backend gets it, so none would keep it behind the work in a stream. */
    if (command->calls_application) follow(command, &previous->event, &command->dependencies[waits.count], false);
    command->unmet++;
    if (!atomic_compare_exchange_strong(&previous->successor, &(Command *){NULL}, command)) command->unmet--;
    object_drop(previous);
    return CL_SUCCESS;
}

static cl_int join_unordered(cl_command_queue queue, Command *command, Waits waits) {
    cl_uint type = command->event.type;
    bool after_all = (type == CL_COMMAND_MARKER || type == CL_COMMAND_BARRIER) && !waits.count;
    pthread_mutex_lock(&queue->lock);
    Command *first = after_all ? queue->newest : queue->barrier;
    size_t count = first != NULL;
    /* A command that is after all others stands for them. */
    for (Command *other = first; after_all && other && !other->after_all && other->older; other = other->older) count++;

    cl_int error = reserve_dependencies(command, waits.count + count);
    if (error == CL_SUCCESS) {
        for (size_t index = 0; index < count; index++, first = first->older)
            follow(command, &first->event, &command->dependencies[waits.count + index], false);
        command->after_all = after_all;
        command->number = queue->newest ? queue->newest->number + 1 : 0;
        command->older = queue->newest;
        if (queue->newest) queue->newest->newer = command;
        queue->newest = command;
        if (type == CL_COMMAND_BARRIER) queue->barrier = command;
    }
    pthread_mutex_unlock(&queue->lock);
    return error;
}

static bool is_idle(cl_command_queue queue) {
    Command *last = queue->last, *unordered = queue->newest;
    while (unordered && has_ended(&unordered->event)) unordered = unordered->older;
    return !unordered && (!last || has_ended(&last->event));
}

/* A fork may come between a command's end and its leaving the queue. */
static cl_int adopt_after_fork(cl_command_queue queue) {
    startup_lock();
    if (queue->generation != process_generation() && is_idle(queue)) {
        queue->last = queue->newest = queue->barrier = NULL;
        queue->lock = queue->checked_order = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        queue->generation = process_generation();
    }
    startup_unlock();
    REQUIRE(queue->generation == process_generation(), CL_INVALID_COMMAND_QUEUE,
            "the queue was busy when the process forked");
    return CL_SUCCESS;
}

static cl_int admit(cl_command_queue queue, Command *command, Waits waits) {
    REQUIRE_ALLOCATED(command);
    REQUIRE(!is_on_device(queue) || command->parent, CL_INVALID_COMMAND_QUEUE,
            "only kernels use a queue on the device");
    TRY(check_waits(queue, waits));
    return queue->generation != process_generation() ? adopt_after_fork(queue) : CL_SUCCESS;
}

static inline cl_int join(cl_command_queue queue, Command *command, Waits waits) {
    command->event.context = queue->context;
    command->event.queue = object_hold(queue);
    bool is_reachable = waits.event || command->parent; /* or else nobody can ask for its times */
    command->event.timed = (queue->flags & CL_QUEUE_PROFILING_ENABLE && is_reachable) || profile_enabled();
    bool is_observed = !command->parent && (is_in_block || profile_enabled() || is_checking());
    command->busy = is_observed ? &busy_commands[open_batch % BATCH_COUNT] : NULL;
    command->in_order = is_in_order(queue);
    stamp(command, TIME_QUEUED);
    atomic_init(&command->unmet, 1);
    /* This hold lasts until the command ends. The reference that it was created with is the enqueueing call's. */
    object_hold_unshared(&command->event.object);
    cl_int error = (command->in_order ? join_in_order : join_unordered)(queue, command, waits);
    if (error != CL_SUCCESS) return object_drop(command), error;
    pointer_users_consider(command, queue->context);
    if (command->pointers.named) pointer_users_add(command);

    for (cl_uint index = 0; index < waits.count; index++)
        follow(command, waits.list[index], &command->dependencies[index], true);
    return CL_SUCCESS;
}

static cl_int join_checked(cl_command_queue queue, Command *command, Waits waits, bool blocking) {
    pthread_mutex_lock(&queue->checked_order);
    cl_int error = join(queue, command, waits);
    if (error == CL_SUCCESS) checker->enqueued(command, waits.count, waits.list, blocking);
    pthread_mutex_unlock(&queue->checked_order);
    return error;
}

static cl_int take_failure(cl_command_queue queue) {
    cl_int failure = queue->failure ? atomic_exchange(&queue->failure, 0) : CL_SUCCESS;
    REQUIRE(failure == CL_SUCCESS, failure, "a command of this queue failed");
    return CL_SUCCESS;
}

static cl_int await_command(cl_command_queue queue, Command *command) {
    cl_int status = event_wait(&command->event), failure = take_failure(queue);
    /* PyOpenCL repeats a transfer that says it lacks resources, and would then return stale data without an error. */
    bool is_good_transfer = status == CL_COMPLETE && command->event.type != CL_COMMAND_MARKER;
    if (failure != CL_SUCCESS) return is_good_transfer ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : failure;
    REQUIRE(status == CL_COMPLETE, status, "the command or one in its wait list failed");
    return CL_SUCCESS;
}

cl_int enqueue(cl_command_queue queue, Command *command, Waits waits, bool blocking) {
    if (queue->recorded) {
        REQUIRE_ALLOCATED(command);
        *queue->recorded = command;
        return CL_SUCCESS;
    }
    cl_int error = admit(queue, command, waits);
    if (error == CL_SUCCESS)
        error = is_checking() && is_cpu(queue->device) ? join_checked(queue, command, waits, blocking)
                                                       : join(queue, command, waits);
    if (error != CL_SUCCESS) {
        command_discard(command);
        return error;
    }
    if (command->unmet == 1 || atomic_fetch_sub(&command->unmet, 1) == 1) {
        command->at_once = true;
        command->blocking = blocking;
        submit_first(command);
    }
    if (blocking) error = await_command(queue, command);
    if (waits.event && error == CL_SUCCESS && is_checking()) checker->handed_out(command);
    if (waits.event && error == CL_SUCCESS)
        *waits.event = &command->event;
    else
        object_release(command);
    return error;
}

cl_int queue_finish(cl_command_queue queue) {
    /* From the marker, a checker learns what the host has waited for. */
    if (queue->last || !is_in_order(queue) || is_checking())
        TRY(enqueue(queue, empty_command(CL_COMMAND_MARKER), (Waits){0}, true));
    callbacks_await(&queue->event_callbacks, &queue->event_callbacks);
    callbacks_await(&queue->context->callbacks, &queue->context->callbacks);
    return take_failure(queue);
}

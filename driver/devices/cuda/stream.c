/* A queue is a CUDA stream, and a list of the commands that have not ended.
 *
 * Recording a CUDA event costs a third of a launch, so most commands have none. They end in batches: when a thread
 * that waits has synchronised with the stream, or when the queue's watcher sees that the GPU has passed a marker.
 * Work that needs the host is deferred: it stays out of the stream, and runs when all before it have ended.
 */
#include <stdlib.h>

#include "core/hot_variants.h"
#include "core/speed.h"
#include "core/thread.h"
#include "devices/cuda/stream.h"

enum {
    SIGNAL_PATIENCE = 100000,
    SHORTEST_NAP = 10000,
    URGENT_NAP = 200000,
    LONGEST_NAP = 1000000,
    IDLE_NAPS = 100,
    BUSY_NAPS = 20, /* between two looks at a queue that is being filled */
};

static struct {
    _Alignas(64) _Atomic uint64_t submitted;
    _Alignas(64) _Atomic uint64_t ended;
} progress; /* of all streams together */
static _Thread_local unsigned retirements_here;

static Stream *stream_of(Command *command) { return command->event.queue->backend; }
static void lock(Stream *stream) { pthread_mutex_lock(&stream->lock); }
static void unlock(Stream *stream) { pthread_mutex_unlock(&stream->lock); }

static cl_int conclude(Stream *stream, Command *command, CUresult result, uint64_t busy) {
    Ticket *own = ticket(command);
    if (own->failure) result = own->failure;
    if (own->deferred && !result) {
        command_start(command);
        if (command->work == WORK_HOST) return command->call(command);
        uint64_t start = now();
        gpu_enter(stream->gpu);
        result = run_deferred(stream, command);
        gpu_leave();
        busy = now() - start;
    } else if (!result && own->marker && own->marker->start) {
        gpu_enter(stream->gpu);
        read_times(stream, command, &own->marker);
        gpu_leave();
        busy = command->event.times[TIME_ENDED] - command->event.times[TIME_STARTED];
    }
    if (result) return cuda_command_failure(command->event.context, result);
    if (command->work != WORK_LAUNCH) return CL_COMPLETE;
    LaunchCommand *launch = (LaunchCommand *)command;
    launch_record_speed(launch, launch->code, busy, launch->items);
    launch_account(launch, launch->code, busy, 0);
    return CL_COMPLETE;
}

static bool can_retire(Stream *stream) {
    Command *oldest = stream->oldest;
    return oldest && (ticket(oldest)->number <= stream->passed || ticket(oldest)->deferred || stream->fault);
}

/* The lock is free meanwhile, and taken only once for all, so that a thread that is enqueueing does not contend. */
static void retire_batch(Stream *stream) {
    Command *next = stream->oldest;
    uint64_t count = 0, passed = stream->passed, time = now();
    for (; can_retire(stream); count++) stream->oldest = stream->oldest->next;
    if (!stream->oldest) stream->newest = NULL;
    uint64_t share = (time - stream->busy_since) / count;
    stream->busy_since = time;
    CUresult fault = stream->fault;
    Marker *used = NULL;
    unlock(stream);
    for (uint64_t left = count; left; left--) {
        Command *command = next;
        next = command->next;
        cl_int status = conclude(stream, command, ticket(command)->number <= passed ? CUDA_SUCCESS : fault, share);
        Marker *marker = ticket(command)->marker;
        if (marker) marker->next = used, used = marker;
        command_finish(command, status);
    }
    progress.ended += count;
    lock(stream);
    for (Marker *marker; (marker = used); put_marker(stream, marker)) used = marker->next;
}

/* Ends commands in their order, on one thread at a time. The caller has the lock, and a hold on the queue. */
static void retire(Stream *stream) {
    if (stream->retiring) return;
    stream->retiring = true, retirements_here++;
    while (can_retire(stream)) retire_batch(stream);
    stream->retiring = false, retirements_here--;
}

uint64_t streams_submitted(void) { return progress.submitted; }

bool streams_have_ended(uint64_t count) { return progress.ended >= count || retirements_here; }

/* A kernel that faults gives no signal, so this gives up before long. */
static void await_signal(Stream *stream) {
    _Atomic uint32_t *signal = stream->signal->signal;
    uint32_t goal = stream->signal->goal;
    uint64_t number = stream->signalled;
    unlock(stream);
    for (uint64_t end = now() + SIGNAL_PATIENCE; *signal != goal && now() < end;) spin_pause();
    bool has_come = *signal == goal;
    lock(stream);
    if (has_come)
        stream->passed = MAX(stream->passed, number);
    else if (stream->signalled == number)
        stream->signalled = 0;
}

/* Learns of the GPU's progress up to a command, or beyond. It returns whether there was any. The lock is as above. */
static bool observe(Stream *stream, Command *from, bool waits) {
    Command *marked = from;
    while (marked->next && !ticket(marked)->marker) marked = marked->next;
    uint64_t number = ticket(marked)->number;
    gpu_enter(stream->gpu);
    CUresult result = waits || marked->next ? CUDA_SUCCESS : mark_newest(stream);
    /* A marker that another thread uses again meanwhile only makes the wait longer. */
    CUevent event = ticket(marked)->marker ? ticket(marked)->marker->end : NULL;
    unlock(stream);
    if (!result && !waits) result = cuda.cuEventQuery(event);
    if (!result && waits) result = event ? cuda.cuEventSynchronize(event) : cuda.cuStreamSynchronize(stream->handle);
    gpu_leave();
    lock(stream);
    if (result == CUDA_SUCCESS)
        stream->passed = MAX(stream->passed, number);
    else if (result != CUDA_ERROR_NOT_READY)
        stream->fault = result;
    return result != CUDA_ERROR_NOT_READY;
}

static bool is_urgent(Stream *stream) { return stream->oldest && ticket(stream->oldest)->number <= stream->urgent; }

static void wake_watcher(Stream *stream) {
    stream->sleeping = false;
    stream->alarm++;
    futex_wake(&stream->alarm, 1);
}

/* Returns whether any command has ended. */
static bool look(Stream *stream) {
    cl_command_queue queue = object_hold(stream->queue);
    bool progressed = can_retire(stream) || observe(stream, stream->oldest, false);
    retire(stream);
    unlock(stream);
    object_drop(queue);
    lock(stream);
    return progressed;
}

/* Ends the commands that no thread waits for, so that callbacks run and memory is freed. */
static void *watch(void *argument) {
    HIDE_FROM_SANITISER();
    Stream *stream = argument;
    uint64_t nap = SHORTEST_NAP, seen = 0;
    lock(stream);
    for (unsigned idle = 0, turn = 0; !stream->closed;) {
        uint32_t alarm = stream->alarm;
        idle = stream->oldest ? 0 : idle + 1;
        bool is_attended = stream->waiters || (stream->submitted != seen && ++turn % BUSY_NAPS);
        bool is_needed = stream->oldest && !stream->retiring && (is_urgent(stream) || !is_attended);
        seen = stream->submitted;
        if (is_needed && look(stream) && is_urgent(stream)) {
            nap = SHORTEST_NAP;
            continue;
        }
        nap = is_urgent(stream) ? MIN(nap * 2, (uint64_t)URGENT_NAP) : SHORTEST_NAP;
        stream->sleeping = idle > IDLE_NAPS;
        uint64_t timeout = stream->sleeping ? 0 : is_urgent(stream) ? nap : LONGEST_NAP;
        unlock(stream);
        futex_wait(&stream->alarm, alarm, timeout);
        lock(stream);
    }
    unlock(stream);
    free(stream);
    return NULL;
}

static void hurry(Stream *stream, Command *command) {
    stream->urgent = MAX(stream->urgent, (uint64_t)ticket(command)->number);
    if (command == stream->newest && !ticket(command)->deferred) mark_newest(stream);
    wake_watcher(stream);
}

void stream_submit(Command *command) {
    Stream *stream = stream_of(command);
    gpu_enter(stream->gpu);
    bool deferred = needs_host(command);
    lock(stream);
    Ticket *own = ticket(command);
    own->number = ++stream->submitted;
    own->deferred = deferred;
    progress.submitted++;
    if (deferred)
        stream->follows_kernel = false;
    else
        own->failure = issue(stream, command);
    bool is_issued = !deferred && !own->failure;
    if (!stream->newest) {
        stream->busy_since = now();
        if (command->work == WORK_NONE && !own->marker) stream->passed = own->number;
    }
    command->next = NULL;
    *(stream->newest ? &stream->newest->next : &stream->oldest) = command;
    stream->newest = command;
    if (own->expected || (!is_issued && !command->blocking))
        hurry(stream, command);
    else if (stream->sleeping)
        wake_watcher(stream);
    /* Under the lock, since it may end at any time after. The next command is submitted only when this call is over. */
    if (is_issued) command_issued(command);
    unlock(stream);
    gpu_leave();
}

void stream_expect(Command *command) {
    Stream *stream = stream_of(command);
    gpu_enter(stream->gpu);
    lock(stream);
    if (!ticket(command)->expected && ticket(command)->number) hurry(stream, command);
    ticket(command)->expected = true;
    unlock(stream);
    gpu_leave();
}

void stream_assist(Command *command) {
    Stream *stream = stream_of(command);
    lock(stream);
    stream->waiters++;
    while (!has_ended(&command->event) && stream->oldest) {
        uint64_t number = ticket(command)->number;
        if (!can_retire(stream)) {
            if (number && number < ticket(stream->oldest)->number) break;
            if (number && number <= stream->signalled)
                await_signal(stream);
            else
                observe(stream, number ? command : stream->newest, true);
        } else if (stream->retiring) {
            break;
        }
        retire(stream);
    }
    stream->waiters--;
    unlock(stream);
    if (!has_ended(&command->event)) stream_expect(command);
}

cl_int stream_open(cl_command_queue queue) {
    Stream *stream = calloc(1, sizeof *stream);
    REQUIRE_ALLOCATED(stream);
    stream->queue = queue;
    gpu_enter(stream->gpu = gpu_of(queue->device));
    CUresult result = cuda.cuStreamCreate(&stream->handle, CU_STREAM_NON_BLOCKING);
    if (!result && !thread_start("cruller-gpu", watch, stream)) {
        cuda.cuStreamDestroy(stream->handle);
        result = CUDA_ERROR_OUT_OF_MEMORY;
    }
    gpu_leave();
    if (result) return free(stream), cuda_failure(queue->context, result, "creating a queue");
    for (Signal *signal = stream->gpu->signals; !stream->signal && signal < stream->gpu->signals + SIGNAL_COUNT;
         signal++)
        if (!atomic_exchange(&signal->is_taken, true)) stream->signal = signal;
    queue->backend = stream;
    return CL_SUCCESS;
}

void stream_close(cl_command_queue queue) {
    Stream *stream = queue->backend;
    gpu_enter(stream->gpu);
    free_markers(stream->spare), free_markers(stream->spare_timed), free_markers(stream->clock);
    if (stream->print_buffer) cuda.cuMemFree(stream->print_buffer);
    cuda.cuStreamDestroy(stream->handle);
    gpu_leave();
    lock(stream);
    if (stream->signal) stream->signal->is_taken = false;
    stream->closed = true;
    wake_watcher(stream);
    unlock(stream);
}

/* A queue is a CUDA stream, and a list of the commands that have not ended.
 *
 * Recording a CUDA event costs a third of a launch, so most commands have none. They end in batches: when a thread
 * that waits has synchronised with the stream, or when the queue's watcher sees that the GPU has passed a marker.
 * Work that needs the host is deferred: it stays out of the stream, and runs when all before it have ended.
 * A command waits for one of another stream on the GPU, and has that one ended first.
 */
#include <sched.h>
#include <stdlib.h>

#include "core/replay.h"
#include "core/thread.h"
#include "core/trials.h"
#include "devices/cuda/stream.h"

enum {
    SIGNAL_PATIENCE = 100000,
    SHORTEST_NAP = 10000,
    URGENT_NAP = 200000,
    LONGEST_NAP = 1000000,
    IDLE_NAPS = 100,
    BUSY_NAPS = 20,           /* between two looks at a queue that is being filled */
    MOST_FAILED_LOOKS = 2000, /* each a longest nap apart. After that, CUDA is taken to be lost */
    SAMPLE_OVERHEAD = 5000,
};

static struct {
    _Alignas(64) _Atomic uint64_t submitted;
    _Alignas(64) _Atomic uint64_t ended;
} progress; /* of all streams together */
static _Thread_local unsigned retirements_here;

static Stream *stream_of(Command *command) { return command->event.queue->backend; }
static void lock(Stream *stream) { pthread_mutex_lock(&stream->lock); }
static void unlock(Stream *stream) { pthread_mutex_unlock(&stream->lock); }

static void rest(uint64_t time) { futex_wait(&(uint32_t){0}, 0, time); }
static void retire(Stream *stream, uint64_t last);

/* The GPU is past it, or has failed. Its stream is retired no further, as later commands may wait for the caller's. */
static void end_elsewhere(Command *earlier, CUresult fault) {
    Stream *stream = stream_of(earlier);
    while (!has_ended(&earlier->event)) {
        lock(stream);
        if (fault) stream->fault = stream->fault ?: fault;
        if (!fault) stream->passed = MAX(stream->passed, (uint64_t)ticket(earlier)->number);
        bool is_taken = stream->retiring;
        retire(stream, ticket(earlier)->number);
        unlock(stream);
        if (is_taken) sched_yield();
    }
}

static cl_int report_failure(Command *command, CUresult result) {
    Failure failure = cuda_describe(result, "a command on the GPU");
    context_post_notice(command->event.context, failure.text);
    command->was_reported = true;
    return refuse(CL_OUT_OF_RESOURCES, "%s", failure.text);
}

static CUresult run_on_host(Stream *stream, Command *command, uint64_t *busy) {
    ENTER_GPU(stream->channel.attachment);
    uint64_t start = now();
    CUresult result = run_deferred(stream, command);
    *busy = now() - start;
    return result;
}

static uint64_t measure(Stream *stream, Command *command) {
    ENTER_GPU(stream->channel.attachment);
    if (!command->event.timed) return time_taken(ticket(command)->marker);
    read_times(stream, command, &ticket(command)->marker);
    return command->event.times[TIME_ENDED] - command->event.times[TIME_STARTED];
}

static cl_int conclude(Stream *stream, Command *command, CUresult result, uint64_t busy) {
    Ticket *own = ticket(command);
    for (Dependency *each = command->ahead; each && !own->failure; each = each->next)
        end_elsewhere(each->command, result);
    if (own->failure) result = own->failure;
    bool is_measured = own->deferred || (own->marker && own->marker->start);
    if (own->deferred && !result) {
        command_start(command);
        if (command->work == WORK_HOST) return command->call(command);
        result = run_on_host(stream, command, &busy);
    } else if (!result && is_measured) {
        busy = measure(stream, command);
    }
    if (own->is_sample) trial_end_sample(((LaunchCommand *)command)->code, busy, SAMPLE_OVERHEAD);
    if (result) return report_failure(command, result);
    plan_of(command) ? account_steps(plan_of(command), busy) : account_launch(command, busy, is_measured);
    return CL_COMPLETE;
}

static bool can_retire(Stream *stream) {
    Command *oldest = stream->oldest;
    if (!oldest) return false;
    return ticket(oldest)->number <= stream->passed || (ticket(oldest)->deferred && !oldest->ahead) || stream->fault;
}

/* The lock is free meanwhile, and taken only once for all, so that a thread that is enqueueing does not contend. */
static void retire_batch(Stream *stream, uint64_t last) {
    Command *next = stream->oldest;
    uint64_t count = 0, expected = 0, passed = stream->passed, time = now();
    for (; can_retire(stream) && ticket(stream->oldest)->number <= last; count++) {
        expected += expected_time(stream->oldest);
        stream->oldest = stream->oldest->next;
    }
    if (!stream->oldest) stream->newest = NULL;
    uint64_t taken = time - stream->busy_since;
    stream->busy_since = time;
    CUresult fault = stream->fault;
    Marker *used = NULL;
    unlock(stream);
    for (uint64_t left = count; left; left--) {
        Command *command = next;
        next = command->next;
        uint64_t share = MIN((uint64_t)((unsigned __int128)taken * expected_time(command) / expected), taken);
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
static void retire(Stream *stream, uint64_t last) {
    if (stream->retiring) return;
    stream->retiring = true, retirements_here++;
    while (can_retire(stream) && ticket(stream->oldest)->number <= last) retire_batch(stream, last);
    stream->retiring = false, retirements_here--;
}

uint64_t streams_submitted(void) { return progress.submitted; }

bool streams_have_ended(uint64_t count) { return progress.ended >= count || retirements_here; }

/* A kernel that faults gives no signal, so this gives up before long. */
static void await_signal(Stream *stream) {
    ENTER_GPU(stream->channel.attachment);
    if (cuda_context_is_gone) return (void)(stream->signalled = 0);
    _Atomic uint32_t *signal = stream->signal.word;
    uint32_t goal = stream->signal.goal;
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
    ENTER_GPU(stream->channel.attachment);
    CUresult result = waits || marked->next ? CUDA_SUCCESS : mark_newest(stream);
    /* A marker that another thread uses again meanwhile only makes the wait longer. */
    CUevent event = ticket(marked)->marker ? ticket(marked)->marker->end : NULL;
    unlock(stream);
    if (!result && !waits) result = CUDA(cuEventQuery(event));
    if (!result && waits)
        result = event ? CUDA(cuEventSynchronize(event)) : CUDA(cuStreamSynchronize(stream->channel.handle));
    bool tells_nothing = result && result != CUDA_ERROR_NOT_READY && !cuda_is_sticky(result);
    if (tells_nothing) rest(LONGEST_NAP);
    lock(stream);
    stream->failed_looks = tells_nothing ? stream->failed_looks + 1 : 0;
    if (result == CUDA_SUCCESS) stream->passed = MAX(stream->passed, number);
    if (cuda_is_sticky(result) || stream->failed_looks > MOST_FAILED_LOOKS) stream->fault = result;
    return result == CUDA_SUCCESS || stream->fault;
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
    retire(stream, UINT64_MAX);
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

static CUresult hold_behind(CUstream other, Command *earlier) {
    Stream *stream = stream_of(earlier);
    ENTER_GPU(stream->channel.attachment);
    lock(stream);
    CUresult result = hold_back(other, stream, earlier);
    unlock(stream);
    return result;
}

cl_int stream_hold_other(void *other, Command *command) {
    CUresult result = hold_behind(other, command);
    return result ? cuda_failure(command->event.context, result, "having a stream wait") : CL_SUCCESS;
}

void stream_submit(Command *command) {
    Stream *stream = stream_of(command);
    ENTER_GPU(stream->channel.attachment);
    CUresult result = CUDA_SUCCESS;
    for (Dependency *each = command->ahead; each && !result; each = each->next)
        result = hold_behind(stream->channel.handle, each->command);
    Plan *plan = plan_of(command);
    Command **steps = plan ? borrow_steps(plan) : NULL;
    bool deferred = !steps && needs_host(command);
    lock(stream);
    Ticket *own = ticket(command);
    own->number = ++stream->submitted;
    own->deferred = deferred;
    progress.submitted++;
    if (deferred || command->ahead) stream->channel.follows_kernel = false;
    own->failure = result || deferred ? result : issue(stream, command, steps);
    if (steps) give_steps_back(plan, steps);
    bool is_in_stream = !deferred && !own->failure;
    if (!stream->newest) {
        stream->busy_since = now();
        if (only_keeps_order(command) && !own->marker && !stream->fault) stream->passed = own->number;
    }
    command->next = NULL;
    *(stream->newest ? &stream->newest->next : &stream->oldest) = command;
    stream->newest = command;
    if (own->expected || (!is_in_stream && !command->blocking))
        hurry(stream, command);
    else if (stream->sleeping)
        wake_watcher(stream);
    /* Under the lock, since it may end at any time after. The next command is submitted only when this call is over. */
    if (is_in_stream) command_issued(command);
    unlock(stream);
}

void stream_expect(Command *command) {
    Stream *stream = stream_of(command);
    ENTER_GPU(stream->channel.attachment);
    lock(stream);
    if (!ticket(command)->expected && ticket(command)->number) hurry(stream, command);
    ticket(command)->expected = true;
    unlock(stream);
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
        retire(stream, UINT64_MAX);
    }
    stream->waiters--;
    unlock(stream);
    if (!has_ended(&command->event)) stream_expect(command);
}

static CUresult furnish(Stream *stream) {
    Channel *channel = &stream->channel;
    ENTER_GPU(channel->attachment);
    CUDA_TRY(CUDA(cuStreamCreate(&channel->handle, CU_STREAM_NON_BLOCKING)));
    CUDA_TRY(take_counters(channel->attachment, channel->handle, &channel->counters));
    CUDA_TRY(take_block(channel->attachment, STORAGE_HOST, sizeof *stream->signal.word, (void **)&stream->signal.word));
    *stream->signal.word = 0, stream->has_signal = true;
    return thread_start("cruller-gpu", watch, stream) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static void empty(Stream *stream) {
    Attachment *attachment = stream->channel.attachment;
    ENTER_GPU(attachment);
    free_markers(stream->spare), free_markers(stream->spare_timed), free_markers(stream->clock);
    give_block(attachment, (Block){stream->print_buffer, PRINT_BUFFER_BYTES, STORAGE_DEVICE});
    give_block(attachment, (Block){(void *)stream->signal.word, sizeof *stream->signal.word, STORAGE_HOST});
    give_counters(attachment, stream->channel.counters);
    if (stream->channel.handle) CUDA(cuStreamDestroy(stream->channel.handle));
}

cl_int stream_open(cl_command_queue queue) {
    Stream *stream = calloc(1, sizeof *stream);
    REQUIRE_ALLOCATED(stream);
    stream->queue = queue;
    stream->channel.attachment = attachment_of(queue->context, queue->device);
    CUresult result = furnish(stream);
    if (result) return empty(stream), free(stream), cuda_failure(queue->context, result, "creating a queue");
    queue->backend = stream;
    return CL_SUCCESS;
}

void stream_close(cl_command_queue queue) {
    Stream *stream = queue->backend;
    empty(stream);
    lock(stream);
    stream->closed = true;
    wake_watcher(stream);
    unlock(stream);
}

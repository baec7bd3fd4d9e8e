/* Puts commands in a stream, with the CUDA events that mark and time them. */
#include <stdlib.h>

#include "core/memory.h"
#include "core/replay.h"
#include "core/speed.h"
#include "core/thread.h"
#include "core/trials.h"
#include "devices/cuda/stream.h"

enum {
    LONG_COMMAND = 200000, /* nanoseconds: no wait for an earlier command lasts this one out as well */
    TIMED_LAUNCH_PERIOD = 256,
    LONG_COPY_BYTES = 1 << 20,
};

void free_markers(Marker *list) {
    for (Marker *marker; (marker = list); free(marker)) {
        list = marker->next;
        if (marker->start) CUDA(cuEventDestroy(marker->start));
        if (marker->end) CUDA(cuEventDestroy(marker->end));
    }
}

void put_marker(Stream *stream, Marker *marker) {
    Marker **spare = marker->start ? &stream->spare_timed : &stream->spare;
    marker->next = *spare;
    *spare = marker;
}

static CUresult take_marker(Stream *stream, Command *command, bool timed) {
    Marker **spare = timed ? &stream->spare_timed : &stream->spare, *marker = *spare;
    if (marker) {
        *spare = marker->next;
    } else {
        if (!(marker = calloc(1, sizeof *marker))) return CUDA_ERROR_OUT_OF_MEMORY;
        CUresult result = CUDA(cuEventCreate(&marker->end, timed ? 0 : CU_EVENT_DISABLE_TIMING));
        if (!result && timed) result = CUDA(cuEventCreate(&marker->start, 0));
        if (result) return free_markers(marker), result;
    }
    marker->next = NULL;
    ticket(command)->marker = marker;
    return CUDA_SUCCESS;
}

/* A marker that was not recorded would speak of an earlier command. */
static CUresult record(Stream *stream, Command *command, CUevent event) {
    stream->channel.follows_kernel = false;
    CUresult result = CUDA(cuEventRecord(event, stream->channel.handle));
    if (result) put_marker(stream, ticket(command)->marker), ticket(command)->marker = NULL;
    return result;
}

CUresult mark_newest(Stream *stream) {
    if (!stream->newest || ticket(stream->newest)->marker) return CUDA_SUCCESS;
    CUDA_TRY(take_marker(stream, stream->newest, false));
    return record(stream, stream->newest, ticket(stream->newest)->marker->end);
}

CUresult hold_back(CUstream other, Stream *stream, Command *command) {
    if (stream->fault || ticket(command)->number <= stream->passed) return stream->fault;
    while (command->next && !ticket(command)->marker) command = command->next;
    if (!command->next) CUDA_TRY(mark_newest(stream));
    return CUDA(cuStreamWaitEvent(other, ticket(command)->marker->end, 0));
}

static uint64_t nanoseconds_between(CUevent first, CUevent second) {
    float milliseconds = 0;
    CUDA(cuEventElapsedTime(&milliseconds, first, second));
    return milliseconds > 0 ? milliseconds * 1e6 : 0;
}

uint64_t time_taken(const Marker *marker) { return nanoseconds_between(marker->start, marker->end); }

/* CUDA gives only intervals. A command in an idle stream starts when it is issued, and the others follow from that. */
void read_times(Stream *stream, Command *command, Marker **marker) {
    uint64_t *times = command->event.times, start = MAX((*marker)->issued, times[TIME_SUBMITTED]), latest = now();
    if (!(*marker)->issued && stream->clock)
        start = MAX(start, stream->clock_time + nanoseconds_between(stream->clock->end, (*marker)->start));
    start = MAX(start, stream->clock_time);
    times[TIME_STARTED] = MIN(start, latest);
    times[TIME_ENDED] = stream->clock_time = MIN(start + time_taken(*marker), latest);
    Marker *previous = stream->clock;
    stream->clock = *marker;
    *marker = previous;
}

static bool is_long(Command *command) {
    const LaunchCommand *launch = (LaunchCommand *)command;
    if (command->work == WORK_LAUNCH) /* one that waits may do so for whoever waits for the command before it */
        return launch->code->info.flags & CODE_FLAG_MAY_WAIT || launch_estimate(launch) > LONG_COMMAND;
    return command->work == WORK_COPY ? copied_bytes((CopyCommand *)command) > LONG_COPY_BYTES
                                      : plan_of(command) != NULL;
}

/* A program that goes on after a read or a marker will wait for that alone, to keep the GPU busy meanwhile. */
static bool will_be_awaited(const Command *command) {
    if (command->work != WORK_COPY) return command->event.type == CL_COMMAND_MARKER;
    return !command->memory[0] || host_reaches(command->memory[0]->storage);
}

/* A launch into an idle stream is often waited for at once, so it is asked for a signal. */
static CUresult issue_kernel(Stream *stream, LaunchCommand *launch) {
    Signal *signal = stream->has_signal && !stream->newest ? &stream->signal : NULL;
    uint32_t goal = stream->signal.goal;
    CUresult result = issue_launch(&stream->channel, launch, launch->code, signal);
    if (stream->signal.goal != goal) stream->signalled = stream->submitted;
    /* Some of its parts may have counted themselves, so the signal is of no further use. */
    if (signal && result) stream->has_signal = false, stream->signalled = 0;
    return result;
}

/* The code in which a launch is to be timed for its kernel's trials, or NULL. */
static const LoadedCode *sampled_code(Command *command) {
    if (command->work != WORK_LAUNCH) return NULL;
    LaunchCommand *launch = (LaunchCommand *)command;
    const LoadedCode *challenger = trial_challenger(launch, launch->code);
    uint64_t estimate = challenger ? launch_estimate(launch) : UINT64_MAX;
    return estimate == UINT64_MAX ? NULL : trial_begin_sample(launch->code, challenger, launch->items, estimate);
}

/* Commands end in batches, so a kernel's own speed is learnt from a few of its launches: often at first. */
static bool is_due_for_timing(Command *command) {
    if (command->work != WORK_LAUNCH) return false;
    atomic_uint *launches = &((LaunchCommand *)command)->variants->speeds[0].launches;
    unsigned count = atomic_fetch_add_explicit(launches, 1, memory_order_relaxed) + 1;
    return count % TIMED_LAUNCH_PERIOD == 0 || __builtin_popcount(count) == 1;
}

static CUresult issue_any(Stream *stream, Command *command, Command **steps, const LoadedCode *sampled) {
    if (sampled) return issue_launch(&stream->channel, (LaunchCommand *)command, sampled, NULL);
    return steps ? issue_steps(&stream->channel, plan_of(command), steps) : issue_work(&stream->channel, command);
}

static CUresult start_timing(Stream *stream, Command *command) {
    CUDA_TRY(take_marker(stream, command, true));
    ticket(command)->marker->issued = stream->newest || command->ahead ? 0 : now();
    return record(stream, command, ticket(command)->marker->start);
}

/* A command does not fail for a timing that only we want. */
static CUresult issue_timed(Stream *stream, Command *command, Command **steps, const LoadedCode *sampled) {
    CUresult timing = start_timing(stream, command);
    if (timing && command->event.timed) return timing;
    CUresult result = issue_any(stream, command, steps, sampled);
    timing = timing ?: record(stream, command, ticket(command)->marker->end);
    return result ?: command->event.timed ? timing : CUDA_SUCCESS;
}

CUresult issue(Stream *stream, Command *command, Command **steps) {
    if (stream->newest && (will_be_awaited(stream->newest) || is_long(command))) mark_newest(stream);
    const LoadedCode *sampled = sampled_code(command);
    ticket(command)->is_sample = sampled != NULL;
    if (command->event.timed || sampled || is_due_for_timing(command))
        return issue_timed(stream, command, steps, sampled);
    if (command->work == WORK_LAUNCH) return issue_kernel(stream, (LaunchCommand *)command);
    if (only_keeps_order(command) && stream->signalled && stream->signalled + 1 == stream->submitted)
        stream->signalled++;
    return issue_any(stream, command, steps, NULL);
}

CUresult run_deferred(Stream *stream, Command *command) {
    Channel channel = {stream->channel.attachment, stream->channel.handle, .counters = stream->channel.counters};
    CopyCommand *copy = (CopyCommand *)command;
    if (command->work == WORK_LAUNCH)
        return launch_and_print(&channel, (LaunchCommand *)command, &stream->print_buffer);
    if (is_contiguous(copy->source, copy->size) && is_contiguous(copy->destination, copy->size))
        return copy_and_wait(channel.attachment, copy->destination.address, copy->source.address, copied_bytes(copy));
    CUDA_TRY(issue_work(&channel, command));
    return CUDA(cuStreamSynchronize(channel.handle));
}

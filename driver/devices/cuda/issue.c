/* Puts commands in a stream, with the CUDA events that mark and time them. */
#include <stdlib.h>

#include "core/speed.h"
#include "core/thread.h"
#include "devices/cuda/stream.h"

enum {
    LONG_COMMAND = 200000, /* nanoseconds: no wait for an earlier command lasts this one out as well */
    LONG_COPY_BYTES = 1 << 20,
    STAGED_BYTES = 64 << 10, /* CUDA takes this much pageable memory without waiting for the stream */
};

void free_markers(Marker *list) {
    for (Marker *marker; (marker = list); free(marker)) {
        list = marker->next;
        if (marker->start) cuda.cuEventDestroy(marker->start);
        if (marker->end) cuda.cuEventDestroy(marker->end);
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
        CUresult result = cuda.cuEventCreate(&marker->end, timed ? 0 : CU_EVENT_DISABLE_TIMING);
        if (!result && timed) result = cuda.cuEventCreate(&marker->start, 0);
        if (result) return free_markers(marker), result;
    }
    marker->next = NULL;
    ticket(command)->marker = marker;
    return CUDA_SUCCESS;
}

CUresult mark_newest(Stream *stream) {
    if (!stream->newest || ticket(stream->newest)->marker) return CUDA_SUCCESS;
    stream->follows_kernel = false;
    CUDA_TRY(take_marker(stream, stream->newest, false));
    return cuda.cuEventRecord(ticket(stream->newest)->marker->end, stream->handle);
}

static uint64_t nanoseconds_between(CUevent first, CUevent second) {
    float milliseconds = 0;
    cuda.cuEventElapsedTime(&milliseconds, first, second);
    return milliseconds > 0 ? milliseconds * 1e6 : 0;
}

/* CUDA gives only intervals. A command in an idle stream starts when it is issued, and the others follow from that. */
void read_times(Stream *stream, Command *command, Marker **marker) {
    uint64_t *times = command->event.times, start = MAX((*marker)->issued, times[TIME_SUBMITTED]), latest = now();
    if (!(*marker)->issued && stream->clock)
        start = MAX(start, stream->clock_time + nanoseconds_between(stream->clock->end, (*marker)->start));
    start = MAX(start, stream->clock_time);
    times[TIME_STARTED] = MIN(start, latest);
    times[TIME_ENDED] = stream->clock_time = MIN(start + nanoseconds_between((*marker)->start, (*marker)->end), latest);
    Marker *previous = stream->clock;
    stream->clock = *marker;
    *marker = previous;
}

static CUresult issue_work(Stream *stream, Command *command) {
    CopyCommand *copy = (CopyCommand *)command;
    switch (command->work) {
    case WORK_LAUNCH: return issue_launch(stream->gpu, stream->handle, (LaunchCommand *)command, false, NULL);
    case WORK_COPY: return issue_copy(stream->gpu, stream->handle, copy->destination, copy->source, copy->size);
    case WORK_FILL: return issue_fill(stream->gpu, stream->handle, (FillCommand *)command);
    default: return CUDA_SUCCESS;
    }
}

static size_t copied_bytes(const CopyCommand *copy) { return copy->size[0] * copy->size[1] * copy->size[2]; }

static bool is_long(Command *command) {
    if (command->work == WORK_LAUNCH) return launch_estimate((LaunchCommand *)command) > LONG_COMMAND;
    return command->work == WORK_COPY && copied_bytes((CopyCommand *)command) > LONG_COPY_BYTES;
}

/* A launch into an idle stream is often waited for at once, so it is asked for a signal. */
static CUresult issue_kernel(Stream *stream, LaunchCommand *launch) {
    Signal *signal = stream->newest ? NULL : stream->signal;
    uint32_t goal = signal ? signal->goal : 0;
    bool follows_kernel = stream->follows_kernel;
    stream->follows_kernel = true;
    CUresult result = issue_launch(stream->gpu, stream->handle, launch, follows_kernel, signal);
    if (signal && signal->goal != goal) stream->signalled = stream->submitted;
    /* Some of its parts may have counted themselves, so the signal is of no further use to any queue. */
    if (signal && result) stream->signal = NULL, stream->signalled = 0;
    return result;
}

CUresult issue(Stream *stream, Command *command) {
    if (stream->newest && is_long(command)) CUDA_TRY(mark_newest(stream));
    if (!command->event.timed && command->work == WORK_LAUNCH) return issue_kernel(stream, (LaunchCommand *)command);
    if (!command->event.timed && command->work == WORK_NONE) {
        if (stream->signalled && stream->signalled + 1 == stream->submitted) stream->signalled++;
        return CUDA_SUCCESS;
    }
    stream->follows_kernel = false;
    if (!command->event.timed) return issue_work(stream, command);
    CUDA_TRY(take_marker(stream, command, true));
    Marker *marker = ticket(command)->marker;
    marker->issued = stream->newest ? 0 : now();
    CUDA_TRY(cuda.cuEventRecord(marker->start, stream->handle));
    CUresult result = issue_work(stream, command);
    CUDA_TRY(cuda.cuEventRecord(marker->end, stream->handle));
    return result;
}

/* A copy of pageable memory would hold up the application until the stream is empty. */
bool needs_host(Command *command) {
    if (command->work == WORK_LAUNCH) return ((LaunchCommand *)command)->code->info.flags & CODE_FLAG_PRINTS;
    if (command->work != WORK_COPY) return command->work == WORK_HOST;
    CopyCommand *copy = (CopyCommand *)command;
    if (copied_bytes(copy) > STAGED_BYTES && is_pageable(copy->source.address)) return true;
    return is_pageable(copy->destination.address);
}

CUresult run_deferred(Stream *stream, Command *command) {
    CopyCommand *copy = (CopyCommand *)command;
    if (command->work == WORK_LAUNCH)
        return launch_and_print(stream->gpu, stream->handle, (LaunchCommand *)command, &stream->print_buffer);
    if (is_contiguous(copy->source, copy->size) && is_contiguous(copy->destination, copy->size))
        return copy_and_wait(stream->gpu, copy->destination.address, copy->source.address, copied_bytes(copy));
    CUDA_TRY(issue_work(stream, command));
    return cuda.cuStreamSynchronize(stream->handle);
}

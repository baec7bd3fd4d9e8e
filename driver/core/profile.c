/* Records go into mapped files: that costs no system call, and they survive however the process ends. */
#include "core/profile.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/build.h"
#include "core/launch.h"
#include "core/queue.h"
#include "core/thread.h"

static char folder[PATH_MAX]; /* under the output's lock */
static atomic_uint recording; /* counts the folders that there have been, or is 0 while there is none */

static struct {
    pthread_mutex_t lock;
    char *file;
    size_t used;
    bool has_failed;
} output;

static void forget_parent(void) { memset(&output, 0, sizeof output); }

__attribute__((constructor)) void profile_read_setting(void) {
    static unsigned recordings;
    const char *wanted = secure_getenv(TIMELINE_SETTING) ?: "";
    pthread_mutex_lock(&output.lock);
    if (strcmp(wanted, folder) != 0) {
        if (!recordings) pthread_atfork(NULL, NULL, forget_parent);
        if (output.file) munmap(output.file, TIMELINE_FILE_BYTES);
        output.file = NULL;
        output.has_failed = false;
        snprintf(folder, sizeof folder, "%s", wanted);
        recording = *folder ? ++recordings : 0;
    }
    pthread_mutex_unlock(&output.lock);
}

bool profile_enabled(void) { return recording; }

static char *map_new_file(void) {
    char path[sizeof folder + 32];
    snprintf(path, sizeof path, "%s/%d.XXXXXX", folder, getpid());
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0) return NULL;
    /* With its blocks reserved, a full disk cannot turn a store into a signal. */
    void *address = posix_fallocate(file, 0, TIMELINE_FILE_BYTES) != 0
                        ? MAP_FAILED
                        : mmap(NULL, TIMELINE_FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return address == MAP_FAILED ? NULL : address;
}

static void append(SpanRecord record, const char *name, size_t length) {
    SpanRecord *place = (SpanRecord *)(output.file + output.used);
    uint32_t size = sizeof record + round_up(length, 8);
    *place = record;
    memcpy(place + 1, name, length);
    __atomic_store_n(&place->size, size, __ATOMIC_RELEASE);
    output.used += size;
}

static bool make_room(void) {
    if (output.has_failed || !recording) return false;
    if (output.file && output.used + 2 * sizeof(SpanRecord) + MAX_SPAN_NAME < TIMELINE_FILE_BYTES) return true;
    char *file = map_new_file();
    output.has_failed = !file;
    if (output.file && !file) append((SpanRecord){.kind = SPAN_KIND_LOST}, "", 0);
    if (output.file) munmap(output.file, TIMELINE_FILE_BYTES);
    output.file = file;
    output.used = 0;
    return file;
}

static void record(SpanRecord span, const char *name) {
    pthread_mutex_lock(&output.lock);
    if (make_room()) append(span, name, strnlen(name, MAX_SPAN_NAME));
    pthread_mutex_unlock(&output.lock);
}

/* So that a report can show its source. */
static uint64_t save_program(Build *build) {
    pthread_mutex_lock(&output.lock);
    if (recording && build->saved_in != recording) {
        char name[PROGRAM_NAME_BYTES];
        compiled_program_save(build->compiled, folder, name);
        build->saved_as = strtoull(name, NULL, 16);
        build->saved_in = recording;
    }
    uint64_t number = build->saved_as;
    pthread_mutex_unlock(&output.lock);
    return number;
}

void profile_command(const Command *command) {
    if (!recording || command->work == WORK_NONE || command->event.type == CL_COMMAND_COMMAND_BUFFER_KHR) return;
    const struct _cl_event *event = &command->event;
    SpanRecord span = {.kind = SPAN_KIND_TRANSFER,
                       .command_type = event->type,
                       .track = (uintptr_t)event->queue,
                       .start = event->times[TIME_STARTED],
                       .end = event->times[TIME_ENDED]};
    const char *name = "";
    if (command->work == WORK_LAUNCH) {
        const LaunchCommand *launch = (const LaunchCommand *)command;
        span.kind = launch->code->is_hot ? SPAN_KIND_HOT_KERNEL : SPAN_KIND_KERNEL;
        span.waited = launch->waited;
        span.slow_time = launch->slow_time;
        span.slow_items = launch->slow_items;
        span.work_dim = launch->launch.work_dim;
        memcpy(span.extent, launch->launch.global_size, sizeof span.extent);
        span.program = is_cpu(event->queue->device) ? save_program(launch->build) : 0;
        name = launch->signature->name;
    } else if (command->work == WORK_COPY) {
        memcpy(span.extent, ((const CopyCommand *)command)->size, sizeof span.extent);
    } else if (command->work == WORK_FILL) {
        memcpy(span.extent, ((const FillCommand *)command)->size, sizeof span.extent);
    } else if (event->type == CL_COMMAND_NATIVE_KERNEL) {
        span.kind = SPAN_KIND_KERNEL;
    }
    record(span, name);
}

void profile_wait(LaunchCommand *launch, uint64_t start) {
    launch->waited += now() - start;
    profile_span(SPAN_KIND_WAIT, launch->signature->name, start, 0);
}

void profile_entrant(const void *trial, const char *name, const uint64_t figures[3]) {
    uint64_t time = now();
    SpanRecord span = {.kind = SPAN_KIND_ENTRANT, .track = (uintptr_t)trial, .start = time, .end = time};
    memcpy(span.extent, figures, sizeof span.extent);
    record(span, name);
}

void profile_span(SpanKind kind, const char *name, uint64_t start, uint64_t bytes) {
    if (!recording) return;
    record(
        (SpanRecord){.kind = kind, .track = syscall(SYS_gettid), .start = start, .end = now(), .extent = {bytes, 1, 1}},
        name);
}

/* Runs a checked launch's groups, each thread with a state of its own. */
#include <stdlib.h>
#include <string.h>

#include "check/checked_launch.h"

enum {
    /* Two threads that stamp a granule at one instant miss each other. In a launch this small they take turns. */
    MOST_SERIAL_ITEMS = 4096,
    LINE_BYTES = 64,
};

static uint64_t note_description(CheckState *state, uint64_t site, uint64_t item, uint64_t address) {
    if (site == SITE_KIND_DESCRIBE) state->described = address;
    return 0;
}

const char *ask_for_description(Launch launch, KernelEntry *entry, void *arena) {
    CheckState state = {.slow_path = note_description, .describing = 1};
    launch.checker = &state;
    entry(&launch, arena, 0, 1);
    return (const char *)state.described;
}

/* Gives the bytes that they take. Without `memory` it only counts. */
static size_t place_local_shadows(Worker *worker, char *memory) {
    const CheckedLaunch *launch = worker->launch;
    uintptr_t start = round_up((uintptr_t)memory, LINE_BYTES), next = start;
    for (size_t index = 0; index < launch->head.segment_count; index++) {
        const Facts *facts = &launch->facts[index];
        if (!is_local(facts->kind)) continue;
        worker->segments[index].unset = (void *)next;
        next += round_up(facts->size, LINE_BYTES);
        for (int plane = 0; facts->planes & WRITING_PLANES && plane < PLANE_COUNT; plane++)
            if (facts->planes >> plane & 1) {
                worker->segments[index].planes[plane] = (void *)next;
                next += round_up(plane_bytes(facts->size, launch->head.local_granule), LINE_BYTES);
            }
    }
    return next - start + LINE_BYTES;
}

Worker *worker_create(CheckedLaunch *launch, KernelEntry *entry, const char *description) {
    const CheckDescription *head = (const void *)description;
    size_t segment_bytes = launch->segment_count * sizeof(Segment), own = launch->head.segment_count;
    Worker *worker = calloc(1, sizeof *worker + segment_bytes + (head->site_count + own) * sizeof(void *));
    if (!worker) return NULL;
    *worker = (Worker){.launch = launch, entry, description, .site_count = head->site_count};
    worker->sites = (const void *)((const SegmentDescription *)(head + 1) + own);
    worker->seen = (Seen **)(worker->segments + launch->segment_count);
    worker->addresses = (const char **)(worker->seen + head->site_count);
    for (size_t index = 0; index < own; index++) worker->addresses[index] = launch->facts[index].address;
    worker->state = (CheckState){slow_path, .phase_unit = 1ul << launch->phase_shift};
    worker->state.group_unit = 1ul << launch->group_shift;
    memcpy(worker->segments, launch->segments, segment_bytes);
    for (size_t index = own; index < launch->segment_count; index++) worker->segments[index].tags[MARK_READ] = 0;
    worker->local_shadow_bytes = place_local_shadows(worker, NULL);
    if (!(worker->local_shadows = zeroed_pages(worker->local_shadow_bytes))) {
        free(worker);
        return NULL;
    }
    place_local_shadows(worker, worker->local_shadows);
    return worker;
}

void worker_destroy(Worker *worker) {
    forget_findings(worker);
    leave_causes(worker);
    free_pages(worker->local_shadows, worker->local_shadow_bytes);
    free(worker->kept.table);
    free(worker);
}

/* One that suits the variant which a launch has changed over to. The old one stays for want of memory. */
static Worker *exchanged(Worker *old, KernelEntry *entry, const Launch *given, void *arena) {
    const char *description = ask_for_description(*given, entry, arena);
    checker_lock();
    Worker *worker = worker_create(old->launch, entry, description);
    if (worker) worker_destroy(old);
    if (!worker) lack_of_shadow(sizeof *worker), old->launch->is_stopped = true;
    checker_unlock();
    return worker ?: old;
}

static Worker *take_worker(CheckedLaunch *launch) {
    pthread_mutex_lock(&launch->lock);
    bool is_serial = volume(launch->launch.global_size) <= MOST_SERIAL_ITEMS && launch->head.site_bits &&
                     !(launch->head.traits & KERNEL_TRAIT_SYNCHRONIZES);
    Worker *worker = launch->idle || is_serial ? NULL : worker_create(launch, launch->entry, launch->description);
    while (!worker && !launch->idle) pthread_cond_wait(&launch->has_idle, &launch->lock);
    if (!worker) {
        worker = launch->idle;
        launch->idle = worker->next;
    }
    pthread_mutex_unlock(&launch->lock);
    return worker;
}

static void give_back(CheckedLaunch *launch, Worker *worker) {
    pthread_mutex_lock(&launch->lock);
    worker->next = launch->idle;
    launch->idle = worker;
    pthread_cond_signal(&launch->has_idle);
    pthread_mutex_unlock(&launch->lock);
}

static void begin_group(Worker *worker) {
    const CheckedLaunch *launch = worker->launch;
    worker->state.arrival = 0;
    worker->has_diverged = false;
    worker->kept.group++;
    worker->kept.count = 0;
    if (!(launch->head.traits & KERNEL_TRAIT_FOLLOWS_UNSET)) return;
    for (size_t index = 0; index < launch->head.segment_count; index++)
        if (is_local(launch->facts[index].kind)) memset(worker->segments[index].unset, 0xff, launch->facts[index].size);
}

static _Thread_local Worker *running;

void checker_pause(void) { leave_if_stopped(running); }

static void run_groups(Worker *worker, KernelEntry *entry, const Launch *given, void *arena, uint64_t first_group,
                       uint64_t end_group) {
    const CheckedLaunch *launch = worker->launch;
    Launch own = *given;
    own.checker = &worker->state;
    uint64_t stamp = worker->state.stamp = (launch->number % CYCLE_LAUNCHES + 1) << LAUNCH_SHIFT;
    if (!(launch->head.traits & (KERNEL_TRAIT_GROUPED | KERNEL_TRAIT_TRACES)))
        entry(&own, arena, first_group, end_group);
    else
        for (uint64_t group = first_group; group < end_group; group++) {
            if (launch->head.traits & KERNEL_TRAIT_GROUPED) worker->state.stamp = stamp | group << launch->group_shift;
            begin_group(worker);
            entry(&own, arena, group, group + 1);
        }
}

void checker_run_groups(KernelEntry *entry, const Launch *given, void *arena, uint64_t first_group,
                        uint64_t end_group) {
    CheckedLaunch *launch = given->checker;
    Worker *taken = take_worker(launch);
    Worker *worker = running = taken->entry == entry ? taken : exchanged(taken, entry, given, arena);
    if (!launch->is_stopped)
        if (!setjmp(worker->way_out)) run_groups(worker, entry, given, arena, first_group, end_group);
    give_back(launch, worker);
}

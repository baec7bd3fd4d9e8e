/* What a checked kernel calls when it has found something. */
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "check/checked_launch.h"

enum {
    MOST_FAULTS_OF_AN_ITEM = 1000000,
    MOST_UNWATCHED = 2 * MAX_GROUP_SIZE, /* faults of other items, after which the watched one counts as gone */
};

/* A finding that this thread has made before in this launch. */
struct Seen {
    Seen *next;
    uint64_t distinction;
    Tally *tally;
    uint64_t lowest_item;
    UnsetStore *store; /* in place of `tally` */
    bool is_shown;     /* in a repeated launch: it is the finding that the debugger is to stop at */
};

typedef struct {
    uint64_t site, item;
    uint64_t other_site;  /* or 0 */
    uint64_t segment;     /* or NULL_SEGMENT */
    uint64_t variety;     /* findings at one site that differ in this are kept apart */
    uint64_t other_stamp; /* of a race */
    uint64_t origin;      /* of an unset value */
    uint64_t details[3];
} Finding;

static void split(uint64_t linear, const uint64_t size[3], uint64_t ids[3]) {
    for (int axis = 0; axis < 3; linear /= size[axis++]) ids[axis] = linear % size[axis];
}

static void global_ids(const Launch *launch, uint64_t linear, uint64_t ids[3]) {
    split(linear, launch->global_size, ids);
    for (int axis = 0; axis < 3; axis++) ids[axis] += launch->global_offset[axis];
}

static uint64_t stamp_field(uint64_t stamp, int low, int high) { return (stamp & ((1ul << high) - 1)) >> low; }

static void ids_of_stamp(const CheckedLaunch *self, uint64_t stamp, uint64_t ids[3]) {
    const Launch *launch = &self->launch;
    uint64_t item = stamp_field(stamp, self->head.item_shift, self->phase_shift), first[3], size[3];
    if (!(self->head.traits & KERNEL_TRAIT_GROUPED)) return global_ids(launch, item, ids);
    split(stamp_field(stamp, self->group_shift, LAUNCH_SHIFT), launch->group_count, first);
    for (int axis = 0; axis < 3; axis++) {
        first[axis] *= launch->local_size[axis];
        size[axis] = MIN(launch->local_size[axis], launch->global_size[axis] - first[axis]);
    }
    split(item, size, ids);
    for (int axis = 0; axis < 3; axis++)
        ids[axis] = item < volume(size) ? ids[axis] + first[axis] + launch->global_offset[axis] : UINT64_MAX;
}

static const char *site_text(const Worker *worker, uint64_t site) {
    return worker->description + worker->sites[site].text;
}

static Seen *find_seen(Worker *worker, uint64_t site, uint64_t distinction) {
    Seen *seen = worker->seen[site];
    while (seen && seen->distinction != distinction) seen = seen->next;
    if (!seen && (seen = malloc(sizeof *seen))) {
        *seen = (Seen){worker->seen[site], distinction, .lowest_item = UINT64_MAX};
        worker->seen[site] = seen;
    }
    return seen;
}

/* The example in a report is the lowest item of the first launch, however threads share the work. */
static Tally *enter_example(const Worker *worker, const Finding *finding) {
    const CheckedLaunch *launch = worker->launch;
    const Facts *facts = &launch->facts[finding->segment];
    Entry first = {.kind = ENTRY_KIND_KERNEL, .bytes = facts->size, .flags = facts->flags};
    if (finding->segment == NULL_SEGMENT || (facts->kind == SEGMENT_KIND_BUFFER && !facts->address))
        first.flags = ENTRY_NULL;
    global_ids(&launch->launch, finding->item, first.item);
    if (finding->other_stamp) ids_of_stamp(launch, finding->other_stamp, first.other_item);
    memcpy(first.details, finding->details, sizeof first.details);
    checker_lock();
    Cause cause = finding->origin ? cause_of(worker, finding->origin) : (Cause){"", "", "", 0};
    first.cause = cause.buffer;
    const char *texts[] = {site_text(worker, finding->site),
                           site_text(worker, finding->other_site),
                           facts->text,
                           launch->place,
                           facts->created,
                           journal_program(launch->command),
                           cause.segment,
                           cause.created,
                           cause.program,
                           NULL};
    Tally *tally = journal_tally(&first, finding->variety, 3, texts);
    if (!tally->first_launch) {
        worker->launch->has_news = true;
        tally->first_launch = launch->number;
        tally->lowest_item = finding->item;
    } else if (tally->first_launch == launch->number && finding->item < tally->lowest_item) {
        tally->lowest_item = finding->item;
        memcpy(tally->entry->item, first.item, offsetof(Entry, cause) - offsetof(Entry, item));
    }
    tally->entry->launches += tally->last_launch != launch->number;
    tally->last_launch = launch->number;
    checker_unlock();
    return tally;
}

static void stop_if_shown(Worker *worker, const Finding *finding) {
    CheckedLaunch *launch = worker->launch;
    Seen *seen = launch->has_recurred ? NULL : find_seen(worker, finding->site, finding->other_site);
    if (!seen) return;
    if (seen->lowest_item == UINT64_MAX) {
        seen->lowest_item = finding->item;
        const char *other = finding->other_site ? site_text(worker, finding->other_site) : "";
        seen->is_shown = debugger->is_finding(site_text(worker, finding->site), other);
    }
    /* Which item comes upon a divergence depends on the order in which they run. */
    bool may_be_any = launch->stops_any_item || worker->sites[finding->site].kind == SITE_KIND_ARRIVAL;
    launch->has_recurred = seen->is_shown && debugger->stop_item(may_be_any);
}

static void record(Worker *worker, Finding finding) {
    if (worker->launch->is_repeated) return stop_if_shown(worker, &finding);
    Seen *seen = find_seen(worker, finding.site, finding.other_site << 32 | finding.segment << 8 | finding.variety);
    Tally *tally = seen ? seen->tally : NULL;
    if (!seen || finding.item < seen->lowest_item) {
        worker->launch->has_findings = true;
        tally = enter_example(worker, &finding);
        if (seen) *seen = (Seen){seen->next, seen->distinction, tally, finding.item, NULL, false};
    }
    __atomic_fetch_add(&tally->entry->count, 1, __ATOMIC_RELAXED);
}

/* An invalid read gives 0, so a loop that waits for another value would never end. */
static void watch_for_endless_loop(Worker *worker, uint64_t item) {
    if (item != worker->watched.item) {
        if (++worker->watched.others_since > MOST_UNWATCHED) worker->watched = (Watched){.item = item};
        return;
    }
    worker->watched.others_since = 0;
    if (++worker->watched.faults < MOST_FAULTS_OF_AN_ITEM) return;
    CheckedLaunch *launch = worker->launch;
    const char *texts[] = {"the launch was stopped, as one work-item made a million invalid accesses", launch->place,
                           NULL};
    checker_lock();
    if (!launch->is_stopped) journal_tally(&(Entry){.kind = ENTRY_KIND_FAILURE, .count = 1}, 0, 2, texts);
    launch->is_stopped = true;
    checker_unlock();
    leave_if_stopped(worker);
}

static void record_access(Worker *worker, Finding finding) {
    uint64_t position = finding.details[1], size = finding.details[2];
    const Facts *facts = &worker->launch->facts[finding.segment = finding.details[0]];
    /* All that decides the kind of finding: null, outside, and the flags that allow reading and writing. */
    finding.variety = !facts->address + 2 * fits(position, size, facts->size) + 4 * (facts->flags & 7);
    record(worker, finding);
    watch_for_endless_loop(worker, finding.item);
}

static bool is_ordered_in_sub_group(const CheckedLaunch *launch, uint64_t first, uint64_t second) {
    int low = launch->head.site_bits, high = launch->head.releases_shift;
    if (low == high || (first ^ second) >> launch->head.item_shift >= launch->sub_group_size) return false;
    return stamp_field(first ^ second, low, high) || stamp_field(~first, low, high) == 0;
}

static Actor actor_of(const CheckedLaunch *launch, uint64_t stamp) {
    const CheckDescription *head = &launch->head;
    Actor actor = {stamp_field(stamp, head->item_shift, launch->phase_shift),
                   .releases = stamp_field(stamp, head->releases_shift, head->barriers_shift)};
    if (!(head->traits & KERNEL_TRAIT_GROUPED)) return actor;
    actor.group = stamp_field(stamp, launch->group_shift, LAUNCH_SHIFT);
    actor.item += actor.group * volume(launch->launch.local_size);
    bool is_counted = head->barriers_shift < head->item_shift;
    actor.barriers = is_counted ? stamp_field(stamp, head->barriers_shift, head->item_shift) : ANY_COUNT;
    return actor;
}

/* An asynchronous copy is no item's. */
static bool is_ordered_by_locks(const CheckedLaunch *launch, uint64_t other, uint64_t own) {
    uint64_t size =
        volume(launch->head.traits & KERNEL_TRAIT_GROUPED ? launch->launch.local_size : launch->launch.global_size);
    uint64_t stamps[] = {other, own}, field = (1ul << launch->phase_shift) - (1ul << launch->head.item_shift);
    for (size_t index = 0; index < COUNT(stamps); index++)
        if ((stamps[index] & field) >> launch->head.item_shift >= size) stamps[index] &= ~field;
    return launch->locks && locks_order(launch->locks, actor_of(launch, stamps[0]), actor_of(launch, stamps[1]));
}

static void record_race(Worker *worker, Finding finding) {
    const CheckedLaunch *launch = worker->launch;
    uint64_t where = finding.details[0], other = finding.other_stamp = finding.details[1];
    if (is_ordered_in_sub_group(launch, other, finding.details[2]) ||
        is_ordered_by_locks(launch, other, finding.details[2]))
        return;
    finding.other_site = stamp_field(other, 0, launch->head.site_bits);
    finding.segment = traced_segment(where);
    bool is_grouped = launch->head.traits & KERNEL_TRAIT_GROUPED;
    finding.details[0] = traced_offset(where);
    finding.details[1] = is_grouped && (other ^ finding.details[2]) >> launch->group_shift;
    finding.details[2] = is_grouped;
    record(worker, finding);
}

static void record_divergence(Worker *worker, Finding finding) {
    finding.other_site = stamp_field(finding.details[0], 0, ARGUMENTS_SHIFT);
    worker->has_diverged = true;
    record(worker, finding);
}

static UnsetStore *enter_store(const Worker *worker, const Finding *finding, const Facts *facts) {
    const CheckedLaunch *launch = worker->launch;
    checker_lock();
    UnsetStore wanted = {lasting_text(site_text(worker, finding->site)),
                         launch->place,
                         lasting_text(facts->text),
                         journal_program(launch->command),
                         cause_of(worker, finding->details[2]),
                         .offset = facts->offset + traced_offset(finding->details[0]),
                         .view = {facts->offset, facts->size, facts->created}};
    global_ids(&launch->launch, finding->item, wanted.item);
    UnsetStore *store = shadow_store(facts->shadow, &wanted);
    if (store && wanted.offset <= store->offset) *store = wanted;
    checker_unlock();
    return store;
}

static void note_unset_store(Worker *worker, Finding finding) {
    uint64_t segment = traced_segment(finding.details[0]);
    const Facts *facts = &worker->launch->facts[segment];
    bool is_kept = facts->kind == SEGMENT_KIND_BUFFER && !worker->launch->is_repeated;
    Seen *seen = is_kept ? find_seen(worker, finding.site, segment) : NULL;
    if (seen && finding.item < seen->lowest_item) {
        seen->lowest_item = finding.item;
        seen->store = enter_store(worker, &finding, facts);
    }
    if (!seen || !seen->store) {
        worker->segments[segment].origin = finding.details[2];
        return;
    }
    uint8_t *marks = facts->shadow->stored_by + facts->offset + traced_offset(finding.details[0]);
    memset(marks, seen->store - facts->shadow->stores + 1, finding.details[1]);
}

void forget_findings(Worker *worker) {
    for (size_t site = 0; site < worker->site_count; site++)
        for (Seen *seen; (seen = worker->seen[site]); free(seen)) {
            worker->seen[site] = seen->next;
            if (!seen->store) continue;
            seen->store->is_explained = worker->launch->has_findings;
            worker->launch->facts[seen->distinction].shadow->set_prefix = 0;
        }
}

uint64_t slow_path(CheckState *state, uint64_t site, uint64_t item, uint64_t first, uint64_t second, uint64_t third) {
    Worker *worker = (Worker *)((char *)state - offsetof(Worker, state));
    Finding finding = {site, item, .details = {first, second, third}};
    SiteKind kind = worker->sites[site].kind;
    bool may_follow =
        kind == SITE_KIND_RACE || kind == SITE_KIND_ARRIVAL || kind == SITE_KIND_PLAIN || kind == SITE_KIND_UNSET_USE;
    if (worker->has_diverged && may_follow) return 0;
    Locks *locks = worker->launch->locks;
    switch (kind) {
    case SITE_KIND_DESCRIBE: state->described = first; break;
    case SITE_KIND_PLACE_VARIABLE: worker->addresses[first] = (const char *)second; break;
    case SITE_KIND_KEEP_POINTER: keep_pointer(worker, first, second, third); break;
    case SITE_KIND_TRACE_POINTER: return trace_pointer(worker, first, second, third);
    case SITE_KIND_UNSET_STORE: note_unset_store(worker, finding); break;
    case SITE_KIND_ACCESS: record_access(worker, finding); break;
    case SITE_KIND_RACE: record_race(worker, finding); break;
    case SITE_KIND_ARRIVAL: record_divergence(worker, finding); break;
    case SITE_KIND_RELEASE: locks_release(locks, actor_of(worker->launch, second), first); break;
    case SITE_KIND_ACQUIRE: locks_acquire(locks, actor_of(worker->launch, second), first); break;
    case SITE_KIND_UNSET_USE: record(worker, (Finding){site, item, .origin = first ?: ANY_OFFSET}); break;
    case SITE_KIND_IMAGE:
    case SITE_KIND_PLAIN: record(worker, finding); break;
    }
    return 0;
}

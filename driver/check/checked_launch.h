/* A launch under the checker, and the state of each thread that works on it. */
#pragma once

#include <setjmp.h>

#include "check/locks.h"
#include "check/snapshot.h"
#include "check/watch.h"

enum { WRITING_PLANES = 1 << PLANE_WRITE | 1 << PLANE_UPDATE, CYCLE_LAUNCHES = (1 << (64 - LAUNCH_SHIFT)) - 1 };

typedef struct Worker Worker;

/* What the launch knows of a segment, beside what the kernel sees. */
typedef struct {
    SegmentKind kind;
    const char *text;    /* JSON */
    const char *created; /* the host's place */
    const char *address; /* of its start, where that is the same for all threads */
    size_t size;
    cl_bitfield flags;
    uint32_t planes;
    bool is_constant, is_written;
    Shadow *shadow;                      /* held */
    size_t offset;                       /* in the shadow */
    const ParameterSignature *parameter; /* or NULL */
    uint32_t marks, element_size;
    Use uses[MARK_COUNT]; /* for those of its marks that have a map */
} Facts;

typedef struct {
    const LaunchCommand *command;
    KernelEntry *entry; /* that it starts in */
    const char *description;
    CheckDescription head;
    Launch launch;
    uint64_t number; /* from 1, in the order in which launches start */
    const char *place;
    Tally *tally;         /* of the launches of this kernel from that place, once this one has started */
    size_t segment_count; /* the kernel's, then by address all else that it may trace pointers to */
    Facts *facts;
    Segment *segments;
    size_t sub_group_size;
    int phase_shift, group_shift;
    Locks *locks; /* NULL for a kernel without any */

    pthread_mutex_t lock; /* guards the rest */
    Worker *idle;
    pthread_cond_t has_idle;
    atomic_bool has_findings;
    atomic_bool is_stopped;

    /* Under the debugger. */
    Snapshot *before;
    bool has_news;       /* a finding that the journal lacked */
    bool is_repeated;    /* in debuggable code, so that its findings are known already */
    bool stops_any_item; /* and not only those that the finding names */
    bool has_recurred;
} CheckedLaunch;

typedef struct Seen Seen;
typedef struct KeptPointer KeptPointer;

/* One of the items that make invalid accesses. */
typedef struct {
    uint64_t item, faults, others_since;
} Watched;

struct Worker {
    Worker *next;
    CheckedLaunch *launch;
    KernelEntry *entry; /* the variant that it serves, with what that says of its sites */
    const char *description;
    const SiteDescription *sites;
    size_t site_count;
    bool has_diverged;      /* the group has, and what else goes wrong in it is only a consequence */
    Seen **seen;            /* for each site */
    const char **addresses; /* of the kernel's segments */
    char *local_shadows;
    size_t local_shadow_bytes;
    struct {
        KeptPointer *table;
        size_t capacity, count;
        uint64_t group;
    } kept;
    Watched watched;
    jmp_buf way_out; /* of the kernel that it runs */
    CheckState state;
    Segment segments[];
};

/* Sets `command->launch.checker`. The second must follow, even if the first fails. */
cl_int checked_launch_open(LaunchCommand *command, KernelEntry *entry, void *arena, bool is_repeated);
void checked_launch_close(LaunchCommand *command);

uint64_t slow_path(CheckState *state, uint64_t site, uint64_t item, uint64_t first, uint64_t second, uint64_t third);
/* NULL for want of memory. */
Worker *worker_create(CheckedLaunch *launch, KernelEntry *entry, const char *description);
const char *ask_for_description(Launch launch, KernelEntry *entry, void *arena);
/* These two at the launch's end, with the lock. */
void worker_destroy(Worker *worker);
void forget_findings(Worker *worker);

/* causes.c, with the lock */
Cause cause_of(const Worker *worker, uint64_t origin);
/* Leaves with each buffer where the unset values came from that the worker has stored in it. */
void leave_causes(const Worker *worker);

/* marks.c, with the lock. A segment that is only traced gets its maps when a pointer first leads there. */
cl_int provide_marks(CheckedLaunch *launch, size_t segment);
void hand_in_marks(CheckedLaunch *launch);

void keep_pointer(Worker *worker, uint64_t slot, uint64_t address, uint64_t traced);
uint64_t trace_pointer(Worker *worker, uint64_t slot, uint64_t address, uint64_t space);

/* From a kernel. */
static inline void leave_if_stopped(Worker *worker) {
    if (worker->launch->is_stopped) longjmp(worker->way_out, 1);
}

static inline uint64_t volume(const uint64_t size[3]) { return size[0] * size[1] * size[2]; }
static inline bool is_local(SegmentKind kind) {
    return kind == SEGMENT_KIND_LOCAL_ARGUMENT || kind == SEGMENT_KIND_LOCAL_VARIABLE;
}
static inline uint64_t traced_segment(uint64_t traced) { return traced >> TRACED_OFFSET_BITS; }
static inline int64_t traced_offset(uint64_t traced) {
    return (int64_t)(traced << (64 - TRACED_OFFSET_BITS)) >> (64 - TRACED_OFFSET_BITS);
}

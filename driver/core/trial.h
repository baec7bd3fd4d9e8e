/* The trials of one hot variant in this process. The history's own lock guards all that is not atomic. */
#pragma once

#include "core/standings.h"
#include "core/variants.h"

enum { LEAST_TRIAL_TIME = 10000000 }; /* nanoseconds in one run: a kernel that takes less has no trials */

/* What the cache keeps. */
typedef struct {
    Standings standings;
    Promise earlier; /* that of the entrant that `is_earlier_code` */
} TrialRecord;

typedef struct {
    KernelVariant *variant; /* NULL until the cache has been asked for it */
    LoadedCode code;        /* the variant's once that is ready, but as if it were the hot one's own */
} EntrantCode;

struct Trial {
    KernelVariant *hot;
    TrialRecord record;
    EntrantCode codes[MOST_ENTRANTS];
    _Atomic(const LoadedCode *) challenger; /* while it is ready and there is credit for a bout */
    atomic_bool is_over;

    /* Nanoseconds of this run: */
    uint64_t time;
    uint64_t compiling_time; /* that has been paid for */
    uint64_t saved_at, reviewed_at;
    uint64_t saved_spent; /* the `Standings.spent` that the cache has */

    bool is_sampling;
    Side side;      /* of the sample under way */
    uint64_t items; /* likewise */
    uint64_t random;
};

/* Under `cruller cache fill`, and in tests. */
static inline bool trial_is_free(const Trial *trial) {
    Policy policy = trial->hot->kernel->history->policy;
    return policy == POLICY_FILL || policy == POLICY_TRIALS;
}

/* A short run saves no record, so it would spend the same credit again and again. */
static inline bool trial_has_credit(const Trial *trial, uint64_t cost) {
    return trial_is_free(trial) ||
           (trial->time >= LEAST_TRIAL_TIME && standings_credit(&trial->record.standings) >= cost);
}

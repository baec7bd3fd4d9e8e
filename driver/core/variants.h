/* The variants of one kernel: which there are, which of them suits a launch, and how one is loaded. */
#pragma once

#include <pthread.h>

#include "core/promise.h"
#include "protocol.h"

typedef enum {
    VARIANT_ABSENT,
    VARIANT_REMEMBERED, /* the cache should have it */
    VARIANT_ORDERED,
    VARIANT_READY,
    VARIANT_FAILED,
} VariantState;

/* Why a variant is ordered. The later ones come first. */
typedef enum {
    NEED_NONE,
    NEED_LIKELY, /* the first code of a kernel that has not been launched */
    NEED_SPARE,  /* it is worth a processor that the process leaves idle */
    NEED_BETTER, /* it is worth one that launches would use */
    NEED_NOW,    /* a launch cannot run without it, or should not */
} Need;

typedef struct Trial Trial;

struct KernelVariant {
    KernelCode *kernel;
    Promise promise;
    Variant asked; /* its name in the cache. It may fix a local size that the kernel has proved not to see */
    _Atomic VariantState state; /* also a futex */
    LoadedCode code;            /* once it is READY */
    char *schedules;            /* then also those of core/compiler.h, or NULL */
    KernelVariant *next_rival;

    /* For a hot variant's trials. The history's own lock guards changes. */
    atomic_bool was_recalled;            /* the cache has been asked for them */
    uint64_t served;                     /* the running time of its launches */
    _Atomic(Trial *) trial;              /* NULL until that is long enough */
    _Atomic(const LoadedCode *) serving; /* the champion's code, or NULL for its own */

    /* While it is ORDERED, under `variants_lock`: */
    unsigned generation; /* of the process that ordered it: a forked child must order it again */
    KernelVariant *next; /* in the queue of orders */
    Need need;
    bool is_being_made;
    bool is_awaited;                           /* a launch stands still for it */
    void (*has_ended)(KernelVariant *variant); /* optional; it is called with the lock */
    uint64_t patience_ends;                    /* from then on no launch that has other code waits for it */
    uint64_t cost;                             /* the nanoseconds that making it should take */
    uint64_t missed;                           /* the running time of the launches that it would have served */
    uint64_t expected;                         /* and that of those which are under way or queued */
    Command *waiting;                          /* launches that have no other code */
};

enum {
    MAX_HOT_VARIANTS = 20,
    OTHER_VARIANTS = 12,
    MAX_VARIANTS = MAX_HOT_VARIANTS + REMEMBERED_VARIANTS + OTHER_VARIANTS,
    TRACKED_REPEATS = 32
};

typedef enum {
    POLICY_IN_BACKGROUND,
    POLICY_NEVER,  /* the general variant takes the place of hot ones */
    POLICY_ALWAYS, /* each launch waits for its hot variant */
    POLICY_FILL,   /* likewise, and one is made for launches of other sizes */
    /* For tests: */
    POLICY_ONLY_QUICK,
    POLICY_ONLY_GENERAL,
    POLICY_MIXED,  /* a launch keeps changing among all of its variants */
    POLICY_TRIALS, /* as POLICY_FILL, with trials from the first launch on */
} Policy;

typedef struct {
    uint64_t busy;
    uint64_t launches;
} Usage;

/* Launches, and what they all promise. */
typedef struct {
    Usage usage;
    Promise common;
} Window;

typedef struct {
    Policy policy;
    bool has_trials;
    bool is_watched;        /* by the debugger */
    KernelVariant first[2]; /* narrow and wide: the code that a launch gets if there is no better */
    CodeInfo facts;         /* that of any variant but a hot one, of which only what holds for all variants is read */
    atomic_bool has_facts;
    KernelVariant *starter; /* under `variants_lock`: a warm variant that was ordered in place of the first code */
    atomic_bool was_launched;

    /* The better variants. Additions take `variants_lock`. */
    atomic_uint count;
    KernelVariant *better[MAX_VARIANTS];
    KernelVariant *rivals; /* a list of those that name a schedule, which serve only as trials decide */
    atomic_uint ready_count;
    atomic_uint hot_count; /* of those that are ready */

    /* Under `variants_lock`: launches that have no hot variant. */
    LaunchCommand *oldest_queued, *newest_queued;
    uint64_t queued_items;
    unsigned queued_in;             /* the `process_generation` of those */
    Window unserved;                /* of those that none is ordered for */
    KernelVariant *latest_hot;      /* that was ordered for such launches */
    uint64_t quick_time, warm_time; /* that has not yet paid for a variant */
    uint64_t slow_time;             /* of them all */
    uint64_t slow_since;            /* when the first of them was accounted */
    uint64_t wished_time;           /* what that was when wishes were last sent */
    bool has_run;                   /* one has come to its end */

    pthread_mutex_t lock; /* guards the rest, which is about the other launches. They only ever try it. */
    Window served;
    unsigned least_strength; /* of the variants that served it */
    struct {
        uint64_t hash;
        Usage usage;
    } repeats[TRACKED_REPEATS];
} History;

typedef struct {
    _Atomic uint64_t item_time; /* that a work-item last took */
    atomic_uint integer_bits;   /* of that launch */
    atomic_uint launches;       /* on a GPU, where only some are timed */
} Speed;

struct KernelCode {
    Build *build;
    const KernelSignature *signature;
    bool runs_once;
    uint32_t checks;                   /* that are compiled into all of its variants */
    _Atomic(KernelCode *) twin;        /* a list of the same kernel with other checks */
    _Atomic uint64_t unread_slots;     /* by what its checked code has told */
    _Atomic(History *) history;        /* NULL until it is first needed */
    Speed speeds[2];                   /* in other code, and in quick code */
    _Atomic uint64_t loops_that_yield; /* in lock-step, as they wait for items of their own group */
};

/* One lock for all kernels. It is never held while code is made or loaded, and `fork` waits for it. */
void variants_lock(void);
void variants_unlock(void);

/* NULL for want of memory. */
History *kernel_history(KernelCode *kernel);
void kernel_history_free(KernelCode *kernel);
/* The same kernel with those checks, which lasts as long as its build. NULL for want of memory. */
KernelCode *kernel_twin(KernelCode *kernel, uint32_t checks);

/* The state as this process must take it. */
VariantState variant_state(const KernelVariant *variant);
/* With the lock. The one for just that promise, which is added if there is room. */
KernelVariant *variant_for(KernelCode *kernel, const Promise *promise);
/* The strongest of the better variants that serves such launches and is READY or REMEMBERED, or NULL. */
KernelVariant *best_variant(const History *history, const Promise *offer, bool must_be_ready);

static inline bool variant_is_hot(const KernelVariant *variant) { return promise_is_hot(&variant->promise); }

static inline KernelVariant *first_variant(const LaunchCommand *launch) {
    return &launch->variants->history->first[launch->promises & VARIANT_FLAG_WIDE ? 1 : 0];
}

static inline Variant name_in_cache(const KernelCode *kernel, const Promise *promise) {
    Variant name = promise->variant;
    name.checks = kernel->checks;
    return name;
}

/* Nanoseconds to make the variant that is to follow this code. */
uint64_t cost_after(const LoadedCode *code);

/* A request for a variant's code. It holds no object, so a long compilation keeps no context alive. */
typedef struct {
    CompiledProgram *program; /* retained, and with it the name */
    const char *name;
    Variant variant;
    Bytes arguments;
    Urgency urgency;
    uint64_t start;
    CompilerStatus status;
    CompiledCode *code;
    char *log;
} Fetch;

Fetch fetch_begin(const KernelVariant *variant, Urgency urgency);
/* Compiles the code, or reads it from the cache. */
void fetch_code(Fetch *fetch);
/* Loads what was fetched. It sets only `variant->code`, its schedules and the kernel's facts. */
cl_int variant_load(KernelVariant *variant, Fetch *fetch);
void fetch_end(Fetch *fetch);
/* Finds what earlier runs have left in the cache, without loading any of it. */
void variants_recall(KernelCode *kernel, KernelVariant *first);

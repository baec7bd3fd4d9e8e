/* Decides which hot variants a kernel gets. No launch waits for one, unless CRULLER_SPECIALIZE is "always".
 *
 * Launches are watched in windows of running time. At a window's end the kernel gets a variant for what all of the
 * window's launches had in common, so an argument that keeps changing is left open. Launches that come back with just
 * the same sizes and integers, as the steps of a transform do, also earn one of their own. Each variant raises the
 * price of the next. The last few promise only what all before them share, and the very last nothing, so that they
 * serve whatever comes.
 */
#include "core/hot_variants.h"

#include <stdlib.h>
#include <string.h>

#include "core/build.h"
#include "core/errands.h"
#include "core/promise.h"

enum {
    NARROW_VARIANTS = 16,
    MAX_VARIANTS = 20,
    TRACKED_REPEATS = 32,
    ITEM_TIME_SCALE = 1024, /* integers leave the host's floating-point flags alone */
    FIRST_PRICE = 2000000,  /* nanoseconds of running time */
    LATER_PRICE = 20000000, /* times the square of the number of variants */
    REPEAT_PRICE = 100000000,
    LATER_LAUNCHES = 4, /* only several launches show what changes */
};

typedef enum { POLICY_IN_BACKGROUND, POLICY_NEVER, POLICY_ALWAYS } Policy;

typedef struct {
    Errand errand;
    KernelCode *code;
    Build *build; /* watched, while the errand waits */
    Promise promise;
    _Atomic(LoadedCode *) loaded; /* NULL while it is compiled, and for ever if that fails */
    atomic_uint owners;
    _Atomic uint64_t missed; /* the running time of launches that it would have served */
} HotVariant;

typedef struct {
    uint64_t busy;
    uint64_t launches;
} Tally;

struct History {
    Policy policy;
    atomic_uint count;
    HotVariant *variants[MAX_VARIANTS];

    pthread_mutex_t lock; /* guards the rest, and additions to the above. Launches only ever try it. */
    Promise common;
    Tally window;
    struct {
        uint64_t hash;
        Tally tally;
    } repeats[TRACKED_REPEATS];
};

static Errands compiler_thread = {.name = "cruller-compile"};

static Policy read_policy(void) {
    const char *setting = getenv("CRULLER_SPECIALIZE");
    if (setting && strcmp(setting, "never") == 0) return POLICY_NEVER;
    if (setting && strcmp(setting, "always") == 0) return POLICY_ALWAYS;
    return POLICY_IN_BACKGROUND;
}

static cl_int load_variant(KernelCode *code, const Promise *promise, Urgency urgency, LoadedCode **loaded) {
    const Variant *variant = &promise->variant;
    size_t size = variant->fixed_arguments ? code->signature->argument_bytes : 0;
    char *block = calloc(size + 1, 1);
    REQUIRE_ALLOCATED(block);
    promise_write_arguments(promise, code->signature, block);
    cl_int error = kernel_code_load(code, variant, (Bytes){block, size}, urgency, loaded);
    free(block);
    if (error == CL_SUCCESS)
        log_message(
            "kernel '%s': hot variant ready (flags 0x%lx, fixed arguments 0x%lx, global size %lu, local size %lu)",
            code->signature->name, variant->flags, variant->fixed_arguments, variant->global_size[0],
            variant->local_size[0]);
    return error;
}

static void disown(HotVariant *variant) {
    if (atomic_fetch_sub(&variant->owners, 1) == 1) free(variant);
}

static void compile(HotVariant *variant) {
    Build *build = variant->build;
    if (object_try_hold(build)) {
        LoadedCode *loaded = NULL;
        load_variant(variant->code, &variant->promise, URGENCY_BACKGROUND, &loaded);
        variant->loaded = loaded;
        object_drop(build);
    }
    object_unwatch(build);
    disown(variant);
}

static HotVariant *take_most_missed(Errand **list) {
    Errand **best = list;
    for (Errand **link = list; *link; link = &(*link)->next)
        if (((HotVariant *)*link)->missed >= ((HotVariant *)*best)->missed) best = link;
    Errand *taken = *best;
    *best = taken->next;
    return (HotVariant *)taken;
}

/* A program's main kernel must not wait behind those that ran once to set it up. So errands only gather, and the
 * newest one works through them all. */
static void compile_in_background(Errand *errand) {
    static _Thread_local Errand *gathered;
    errand->next = gathered;
    gathered = errand;
    while (gathered && compiler_thread.unfinished == 1) compile(take_most_missed(&gathered));
}

/* With the history's lock. Without `loaded` the variant is compiled in the background. */
static void add_variant(KernelCode *code, const Promise *promise, LoadedCode *loaded) {
    History *history = code->history;
    HotVariant *variant = malloc(sizeof *variant);
    if (!variant) return kernel_code_unload(code, loaded);
    *variant = (HotVariant){{.run = compile_in_background}, code, code->build, *promise, loaded, loaded ? 1 : 2, 0};
    if (!loaded) {
        object_watch(code->build);
        if (!errands_add(&compiler_thread, &variant->errand)) {
            object_unwatch(code->build);
            return free(variant);
        }
    }
    history->variants[history->count] = variant;
    history->count++;
}

/* What to compile for launches that offer this. False where there is nothing to gain, or no room. */
static bool choose_variant(const History *history, const Promise *offer, Promise *choice) {
    unsigned count = history->count;
    *choice = *offer;
    for (unsigned index = 0; count >= NARROW_VARIANTS && index < count; index++)
        promise_intersect(choice, &history->variants[index]->promise);
    if (count == MAX_VARIANTS - 1)
        choice->variant = (Variant){.flags = choice->variant.flags & (VARIANT_FLAG_HOT | VARIANT_FLAG_WIDE)};
    for (unsigned index = 0; index < count; index++) {
        const Promise *made = &history->variants[index]->promise;
        if (promise_follows(made, choice) && promise_follows(choice, made)) return false;
    }
    return count < MAX_VARIANTS;
}

static void request(KernelCode *code, const Promise *offer) {
    Promise choice;
    if (choose_variant(code->history, offer, &choice)) add_variant(code, &choice, NULL);
}

static cl_int load_now(KernelCode *code, const Promise *offer, Urgency urgency) {
    History *history = code->history;
    pthread_mutex_lock(&history->lock);
    Promise choice;
    LoadedCode *loaded = NULL;
    cl_int error = choose_variant(history, offer, &choice) ? load_variant(code, &choice, urgency, &loaded) : CL_SUCCESS;
    if (loaded) add_variant(code, &choice, loaded);
    pthread_mutex_unlock(&history->lock);
    return error;
}

static const LoadedCode *best_code(LaunchCommand *launch, const History *history, const Promise *offer) {
    const LoadedCode *best = launch->code;
    unsigned best_strength = 0;
    for (unsigned index = 0, count = history->count; index < count; index++) {
        const HotVariant *variant = history->variants[index];
        if (!variant->loaded || !promise_follows(&variant->promise, offer)) continue;
        unsigned strength = promise_strength(&variant->promise);
        if (strength <= best_strength) continue;
        best = variant->loaded;
        best_strength = strength;
    }
    return best;
}

const LoadedCode *launch_best_code(LaunchCommand *launch) {
    const History *history = launch->variants->history;
    if (!history || !history->count) return launch->code;
    Promise offer;
    promise_of_launch(launch, &offer);
    return best_code(launch, history, &offer);
}

/* Returns whether this call made it. */
static bool start_history(KernelCode *code) {
    History *history = calloc(1, sizeof *history);
    if (!history) return false;
    history->policy = read_policy();
    if (atomic_compare_exchange_strong(&code->history, &(History *){NULL}, history)) return true;
    free(history);
    return false;
}

cl_int hot_variants_choose(LaunchCommand *launch) {
    KernelCode *code = launch->variants;
    bool is_first = !code->history && !code->runs_once && start_history(code);
    History *history = code->history;
    if (!history || history->policy == POLICY_NEVER) return CL_SUCCESS;
    if (is_first || history->policy == POLICY_ALWAYS) {
        Promise offer;
        promise_of_launch(launch, &offer);
        if (history->policy == POLICY_ALWAYS)
            TRY(load_now(code, &offer, URGENCY_NOW));
        else
            load_now(code, &offer, URGENCY_CACHE_ONLY);
    }
    launch->code = launch_best_code(launch);
    return CL_SUCCESS;
}

static bool pays(Tally *tally, uint64_t busy, bool is_new_launch, uint64_t price, uint64_t launches) {
    tally->busy += busy;
    tally->launches += is_new_launch;
    /* A launch that runs for very long is worth a variant to itself. */
    bool paid = tally->busy >= price && (tally->launches >= launches || tally->busy / 64 >= price);
    if (paid) *tally = (Tally){0};
    return paid;
}

static void observe(KernelCode *code, const Promise *offer, uint64_t busy, bool is_new_launch) {
    History *history = code->history;
    uint64_t count = history->count;
    for (HotVariant **variant = history->variants; variant < history->variants + count; variant++)
        if (!(*variant)->loaded && promise_follows(&(*variant)->promise, offer)) (*variant)->missed += busy;
    if (history->window.busy)
        promise_intersect(&history->common, offer);
    else
        history->common = *offer;
    if (pays(&history->window, busy, is_new_launch, count ? LATER_PRICE * count * count : FIRST_PRICE,
             count ? LATER_LAUNCHES : 0))
        request(code, &history->common);

    uint64_t hash = promise_hash(offer);
    __auto_type repeat = &history->repeats[hash % TRACKED_REPEATS];
    if (repeat->hash != hash) *repeat = (__typeof__(*repeat)){.hash = hash};
    if (pays(&repeat->tally, busy, is_new_launch, REPEAT_PRICE, LATER_LAUNCHES)) request(code, offer);
}

void launch_record_speed(LaunchCommand *launch, uint64_t busy, uint64_t items) {
    if (!items) return;
    atomic_store_explicit(&launch->variants->item_time, busy * ITEM_TIME_SCALE / items + 1, memory_order_relaxed);
    atomic_store_explicit(&launch->variants->integer_bits, launch->integer_bits, memory_order_relaxed);
}

void launch_account(LaunchCommand *launch, uint64_t busy, uint64_t items) {
    KernelCode *code = launch->variants;
    History *history = code->history;
    busy = MAX(busy, 1ul);
    launch_record_speed(launch, busy, items);
    if (!history || history->policy != POLICY_IN_BACKGROUND || history->count == MAX_VARIANTS) return;
    if (pthread_mutex_trylock(&history->lock) != 0) return;
    Promise offer;
    promise_of_launch(launch, &offer);
    observe(code, &offer, busy, !launch->was_accounted);
    launch->was_accounted = true;
    pthread_mutex_unlock(&history->lock);
}

uint64_t launch_estimate(const LaunchCommand *launch) {
    uint64_t time = atomic_load_explicit(&launch->variants->item_time, memory_order_relaxed);
    /* An integer that has grown may mean as much more work. */
    int growth = launch->integer_bits - atomic_load_explicit(&launch->variants->integer_bits, memory_order_relaxed);
    if (!time || __builtin_mul_overflow(time, 1ul << MIN(MAX(growth, 0), 63), &time)) return UINT64_MAX;
    return __builtin_mul_overflow(time, launch->items, &time) ? UINT64_MAX : time / ITEM_TIME_SCALE;
}

void hot_variants_free(KernelCode *code) {
    History *history = code->history;
    for (unsigned index = 0; history && index < history->count; index++) {
        kernel_code_unload(code, history->variants[index]->loaded);
        disown(history->variants[index]);
    }
    free(history);
}

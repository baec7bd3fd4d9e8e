/* Compiling is an investment. A kernel in its first code gets a hot variant once the time that it has spent there, and
 * that its running and queued launches will spend, comes to a share of what the variant costs to make. The variant
 * assumes what all those launches have in common, so an argument that keeps changing is left open.
 *
 * From then on launches are watched in windows of running time, and a window whose launches have more in common earns
 * another. So do launches that come back with just the same sizes and integers, as the steps of a transform do. Each
 * variant raises the price of the next. The last few promise only what all before them share, and the very last
 * nothing, so that they serve whatever comes.
 */
#include "core/hot_variants.h"

#include "core/grouping.h"
#include "core/orders.h"
#include "core/profile.h"
#include "core/speed.h"
#include "core/thread.h"
#include "core/wishes.h"

enum {
    NARROW_VARIANTS = 16,
    /* Kernels that have run for a while mostly go on, and a spare processor costs nothing: so this is well below 1. */
    PRICE_DIVISOR = 16,
    /* Nanoseconds. */
    COMPILER_START_TIME = 100000000,
    GENERAL_PRICE = 2000000, /* where the first code is no quick code */
    LATER_PRICE = 20000000,  /* times the square of the number of variants */
    REPEAT_PRICE = 100000000,

    LATER_LAUNCHES = 4,     /* only several launches show what changes */
    LONG_LAUNCH_PRICES = 8, /* but one that takes this many times the price is worth a variant to itself */
    LOOKED_AHEAD = 64,      /* launches */
    LEAST_UNITS = 64,       /* with fewer groups, a launch is mostly over before one of them has shown its speed */
    WAITING_PAYS = 2,       /* times the variant's cost, of time in quick code */
    PATIENCE = 4,           /* times the variant's cost, of waiting */
};

static bool tiers_up(const History *history) {
    return history->policy == POLICY_IN_BACKGROUND ||
           (history->policy == POLICY_NEVER && (!history->has_facts || history->facts.flags & CODE_FLAG_QUICK));
}

static Promise general_promise(const Promise *offer) {
    return (Promise){.variant.flags = offer->variant.flags & VARIANT_FLAG_WIDE};
}

static void offer_of(const LaunchCommand *launch, Promise *offer) {
    promise_of_launch(launch, offer);
    if (launch->variants->history->policy == POLICY_NEVER) offer->variant = general_promise(offer).variant;
}

static bool is_in_use(const KernelVariant *variant) {
    VariantState state = variant_state(variant);
    return state != VARIANT_ABSENT && state != VARIANT_REMEMBERED;
}

static unsigned count_in_use(const History *history) {
    unsigned count = 0;
    for (unsigned index = 0; index < history->count; index++) count += is_in_use(history->better[index]);
    return count;
}

/* With the lock. The variant for launches that offer this, or NULL where there is no room. */
static KernelVariant *variant_within_limits(KernelCode *kernel, const Promise *offer) {
    const History *history = kernel->history;
    unsigned count = count_in_use(history);
    Promise choice = *offer;
    for (unsigned index = 0; count >= NARROW_VARIANTS && index < history->count; index++)
        if (is_in_use(history->better[index])) promise_intersect(&choice, &history->better[index]->promise);
    if (count >= MAX_HOT_VARIANTS - 1)
        choice.variant = (Variant){.flags = choice.variant.flags & (VARIANT_FLAG_HOT | VARIANT_FLAG_WIDE)};
    return variant_for(kernel, &choice);
}

static cl_int make_now(KernelCode *kernel, const Promise *offer) {
    variants_lock();
    KernelVariant *variant = variant_within_limits(kernel, offer);
    variants_unlock();
    return variant ? order_now(variant, URGENCY_NOW) : CL_SUCCESS;
}

static cl_int make_by_policy(LaunchCommand *launch, const Promise *offer) {
    KernelCode *kernel = launch->variants;
    Policy policy = kernel->history->policy;
    if (policy != POLICY_ALWAYS && policy != POLICY_FILL && policy != POLICY_MIXED) return CL_SUCCESS;
    Promise other = general_promise(offer);
    if (policy == POLICY_FILL) other = promise_for_any_size(offer);
    if (policy != POLICY_ALWAYS) TRY(make_now(kernel, &other));
    return make_now(kernel, offer);
}

static const LoadedCode *first_code(const LaunchCommand *launch) {
    const KernelVariant *first = first_variant(launch);
    return first->state == VARIANT_READY ? &first->code : NULL;
}

cl_int hot_variants_choose(LaunchCommand *launch, const LoadedCode **code) {
    History *history = launch->variants->history;
    *code = first_code(launch);
    if (history->policy == POLICY_ONLY_QUICK || history->policy == POLICY_ONLY_GENERAL) return CL_SUCCESS;
    Promise offer;
    offer_of(launch, &offer);
    if (!launch->code) TRY(make_by_policy(launch, &offer));
    KernelVariant *best;
    while ((best = best_variant(history, &offer, false)) && best->state != VARIANT_READY)
        order_now(best, URGENCY_CACHE_ONLY);
    if (best) *code = &best->code;
    if (history->policy == POLICY_MIXED) *code = launch_best_code(launch);
    return CL_SUCCESS;
}

static const LoadedCode *any_code(const LaunchCommand *launch, const Promise *offer) {
    static atomic_uint turn;
    const History *history = launch->variants->history;
    unsigned index = ((turn++ + launch->items) * 0x9e3779b97f4a7c15 >> 32) % (history->count + 1);
    const KernelVariant *variant = index < history->count ? history->better[index] : NULL;
    bool serves = variant && variant->state == VARIANT_READY && promise_follows(&variant->promise, offer);
    return serves ? &variant->code : first_code(launch);
}

const LoadedCode *launch_best_code(LaunchCommand *launch) {
    const History *history = launch->variants->history;
    if (!history->count) return first_code(launch);
    Promise offer;
    offer_of(launch, &offer);
    if (history->policy == POLICY_MIXED) return any_code(launch, &offer);
    const KernelVariant *best = best_variant(history, &offer, true);
    return best ? &best->code : first_code(launch);
}

bool launch_changes_for_tests(const LaunchCommand *launch) { return launch->variants->history->policy == POLICY_MIXED; }

bool launch_goes_in_stages(const LaunchCommand *launch, const LoadedCode *code) {
    const History *history = launch->variants->history;
    if (history->policy == POLICY_MIXED) return !(code->info.flags & CODE_FLAG_MAY_WAIT) && !checker;
    return is_quick(code) && tiers_up(history);
}

/* Launches in their first code. All of this part holds the lock. */

static uint64_t cost_of_variant(const History *history) {
    return history->facts.hot_build_time + (compiler_was_started() ? 0 : COMPILER_START_TIME);
}

static KernelVariant *coming_variant(const History *history, const Promise *offer) {
    for (unsigned index = 0; index < history->count; index++) {
        KernelVariant *variant = history->better[index];
        VariantState state = variant_state(variant);
        if ((state == VARIANT_ORDERED || state == VARIANT_READY) && promise_follows(&variant->promise, offer))
            return variant;
    }
    return NULL;
}

static void add_to_window(Window *window, const Promise *offer, uint64_t busy, bool is_new_launch) {
    if (window->tally.busy)
        promise_intersect(&window->common, offer);
    else
        window->common = *offer;
    window->tally.busy += MAX(busy, 1ul);
    window->tally.launches += is_new_launch;
}

/* What to assume for the launches of the window and for those that are queued. Where an earlier variant, of this run or
 * another, does not serve them, what differs from it will probably differ again. */
static Promise foreseen_promise(History *history) {
    Promise common = history->unserved.common, offer;
    LaunchCommand *queued = history->oldest_queued;
    for (unsigned seen = 0; queued && seen < LOOKED_AHEAD; seen++, queued = queued->next_queued) {
        launch_apply_facts(queued);
        offer_of(queued, &offer);
        if (!coming_variant(history, &offer)) promise_intersect(&common, &offer);
    }
    Promise nearest = common;
    for (unsigned index = 0, strength = 0; index < history->count; index++) {
        if (variant_state(history->better[index]) == VARIANT_ABSENT) continue;
        offer = common;
        promise_intersect(&offer, &history->better[index]->promise);
        if (!(offer.variant.flags & VARIANT_FLAG_HOT) || promise_strength(&offer) <= strength) continue;
        nearest = offer;
        strength = promise_strength(&offer);
    }
    return nearest;
}

static KernelVariant *order_for_unserved(KernelCode *kernel) {
    History *history = kernel->history;
    Promise promise = foreseen_promise(history);
    KernelVariant *variant = variant_within_limits(kernel, &promise);
    if ((!variant || variant->state == VARIANT_FAILED) && history->facts.flags & CODE_FLAG_QUICK) {
        promise = general_promise(&promise);
        variant = variant_for(kernel, &promise);
    }
    uint64_t missed = history->unserved.tally.busy;
    history->unserved.tally = (Tally){0};
    if (!variant || variant->state == VARIANT_FAILED || !order_place(variant, NEED_BETTER, NULL)) return NULL;
    variant->missed += missed;
    return variant;
}

/* A group that has started cannot change its code. With few of them, and loops that may be long, quick code could be
 * stuck in the first for most of the launch. */
static bool is_gamble(const LaunchCommand *launch, const LoadedCode *code) {
    const uint64_t *counts = launch->launch.group_count;
    uint64_t units = launch->is_groupless ? launch->items : counts[0] * counts[1] * counts[2];
    return is_quick(code) && code->info.flags & CODE_FLAG_OPEN_LOOPS && units < LEAST_UNITS &&
           time_of_items(launch, code, 1) == UINT64_MAX;
}

static uint64_t known_time(const LaunchCommand *launch, const LoadedCode *code, uint64_t items) {
    uint64_t time = time_of_items(launch, code, items);
    return time == UINT64_MAX ? 0 : MIN(time, UINT64_MAX / 4);
}

static void send_wishes(KernelCode *kernel) {
    History *history = kernel->history;
    Promise next;
    if (history->unserved.tally.busy) next = foreseen_promise(history);
    wishes_send(kernel, history->unserved.tally.busy ? &next : NULL, history->unserved.tally.busy);
}

/* Returns the variant that is to serve the launch, if there is one. */
static KernelVariant *consider(LaunchCommand *launch, const LoadedCode *code, uint64_t busy, uint64_t items_left) {
    KernelCode *kernel = launch->variants;
    History *history = kernel->history;
    Promise offer;
    offer_of(launch, &offer);
    uint64_t expected = known_time(launch, code, items_left + history->queued_items);
    if (is_gamble(launch, code)) expected = cost_of_variant(history);
    KernelVariant *variant = coming_variant(history, &offer);
    bool has_news = false;
    if (variant) {
        variant->missed += busy;
    } else {
        has_news = !history->unserved.tally.busy || !promise_follows(&history->unserved.common, &offer);
        add_to_window(&history->unserved, &offer, busy, false);
        uint64_t price = is_quick(code) ? cost_of_variant(history) / PRICE_DIVISOR : GENERAL_PRICE;
        if (history->unserved.tally.busy + expected >= price) has_news |= !!(variant = order_for_unserved(kernel));
    }
    if (variant) variant->expected = expected;
    history->slow_time += busy;
    if (wishes_are_due(history, has_news)) send_wishes(kernel);
    return variant;
}

void hot_variants_look_ahead(KernelVariant *first) {
    History *history = first->kernel->history;
    LaunchCommand *launch = history->oldest_queued;
    if (first->state != VARIANT_READY || !launch || !tiers_up(history)) return;
    launch_apply_facts(launch);
    if (is_gamble(launch, &first->code)) consider(launch, &first->code, 0, 0);
}

/* These take the lock. */

void hot_variants_expect(LaunchCommand *launch) {
    History *history = launch->variants->history;
    if ((launch->code && !launch->code->is_first) || !tiers_up(history)) return;
    variants_lock();
    if (history->queued_in != process_generation()) { /* a parent's launches never start here */
        history->oldest_queued = history->newest_queued = NULL;
        history->queued_items = 0;
        history->queued_in = process_generation();
    }
    launch->is_expected = true;
    launch->next_queued = NULL;
    launch->previous_queued = history->newest_queued;
    *(history->newest_queued ? &history->newest_queued->next_queued : &history->oldest_queued) = launch;
    history->newest_queued = launch;
    history->queued_items += launch->items;
    if (launch->code && is_gamble(launch, launch->code)) consider(launch, launch->code, 0, 0);
    variants_unlock();
}

void hot_variants_stop_expecting(LaunchCommand *launch) {
    if (!launch->is_expected) return;
    History *history = launch->variants->history;
    variants_lock();
    LaunchCommand *previous = launch->previous_queued, *next = launch->next_queued;
    *(previous ? &previous->next_queued : &history->oldest_queued) = next;
    *(next ? &next->previous_queued : &history->newest_queued) = previous;
    history->queued_items -= launch->items;
    launch->is_expected = false;
    variants_unlock();
}

void launch_await_better_code(LaunchCommand *launch, uint64_t items_left) {
    History *history = launch->variants->history;
    const LoadedCode *code = first_code(launch);
    if (!tiers_up(history)) return;
    variants_lock();
    KernelVariant *variant = consider(launch, code, 0, items_left);
    uint64_t start = now(), deadline = 0, cost = cost_of_variant(history);
    if (variant && variant->state == VARIANT_ORDERED) {
        /* Queued launches count only from the second on: by then the other kernels of a loop have been ordered too. */
        uint64_t own = known_time(launch, code, items_left) / launch->device->compute_units;
        uint64_t at_stake = history->has_run ? MAX(own, variant->missed + variant->expected) : own;
        if (is_gamble(launch, code) || at_stake > WAITING_PAYS * cost)
            deadline = variant->patience_ends = variant->patience_ends ?: start + PATIENCE * cost;
    }
    variants_unlock();
    if (deadline <= start) return;
    order_await(variant, deadline);
    profile_wait(launch, start);
}

/* Launches in better code. This part holds the history's own lock. */

static bool pays(Tally *tally, uint64_t price) {
    bool paid =
        tally->busy >= price && (tally->launches >= LATER_LAUNCHES || tally->busy / LONG_LAUNCH_PRICES >= price);
    if (paid) *tally = (Tally){0};
    return paid;
}

static void order_stronger(KernelCode *kernel, const Promise *offer, uint64_t worth) {
    variants_lock();
    KernelVariant *variant = variant_within_limits(kernel, offer);
    if (variant && !is_in_use(variant) && order_place(variant, NEED_BETTER, NULL)) {
        variant->missed = worth;
        send_wishes(kernel);
    }
    variants_unlock();
}

static void observe(KernelCode *kernel, const Promise *offer, uint64_t busy, bool is_new_launch) {
    History *history = kernel->history;
    uint64_t count = MAX(history->ready_count, 2u) - 1, price = LATER_PRICE * count * count;
    add_to_window(&history->served, offer, busy, is_new_launch);
    /* A stronger promise wins only a part of the time. */
    if (pays(&history->served.tally, price)) order_stronger(kernel, &history->served.common, price / PRICE_DIVISOR);

    uint64_t hash = promise_hash(offer);
    __auto_type repeat = &history->repeats[hash % TRACKED_REPEATS];
    if (repeat->hash != hash) *repeat = (__typeof__(*repeat)){.hash = hash};
    repeat->tally.busy += busy;
    repeat->tally.launches += is_new_launch;
    if (pays(&repeat->tally, REPEAT_PRICE)) order_stronger(kernel, offer, REPEAT_PRICE / PRICE_DIVISOR);
}

void launch_account(LaunchCommand *launch, const LoadedCode *code, uint64_t busy, uint64_t items_left) {
    KernelCode *kernel = launch->variants;
    History *history = kernel->history;
    if (code->is_first && tiers_up(history)) {
        variants_lock();
        consider(launch, code, busy, items_left);
        history->has_run |= !items_left;
        variants_unlock();
    } else if (history->policy == POLICY_IN_BACKGROUND && pthread_mutex_trylock(&history->lock) == 0) {
        Promise offer;
        promise_of_launch(launch, &offer);
        observe(kernel, &offer, busy, !launch->was_accounted);
        launch->was_accounted = true;
        pthread_mutex_unlock(&history->lock);
    }
}

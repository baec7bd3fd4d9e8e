/* Compiling is an investment. A kernel leaves quick code for a warm variant, and that for a hot one, once the time that
 * it has spent there, and that its running and queued launches will spend, pays for making the next. A hot variant
 * assumes what all those launches have in common, so an argument that keeps changing is left open.
 *
 * From then on launches are watched in windows of running time, and a window whose launches have more in common earns
 * another. So do launches that come back with just the same sizes and integers, as the steps of a transform do. Each
 * variant raises the price of the next.
 */
#include "core/hot_variants.h"

#include "core/code_choice.h"
#include "core/grouping.h"
#include "core/orders.h"
#include "core/profile.h"
#include "core/speed.h"
#include "core/thread.h"
#include "core/trials.h"
#include "core/wishes.h"

enum {
    /* Prices, against the time that making the variant takes. A hot variant often wins little, and a warm one much. */
    HOT_PRICE = 6,
    SPARE_HOT_DIVISOR = 8,
    SPARE_WARM_DIVISOR = 16,
    LEAST_ROUNDS = 2, /* a kernel is taken to go on for at least as long again */
    /* Nanoseconds. */
    HORIZON = 2000000000,
    GPU_PRICE = 2000000,    /* compiling costs its kernels nothing */
    LATER_PRICE = 20000000, /* or the variant's cost; times the square of the number of variants */
    REPEAT_PRICE = 100000000,

    LATER_LAUNCHES = 4,     /* only several launches show what changes */
    LONG_LAUNCH_PRICES = 8, /* but one that takes this many times the price is worth a variant to itself */
    LOOKED_AHEAD = 64,      /* launches */
    LEAST_UNITS = 64,       /* with fewer groups, a launch is mostly over before one of them has shown its speed */
    MANY_ITEMS = 1 << 18,
    MANY_LOOPING_ITEMS = 1 << 11, /* where the loops are known to be long, or of unknown counts */
    WAITING_PAYS = 2,             /* times the variant's cost, of time in quick code */
    PATIENCE = 4,                 /* times the variant's cost, of waiting */
};

/* Launches that have no hot variant. All of this part holds the lock. */

static bool has_tier(const KernelVariant *variant, bool is_hot) { return !is_hot || variant_is_hot(variant); }

static KernelVariant *coming_variant(const History *history, const Promise *offer, bool is_hot) {
    for (unsigned index = 0; index < history->count; index++) {
        KernelVariant *variant = history->better[index];
        VariantState state = variant_state(variant);
        bool is_coming = state == VARIANT_ORDERED || state == VARIANT_READY;
        if (is_coming && has_tier(variant, is_hot) && promise_follows(&variant->promise, offer)) return variant;
    }
    return NULL;
}

static void add_to_window(Window *window, const Promise *offer, uint64_t busy, bool is_new_launch) {
    if (window->usage.busy)
        promise_intersect(&window->common, offer);
    else
        window->common = *offer;
    window->usage.busy += MAX(busy, 1ul);
    window->usage.launches += is_new_launch;
}

/* What holds for the launches of the window, and for those that are queued. */
static Promise foreseen_promise(History *history) {
    Promise common = history->unserved.common, offer;
    LaunchCommand *queued = history->oldest_queued;
    for (unsigned seen = 0; queued && seen < LOOKED_AHEAD; seen++, queued = queued->next_queued) {
        launch_apply_facts(queued);
        launch_offer(queued, &offer);
        if (!coming_variant(history, &offer, true)) promise_intersect(&common, &offer);
    }
    return common;
}

static KernelVariant *place(KernelVariant *variant, const LoadedCode *code, Need need, uint64_t missed) {
    if (!variant || variant->state == VARIANT_FAILED) return NULL;
    variant->cost = cost_after(code);
    variant->missed += missed;
    return order_place(variant, need, NULL) ? variant : NULL;
}

/* Where a warm variant cannot be made, the general one is tried, which may fall back to width 1. */
static KernelVariant *variant_after_quick(const LaunchCommand *launch) {
    KernelCode *kernel = launch->variants;
    Promise common = foreseen_promise(kernel->history), general = promise_of_general_variant(&common);
    Promise warm = promise_of_warm_variant(&common, launch->launch.global_size);
    KernelVariant *variant = kernel->history->policy == POLICY_NEVER ? NULL : variant_for(kernel, &warm);
    return variant && variant->state != VARIANT_FAILED ? variant : variant_for(kernel, &general);
}

/* What differs from the latest hot variant will probably differ again. */
static Promise next_hot_promise(History *history) {
    Promise promise = foreseen_promise(history);
    if (history->latest_hot) promise_intersect(&promise, &history->latest_hot->promise);
    return promise;
}

static KernelVariant *variant_after_warm(KernelCode *kernel) {
    Promise promise = next_hot_promise(kernel->history);
    return kernel->history->latest_hot = variant_within_limits(kernel, &promise);
}

static uint64_t known_time(const LaunchCommand *launch, const LoadedCode *code, uint64_t items) {
    uint64_t time = time_of_items(launch, code, items);
    return time == UINT64_MAX ? 0 : MIN(time, UINT64_MAX / 4);
}

/* A group that has started cannot change its code. With few of them, and loops that may be long, quick code could be
 * stuck in the first for most of the launch. */
static bool is_gamble(const LaunchCommand *launch, const LoadedCode *code) {
    const uint64_t *counts = launch->launch.group_count;
    uint64_t units = launch->is_groupless ? launch->items : counts[0] * counts[1] * counts[2];
    return is_quick(code) && code->info.flags & CODE_FLAG_OPEN_LOOPS && units < LEAST_UNITS &&
           time_of_items(launch, code, 1) == UINT64_MAX;
}

/* What a launch that has not been timed suggests. */
static Need need_at_sight(const LaunchCommand *launch, const LoadedCode *code) {
    if (!is_quick(code) || time_of_items(launch, code, 1) != UINT64_MAX) return NEED_NONE;
    if (is_gamble(launch, code)) return NEED_BETTER;
    uint64_t many = code->info.flags & CODE_FLAG_OPEN_LOOPS ? MANY_LOOPING_ITEMS : MANY_ITEMS;
    return launch->variants->history->queued_items >= many ? NEED_SPARE : NEED_NONE;
}

/* `stake` is the time that launches have spent in this code, and will spend. */
static Need need_for(const History *history, const LoadedCode *code, uint64_t stake) {
    uint64_t cost = cost_after(code);
    if (!code->info.next_build_time) return stake >= GPU_PRICE ? NEED_BETTER : NEED_NONE;
    if (!is_quick(code))
        return stake >= cost * HOT_PRICE ? NEED_BETTER : stake >= cost / SPARE_HOT_DIVISOR ? NEED_SPARE : NEED_NONE;
    if (stake < cost / SPARE_WARM_DIVISOR) return NEED_NONE;
    /* At the rate at which the kernel has used time so far, would it pay within the horizon? */
    uint64_t rounds = MAX(HORIZON / (now() - history->slow_since + 1), (uint64_t)LEAST_ROUNDS);
    return stake >= cost / rounds ? NEED_BETTER : NEED_SPARE;
}

static void send_wishes(KernelCode *kernel) {
    History *history = kernel->history;
    uint64_t worth = history->unserved.usage.busy;
    Promise next = worth ? next_hot_promise(history) : (Promise){0};
    wishes_send(kernel, &next, worth);
}

/* Returns the variant that is to take the launch out of this code, if there is one. */
static KernelVariant *consider(LaunchCommand *launch, const LoadedCode *code, uint64_t busy, uint64_t items_left) {
    KernelCode *kernel = launch->variants;
    History *history = kernel->history;
    Promise offer;
    launch_offer(launch, &offer);
    if (!history->slow_time) history->slow_since = now();
    history->slow_time += busy;
    KernelVariant *hot = coming_variant(history, &offer, true);
    bool has_news = !hot && (!history->unserved.usage.busy || !promise_follows(&history->unserved.common, &offer));
    if (!hot) add_to_window(&history->unserved, &offer, busy, false);

    KernelVariant *variant = is_quick(code) ? coming_variant(history, &offer, false) : hot;
    uint64_t *missed = variant ? &variant->missed : is_quick(code) ? &history->quick_time : &history->warm_time;
    uint64_t expected = known_time(launch, code, items_left + history->queued_items);
    Need need = MAX(need_for(history, code, (*missed += busy) + expected), need_at_sight(launch, code));
    if (variant && need) {
        variant->cost = cost_after(code);
        order_place(variant, need, NULL);
    } else if (need) {
        variant = place(is_quick(code) ? variant_after_quick(launch) : variant_after_warm(kernel), code, need, *missed);
        *missed = 0;
        if (variant && !is_quick(code)) history->unserved.usage = (Usage){0}, has_news = true;
    }
    if (variant) variant->expected = expected;
    if (wishes_are_due(history, has_news)) send_wishes(kernel);
    return variant;
}

void hot_variants_look_ahead(KernelVariant *first) {
    History *history = first->kernel->history;
    LaunchCommand *launch = history->oldest_queued;
    if (first->state != VARIANT_READY || !launch || !awaits_better_code(history, &first->code)) return;
    launch_apply_facts(launch);
    if (need_at_sight(launch, &first->code)) consider(launch, &first->code, 0, 0);
}

KernelVariant *variant_in_place_of_quick(const LaunchCommand *launch) {
    History *history = launch->variants->history;
    if (history->has_facts) return NULL;
    if (history->starter) return variant_state(history->starter) == VARIANT_ORDERED ? history->starter : NULL;
    Promise offer;
    if (history->policy != POLICY_IN_BACKGROUND) return NULL;
    if (!launch_is_large(launch) || !launch_offer_without_facts(launch, &offer)) return NULL;
    Promise warm = promise_of_warm_variant(&offer, launch->launch.global_size);
    bool has_begun = variant_state(first_variant(launch)) != VARIANT_ABSENT;
    return history->starter = has_begun ? NULL : variant_for(launch->variants, &warm);
}

/* These take the lock. */

void hot_variants_expect(LaunchCommand *launch) {
    History *history = launch->variants->history;
    if (!awaits_better_code(history, launch->code)) return;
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
    if (launch->code && need_at_sight(launch, launch->code)) consider(launch, launch->code, 0, 0);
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
    const LoadedCode *code = launch_first_code(launch);
    if (!awaits_better_code(history, code)) return;
    variants_lock();
    KernelVariant *variant = consider(launch, code, 0, items_left);
    uint64_t start = now(), deadline = 0, cost = cost_after(code);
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

/* Launches in hot variants. This part holds the history's own lock. */

static bool pays(Usage *usage, uint64_t price) {
    bool paid =
        usage->busy >= price && (usage->launches >= LATER_LAUNCHES || usage->busy / LONG_LAUNCH_PRICES >= price);
    if (paid) *usage = (Usage){0};
    return paid;
}

static void order_stronger(KernelCode *kernel, const LoadedCode *code, const Promise *offer, uint64_t busy) {
    variants_lock();
    KernelVariant *variant = variant_within_limits(kernel, offer);
    /* The first payment buys an idle processor, and the second any. */
    Need need = variant && variant_state(variant) == VARIANT_ORDERED ? NEED_BETTER : NEED_SPARE;
    if (variant && variant->state != VARIANT_READY && place(variant, code, need, busy / HOT_PRICE)) send_wishes(kernel);
    variants_unlock();
}

static void observe(LaunchCommand *launch, const LoadedCode *code, uint64_t busy) {
    KernelCode *kernel = launch->variants;
    History *history = kernel->history;
    Promise offer;
    promise_of_launch(launch, &offer);
    bool is_new_launch = !launch->was_accounted;
    launch->was_accounted = true;
    uint64_t count = history->hot_count, cost = cost_after(code);
    uint64_t price = MAX(cost, (uint64_t)LATER_PRICE) * count * count;
    history->least_strength =
        history->served.usage.busy ? MIN(history->least_strength, code->strength) : code->strength;
    add_to_window(&history->served, &offer, busy, is_new_launch);
    if (pays(&history->served.usage, price) && promise_strength(&history->served.common) > history->least_strength)
        order_stronger(kernel, code, &history->served.common, price);

    uint64_t hash = promise_hash(&offer);
    __auto_type repeat = &history->repeats[hash % TRACKED_REPEATS];
    if (repeat->hash != hash) *repeat = (__typeof__(*repeat)){.hash = hash};
    repeat->usage.busy += busy;
    repeat->usage.launches += is_new_launch;
    price = MAX(cost, (uint64_t)REPEAT_PRICE);
    if (pays(&repeat->usage, price) && promise_strength(&offer) > code->strength)
        order_stronger(kernel, code, &offer, price);
}

void launch_account(LaunchCommand *launch, const LoadedCode *code, uint64_t busy, uint64_t items_left) {
    KernelCode *kernel = launch->variants;
    History *history = kernel->history;
    if (awaits_better_code(history, code)) {
        variants_lock();
        consider(launch, code, busy, items_left);
        history->has_run |= !items_left;
        variants_unlock();
    } else if (code->is_hot && pthread_mutex_trylock(&history->lock) == 0) {
        if (history->policy == POLICY_IN_BACKGROUND) observe(launch, code, busy);
        if (trials_account(launch, code, busy, !items_left)) {
            variants_lock();
            send_wishes(kernel);
            variants_unlock();
        }
        pthread_mutex_unlock(&history->lock);
    }
}

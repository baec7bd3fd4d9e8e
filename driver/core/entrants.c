#include "core/entrants.h"

#include <string.h>

#include "core/build.h"
#include "core/orders.h"
#include "core/thread.h"

enum { WISHING_TIME = 40000000 }; /* nanoseconds, to start a compiler that only takes wishes */

void entrants_add_rivals(Trial *trial, const KernelVariant *variant) {
    char schedule[SCHEDULE_BYTES];
    const char *line = variant->schedules ?: "";
    while ((line = strchr(line, '\n'))) {
        size_t length = strcspn(++line, "\n");
        if (length >= SCHEDULE_BYTES) continue;
        *(char *)mempcpy(schedule, line, length) = 0;
        standings_enter(&trial->record.standings, schedule, false);
    }
}

static const KernelVariant *earlier_variant(const KernelVariant *hot) {
    const History *history = hot->kernel->history;
    const KernelVariant *best = NULL;
    for (unsigned index = 0, count = history->count; index < count; index++) {
        const KernelVariant *each = history->better[index];
        bool exists = each->state == VARIANT_READY || each->state == VARIANT_REMEMBERED;
        if (each == hot || !exists || !promise_follows(&each->promise, &hot->promise)) continue;
        if (!best || promise_strength(&each->promise) > promise_strength(&best->promise)) best = each;
    }
    return best;
}

static Promise promise_of_entrant(const Trial *trial, uint32_t index) {
    const Entrant *entrant = &trial->record.standings.entrants[index];
    if (entrant->is_earlier_code) return trial->record.earlier;
    Promise promise = trial->hot->promise;
    promise.variant = trial->hot->asked;
    memcpy(promise.variant.schedule, entrant->schedule, SCHEDULE_BYTES);
    return promise;
}

void entrants_add_earlier_code(Trial *trial) {
    const KernelVariant *variant = earlier_variant(trial->hot);
    if (!variant) return;
    Promise *earlier = &trial->record.earlier;
    *earlier = variant->promise;
    if (variant->trial && variant->trial->record.standings.champion != FIRST_CHOICE)
        *earlier = promise_of_entrant(variant->trial, variant->trial->record.standings.champion);
    standings_enter(&trial->record.standings, earlier->variant.schedule, false);
    standings_enter(&trial->record.standings, earlier->variant.schedule, true);
}

static KernelVariant *look_up(Trial *trial, uint32_t index) {
    if (index == FIRST_CHOICE) return trial->hot;
    uint64_t start = thread_processor_time();
    Promise promise = promise_of_entrant(trial, index);
    variants_lock();
    KernelVariant *variant = variant_for(trial->hot->kernel, &promise);
    variants_unlock();
    /* A GPU's driver compiles what it loads, so there a rival is ordered like one that has yet to be made. */
    bool is_cheap = is_cpu(trial->hot->kernel->build->device) || trial_is_free(trial);
    if (variant && is_cheap) order_now(variant, URGENCY_CACHE_ONLY);
    if (index != trial->record.standings.champion) trial->record.standings.spent += thread_processor_time() - start;
    return variant;
}

const LoadedCode *entrant_code(Trial *trial, uint32_t index) {
    EntrantCode *own = &trial->codes[index];
    if (own->code.executable) return &own->code;
    if (!own->variant) own->variant = look_up(trial, index);
    if (!own->variant || own->variant->state != VARIANT_READY) return NULL;
    own->code = trial->hot->code;
    own->code.info = own->variant->code.info;
    own->code.info.next_build_time = trial->hot->code.info.next_build_time;
    own->code.executable = own->variant->code.executable;
    return &own->code;
}

static bool place(KernelVariant *variant) {
    variants_lock();
    bool is_placed = order_place(variant, NEED_BETTER, NULL);
    variants_unlock();
    return is_placed;
}

/* While the program runs, compiling takes a processor from it. What earlier runs have saved up does not count, as this
 * one may be short. */
static void order_if_paid_for(Trial *trial, KernelVariant *variant) {
    uint64_t cost = variant->cost = cost_after(&trial->hot->code);
    bool is_paid = trial->compiling_time + cost <= trial->time / TRIAL_SHARE_DIVISOR;
    if (!is_paid || cost > standings_credit(&trial->record.standings) || !place(variant)) return;
    trial->compiling_time += cost;
    trial->record.standings.spent += cost;
}

static bool wish_for(Trial *trial, KernelVariant *variant, uint64_t worth) {
    Standings *standings = &trial->record.standings;
    if (variant->missed) return false;
    uint64_t cost = compiler_was_started() || trial->hot->kernel->history->wished_time ? 0 : WISHING_TIME;
    if (cost > standings_credit(standings)) return false;
    standings->spent += cost;
    variants_lock();
    variant->missed = worth;
    trial->hot->kernel->history->wished_time |= 1;
    variants_unlock();
    return true;
}

/* Each rival is less likely to win than those before it. */
static uint64_t worth_of(const Trial *trial, uint32_t index) { return trial->record.standings.time / MAX(index, 1u); }

static bool can_afford_rival(Trial *trial, uint32_t index) {
    bool is_worth_making = worth_of(trial, index) * RIVAL_WISH_FACTOR >= trial->hot->code.info.next_build_time;
    if (!is_worth_making && trial->hot->kernel->history->policy != POLICY_TRIALS) return false;
    return trial_has_credit(trial, 1); /* loading takes time too */
}

/* For an entrant whose code is not loaded. Returns whether that made a new wish. */
static bool order_entrant(Trial *trial, uint32_t index) {
    Standings *standings = &trial->record.standings;
    const Entrant *entrant = &standings->entrants[index];
    bool is_champion = index == standings->champion;
    KernelVariant *variant = trial->codes[index].variant;
    if (variant && trial_is_free(trial) && variant->state != VARIANT_FAILED) order_now(variant, URGENCY_NOW);

    VariantState state = variant ? variant_state(variant) : VARIANT_FAILED;
    bool has_left_cache = state == VARIANT_ABSENT && entrant->is_earlier_code && !is_champion;
    if (state == VARIANT_FAILED || has_left_cache) {
        if (is_champion || entrant->due <= standings->time || trial_is_free(trial))
            standings_withdraw(standings, index);
        return false;
    }
    if (state != VARIANT_ABSENT) return false;
    if (is_champion)
        place(variant);
    else
        order_if_paid_for(trial, variant);
    return wish_for(trial, variant, worth_of(trial, index));
}

bool entrants_order(Trial *trial) {
    const Standings *standings = &trial->record.standings;
    bool has_wishes = false;
    for (uint32_t index = 0; index < standings->count; index++) {
        bool is_rival = index != standings->champion;
        if (trial->codes[index].code.executable || (is_rival && standings->entrants[index].due == NEVER)) continue;
        if (is_rival && !can_afford_rival(trial, index)) break;
        if (!trial->codes[index].variant && entrant_code(trial, index)) continue;
        has_wishes |= order_entrant(trial, index);
    }
    return has_wishes;
}

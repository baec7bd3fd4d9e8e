#include "core/trials.h"

#include <stdlib.h>

#include "core/entrants.h"
#include "core/speed.h"
#include "core/thread.h"
#include "core/trial_record.h"

enum {
    /* Nanoseconds. */
    REVIEW_TIME = 1000000, /* in the kernel, between two looks for a challenger */
    SAVING_TIME = 200000,
    BOUT_CREDIT = 1000000,    /* that a launch needs before it is cut up */
    LEAST_GPU_LAUNCH = 25000, /* a shorter one is mostly the cost of launching and of timing it */

    SMALL_LAUNCH_SHARE = 4, /* one with fewer than this part of the usual items says little about those that count */
};

static bool has_trials(const KernelVariant *variant) {
    return variant->schedules && variant->kernel->history->has_trials;
}

static void serve_champion(Trial *trial) {
    const LoadedCode *code = entrant_code(trial, trial->record.standings.champion);
    if (!code || code == trial->hot->serving) return;
    trial->hot->serving = code;
    trial->hot->kernel->history->ready_count++; /* so that queued launches choose again */
}

static Trial *open_trial(KernelVariant *hot, const TrialRecord *record) {
    Trial *trial = calloc(1, sizeof *trial);
    if (!trial) return NULL;
    trial->hot = hot;
    trial->random = now();
    if (record) {
        trial->record = *record;
        trial->saved_spent = record->standings.spent;
        trial->is_over = standings_are_final(&record->standings);
    } else {
        standings_begin(&trial->record.standings);
        trial->record.standings.time = trial->time = hot->missed + hot->served;
        entrants_add_rivals(trial, hot);
        entrants_add_earlier_code(trial);
    }
    serve_champion(trial);
    return hot->trial = trial;
}

static void recall(KernelVariant *hot) {
    History *history = hot->kernel->history;
    if (pthread_mutex_trylock(&history->lock) != 0) return;
    TrialRecord record;
    if (!hot->was_recalled && trial_record_read(hot, &record) && open_trial(hot, &record)) trial_report(hot->trial);
    hot->was_recalled = true;
    pthread_mutex_unlock(&history->lock);
}

const LoadedCode *variant_code(KernelVariant *variant) {
    if (!variant->was_recalled && has_trials(variant)) recall(variant);
    return variant->serving ?: &variant->code;
}

static void save(Trial *trial) {
    trial->saved_at = trial->time;
    trial->saved_spent = trial->record.standings.spent += SAVING_TIME;
    trial_record_write(trial);
}

/* Of those that are due and ready, the first with the fewest bouts. */
static uint32_t next_challenger(Trial *trial) {
    const Standings *standings = &trial->record.standings;
    uint32_t best = NOBODY;
    for (uint32_t index = 0; index < standings->count; index++) {
        const Entrant *each = &standings->entrants[index];
        bool is_due = each->due <= standings->time || (each->due != NEVER && trial_is_free(trial));
        if (is_due && (best == NOBODY || each->bouts < standings->entrants[best].bouts) && entrant_code(trial, index))
            best = index;
    }
    return best;
}

static void find_challenger(Trial *trial) {
    Standings *standings = &trial->record.standings;
    bool may_go_on = trial_has_credit(trial, BOUT_CREDIT) && trial->codes[standings->champion].code.executable;
    uint32_t next = may_go_on ? next_challenger(trial) : standings->challenger;
    if (next != standings->challenger) standings_begin_bout(standings, next);
    trial->challenger = may_go_on && standings->challenger != NOBODY ? &trial->codes[standings->challenger].code : NULL;
    trial->is_over = standings_are_final(standings);
}

static bool review(Trial *trial) {
    trial->reviewed_at = trial->time;
    bool has_wishes = entrants_order(trial);
    serve_champion(trial);
    find_challenger(trial);
    return has_wishes;
}

bool trials_account(const LaunchCommand *launch, const LoadedCode *code, uint64_t busy, bool has_ended) {
    KernelVariant *hot = code->variant;
    if (!has_trials(hot) || !hot->was_recalled) return false;
    Trial *trial = hot->trial;
    bool is_for_tests = trials_are_for_tests(launch);
    if (!is_cpu(launch->device) && launch_estimate(launch) < LEAST_GPU_LAUNCH && !trial && !is_for_tests) return false;
    if (!trial && (hot->missed + hot->served + busy >= LEAST_TRIAL_TIME || is_for_tests)) trial = open_trial(hot, NULL);
    hot->served += busy;
    if (!trial || (trial->is_over && hot->serving)) return false;

    trial->time += busy;
    standings_add_time(&trial->record.standings, busy, launch->items);
    bool is_due = trial->time >= trial->reviewed_at + REVIEW_TIME || is_for_tests;
    bool has_wishes = is_due && !trial->is_sampling && review(trial);
    if (has_ended && trial->time >= MAX(2 * trial->saved_at, (uint64_t)LEAST_TRIAL_TIME)) save(trial);
    return has_wishes;
}

bool trials_are_for_tests(const LaunchCommand *launch) { return launch->variants->history->policy == POLICY_TRIALS; }

bool trials_may_come(const LaunchCommand *launch, const LoadedCode *code) {
    if (!code->is_hot) return launch->variants->history->has_trials && code->info.flags & CODE_FLAG_HAS_RIVALS;
    const Trial *trial = code->variant->trial;
    return has_trials(code->variant) && !(trial && trial->is_over);
}

const LoadedCode *trial_challenger(const LaunchCommand *launch, const LoadedCode *code) {
    const Trial *trial = code->variant->trial;
    if (!trial || !trial->challenger) return NULL;
    uint64_t usual_items = __atomic_load_n(&trial->record.standings.usual_items, __ATOMIC_RELAXED);
    return launch->items >= usual_items / SMALL_LAUNCH_SHARE ? trial->challenger : NULL;
}

static bool wants_sample(const LoadedCode *code, const LoadedCode *challenger, uint64_t items, uint64_t estimate) {
    Trial *trial = code->variant->trial;
    Standings *standings = &trial->record.standings;
    if (code != trial->hot->serving || challenger != trial->challenger || trial->is_sampling) return false;
    if (!standings_take_size(standings, items)) return false;
    return standings->first_half.items || trial_has_credit(trial, standings_feared_cost(standings, estimate));
}

bool trial_wants_sample(const LoadedCode *code, const LoadedCode *challenger, uint64_t items, uint64_t estimate) {
    History *history = code->variant->kernel->history;
    if (pthread_mutex_trylock(&history->lock) != 0) return false;
    bool is_wanted = wants_sample(code, challenger, items, estimate);
    pthread_mutex_unlock(&history->lock);
    return is_wanted;
}

const LoadedCode *trial_begin_sample(const LoadedCode *code, const LoadedCode *challenger, uint64_t items,
                                     uint64_t estimate) {
    Trial *trial = code->variant->trial;
    History *history = code->variant->kernel->history;
    if (pthread_mutex_trylock(&history->lock) != 0) return NULL;
    const LoadedCode *chosen = NULL;
    if (wants_sample(code, challenger, items, estimate)) {
        const FirstHalf *first = &trial->record.standings.first_half;
        bool is_champions = first->items ? first->side == CHALLENGER : next_random(&trial->random) % 2;
        trial->side = is_champions ? CHAMPION : CHALLENGER;
        trial->items = items;
        trial->is_sampling = true;
        chosen = is_champions ? code : challenger;
    }
    pthread_mutex_unlock(&history->lock);
    return chosen;
}

static void log_verdict(const Trial *trial, uint32_t challenger, Verdict verdict) {
    static const char *const words[] = {[VERDICT_FASTER] = "takes over",
                                        [VERDICT_NO_FASTER] = "is no faster",
                                        [VERDICT_FAR_SLOWER] = "is far slower",
                                        [VERDICT_UNCLEAR] = "is not clearly faster"};
    const Standings *standings = &trial->record.standings;
    const Entrant *entrant = &standings->entrants[challenger];
    const char *name = entrant->is_earlier_code ? "the earlier code"
                       : challenger             ? entrant->schedule
                                                : "the first choice";
    log_message("kernel '%s': trial: %s %s, with %lu%% of the time in %lu pairs", trial->hot->kernel->signature->name,
                name, words[verdict], 100 * standings->bout.times[CHALLENGER] / (standings->bout.times[CHAMPION] + 1),
                entrant->pairs);
}

static void end_bout(Trial *trial, uint32_t challenger, Verdict verdict) {
    Standings *standings = &trial->record.standings;
    log_verdict(trial, challenger, verdict);
    if (verdict == VERDICT_FASTER && !standings->entrants[challenger].is_earlier_code)
        entrants_add_rivals(trial, trial->codes[challenger].variant);
    serve_champion(trial);
    find_challenger(trial);
    trial_report(trial);
    save(trial);
}

void trial_end_sample(const LoadedCode *code, uint64_t time, uint64_t lost) {
    Trial *trial = code->variant->trial;
    History *history = code->variant->kernel->history;
    pthread_mutex_lock(&history->lock); /* it was free when the sample began, so no thread of a parent holds it */
    Standings *standings = &trial->record.standings;
    uint32_t challenger = standings->challenger;
    standings->spent += lost;
    Verdict verdict = standings_add_sample(standings, trial->side, trial->items, time);
    if (verdict != VERDICT_OPEN) end_bout(trial, challenger, verdict);
    /* The program may end at any time, and the next run would repeat what is not saved. */
    uint64_t notable = MAX(trial->time, (uint64_t)LEAST_TRIAL_TIME) / TRIAL_SHARE_DIVISOR;
    if (verdict == VERDICT_OPEN && (time >= notable || standings->spent >= trial->saved_spent + notable)) save(trial);
    trial->is_sampling = false;
    pthread_mutex_unlock(&history->lock);
}

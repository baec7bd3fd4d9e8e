/* No single bout settles anything. Whoever loses one, a champion too, gets another once the kernel has run several
 * times as long, and by then the machine and the work have had time to change. The clearer the loss, the fewer it gets.
 */
#include "core/standings.h"

#include <string.h>

enum {
    REMATCH_GROWTH = 4,
    MOST_BOUTS_IF_DEPOSED = 4,
    FEARED_SLOWDOWN = 2,  /* of a challenger that has not proved slower still */
    MISMATCH_DIVISOR = 4, /* the sizes of a pair's samples differ by at most this part of the smaller */
    MOST_PASSED = 64,     /* samples, while half of a pair waits for its match */
    MOST_UNMATCHED = 8,
};
static const uint32_t most_bouts[] = {[VERDICT_FAR_SLOWER] = 2, [VERDICT_NO_FASTER] = 3, [VERDICT_UNCLEAR] = 6};

void standings_begin(Standings *standings) {
    *standings = (Standings){.count = 1, .champion = FIRST_CHOICE, .challenger = NOBODY};
    standings->entrants[FIRST_CHOICE] = (Entrant){.relative_time = FIRST_CHOICE_TIME, .due = NEVER};
}

bool standings_are_sound(const Standings *standings) {
    if (standings->count > MOST_ENTRANTS || standings->champion >= standings->count) return false;
    for (uint32_t index = 0; index < standings->count; index++)
        if (standings->entrants[index].schedule[SCHEDULE_BYTES - 1]) return false;
    if (standings->first_half.side > CHALLENGER) return false;
    return standings->challenger < standings->count || standings->challenger == NOBODY;
}

void standings_enter(Standings *standings, const char *schedule, bool is_earlier_code) {
    for (const Entrant *each = standings->entrants; each < standings->entrants + standings->count; each++)
        if (each->is_earlier_code == is_earlier_code && (is_earlier_code || !strcmp(each->schedule, schedule))) return;
    if (standings->count == MOST_ENTRANTS || strlen(schedule) >= SCHEDULE_BYTES) return;
    Entrant *entrant = &standings->entrants[standings->count++];
    *entrant = (Entrant){.is_earlier_code = is_earlier_code};
    strcpy(entrant->schedule, schedule);
}

void standings_add_time(Standings *standings, uint64_t time, uint64_t launch_items) {
    if (!time) return;
    standings->time += time;
    uint64_t usual = standings->usual_items ?: launch_items;
    if (launch_items != usual) usual += ((__int128)launch_items - usual) * time / standings->time;
    __atomic_store_n(&standings->usual_items, usual, __ATOMIC_RELAXED); /* launches read it without the lock */
}

uint64_t standings_credit(const Standings *standings) {
    uint64_t allowed = standings->time / TRIAL_SHARE_DIVISOR;
    return allowed > standings->spent ? allowed - standings->spent : 0;
}

bool standings_are_final(const Standings *standings) {
    for (uint32_t index = 0; index < standings->count; index++)
        if (standings->entrants[index].due != NEVER) return false;
    return true;
}

void standings_begin_bout(Standings *standings, uint32_t challenger) {
    standings->challenger = challenger;
    standings->bout = (Bout){0};
    standings->first_half = (FirstHalf){0};
    standings->unmatched = 0;
}

static void await_rematch(const Standings *standings, Entrant *loser, uint32_t most) {
    loser->due = loser->bouts < most ? standings->time * REMATCH_GROWTH : NEVER;
}

Verdict standings_add_pair(Standings *standings, const uint64_t times[2]) {
    Entrant *champion = &standings->entrants[standings->champion];
    Entrant *challenger = &standings->entrants[standings->challenger];
    Bout *bout = &standings->bout;
    Verdict verdict = bout_add_pair(bout, times, challenger->bouts || standings->challenger == FIRST_CHOICE);
    if (verdict == VERDICT_OPEN) return verdict;

    challenger->bouts++;
    challenger->pairs = bout->pairs;
    challenger->relative_time =
        (unsigned __int128)champion->relative_time * bout->times[CHALLENGER] / (bout->times[CHAMPION] + 1) + 1;
    if (verdict == VERDICT_FASTER) {
        await_rematch(standings, champion, MOST_BOUTS_IF_DEPOSED);
        challenger->due = NEVER;
        standings->champion = standings->challenger;
    } else {
        await_rematch(standings, challenger, most_bouts[verdict]);
    }
    standings->challenger = NOBODY;
    return verdict;
}

static bool sizes_match(uint64_t items, uint64_t other) {
    return items < other ? other - items <= items / MISMATCH_DIVISOR : items - other <= other / MISMATCH_DIVISOR;
}

bool standings_take_size(Standings *standings, uint64_t items) {
    FirstHalf *first = &standings->first_half;
    if (standings->challenger == NOBODY) return false;
    if (!first->items || sizes_match(first->items, items)) return true;
    if (++first->passed < MOST_PASSED) return false;
    *first = (FirstHalf){0};
    if (++standings->unmatched < MOST_UNMATCHED) return true;
    standings_withdraw(standings, standings->challenger);
    return false;
}

uint64_t standings_feared_cost(const Standings *standings, uint64_t estimate) {
    const uint64_t *times = standings->bout.times;
    uint64_t own = standings->entrants[standings->challenger].relative_time;
    uint64_t slowdown = standings->bout.pairs ? times[CHALLENGER] / (times[CHAMPION] + 1)
                                              : own / (standings->entrants[standings->champion].relative_time + 1);
    uint64_t cost;
    return __builtin_mul_overflow(estimate, slowdown > FEARED_SLOWDOWN ? slowdown : FEARED_SLOWDOWN, &cost) ? NEVER
                                                                                                            : cost;
}

Verdict standings_add_sample(Standings *standings, Side side, uint64_t items, uint64_t time) {
    /* All of the challenger's time counts as lost until the champion's is known, which may be never. */
    if (side == CHALLENGER) standings->spent += time;
    FirstHalf first = standings->first_half;
    standings->first_half = first.items ? (FirstHalf){0} : (FirstHalf){items, time, side, 0};
    if (!first.items) return VERDICT_OPEN;
    standings->unmatched = 0;
    uint64_t times[2];
    times[first.side] = first.time;
    times[side] = time;
    /* As if both had the challenger's size. A faster challenger pays back. */
    times[CHAMPION] = side == CHAMPION ? (unsigned __int128)time * first.items / items
                                       : (unsigned __int128)first.time * items / first.items;
    standings->spent -= standings->spent < times[CHAMPION] ? standings->spent : times[CHAMPION];
    return standings_add_pair(standings, times);
}

void standings_withdraw(Standings *standings, uint32_t entrant) {
    standings->entrants[entrant].due = NEVER;
    if (standings->challenger == entrant) standings_begin_bout(standings, NOBODY);
    if (standings->champion != entrant) return;
    await_rematch(standings, &standings->entrants[entrant], MOST_BOUTS_IF_DEPOSED);
    standings->champion = FIRST_CHOICE;
    standings->entrants[FIRST_CHOICE].due = NEVER;
    standings_begin_bout(standings, NOBODY);
}

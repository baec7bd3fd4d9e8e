#include "core/bout.h"

enum {
    LEAST_PAIR_TIME = 200000,
    MARGIN_DIVISOR = 32, /* a challenger must save more than this part of the champion's time */
    PAIRS_TO_LOSE_FAR = 3,
    PAIRS_TO_LOSE = 6,
    MOST_PAIRS = 96,
    /* The square of the lead, in tenths of its variance between equals. Losing is easier, as it changes nothing. */
    EVIDENCE_TO_WIN = 90,
    EVIDENCE_TO_LOSE = 40,
    EVIDENCE_TO_LOSE_FAR = 25,
};

static unsigned __int128 squared(int64_t value) { return (__int128)value * value; }

static bool has_evidence(const Bout *bout, unsigned tenths) {
    return 10 * squared(bout->lead) >= tenths * bout->squared_leads;
}

static Verdict verdict_of(const Bout *bout, bool is_thorough) {
    if (is_thorough && bout->pairs < PAIRS_TO_WIN) return VERDICT_OPEN;
    if (bout->lead > 0 && bout->pairs >= PAIRS_TO_WIN && has_evidence(bout, EVIDENCE_TO_WIN)) return VERDICT_FASTER;
    bool is_far = 2 * bout->times[CHALLENGER] > 3 * bout->times[CHAMPION];
    if (is_far && bout->pairs >= PAIRS_TO_LOSE_FAR && has_evidence(bout, EVIDENCE_TO_LOSE_FAR))
        return VERDICT_FAR_SLOWER;
    if (bout->lead < 0 && bout->pairs >= PAIRS_TO_LOSE && has_evidence(bout, EVIDENCE_TO_LOSE))
        return VERDICT_NO_FASTER;
    return bout->pairs < MOST_PAIRS ? VERDICT_OPEN : VERDICT_UNCLEAR;
}

Verdict bout_add_pair(Bout *bout, const uint64_t times[2], bool is_thorough) {
    uint64_t champion = bout->short_times[CHAMPION] += times[CHAMPION];
    uint64_t challenger = bout->short_times[CHALLENGER] += times[CHALLENGER];
    if (champion + challenger < LEAST_PAIR_TIME) return VERDICT_OPEN;
    bout->short_times[CHAMPION] = bout->short_times[CHALLENGER] = 0;
    int64_t lead = champion - champion / MARGIN_DIVISOR - challenger;
    bout->pairs++;
    bout->times[CHAMPION] += champion;
    bout->times[CHALLENGER] += challenger;
    bout->lead += lead;
    bout->squared_leads += squared(lead);
    return verdict_of(bout, is_thorough);
}

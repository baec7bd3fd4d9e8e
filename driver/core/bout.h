/* Decides from timed pairs of samples whether a challenger is faster than the champion.
 *
 * The two samples of a pair count as many work-items, and chance decides which of them the challenger runs. So if the
 * codes are equally fast, the difference of a pair is as likely to have one sign as the other, however noisy the
 * machine and however uneven the work. A verdict needs a sum of differences that such signs would rarely give.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PAIRS_TO_WIN = 16 };
typedef enum { CHAMPION, CHALLENGER } Side;

typedef enum {
    VERDICT_OPEN,
    VERDICT_FASTER, /* of the challenger */
    VERDICT_NO_FASTER,
    VERDICT_FAR_SLOWER,
    VERDICT_UNCLEAR,
} Verdict;

/* Starts as zeros. Times are nanoseconds, by `Side`. */
typedef struct {
    uint64_t pairs;
    uint64_t times[2];
    uint64_t short_times[2]; /* of pairs that are too short to count until more have joined them */
    int64_t lead;            /* the challenger's, less the margin by which it must win */
    unsigned __int128 squared_leads;
} Bout;

/* Unless the bout `is_thorough`, a few pairs are enough to lose it. */
Verdict bout_add_pair(Bout *bout, const uint64_t times[2], bool is_thorough);

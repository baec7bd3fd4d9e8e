#include "check/clocks.h"

#include <stdlib.h>
#include <string.h>

/* With more commands side by side, each further one is taken to follow the oldest. That can only hide a finding. */
enum { MOST_CHAINS = 256 };

struct Clock {
    unsigned holds;
    uint32_t count;
    uint64_t *numbers;
};

static uint64_t latest[MOST_CHAINS], ticks;
static uint32_t chain_count;
static bool has_failed;

Clock *clock_create(void) {
    Clock *clock = calloc(1, sizeof *clock);
    has_failed |= !clock;
    return clock_hold(clock);
}

Clock *clock_hold(Clock *clock) {
    if (clock) clock->holds++;
    return clock;
}

void clock_drop(Clock *clock) {
    if (!clock || --clock->holds) return;
    free(clock->numbers);
    free(clock);
}

Clock *host_clock(void) {
    static Clock host = {.holds = 1};
    return &host;
}

static bool make_room(Clock *clock, uint32_t count) {
    if (!clock || count <= clock->count) return clock;
    uint64_t *numbers = realloc(clock->numbers, count * sizeof *numbers);
    has_failed |= !numbers;
    if (!numbers) return false;
    memset(numbers + clock->count, 0, (count - clock->count) * sizeof *numbers);
    clock->numbers = numbers;
    clock->count = count;
    return true;
}

void clock_merge(Clock *clock, const Clock *other) {
    if (!other || !make_room(clock, other->count)) return;
    for (uint32_t chain = 0; chain < other->count; chain++)
        if (other->numbers[chain] > clock->numbers[chain]) clock->numbers[chain] = other->numbers[chain];
}

bool clock_knows(const Clock *clock, Moment moment) {
    if (has_failed || !moment.number) return true;
    return clock && moment.chain < clock->count && clock->numbers[moment.chain] >= moment.number;
}

static uint32_t choose_chain(const Clock *clock) {
    uint32_t oldest = 0;
    for (uint32_t chain = 0; chain < chain_count; chain++) {
        if (clock_knows(clock, (Moment){chain, latest[chain]})) return chain;
        if (latest[chain] < latest[oldest]) oldest = chain;
    }
    return chain_count < MOST_CHAINS ? chain_count++ : oldest;
}

Moment clock_tick(Clock *clock) {
    uint32_t chain = choose_chain(clock);
    latest[chain] = ++ticks;
    if (make_room(clock, chain + 1)) clock->numbers[chain] = ticks;
    return (Moment){chain, ticks};
}

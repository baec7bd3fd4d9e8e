/* Which commands are ordered before which. All of this needs the checker's lock.
 *
 * Commands are put in chains, in each of which one follows the other. A clock holds, for each chain, the latest command
 * that is known to have ended. All threads of the host share one clock, as what passes between them cannot be seen.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A command's place in the order. Zeros are before everything. */
typedef struct {
    uint32_t chain;
    uint64_t number;
} Moment;

typedef struct Clock Clock;

/* The others take NULL, which knows nothing. Where memory runs out, all counts as ordered from then on. */
Clock *clock_create(void);
Clock *clock_hold(Clock *clock);
void clock_drop(Clock *clock);
Clock *host_clock(void);

void clock_merge(Clock *clock, const Clock *other);
/* Gives a new moment after all that the clock knows, and adds it. */
Moment clock_tick(Clock *clock);
bool clock_knows(const Clock *clock, Moment moment);

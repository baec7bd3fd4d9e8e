#pragma once

#include "check/shadow.h"

/* What the checker knows of an object, from when it first hears of it. */
struct Story {
    const char *kind, *created, *released;
    Tally *alive;
    unsigned session; /* in which it was handed out, or 0 */
    Shadow *shadow;
    size_t leased_size; /* of memory from a pool: what the application last asked for, or 0 */
    unsigned lease;     /* how often it has */
    unsigned leased_in; /* the session. Between two, a pool may lease it unseen */
    /* An event's. A queue's is that of the latest command which all later ones follow. */
    Clock *clock;
    Moment moment;
    unsigned watched_in; /* the session */
    Clock *since_marker; /* in a queue that is out of order */
    size_t weight;       /* of a queue: 2 if it is out of order, and else 1 */
    void *kept_before;   /* links the destroyed objects, so that a leak checker in the host finds them in use */
};

/* What the checker keeps of a command, from its enqueueing to its end. */
#pragma once

#include "check/hooks.h"
#include "check/host_memory.h"
#include "check/objects.h"

typedef struct Watch {
    const char *name; /* of the entry point */
    const char *place;
    Caller caller;
    bool is_blocking;
    uint64_t serial; /* tells apart commands that share a moment */

    Clock *clock;   /* held; its ancestor's, for a child */
    Moment moment;  /* once it is ready */
    Clock **before; /* held, until it is ready: what it follows */
    size_t before_count;
    Clock *later; /* held: that of all commands in its queue since the latest marker, if that is out of order */

    Mapping mapping;            /* that it begins or ends, with its address in `next` */
    Loan *source, *destination; /* in the host's memory */
    Extent *extents;            /* of a launch */
    Holding holdings[];         /* for each of its `memory` */
} Watch;

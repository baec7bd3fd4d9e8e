/* Tells a person at a terminal what a long wait is for. Cruller's commands ask for that; otherwise these do nothing. */
#pragma once

#include <stdint.h>

typedef struct Progress Progress;
struct Progress {
    Progress *next;
    const char *doing, *name;
    uint64_t start;
};

/* The texts must last until `progress_end`. */
void progress_begin(Progress *progress, const char *doing, const char *name);
void progress_end(Progress *progress);

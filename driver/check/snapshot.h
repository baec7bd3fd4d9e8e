/* Copies of what a launch may write, so that it can be repeated for the debugger. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct Snapshot Snapshot;

/* Adds a piece to the list. False for want of memory. */
bool snapshot_add(Snapshot **list, void *start, size_t size);
/* Another of the same pieces as they are now, or NULL for want of memory. */
Snapshot *snapshot_again(const Snapshot *list);
void snapshot_restore(const Snapshot *list);
void snapshot_free(Snapshot *list);

/* Lets a running process turn the checker and the profiler on and off. `cruller.interface` calls these. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* Commands belong to the batch that is open when they are enqueued, so that a wait need not last for later ones. */
enum { BATCH_COUNT = 1024 };
extern atomic_uint open_batch;
/* Whether the application has a block open, if only for the results of passes. */
extern atomic_bool is_in_block;
/* For each batch: those that were enqueued in a block or while either was on, may run, and have not ended. */
extern atomic_uint busy_commands[BATCH_COUNT];

/* Checks and records from now on as the environment now says. */
void observers_reread_settings(bool in_block);
/* Opens the next, and gives the count of this one. */
const atomic_uint *observers_close_batch(void);

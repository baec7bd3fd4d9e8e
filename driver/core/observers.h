/* Lets a running process turn the checker and the profiler on and off. `cruller.interface` calls these. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

/* Those that were enqueued while either was on, may run, and have not ended. */
extern atomic_size_t busy_commands;

/* Checks and records from now on as the environment now says. */
void observers_reread_settings(void);
size_t observers_busy_commands(void);

/* Shares a job among the thread that leads it and those of the pool that are free. */
#pragma once

#include "devices/cpu/job.h"

/* False for want of memory. */
bool teams_prepare(unsigned workers);
/* Runs the job on the calling thread, with what help it deserves: up to so many threads in all. */
void team_lead(Job *job, unsigned threads);
/* These return whether there was a seat to take. The second is for a thread that waits for a command. */
bool team_help(unsigned worker);
bool team_help_towards(const Command *awaited);
/* For a waiting thread that goes to sleep: the seats that were kept for it go to the reserve. */
void teams_call_reserve(void);

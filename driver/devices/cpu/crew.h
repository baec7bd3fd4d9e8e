/* Runs a job whose units may wait for each other: they start in ascending order, and as many run at once as the device
 * has compute units. The pool cannot promise that, as its workers may be busy, so a crew has threads of its own. */
#pragma once

#include "devices/cpu/job.h"

/* The calling thread is one of the crew. False, with nothing run, if the other threads cannot be started. */
bool crew_lead(Job *job);
/* For a unit that has polled in vain. Now and then it sleeps, as the thread that it waits for may need its core.
 * Returns the nanoseconds that it slept. */
uint64_t crew_pause(void);

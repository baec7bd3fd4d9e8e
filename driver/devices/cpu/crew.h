/* Runs a job whose units may wait for each other: they start in ascending order, and as many run at once as the device
 * has compute units. The pool cannot promise that, as its workers may be busy, so a crew has threads of its own. */
#pragma once

#include "devices/cpu/job.h"

/* The calling thread is one of the crew. False, with nothing run, if the other threads cannot be started. */
bool crew_lead(Job *job);
/* For a unit that has polled in vain so many times. Now and then it sleeps, as the thread that it waits for may need its core. */
void crew_pause(unsigned polls);
/* Has a thread that is none of the pool's run the command. False if none can be started. */
bool crew_delegate(void (*run)(Command *command), Command *command);

/* The threads for commands that run the application's own code: native kernels, and clEnqueueSVMFree's callbacks.
 *
 * Such code may wait for anything, other commands of its kind included, and in ways that the driver cannot see. So it
 * never has a thread that a device needs. As many calls run at once as the CPU has threads. If they all go on for a
 * while and another is ready, that one gets a further thread.
 */
#pragma once

#include "core/errands.h"

/* Errands start in the order of their posting. False if there is no thread, and none can start. */
bool application_call_post(Errand *errand);

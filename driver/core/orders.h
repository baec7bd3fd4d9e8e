/* Has variants made side by side, the most needed first, by threads that each wait for one of the compiler's processes.
 *
 * Where it says so, the caller holds `variants_lock`.
 */
#pragma once

#include "core/variants.h"

/* With the lock. Orders it, or raises its need. False if no thread can be started. */
bool order_place(KernelVariant *variant, Need need, void (*has_ended)(KernelVariant *variant));
/* With the lock. The command, a launch, is submitted again once the variant is READY or FAILED. */
void order_add_waiter(KernelVariant *variant, Command *command);
/* Sleeps until it is no longer ORDERED, or until `deadline`, which is by `now()`. */
void order_await(KernelVariant *variant, uint64_t deadline);
/* Makes it READY before it returns, as a rule on this thread. With URGENCY_CACHE_ONLY it never waits. */
cl_int order_now(KernelVariant *variant, Urgency urgency);
/* With the lock. A kernel's first launch shows that it pays to make code ahead for others. */
void orders_note_first_launch(KernelCode *kernel);
/* Before the kernel's history is freed. */
void orders_cancel(KernelCode *kernel);

/* How many of the threads that a job wants would have a processor beside the compiler's. It is at least 1. */
unsigned threads_beside_compiler(unsigned wanted);

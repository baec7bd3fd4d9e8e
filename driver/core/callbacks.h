/* The threads that call the application back.
 *
 * Commands end on any thread, the application's too. That thread may hold a lock that a callback takes, and other
 * commands depend on its going on. So callbacks run elsewhere: those of one series in order, and each series that has
 * any to run on a thread of its own, so that a callback that blocks holds up no other series.
 */
#pragma once

#include "core/errands.h"

typedef struct {
    atomic_uint unfinished; /* including those that are not due yet */
    atomic_uint finished;
    atomic_uint overdue; /* the number, from 1, of a callback for which a wait has given up */
} CallbackSeries;

/* Each callback is counted from when it is certain to run until it has returned. */
void callback_expected(CallbackSeries *series);
void callback_returned(CallbackSeries *series);

/* Runs the errand after those that were posted in the same series. Only if no thread can start does it run here. */
void callback_post(const CallbackSeries *series, Errand *errand);
void callback_run_here(Errand *errand);

/* Many programs assume, with no right to, that callbacks have run when a wait for their event or queue returns. This
 * gives the `awaited` ones a moment, unless a callback of the series that they run `within` has had its moment and
 * still runs. It cannot wait for good, since a callback may be waiting for this thread. */
void callbacks_await_unfinished(CallbackSeries *awaited, CallbackSeries *within);

static inline void callbacks_await(CallbackSeries *awaited, CallbackSeries *within) {
    if (awaited->unfinished) callbacks_await_unfinished(awaited, within);
}

#include "core/callbacks.h"

#include <limits.h>
#include <stdlib.h>

#include "core/thread.h"

enum { GRACE_TIME = 5000000 }; /* nanoseconds */

typedef struct Runner Runner;
struct Runner {
    Runner *next;
    const CallbackSeries *series; /* NULL while it is idle; only ever compared */
    Errand *oldest, **end;
    atomic_uint wakeups;
};

/* `startup_lock` guards these and every runner. */
static Runner *runners;
static unsigned runners_generation;

static _Thread_local bool in_callback;

void callback_expected(CallbackSeries *series) { series->unfinished++; }

void callback_returned(CallbackSeries *series) {
    series->finished++;
    if (atomic_fetch_sub(&series->unfinished, 1) == 1) futex_wake(&series->unfinished, INT_MAX);
}

void callbacks_await_unfinished(CallbackSeries *awaited, CallbackSeries *within) {
    if (in_callback || within->overdue == within->finished + 1) return;
    uint64_t time = now(), end = time + GRACE_TIME;
    for (unsigned count; time < end; time = now()) {
        if (!(count = awaited->unfinished)) return;
        futex_wait(&awaited->unfinished, count, end - time);
    }
    unsigned running = within->finished + 1;
    if (awaited->unfinished) within->overdue = running;
}

void callback_run_here(Errand *errand) {
    bool is_nested = in_callback;
    in_callback = true;
    errand->run(errand);
    in_callback = is_nested;
}

static Errand *next_errand(Runner *runner) {
    startup_lock();
    while (!runner->oldest) {
        runner->series = NULL;
        unsigned wakeups = runner->wakeups;
        startup_unlock();
        futex_wait(&runner->wakeups, wakeups, 0);
        startup_lock();
    }
    Errand *errand = runner->oldest;
    if (!(runner->oldest = errand->next)) runner->end = &runner->oldest;
    startup_unlock();
    return errand;
}

static void *run_callbacks(void *runner) {
    HIDE_FROM_SANITISER();
    for (;;) callback_run_here(next_errand(runner));
    return NULL;
}

static Runner *start_runner(void) {
    Runner *runner = malloc(sizeof *runner);
    if (!runner) return NULL;
    *runner = (Runner){.next = runners, .end = &runner->oldest};
    if (thread_start("cruller-events", run_callbacks, runner)) return runners = runner;
    free(runner);
    return NULL;
}

static Runner *runner_of(const CallbackSeries *series) {
    Runner *runner = runners;
    while (runner && runner->series != series) runner = runner->next;
    return runner;
}

void callback_post(const CallbackSeries *series, Errand *errand) {
    startup_lock();
    if (runners_generation != process_generation()) runners = NULL; /* they were the parent's */
    runners_generation = process_generation();
    Runner *runner = runner_of(series) ?: runner_of(NULL) ?: start_runner();
    if (runner) {
        errand->next = NULL;
        *runner->end = errand;
        runner->end = &errand->next;
        runner->wakeups++;
        if (!runner->series) futex_wake(&runner->wakeups, 1);
        runner->series = series;
    }
    startup_unlock();
    if (!runner) callback_run_here(errand);
}

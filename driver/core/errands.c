#include "core/errands.h"

#include "core/thread.h"

static Errand *oldest_first(Errand *newest) {
    Errand *reversed = NULL;
    while (newest) {
        Errand *errand = newest;
        newest = errand->next;
        errand->next = reversed;
        reversed = errand;
    }
    return reversed;
}

static void *run_errands(void *argument) {
    HIDE_FROM_SANITISER();
    Errands *errands = argument;
    for (;;) {
        futex_wait(&errands->unfinished, 0, 0);
        for (Errand *next = oldest_first(atomic_exchange(&errands->newest, NULL)), *errand; (errand = next);) {
            next = errand->next;
            errand->run(errand);
            errands->unfinished--;
        }
    }
    return NULL;
}

static bool ensure_thread(Errands *errands) {
    if (errands->started_in == process_generation()) return true;
    startup_lock();
    if (errands->started_in != process_generation()) {
        /* Whatever is here was the parent's. */
        errands->newest = NULL;
        errands->unfinished = 0;
        if (thread_start(errands->name, run_errands, errands)) errands->started_in = process_generation();
    }
    startup_unlock();
    return errands->started_in == process_generation();
}

bool errands_add(Errands *errands, Errand *errand) {
    if (!ensure_thread(errands)) return false;
    bool was_idle = atomic_fetch_add(&errands->unfinished, 1) == 0;
    errand->next = errands->newest;
    while (!atomic_compare_exchange_weak(&errands->newest, &errand->next, errand)) {
    }
    if (was_idle) futex_wake(&errands->unfinished, 1);
    return true;
}

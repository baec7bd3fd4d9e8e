#include "core/application_calls.h"

#include "core/machine.h"
#include "core/thread.h"

/* Nanoseconds without a start before one more call runs at once. It is multiplied by the number of calls that are then
 * past the limit, so that calls that are merely long do not each get a thread. */
enum { STALL_TIME = 1000000 };

/* `startup_lock` guards this. */
static struct {
    unsigned generation;
    Errand *oldest, **end;
    unsigned running, idle; /* threads */
    uint64_t last_start;
    atomic_uint wakeups;
} calls;

static void *serve(void *unused);

/* Gets a thread to watch the oldest call. If none can start, one that is running takes the call afterwards. */
static void summon(void) {
    calls.wakeups++;
    if (calls.idle)
        futex_wake(&calls.wakeups, 1);
    else if (thread_start("cruller-calls", serve, NULL))
        calls.idle++;
}

/* Nanoseconds until one more call may run. */
static uint64_t delay(void) {
    unsigned limit = machine()->threads;
    if (calls.running < limit) return 0;
    uint64_t due = calls.last_start + (uint64_t)STALL_TIME * (calls.running + 1 - limit), time = now();
    return due > time ? due - time : 0;
}

static void await_turn(void) {
    for (;;) {
        uint64_t timeout = calls.oldest ? delay() : 0;
        if (calls.oldest && !timeout) return;
        unsigned wakeups = calls.wakeups;
        startup_unlock();
        futex_wait(&calls.wakeups, wakeups, timeout);
        startup_lock();
    }
}

static void run_oldest(void) {
    Errand *errand = calls.oldest;
    if (!(calls.oldest = errand->next)) calls.end = &calls.oldest;
    calls.last_start = now();
    if (calls.oldest) summon();
    startup_unlock();
    errand->run(errand);
    startup_lock();
}

static void *serve(void *unused) {
    HIDE_FROM_SANITISER();
    startup_lock();
    for (;;) {
        await_turn();
        calls.idle--, calls.running++;
        while (calls.oldest) run_oldest();
        calls.idle++, calls.running--;
    }
    return NULL;
}

bool application_call_post(Errand *errand) {
    startup_lock();
    if (calls.generation != process_generation()) /* what is here was the parent's */
        calls = (__typeof__(calls)){.generation = process_generation(), .end = &calls.oldest};
    summon();
    bool has_thread = calls.idle || calls.running;
    if (has_thread) {
        errand->next = NULL;
        *calls.end = errand;
        calls.end = &errand->next;
    }
    startup_unlock();
    return has_thread;
}

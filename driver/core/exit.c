#include "core/exit.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/thread.h"

/* Nanoseconds. A load can wait for a kernel that never ends. */
static const uint64_t LONGEST_WAIT = 5000000000;

static atomic_uint entered[EXIT_STAGES]; /* futexes */
static atomic_bool is_reached[EXIT_STAGES];

extern void *__dso_handle;
int __cxa_thread_atexit_impl(void (*run)(void *), void *argument, void *library);

static void forget_parent(void) { entered[EXIT_BEGUN] = entered[EXIT_UNLOADING] = 0; }
__attribute__((constructor)) static void guard_forks(void) { pthread_atfork(NULL, NULL, forget_parent); }

static void reach(ExitStage stage) {
    if (atomic_exchange(&is_reached[stage], true)) return;
    uint64_t deadline = now() + LONGEST_WAIT;
    for (uint64_t count, time; (count = entered[stage]) && (time = now()) < deadline;)
        futex_wait(&entered[stage], count, deadline - time);
}

static void begin_exit(void) { reach(EXIT_BEGUN); }
static void begin_unloading(void) { reach(EXIT_BEGUN), reach(EXIT_UNLOADING); }
static void end_main_thread(void *unused) { begin_exit(); }

/* The library adds handlers as it goes, and the newest run first. Only the exiting thread's destructors precede all. */
void exit_watch_beginning(void) {
    static atomic_bool has_destructor;
    static atomic_ulong calls;
    uint64_t count = ++calls;
    if (!(count & (count - 1))) atexit(begin_exit); /* ever more rarely, as a handler is never freed */
    if (syscall(SYS_gettid) == getpid() && !atomic_exchange(&has_destructor, true))
        __cxa_thread_atexit_impl(end_main_thread, NULL, &__dso_handle);
}

void exit_watch_unloading(void) { atexit(begin_unloading); }

bool exit_has_reached(ExitStage stage) { return is_reached[stage]; }

bool exit_enter(ExitStage stage) {
    entered[stage]++;
    if (!is_reached[stage]) return true;
    exit_leave(stage);
    return false;
}

void exit_leave(ExitStage stage) {
    if (--entered[stage] == 0 && is_reached[stage]) futex_wake(&entered[stage], INT_MAX);
}

#include "core/exit.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/log.h"
#include "core/thread.h"

/* Nanoseconds. A load can wait for a kernel that never ends. */
static const uint64_t LONGEST_WAIT = 5000000000;

static atomic_uint entered; /* a futex */
static atomic_bool has_begun;

extern void *__dso_handle;
int __cxa_thread_atexit_impl(void (*run)(void *), void *argument, void *library);

static void forget_parent(void) { entered = 0; }
__attribute__((constructor)) static void guard_forks(void) { pthread_atfork(NULL, NULL, forget_parent); }

static void begin_exit(void) {
    if (atomic_exchange(&has_begun, true)) return;
    uint64_t deadline = now() + LONGEST_WAIT, time;
    for (unsigned count; (count = entered) && (time = now()) < deadline;) futex_wait(&entered, count, deadline - time);
}

static void end_main_thread(void *unused) { begin_exit(); }

/* The library adds handlers as it goes, and the newest run first. Only the exiting thread's destructors precede all. */
void exit_watch(void) {
    static atomic_bool has_handler, has_destructor;
    if (!atomic_exchange(&has_handler, true)) atexit(begin_exit);
    if (syscall(SYS_gettid) == getpid() && !atomic_exchange(&has_destructor, true))
        __cxa_thread_atexit_impl(end_main_thread, NULL, &__dso_handle);
}

bool exit_has_begun(void) { return has_begun; }

bool exit_enter(void) {
    entered++;
    if (!has_begun || current_call) return true;
    exit_leave();
    return false;
}

void exit_leave(void) {
    if (--entered == 0 && has_begun) futex_wake(&entered, INT_MAX);
}

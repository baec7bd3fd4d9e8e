#include "core/thread.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "abi.h"
#include "core/affinity.h"

enum { SECOND = 1000000000 };

static uint64_t read_clock(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND + time.tv_nsec;
}

uint64_t now(void) { return read_clock(CLOCK_MONOTONIC); }
uint64_t thread_processor_time(void) { return read_clock(CLOCK_THREAD_CPUTIME_ID); }
uint64_t process_processor_time(void) { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

void futex_wait(void *word, uint32_t expected, uint64_t timeout) {
    struct timespec limit = {timeout / SECOND, timeout % SECOND};
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, timeout ? &limit : NULL, NULL, 0);
}

void futex_wake(void *word, int count) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count, NULL, NULL, 0); }

bool thread_start(const char *name, void *(*run)(void *), void *argument) {
    /* A fault must still reach the host's handler, or a debugger, on the thread that caused it. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (size_t index = 0; index < sizeof faults / sizeof *faults; index++) sigdelset(&blocked, faults[index]);

    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return false;
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    pthread_t thread;
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    bool started = pthread_create(&thread, &attributes, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    if (started) {
        Affinity affinity = process_affinity();
        pthread_setaffinity_np(thread, sizeof affinity, affinity.sets);
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return started;
}

unsigned current_generation = 1;
static pthread_mutex_t startup = PTHREAD_MUTEX_INITIALIZER;

void startup_lock(void) { pthread_mutex_lock(&startup); }
void startup_unlock(void) { pthread_mutex_unlock(&startup); }

static void enter_child(void) {
    current_generation++;
    startup_unlock();
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(startup_lock, startup_unlock, enter_child);
}

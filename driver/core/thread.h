/* Time, chance, sleep and threads. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/sanitiser.h"

/* Nanoseconds of CLOCK_MONOTONIC: the clock of events and of host timers. */
uint64_t now(void);
/* Nanoseconds for which the calling thread has had a processor. It costs a system call. */
uint64_t thread_processor_time(void);
/* The same for all threads of the process. */
uint64_t process_processor_time(void);

/* SplitMix64: any state will do. */
static inline uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Sleeps while the 32-bit word holds `expected`, at most `timeout` nanoseconds unless that is 0. May return early. */
void futex_wait(void *word, uint32_t expected, uint64_t timeout);
void futex_wake(void *word, int count);

static inline void spin_pause(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
}

/* A detached thread that takes none of the host's signals, and may run on all of the process's CPUs.
 * `run` starts with HIDE_FROM_SANITISER. */
bool thread_start(const char *name, void *(*run)(void *), void *argument);

/* Starts at 1, and is higher in a forked child, where the parent's threads are gone. */
static inline unsigned process_generation(void) {
    extern unsigned current_generation __attribute__((visibility("hidden")));
    return current_generation;
}

/* Guards the starting of threads, and the lists of them. `fork` waits for it. */
void startup_lock(void);
void startup_unlock(void);

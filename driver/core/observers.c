#include "core/observers.h"

#include <pthread.h>

#include "core/checker.h"
#include "core/profile.h"

atomic_size_t busy_commands;

static void forget_parent(void) { busy_commands = 0; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_parent); }

void observers_reread_settings(void) {
    checker_start();
    checker_read_settings();
    profile_read_setting();
}

size_t observers_busy_commands(void) { return busy_commands; }

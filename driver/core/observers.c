#include "core/observers.h"

#include <pthread.h>
#include <string.h>

#include "core/checker.h"
#include "core/profile.h"

atomic_bool is_in_block;
atomic_uint open_batch, busy_commands[BATCH_COUNT];

static void forget_parent(void) { memset(busy_commands, 0, sizeof busy_commands); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_parent); }

void observers_reread_settings(bool in_block) {
    is_in_block = in_block;
    checker_start();
    checker_read_settings();
    if (is_checking()) checker->resume();
    profile_read_setting();
}

const atomic_uint *observers_close_batch(void) { return &busy_commands[open_batch++ % BATCH_COUNT]; }

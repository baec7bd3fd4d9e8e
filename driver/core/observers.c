#include "core/observers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/checker.h"
#include "core/memory.h"
#include "core/profile.h"
#include "core/wiring.h"

atomic_bool is_in_block;
atomic_uint open_batch, busy_commands[BATCH_COUNT];

static void forget_parent(void) { memset(busy_commands, 0, sizeof busy_commands); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_parent); }

static void tell_of_listed(void *object) {
    cl_mem memory = object;
    checker->listed(memory);
    if (!__atomic_load_n(&memory->allocation.range.object, __ATOMIC_ACQUIRE)) checker->unlisted(memory);
}

void observers_reread_settings(bool in_block) {
    is_in_block = in_block;
    checker_start();
    if (!checker && secure_getenv(CHECK_SETTING)) { /* it must know of older memory before it checks a launch */
        checker = wiring.open_checker(0, "");
        addresses_visit(tell_of_listed);
    }
    checker_read_settings();
    if (is_checking()) checker->resume();
    profile_read_setting();
}

const atomic_uint *observers_close_batch(void) { return &busy_commands[open_batch++ % BATCH_COUNT]; }

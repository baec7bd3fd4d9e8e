#include "core/checker.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/wiring.h"

const Checker *checker;
const Debugger *debugger;

void checker_switch(uint32_t checks, const char *journal_folder) {
    if (checks || checker) checker = wiring.open_checker(checks, journal_folder);
}

static void open_checker(void) {
    const char *folder = secure_getenv(DEBUG_SETTING);
    if (folder && *folder) debugger = wiring.open_debugger(folder);
    uint32_t checks = strtoul(secure_getenv(CHECK_SETTING) ?: "", NULL, 10);
    if (checks) checker_switch(checks, secure_getenv(JOURNAL_SETTING) ?: "");
}

void checker_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_checker);
}

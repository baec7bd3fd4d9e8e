#include "core/checker.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/wiring.h"

const Checker *checker;
const Debugger *debugger;

void checker_read_settings(void) {
    static char current[PATH_MAX];
    uint32_t checks = strtoul(secure_getenv(CHECK_SETTING) ?: "", NULL, 10);
    const char *folder = secure_getenv(JOURNAL_SETTING) ?: "";
    if (checks == (checker ? checker->checks : 0) && (!checks || strcmp(folder, current) == 0)) return;
    snprintf(current, sizeof current, "%s", folder);
    checker = wiring.open_checker(checks, folder);
}

static void open_checker(void) {
    const char *folder = secure_getenv(DEBUG_SETTING);
    if (folder && *folder) debugger = wiring.open_debugger(folder);
    checker_read_settings();
}

void checker_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_checker);
}

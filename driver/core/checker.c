#include "core/checker.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "checking.h"
#include "core/wiring.h"

const Checker *checker;

static void open_checker(void) {
    const char *checks = secure_getenv(CHECK_SETTING);
    if (checks && *checks) checker = wiring.open_checker(checks);
}

void checker_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_checker);
}

const char *setting_for_compiler(const char *name) {
    if (strcmp(name, CHECK_SETTING) != 0) return secure_getenv(name);
    return checker ? checker->checks : NULL;
}

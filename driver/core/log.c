#include "core/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/checker.h"

/* This aligns all of the driver's thread-local data. LeakSanitizer misreads such a block that starts 16 bytes into a
 * page, and crashes the host at its exit. */
_Alignas(64) _Thread_local const char *current_call;

bool log_enabled(void) {
    const char *setting = getenv("CRULLER_LOG");
    return setting && *setting && strcmp(setting, "0") != 0;
}

void log_message(const char *format, ...) {
    if (!log_enabled()) return;
    va_list arguments;
    va_start(arguments, format);
    char *text;
    if (vasprintf(&text, format, arguments) >= 0) {
        fprintf(stderr, "cruller: %s\n", text);
        free(text);
    }
    va_end(arguments);
}

const char *error_name(cl_int code) {
    static const struct {
        cl_int code;
        const char *name;
    } errors[] = {ERROR_NAMES};
    for (size_t index = 0; index < sizeof errors / sizeof *errors; index++)
        if (errors[index].code == code) return errors[index].name;
    return "an application's own error";
}

cl_int refuse(cl_int code, const char *format, ...) {
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    log_message("%s: %s: %s", current_call ? current_call : "device", error_name(code), reason);
    if (is_checking()) checker->refusal(code, reason);
    return code;
}

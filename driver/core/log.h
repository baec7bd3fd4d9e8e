/* Why a call was refused, and what else CRULLER_LOG shows. Without that setting nothing is printed. */
#pragma once

#include <stdbool.h>

#include "opencl.h"

#define PRINTF_LIKE(position) __attribute__((format(printf, position, position + 1)))

/* The entry point that this thread entered last. The dispatch table sets it. */
extern _Thread_local const char *current_call;

bool log_enabled(void);
void log_message(const char *format, ...) PRINTF_LIKE(1);
const char *error_name(cl_int code);

/* Logs the reason, and returns `code`. Every error that reaches the application starts here. */
cl_int refuse(cl_int code, const char *format, ...) PRINTF_LIKE(2) __attribute__((cold));

/* These three leave a function that returns cl_int. */
#define REQUIRE(condition, code, ...)                       \
    do {                                                    \
        if (!(condition)) return refuse(code, __VA_ARGS__); \
    } while (0)

#define REQUIRE_ALLOCATED(pointer) REQUIRE(pointer, CL_OUT_OF_HOST_MEMORY, "no memory for %s", #pointer)

#define TRY(call)                                  \
    do {                                           \
        cl_int failure = (call);                   \
        if (failure != CL_SUCCESS) return failure; \
    } while (0)

/* A host that is built with ThreadSanitizer sees the driver's calls of memcpy and free, but not the atomics that order
 * them, and would report races. So it is told to ignore the driver, and that OpenCL calls order the host's threads. */
#pragma once

#include <stdbool.h>

#ifdef __SANITIZE_THREAD__ /* the driver itself is under test */
#define HIDE_FROM_SANITISER()
#else
/* Until the end of the enclosing block. */
#define HIDE_FROM_SANITISER() __attribute__((cleanup(end_hiding), unused)) bool is_hidden = begin_hiding()

__attribute__((weak)) void __tsan_acquire(const void *address);
__attribute__((weak)) void __tsan_release(const void *address);
__attribute__((weak)) void AnnotateIgnoreWritesBegin(const char *file, int line); /* and reads too */
__attribute__((weak)) void AnnotateIgnoreWritesEnd(const char *file, int line);

/* Its address stands for all OpenCL calls. */
extern char sanitiser_token;

static inline bool begin_hiding(void) {
    if (__builtin_expect(!__tsan_release, true)) return false;
    __tsan_release(&sanitiser_token);
    AnnotateIgnoreWritesBegin("", 0);
    return true;
}

static inline void end_hiding(const bool *is_hidden) {
    if (!*is_hidden) return;
    AnnotateIgnoreWritesEnd("", 0);
    __tsan_acquire(&sanitiser_token);
}
#endif

/* Linked into the driver with `--wrap` for each function named here, so that its nth such call fails. */
#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

atomic_long calls_until_fault; /* 0: none is due */
_Atomic(const char *) failed_function;

static bool fails(const char *name, int error) {
    long left = calls_until_fault;
    while (left && !atomic_compare_exchange_weak(&calls_until_fault, &left, left - 1)) {}
    if (left != 1) return false;
    failed_function = name;
    errno = error;
    return true;
}

/* All of these take their arguments in integer registers, so one signature passes them on. */
#define WRAP(name, failure, error)                                        \
    long __real_##name(long, long, long, long, long, long);               \
    long __wrap_##name(long a, long b, long c, long d, long e, long f) {  \
        return fails(#name, error) ? failure : __real_##name(a, b, c, d, e, f); \
    }

WRAP(malloc, 0, ENOMEM)
WRAP(calloc, 0, ENOMEM)
WRAP(realloc, 0, ENOMEM)
WRAP(aligned_alloc, 0, ENOMEM)
WRAP(posix_memalign, ENOMEM, ENOMEM)
WRAP(strdup, 0, ENOMEM)
WRAP(strndup, 0, ENOMEM)
WRAP(vasprintf, -1, ENOMEM)
WRAP(tsearch, 0, ENOMEM)
WRAP(mmap, -1, ENOMEM)
WRAP(open_memstream, 0, ENOMEM)

WRAP(pthread_create, EAGAIN, EAGAIN)
WRAP(__clone, -1, EAGAIN)
WRAP(posix_spawn, EAGAIN, EAGAIN)
WRAP(posix_spawn_file_actions_adddup2, ENOMEM, ENOMEM)

WRAP(open, -1, EMFILE)
WRAP(openat, -1, EMFILE)
WRAP(fopen, 0, EMFILE)
WRAP(fdopendir, 0, ENOMEM)
WRAP(mkdir, -1, ENOSPC)
WRAP(mkostemp, -1, ENOSPC)
WRAP(stat, -1, EIO)
WRAP(fstat, -1, EIO)
WRAP(read, -1, EIO)
WRAP(write, -1, ENOSPC)
WRAP(dlopen, 0, ENOMEM)
WRAP(socketpair, -1, EMFILE)
WRAP(send, -1, ENOBUFS)
WRAP(sendmsg, -1, ENOBUFS)
WRAP(recv, -1, ENOMEM)

int __wrap_asprintf(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(text, format, arguments);
    va_end(arguments);
    return length;
}

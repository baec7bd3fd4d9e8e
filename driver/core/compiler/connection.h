/* The way to the compiler's process, which starts when it is first needed and is shared with forked children. */
#pragma once

#include "fields.h"

/* Sends one field and waits for one. With COMPILER_OK, the content of that is `*size` bytes at `*reply`, for `free`. */
CompilerStatus ask_compiler(const char *target, Bytes request, bool background, void **reply, size_t *size, char **log);

/* The way to the compiler's process, which starts when it is first needed and is shared with forked children. */
#pragma once

#include "fields.h"

/* Sends one field and waits for one. With COMPILER_OK, the content of that is `*size` bytes at `*reply`, for `free`. */
CompilerStatus ask_compiler(const char *target, Bytes request, Manner manner, void **reply, size_t *size, char **log);
/* Hands over a field that gets no reply, without waiting. Returns the compiler's number, or 0 if none got it. */
uint64_t tell_compiler(const char *target, Bytes request, Manner manner);
/* Differs from one compiler to the next, and is 0 before the first. */
uint64_t compiler_number(void);

/* Loads a kernel's library under the name of its cache file, so that debuggers and profilers read its symbols there,
 * and leaves no page of that file in use: those fault once somebody has emptied it. */
#pragma once

#include "core/compiler.h"

/* A handle from dlopen, or NULL, as when the file no longer starts with `image`. The mappings get `name`. */
void *cached_library_open(const char *path, Bytes image, const char *name);

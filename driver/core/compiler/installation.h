/* Where the compiler is: the Python package around this library, and an interpreter for it. */
#pragma once

#include <limits.h>

#include "digest.h"

/* An absolute path. */
const char *package_folder(void);

/* Changes whenever one of the package's files does. False if they cannot be listed. */
bool package_stamp(uint64_t *stamp);

bool find_interpreter(char path[PATH_MAX]);

/* The run time of `cruller check`. */
#pragma once

#include "core/checker.h"

/* Once in a process. `checks` is the value of CRULLER_CHECK. */
const Checker *check_open(const char *checks);

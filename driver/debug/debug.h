/* The debugger's run time. The rest of the driver knows it only as a Debugger. */
#pragma once

#include "core/debugger.h"

/* Once in a process. */
const Debugger *debug_open(const char *folder);

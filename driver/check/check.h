/* The checker's run time. The rest of the driver knows it only as a Checker. */
#pragma once

#include "core/checker.h"

/* As `checker_switch`. */
const Checker *check_open(uint32_t checks, const char *journal_folder);

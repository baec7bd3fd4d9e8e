/* The checker's run time. The rest of the driver knows it only as a Checker. */
#pragma once

#include "core/checker.h"

/* Ends any session, and begins one with these checks unless they are 0. */
const Checker *check_open(uint32_t checks, const char *journal_folder);

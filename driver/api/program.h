/* Shared by the entry points that create, build and query programs. */
#pragma once

#include "api/entry.h"
#include "core/program.h"

/* Builds the program for all of its devices. */
cl_int build_everywhere(cl_program program, const char *options);

/* Shared by the entry points that create, build and query programs. */
#pragma once

#include "api/entry.h"
#include "core/program.h"

/* That the list has devices, and only the context's. */
cl_int check_context_devices(cl_context context, cl_uint count, const cl_device_id *devices);
/* Builds the program for all of its devices. */
cl_int build_everywhere(cl_program program, const char *options);

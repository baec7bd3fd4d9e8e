/* Programs, and what each has been built into for each device. */
#pragma once

#include "core/build.h"

typedef struct {
    cl_device_id device; /* the context holds it */
    cl_int status;       /* a CL_BUILD_ value */
    char *options;
    char *log;
    Bytes given_binary;
    cl_uint given_type;
    Build *build; /* held */
} ProgramPart;

typedef enum { FROM_SOURCE, FROM_IL, FROM_BINARY, FROM_LINK, FROM_BUILT_INS } Origin;

struct _cl_program {
    Object object;
    cl_context context; /* held */
    Origin origin;
    Bytes text; /* source or IL, with a NUL past its end */
    atomic_uint attached_kernels;

    pthread_mutex_t lock; /* guards the rest, and is not held while the compiler runs */
    bool is_building;
    Bytes constants; /* SpecializationConstant records */
    cl_uint part_count;
    ProgramPart parts[];
};

/* For the given devices of the context, or for all of them where `devices` is NULL. */
cl_int program_create(cl_context context, Origin origin, cl_uint count, const cl_device_id *devices,
                      cl_program *program);
/* NULL where the device is not the program's. */
ProgramPart *program_part(cl_program program, cl_device_id device);

/* These want the program's lock. */
Bytes part_binary(const ProgramPart *part);
cl_uint part_binary_type(const ProgramPart *part);
Build *part_executable(const ProgramPart *part);
/* That of the first device that has one, or NULL. */
Build *program_executable(cl_program program);

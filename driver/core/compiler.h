/* The driver's view of the compiler: a cache on disk, and behind it a process that starts at the first miss.
 *
 * Every function may be called from any thread and in a forked child, blocks until it has its answer, and
 * starts no thread. A `target` is `cpu_target()`, or "cuda" followed by words that describe the GPU.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi.h"

typedef struct {
    const void *data;
    size_t size;
} Bytes;

/* What went into the compiler decides the OpenCL error code; these say only what came out. */
typedef enum {
    COMPILER_OK,
    COMPILER_FAILED, /* a faulty program, or a compiler that died or passed a limit */
    COMPILER_INVALID_OPTIONS,
    COMPILER_INVALID_INPUT, /* a corrupt or foreign binary or IL, or a binary of the wrong type */
    COMPILER_UNAVAILABLE,   /* the compiler's process could not be started */
    COMPILER_OUT_OF_MEMORY, /* in the host: the only status that may come without a log */
} CompilerStatus;

typedef struct {
    const char *name;
    const char *type_name;
    uint32_t kind;       /* an ArgumentKind */
    uint32_t offset;     /* in the argument block */
    uint32_t size;       /* in the argument block */
    uint32_t access;     /* a CL_KERNEL_ARG_ACCESS_ value */
    uint32_t qualifiers; /* CL_KERNEL_ARG_TYPE_ bits */
} ParameterSignature;

static inline bool is_pointer(const ParameterSignature *parameter) {
    return parameter->kind == ARGUMENT_KIND_GLOBAL || parameter->kind == ARGUMENT_KIND_CONSTANT;
}

typedef struct KernelSignature {
    const char *name;
    const char *attributes;
    const ParameterSignature *parameters;
    uint32_t parameter_count;
    uint32_t slot_count; /* with the pointers and integers in struct arguments, which follow them in `parameters` */
    uint32_t argument_bytes;
    uint64_t required_size[3]; /* zeros where the kernel names none */
    uint64_t local_bytes;      /* its own `local` variables */
    uint64_t private_bytes;
    uint32_t sub_group_size;  /* that it requires, or 0 */
    uint32_t sub_group_count; /* that a group must have, or 0 */
    bool enqueues;            /* it may launch blocks */
    bool has_loops;           /* a hint of how long it runs */
    bool uniform_groups;      /* the local size must divide the global size */
} KernelSignature;

/* Immutable. Its code is made for the target, and with the settings and the cache, that it was built with. */
typedef struct {
    Bytes binary;         /* for CL_PROGRAM_BINARIES */
    uint32_t binary_type; /* a CL_PROGRAM_BINARY_TYPE_ value */
    uint32_t kernel_count;
    uint32_t block_count;           /* further kernels, which only other kernels launch */
    const KernelSignature *kernels; /* in source order; only an executable has any */
    uint64_t variable_bytes;        /* if not 0, run INITIALIZER_KERNEL on that many zeroed bytes first */
    bool has_argument_info;         /* built with -cl-kernel-arg-info; the signatures are complete either way */
    bool is_debug;                  /* built with -g */
    Bytes identity;                 /* names the program in requests for code */
    void *storage;
} CompiledProgram;

typedef struct {
    Bytes image; /* a shared library, or PTX followed by a NUL */
    CodeInfo info;
    const char *schedules; /* lines: the code's own, then rivals to try. Empty if it is to have no trials */
    const char *path; /* NULL, or a cache file that dlopen takes for `image`; it may change or vanish at any time */
    void *storage;
} CompiledCode;

typedef struct {
    const char *name;
    Bytes source;
} EmbeddedHeader;

/* Each of these five sets `*program` (NULL unless COMPILER_OK) and `*log` (NULL when empty, else for `free`).
 * `options` may be NULL. */
CompilerStatus compiler_build(const char *target, Bytes source, const char *options, CompiledProgram **program,
                              char **log);
CompilerStatus compiler_compile(const char *target, Bytes source, const char *options, const EmbeddedHeader *headers,
                                size_t header_count, CompiledProgram **program, char **log);
/* Makes a library under -create-library, else an executable. */
CompilerStatus compiler_link(const char *target, const Bytes *binaries, size_t binary_count, const char *options,
                             CompiledProgram **program, char **log);
/* clBuildProgram on a binary of any type: the result is an executable. */
CompilerStatus compiler_build_binary(const char *target, Bytes binary, const char *options, CompiledProgram **program,
                                     char **log);
/* An executable, or else a compiled object. `constants` holds SpecializationConstant records. */
CompilerStatus compiler_build_il(const char *target, Bytes il, Bytes constants, const char *options, bool executable,
                                 CompiledProgram **program, char **log);
/* A program starts with one reference. */
CompiledProgram *compiled_program_retain(CompiledProgram *program);
void compiled_program_release(CompiledProgram *program);

enum { PROGRAM_NAME_BYTES = 17 };
/* Leaves its binary in the folder, for a report to read, unless it is there. Gives the name before BINARY_SUFFIX. */
void compiled_program_save(const CompiledProgram *program, const char *folder, char name[PROGRAM_NAME_BYTES]);

/* For clCreateProgramWithBinary: checks format and checksum, without the compiler.
 * Returns the CL_PROGRAM_BINARY_TYPE_ value, which is NONE (0) for an invalid binary. */
uint32_t compiler_binary_type(Bytes binary);

typedef enum {
    URGENCY_NOW,        /* somebody waits for it */
    URGENCY_BACKGROUND, /* it never delays URGENCY_NOW, and may take longer */
    URGENCY_CACHE_ONLY, /* a miss is COMPILER_FAILED */
} Urgency;

/* Code for one kernel of an executable, or for INITIALIZER_KERNEL. `arguments` is the variant's argument block,
 * and empty where it fixes none. `*log` as above: the reason for a failure, or remarks for CRULLER_LOG. */
CompilerStatus compiler_code(const CompiledProgram *program, const char *kernel, const Variant *variant,
                             Bytes arguments, Urgency urgency, CompiledCode **code, char **log);
void compiled_code_free(CompiledCode *code);

/* Calls `found` for the variants of a kernel, beyond its first code, that the cache has been given: the latest first.
 */
void compiler_recall(const CompiledProgram *program, const char *kernel,
                     void (*found)(void *context, const Variant *variant, Bytes arguments), void *context);

/* The record of a hot variant's trials, which only the driver reads. False if there is none of that size. */
bool compiler_read_trials(const CompiledProgram *program, const char *kernel, const Variant *variant, Bytes arguments,
                          void *record, size_t size);
void compiler_write_trials(const CompiledProgram *program, const char *kernel, const Variant *variant, Bytes arguments,
                           Bytes record);

typedef struct {
    Variant variant;
    Bytes arguments;
    uint64_t worth; /* the nanoseconds that it would have served */
} Wish;

/* Names the variants to put in the cache once this process has ended. It does not wait for the compiler. */
void compiler_wish(CompiledProgram *program, const char *kernel, const Wish *wishes, size_t count);
/* Starts the compiler ahead of need, unless the cache has served this executable before. Nor does this wait. */
void compiler_anticipate(const char *target);
bool compiler_was_started(void);

/* This CPU by its feature bits, as in "x86_64 amd sse4.2 avx avx2 fma". Starts nothing. */
const char *cpu_target(void);
/* Whether `cpu_target()` has the word, in LLVM's spelling. */
bool cpu_has(const char *feature);

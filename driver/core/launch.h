/* A kernel's launch, with all that it needs copied or held. */
#pragma once

#include "core/command.h"

typedef struct Build Build;
typedef struct KernelCode KernelCode;

/* One variant of a kernel, loaded. It lasts as long as its program's build. */
typedef struct {
    CodeInfo info;
    bool is_hot;
    void *executable; /* from the backend's `load` */
} LoadedCode;

struct LaunchCommand {
    Command command;
    Build *build; /* held */
    const KernelSignature *signature;
    KernelCode *variants;
    const LoadedCode *code;
    /* `arguments` is a block in host memory, and `variables` is from the backend's `allocate`.
     * The backend supplies `print_buffer` under CODE_FLAG_PRINTS. */
    Launch launch;
    cl_mem *memory;      /* held: for each argument its buffer or image, or NULL */
    size_t *local_sizes; /* under the checker: for each argument, the bytes of local memory that it was given */
    bool uses_svm;       /* so its buffers may be reached by other pointers */
    uint64_t promises;   /* the VariantFlag values that hold for it */
    uint64_t items;
    unsigned integer_bits; /* that its integer arguments take together: they may count the rounds of a loop */
    bool is_groupless;
    bool was_accounted;
};

/* Nanoseconds that one compute unit would take, going by earlier launches. UINT64_MAX before the first. */
uint64_t launch_estimate(const LaunchCommand *launch);
/* Backends report the time spent on `items` of a launch's work-items, at its end or as it goes; an estimate will do.
 * This is how kernels prove hot. `busy` is the sum over compute units. */
void launch_account(LaunchCommand *launch, uint64_t busy, uint64_t items);
/* Only what `launch_estimate` goes by. */
void launch_record_speed(LaunchCommand *launch, uint64_t busy, uint64_t items);
/* The best code that is ready by now, for this launch and its local size. Groups may be split between variants. */
const LoadedCode *launch_best_code(LaunchCommand *launch);

/* Writes out the records of a PrintBuffer in host memory. */
void print_records(const PrintBuffer *buffer);
/* The same while the launch still runs, for a kernel that is about to trap. Later records are dropped. */
void print_before_trap(PrintBuffer *buffer);

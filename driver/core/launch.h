/* A kernel's launch, with all that it needs copied or held. */
#pragma once

#include "core/command.h"

typedef struct Build Build;
typedef struct KernelCode KernelCode;
typedef struct KernelVariant KernelVariant;

/* One variant of a kernel, loaded. It lasts as long as its program's build. */
typedef struct {
    CodeInfo info;
    bool is_hot;
    unsigned strength;      /* of its promise */
    void *executable;       /* from the backend's `load` */
    KernelVariant *variant; /* whose launches it serves */
} LoadedCode;

static inline bool merges_groups(const LoadedCode *code) { return code->info.flags & CODE_FLAG_MERGES_GROUPS; }

struct LaunchCommand {
    Command command;
    cl_device_id device; /* its queue holds it */
    Build *build;        /* held */
    const KernelSignature *signature;
    KernelCode *variants;
    const LoadedCode *code; /* it may be NULL, and may change, until the launch is submitted */
    /* `arguments` is a block in host memory, and `variables` is from the backend's `allocate`.
     * The backend supplies `print_buffer` under CODE_FLAG_PRINTS. */
    Launch launch;
    cl_mem *memory;        /* held: for each slot its buffer, image or allocation, or NULL */
    size_t memory_count;   /* after the slots, it goes on with the same for each pointer in the kernel's lists */
    size_t *local_sizes;   /* under the checker: for each argument, the bytes of local memory that it was given */
    const Extent *extents; /* under the checker: for each argument, what it may promise, with a size of 0 for none */
    bool has_unknown_pointers;     /* they lead to memory that may have any size, and overlap anything */
    uint64_t promises;             /* the VariantFlag values that hold for it */
    LaunchCommand *first_ancestor; /* as in Arguments */
    cl_command_queue default_queue;
    bool holds_queues; /* that and its queue arguments, for itself and its descendants */
    uint64_t items;
    unsigned integer_bits; /* that its integer arguments take together: they may count the rounds of a loop */
    bool has_facts;        /* see core/grouping.h */
    bool is_groupless;
    bool was_accounted;
    const Showing *showing; /* while it runs with a group in debuggable code */
    uint64_t busy;          /* on the CPU: the nanoseconds of its parts so far, summed over threads */

    /* Until it is submitted: */
    unsigned seen_variants; /* the number that were ready when its code was chosen */
    bool is_expected;       /* then it is in its kernel's list of queued launches */
    LaunchCommand *previous_queued, *next_queued;
    uint64_t waiting_since;
    cl_int failure;

    /* For profiles: */
    uint64_t waited;    /* nanoseconds, for better code, between its start and its end */
    uint64_t slow_time; /* in code that is not hot */
    uint64_t slow_items;
};

/* Writes out the records of a PrintBuffer in host memory. */
void print_records(const PrintBuffer *buffer);
/* The room that a launch on the CPU gets for its records. */
size_t print_buffer_bytes(void);
/* The same while the launch still runs, for a kernel that is about to trap. Later records are dropped. */
void print_before_trap(PrintBuffer *buffer);

/* How many of those that kernels have enqueued are not complete, in the whole process. */
unsigned launches_of_blocks(void);

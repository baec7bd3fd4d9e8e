/* Platforms, devices, and the one interface behind which the CPU, CUDA and Vulkan differ. A platform has one backend.
 */
#pragma once

#include "core/compiler.h"
#include "core/object.h"

typedef struct Command Command;
typedef struct LaunchCommand LaunchCommand;
typedef struct Plan Plan;

/* Where memory lies. Kernels reach all kinds, and on a CPU all are the same. */
typedef enum {
    STORAGE_DEVICE,
    STORAGE_HOST,
    STORAGE_SHARED,   /* it moves to whoever uses it */
    STORAGE_LENT,     /* the device's, but another library knows it, and may have work on it under way */
    STORAGE_BORROWED, /* not ours to free */
} Storage;

static inline bool host_reaches(Storage storage) { return storage == STORAGE_HOST || storage == STORAGE_SHARED; }

/* A member that says "optional" may be NULL. */
typedef struct {
    /* Optional. They own `context->backend` and `queue->backend`. A `close` follows only a successful `open`. */
    cl_int (*open_context)(cl_context context);
    void (*close_context)(cl_context context);
    cl_int (*open_queue)(cl_command_queue queue);
    void (*close_queue)(cl_command_queue queue);

    /* Memory that kernels address, aligned to BUFFER_ALIGNMENT, or NULL. It need not be zeroed. */
    void *(*allocate)(cl_context context, Storage storage, size_t size);
    void (*free)(cl_context context, Storage storage, void *address, size_t size);
    bool has_own_memory; /* or else kernels address all of the host's */
    /* A copy between any two addresses that has ended when it returns. */
    cl_int (*copy_now)(cl_context context, void *destination, const void *source, size_t size);

    /* Makes code runnable; `*executable` is the backend's own. Any thread may call these, and `code` does not last.
     * After a failure, `*log` may be a new text for the build log. */
    cl_int (*load)(cl_context context, cl_device_id device, const CompiledCode *code, const char *kernel,
                   void **executable, char **log);
    void *(*entry_of)(void *executable); /* only on a CPU */
    void (*unload)(cl_context context, void *executable);

    /* Sets `launch->local_size`, which arrives as the application's choice or as zeros, for the launch's part.
     * The application's choice may be replaced only under CODE_FLAG_GROUPLESS. The result divides the global size
     * where `divides`, and has no more items than the device's limit unless the code is GROUPLESS. Only
     * then may it depend on `estimate`, which is `launch_estimate`'s. */
    void (*choose_local_size)(cl_device_id device, const CodeInfo *info, bool divides, uint64_t estimate,
                              Launch *launch);
    /* Optional. Refuses a finished launch that the device has not the means for. */
    cl_int (*check_launch)(cl_device_id device, const LaunchCommand *launch);

    /* Takes a command whose dependencies are met, on any thread, and sees to it that `command_finish` is called once,
     * before or after this returns. See core/command.h. It is never re-entered on one thread. */
    void (*submit)(Command *command);
    /* Optional, from within a command of WORK_HOST: does the work of a copy, a fill or a launch that is in no queue,
     * and returns its status. A launch has its code, which neither waits nor needs a deep stack. */
    cl_int (*perform)(Command *command);
    /* Optional. The calling thread is about to sleep until the command has ended, which may not be submitted yet. It
     * may work or poll here meanwhile, and may return at any time. */
    void (*assist)(Command *command);
    /* Optional, for a backend that otherwise learns of a command's end only in `assist`. A callback, a command of
     * another queue or a polling application depends on that end. It may not be submitted yet, or may have ended. */
    void (*expect)(Command *command);
    /* Optional. Frees `plan->backend`. */
    void (*forget_plan)(Plan *plan);

    /* Optional, for streams of other libraries. A barrier that ends after all that the stream has been given so far. */
    cl_int (*barrier_after_stream)(cl_command_queue queue, void *stream, Command **barrier);
    /* Has the stream wait for a command that `is_issued`. */
    cl_int (*hold_stream)(void *stream, Command *command);
} Backend;

enum { BUFFER_ALIGNMENT = 128, PRINT_BUFFER_BYTES = 16 << 20 };

typedef struct {
    uint32_t major, minor; /* of its compute capability */
    uint32_t ordinal;      /* among CUDA's devices */
    uint32_t registers_per_block, copy_engines, has_timeout, is_integrated;
    uint32_t pci_domain, pci_bus, pci_slot;
} NvidiaDescription;

/* What only info queries read. */
typedef struct {
    const char *name;
    const char *vendor; /* or NULL for Cruller itself */
    uint32_t vendor_id; /* see core/vendor.h */
    uint64_t memory_bytes;
    uint64_t cache_bytes;
    uint32_t cache_line_bytes;
    uint32_t megahertz;
    uint32_t vector_bytes; /* of a register that one work-item can fill, or 0 where it has only scalars */
    bool has_fma;
    bool flushes_floats, flushes_doubles; /* it may take subnormal ones for zero */
    bool corrects_errors;
    const char *obstacle; /* why the device is not available, or NULL */
    unsigned char uuid[CL_UUID_SIZE];
    const NvidiaDescription *nvidia; /* or NULL */
} DeviceDescription;

enum { IMAGE_3D_LIMIT = 2048, IMAGE_LAYER_LIMIT = 2048, IMAGE_BUFFER_LIMIT = 1 << 27 };

struct _cl_platform_id {
    Object object;
    const char *name;
    DeviceKind kind; /* of all its devices */
    const Backend *backend;
    /* Sets the next two members at its first call. No device is handed out before. */
    void (*find_devices)(void);
    cl_device_id *devices;
    cl_uint device_count;
    /* Optional. Until its first call, the devices have only a type. */
    void (*describe_devices)(void);
};

struct _cl_device_id {
    Object object;
    cl_platform_id platform;
    cl_device_id parent; /* held; NULL for a root device */
    cl_bitfield type;
    bool poses_as_gpu;  /* under CRULLER_AS_GPU */
    const char *target; /* for core/compiler.h */
    cl_uint compute_units;
    cl_uint first_unit; /* a sub-device has its root's units from this one on */
    cl_uint sub_group_size;
    size_t max_group_size;
    size_t max_item_sizes[3];
    uint64_t local_bytes;
    uint64_t max_allocation;
    cl_bitfield svm_capabilities;
    bool shares_memory;          /* a backend with its own memory has all of it where the host reaches it */
    bool shares_atomics_on_host; /* its atomic operations on the host's memory are atomic for the host too */
    cl_bitfield execution_capabilities;
    const DeviceDescription *description;
    cl_device_partition_property *partition; /* how a sub-device was made */
    size_t partition_count;
    void *backend;
};

static inline bool is_cpu(cl_device_id device) { return device->type == CL_DEVICE_TYPE_CPU; }

static inline DeviceKind kind_of_device(cl_device_id device) { return device->platform->kind; }
/* Whether the application may know where the device's memory lies. Vulkan's addresses stay within its backend. */
static inline bool has_pointers(cl_device_id device) { return !(kind_of_device(device) & DEVICE_KIND_VULKAN); }

static inline size_t sub_group_size(const KernelSignature *signature, cl_device_id device) {
    return signature->sub_group_size ?: device->sub_group_size;
}

static inline cl_device_id root_device(cl_device_id device) {
    while (device->parent) device = device->parent;
    return device;
}

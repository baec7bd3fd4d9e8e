/* What the files of the CUDA backend share. Functions that give a CUresult need their GPU entered. */
#pragma once

#include "core/launch.h"
#include "core/queue.h"
#include "devices/cuda/library.h"
#include "devices/gpu/gpu.h"

enum { TRANSFER_LANES = 8, MOST_SPARES = 64 };

typedef struct {
    void *address;
    size_t size;
    Storage storage;
} Block;

/* Freed memory, kept for reuse. */
typedef struct {
    pthread_mutex_t lock;
    Block blocks[MOST_SPARES]; /* the oldest first */
    size_t count, bytes;
} Spares;

/* Words on the GPU that launches count in, one launch at a time. See GridPart. */
typedef struct {
    uint32_t ended_threads, next_group;
} Counters;

/* How a small kernel tells the host of its end, sooner than CUDA would. */
typedef struct {
    _Atomic uint32_t *word; /* pinned */
    uint32_t goal;          /* of the last launch that used it */
} Signal;

/* One thread's share of a large copy: it fills one half of the pinned memory while the GPU has the other. */
typedef struct {
    CUstream stream;
    CUevent copied[2];
    char *pinned;
} Lane;

typedef struct Attachment Attachment;

typedef struct {
    struct _cl_device_id device;
    DeviceDescription description;
    NvidiaDescription nvidia;
    int handle;
    char name[128];
    char target[40];
    uint64_t max_grid[3];
    size_t max_pitch;
    int max_shared_bytes;
    bool manages_memory; /* well enough that the host may touch it while kernels run */
    bool launches_together;

    pthread_mutex_t lock;   /* guards the next, and the attachments' counts */
    Attachment *attachment; /* that new contexts get, or NULL */
} Gpu;

/* All that we have in a GPU's primary context, for as long as any OpenCL context uses it. */
struct Attachment {
    Gpu *gpu;
    unsigned contexts;
    CUcontext context;
    /* The host can reset that context. An allocation's id, which CUDA never repeats, tells whether it has. */
    void *witness;
    unsigned long long witness_id;
    atomic_bool is_gone;

    CUstream stream; /* for copies outside any queue */
    pthread_mutex_t lanes_lock;
    Lane lanes[TRANSFER_LANES];
    Spares spares;
    atomic_size_t managed_bytes;
};

static inline Gpu *gpu_of(cl_device_id device) { return (Gpu *)device; }

/* A context's `backend` has one for each of its devices. Its memory is that of the first. */
static inline Attachment *first_attachment(cl_context context) { return *(Attachment **)context->backend; }

static inline Attachment *attachment_of(cl_context context, cl_device_id device) {
    return ((Attachment **)context->backend)[context_device_index(context, device)];
}

/* visit.c */
typedef struct {
    Attachment *outer;
    int capture_mode;
    bool is_nested, has_pushed, was_gone;
} Visit;

Visit gpu_enter(Attachment *attachment);
void gpu_leave(Visit *visit);
/* Until the end of the enclosing block. */
#define ENTER_GPU(attachment) Visit visit __attribute__((cleanup(gpu_leave), unused)) = gpu_enter(attachment)

extern const Backend cuda_backend;

/* spares.c, for STORAGE_DEVICE and STORAGE_HOST */
CUresult take_block(Attachment *attachment, Storage storage, size_t size, void **address);
void give_block(Attachment *attachment, Block block);
void free_spares(Attachment *attachment);
/* They start as zeros. The stream is new. */
CUresult take_counters(Attachment *attachment, CUstream stream, Counters **counters);
void give_counters(Attachment *attachment, Counters *counters);

/* allocation.c */
void *gpu_allocate(cl_context context, Storage storage, size_t size);
void gpu_free(cl_context context, Storage storage, void *address, size_t size);

/* transfer.c */
typedef enum { MEMORY_PAGEABLE, MEMORY_PINNED, MEMORY_ON_GPU } MemoryKind;
MemoryKind kind_of_memory(const void *address);
bool is_contiguous(Place place, const size_t size[3]);
CUresult issue_copy(const Gpu *gpu, CUstream stream, Place destination, Place source, const size_t size[3]);
CUresult issue_fill(const Gpu *gpu, CUstream stream, const FillCommand *fill);
void issue_migration(const Gpu *gpu, CUstream stream, const MigrationCommand *migration);
CUresult copy_and_wait(Attachment *attachment, void *destination, const void *source, size_t size);
void close_lanes(Attachment *attachment);

/* modules.c */
typedef struct {
    Attachment *attachment;
    CUmodule module;
    CUfunction function;
    int static_bytes; /* the builtins' shared memory */
} Executable;

cl_int gpu_load(cl_context context, cl_device_id device, const CompiledCode *code, const char *kernel,
                void **executable, char **log);
void gpu_unload(cl_context context, void *executable);
cl_int gpu_check_launch(cl_device_id device, const LaunchCommand *launch);

/* grids.c */
/* A CUDA stream, as what is put in it needs it. */
typedef struct {
    Attachment *attachment;
    CUstream handle;
    Counters *counters;
    bool follows_kernel;
} Channel;

/* Raises the goal of `signal`, which may be NULL, if the launch uses it. */
CUresult issue_launch(Channel *channel, LaunchCommand *launch, const LoadedCode *code, Signal *signal);
/* For a kernel that prints. */
CUresult launch_and_print(Channel *channel, LaunchCommand *launch, void **print_buffer);

/* work.c */
/* Whether it has to stay out of the stream, and run when all before it have ended. */
bool needs_host(const Command *command);
CUresult issue_work(Channel *channel, Command *command);
cl_int barrier_after_stream(cl_command_queue queue, void *stream, Command **barrier);

/* graphs.c */
/* The commands of the plan, if they can all go into a stream now. Else NULL. */
Command **borrow_steps(Plan *plan);
void give_steps_back(Plan *plan, Command **steps);
CUresult issue_steps(Channel *channel, Plan *plan, Command **steps);
void account_steps(Plan *plan, uint64_t busy);
void forget_graph(Plan *plan);

/* stream.c */
cl_int stream_open(cl_command_queue queue);
void stream_close(cl_command_queue queue);
void stream_submit(Command *command);
void stream_assist(Command *command);
void stream_expect(Command *command);
cl_int stream_hold_other(void *other, Command *command);
/* The number of commands that all streams have been given. */
uint64_t streams_submitted(void);
/* Whether that many have ended, or else this thread must not wait for it. */
bool streams_have_ended(uint64_t count);

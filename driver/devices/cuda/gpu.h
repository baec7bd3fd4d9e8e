/* What the files of the CUDA backend share. Functions that take a CUstream need its GPU entered. */
#pragma once

#include "core/launch.h"
#include "core/queue.h"
#include "devices/cuda/library.h"

enum { TRANSFER_LANES = 8, SIGNAL_COUNT = 64, MOST_SPARES = 64 };

/* Freed memory, kept for reuse. */
typedef struct {
    pthread_mutex_t lock;
    struct {
        void *address;
        size_t size;
    } blocks[MOST_SPARES]; /* the oldest first */
    size_t count, bytes;
} Spares;

/* How a small kernel tells the host of its end, sooner than CUDA would. See GridPart. */
typedef struct {
    uint32_t *counter;        /* on the GPU */
    _Atomic uint32_t *signal; /* pinned */
    uint32_t goal;            /* of the last launch that used it */
    atomic_bool is_taken;
} Signal;

/* One thread's share of a large copy: it fills one half of the pinned memory while the GPU has the other. */
typedef struct {
    CUstream stream;
    CUevent copied[2];
    char *pinned;
} Lane;

typedef struct {
    struct _cl_device_id device;
    DeviceDescription description;
    int handle;
    char name[128];
    char target[40];
    uint64_t max_grid[3];
    size_t max_pitch;
    int max_shared_bytes;

    pthread_mutex_t lock; /* guards the opening of the context, and the lanes */
    CUcontext context;    /* the primary one, which stays open from its first use: opening takes 100 ms or more */
    bool is_open;
    CUstream stream; /* for copies outside any queue */
    Lane lanes[TRANSFER_LANES];
    Spares spares;
    Signal signals[SIGNAL_COUNT]; /* one for each queue, as far as they go */
} Gpu;

static inline Gpu *gpu_of(cl_device_id device) { return (Gpu *)device; }
static inline Gpu *first_gpu(cl_context context) { return gpu_of(context->devices[0]); }

/* The host may use CUDA itself, so its thread gets back the context that it had. */
static inline void gpu_enter(Gpu *gpu) { cuda.cuCtxPushCurrent(gpu->context); }
static inline void gpu_leave(void) { cuda.cuCtxPopCurrent(&(CUcontext){NULL}); }

extern const Backend cuda_backend;

/* allocation.c */
void *gpu_allocate(cl_context context, size_t size);
void gpu_free(cl_context context, void *address, size_t size);
void gpu_free_spares(cl_context context);
void *gpu_allocate_staging(cl_context context, size_t size);
void gpu_free_staging(cl_context context, void *address, size_t size);

/* transfer.c */
bool is_pageable(const void *address);
bool is_contiguous(Place place, const size_t size[3]);
CUresult issue_copy(Gpu *gpu, CUstream stream, Place destination, Place source, const size_t size[3]);
CUresult issue_fill(Gpu *gpu, CUstream stream, const FillCommand *fill);
CUresult copy_and_wait(Gpu *gpu, void *destination, const void *source, size_t size);

/* kernels.c */
cl_int gpu_load(cl_context context, cl_device_id device, const CompiledCode *code, const char *kernel,
                void **executable);
void gpu_unload(cl_context context, void *executable);
void gpu_choose_local_size(cl_device_id device, const CodeInfo *info, bool divides, uint64_t estimate, Launch *launch);
/* Raises the goal of `signal`, which may be NULL, if the launch uses it. */
CUresult issue_launch(Gpu *gpu, CUstream stream, LaunchCommand *launch, bool follows_kernel, Signal *signal);
/* For a kernel that prints. */
CUresult launch_and_print(Gpu *gpu, CUstream stream, LaunchCommand *launch, void **print_buffer);

/* stream.c */
cl_int stream_open(cl_command_queue queue);
void stream_close(cl_command_queue queue);
void stream_submit(Command *command);
void stream_assist(Command *command);
void stream_expect(Command *command);
/* The number of commands that all streams have been given. */
uint64_t streams_submitted(void);
/* Whether that many have ended, or else this thread must not wait for it. */
bool streams_have_ended(uint64_t count);

/* The part of NVIDIA's driver API that we use, loaded from libcuda at run time. The numbers are that API's. */
#pragma once

#include <stddef.h>

#include "core/log.h"

typedef int CUresult;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;
typedef struct CUlinkState_st *CUlinkState;

enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_INVALID_VALUE = 1,
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_NOT_INITIALIZED = 3,
    CUDA_ERROR_DEINITIALIZED = 4,
    CUDA_ERROR_INVALID_CONTEXT = 201,
    CUDA_ERROR_ECC_UNCORRECTABLE = 214,
    CUDA_ERROR_NVLINK_UNCORRECTABLE = 220,
    CUDA_ERROR_UNSUPPORTED_PTX_VERSION = 222,
    CUDA_ERROR_CONTAINED = 226,
    CUDA_ERROR_NOT_READY = 600,
    CUDA_ERROR_ILLEGAL_ADDRESS = 700,
    CUDA_ERROR_LAUNCH_TIMEOUT = 702,
    CUDA_ERROR_CONTEXT_IS_DESTROYED = 709,
    CUDA_ERROR_ASSERT = 710,
    CUDA_ERROR_HARDWARE_STACK_ERROR = 714,
    CUDA_ERROR_LAUNCH_FAILED = 719,
    CUDA_ERROR_EXTERNAL_DEVICE = 911,
};

enum {
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1,
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 2, /* then Y and Z */
    CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5,  /* then Y and Z */
    CU_DEVICE_ATTRIBUTE_MAX_PITCH = 11,
    CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK = 12,
    CU_DEVICE_ATTRIBUTE_CLOCK_RATE = 13,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT = 17,
    CU_DEVICE_ATTRIBUTE_INTEGRATED = 18,
    CU_DEVICE_ATTRIBUTE_ECC_ENABLED = 32,
    CU_DEVICE_ATTRIBUTE_PCI_BUS_ID = 33,
    CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID = 34,
    CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
    CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT = 40,
    CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID = 50,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED = 86,
    CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS = 89,
    CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH = 95,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
};

enum {
    CU_STREAM_NON_BLOCKING = 1,
    CU_STREAM_CAPTURE_MODE_RELAXED = 2,
    CU_DEVICE_CPU = -1,
    CU_EVENT_DISABLE_TIMING = 2,
    CU_MEMHOSTALLOC_PORTABLE = 1,
    CU_MEMHOSTALLOC_DEVICEMAP = 2,
    CU_MEM_ATTACH_GLOBAL = 1,
    CU_MEMORYTYPE_HOST = 1,
    CU_MEMORYTYPE_UNIFIED = 4,
    CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
    CU_POINTER_ATTRIBUTE_BUFFER_ID = 7,
    CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
    CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
    CU_FUNC_ATTRIBUTE_NUM_REGS = 4,
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    CU_JIT_INPUT_PTX = 1,
    CU_JIT_ERROR_LOG_BUFFER = 5,
    CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
    CU_JIT_GENERATE_LINE_INFO = 13,
    CU_LAUNCH_ATTRIBUTE_COOPERATIVE = 2,
    CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6,
};

/* Half of a CUDA_MEMCPY3D. */
typedef struct {
    size_t origin[4];
    int memory_type;
    const void *host, *address, *array, *reserved;
    size_t row_pitch, rows_per_slice;
} CudaCopySide;

typedef struct {
    CudaCopySide source, destination;
    size_t size[3];
} CudaCopy;

typedef struct {
    int id;
    _Alignas(8) int value[16];
} CudaLaunchAttribute;

typedef struct {
    unsigned grid[3], block[3], shared_bytes;
    CUstream stream;
    const CudaLaunchAttribute *attributes;
    unsigned attribute_count;
} CudaLaunch;

/* Name, the version in its symbol, parameters. Device addresses are 64-bit integers there, and pointers here. */
#define CUDA_FUNCTIONS(F)                                                                                   \
    F(cuInit, "", unsigned)                                                                                 \
    F(cuGetErrorString, "", CUresult, const char **)                                                        \
    F(cuDeviceGet, "", int *, int)                                                                          \
    F(cuDeviceGetName, "", char *, int, int)                                                                \
    F(cuDeviceGetUuid, "", void *, int)                                                                     \
    F(cuDeviceGetAttribute, "", int *, int, int)                                                            \
    F(cuDeviceTotalMem, "_v2", size_t *, int)                                                               \
    F(cuDevicePrimaryCtxRetain, "", CUcontext *, int)                                                       \
    F(cuDevicePrimaryCtxRelease, "_v2", int)                                                                \
    F(cuThreadExchangeStreamCaptureMode, "", int *)                                                         \
    F(cuCtxPushCurrent, "_v2", CUcontext)                                                                   \
    F(cuCtxPopCurrent, "_v2", CUcontext *)                                                                  \
    F(cuMemAlloc, "_v2", void **, size_t)                                                                   \
    F(cuMemAllocManaged, "", void **, size_t, unsigned)                                                     \
    F(cuMemGetInfo, "_v2", size_t *, size_t *)                                                              \
    F(cuMemPrefetchAsync, "", const void *, size_t, int, CUstream)                                          \
    F(cuMemFree, "_v2", void *)                                                                             \
    F(cuMemHostAlloc, "", void **, size_t, unsigned)                                                        \
    F(cuMemFreeHost, "", void *)                                                                            \
    F(cuPointerGetAttribute, "", void *, int, const void *)                                                 \
    F(cuMemcpyAsync, "", void *, const void *, size_t, CUstream)                                            \
    F(cuMemcpy3DAsync, "_v2", const CudaCopy *, CUstream)                                                   \
    F(cuMemsetD8Async, "", void *, unsigned char, size_t, CUstream)                                         \
    F(cuMemsetD16Async, "", void *, unsigned short, size_t, CUstream)                                       \
    F(cuMemsetD32Async, "", void *, unsigned, size_t, CUstream)                                             \
    F(cuStreamCreate, "", CUstream *, unsigned)                                                             \
    F(cuStreamDestroy, "_v2", CUstream)                                                                     \
    F(cuStreamSynchronize, "", CUstream)                                                                    \
    F(cuStreamWaitEvent, "", CUstream, CUevent, unsigned)                                                   \
    F(cuStreamBeginCapture, "_v2", CUstream, int)                                                           \
    F(cuStreamEndCapture, "", CUstream, CUgraph *)                                                          \
    F(cuGraphInstantiateWithFlags, "", CUgraphExec *, CUgraph, unsigned long long)                          \
    F(cuGraphLaunch, "", CUgraphExec, CUstream)                                                             \
    F(cuGraphDestroy, "", CUgraph)                                                                          \
    F(cuGraphExecDestroy, "", CUgraphExec)                                                                  \
    F(cuEventCreate, "", CUevent *, unsigned)                                                               \
    F(cuEventDestroy, "_v2", CUevent)                                                                       \
    F(cuEventRecord, "", CUevent, CUstream)                                                                 \
    F(cuEventQuery, "", CUevent)                                                                            \
    F(cuEventSynchronize, "", CUevent)                                                                      \
    F(cuEventElapsedTime, "", float *, CUevent, CUevent)                                                    \
    F(cuLinkCreate, "_v2", unsigned, int *, void **, CUlinkState *)                                         \
    F(cuLinkAddData, "_v2", CUlinkState, int, const void *, size_t, const char *, unsigned, int *, void **) \
    F(cuLinkComplete, "", CUlinkState, void **, size_t *)                                                   \
    F(cuLinkDestroy, "", CUlinkState)                                                                       \
    F(cuModuleLoadData, "", CUmodule *, const void *)                                                       \
    F(cuModuleUnload, "", CUmodule)                                                                         \
    F(cuModuleGetFunction, "", CUfunction *, CUmodule, const char *)                                        \
    F(cuFuncGetAttribute, "", int *, int, CUfunction)                                                       \
    F(cuFuncSetAttribute, "", CUfunction, int, int)                                                         \
    F(cuLaunchKernelEx, "", const CudaLaunch *, CUfunction, void **, void **)

typedef struct {
#define DECLARE(name, version, ...) CUresult (*name)(__VA_ARGS__);
    CUDA_FUNCTIONS(DECLARE)
#undef DECLARE
} CudaLibrary;

extern CudaLibrary cuda;
extern _Thread_local bool cuda_context_is_gone;

/* For every call that needs a context. Once the host has reset that, our handles dangle and must not reach CUDA. */
#define CUDA(call) (cuda_context_is_gone ? CUDA_ERROR_CONTEXT_IS_DESTROYED : cuda.call)

/* Loads libcuda and initialises CUDA, once. Returns NULL, or why that failed. */
const char *cuda_start(void);
/* The same for the library alone, which it loads and unloads without a call. Only before `cuda_start`. */
const char *cuda_find_library(void);
const char *cuda_reason(CUresult result);
/* Whether all work in the context has ended with it. Any other error concerns only the call that gave it. */
bool cuda_is_sticky(CUresult result);

typedef struct {
    char text[2048];
} Failure;

Failure cuda_describe(CUresult result, const char *action);
/* Logs why `action` failed, tells the context's callback, and returns the OpenCL error. */
cl_int cuda_failure(cl_context context, CUresult result, const char *action) __attribute__((cold));

/* Leaves a function that returns a CUresult. */
#define CUDA_TRY(call)                               \
    do {                                             \
        CUresult failure = (call);                   \
        if (failure != CUDA_SUCCESS) return failure; \
    } while (0)

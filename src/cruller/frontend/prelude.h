/* What OpenCL C predefines, beside the functions that clang declares and the macros that prelude.py adds. */
#pragma clang system_header

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef __INTPTR_TYPE__ intptr_t;
typedef __UINTPTR_TYPE__ uintptr_t;

#define __VECTOR(type, count) typedef type type##count __attribute__((ext_vector_type(count)));
#define __VECTORS(type) __VECTOR(type, 2) __VECTOR(type, 3) __VECTOR(type, 4) __VECTOR(type, 8) __VECTOR(type, 16)
__VECTORS(char) __VECTORS(uchar) __VECTORS(short) __VECTORS(ushort) __VECTORS(int) __VECTORS(uint)
__VECTORS(long) __VECTORS(ulong) __VECTORS(float)
/* Both stay enabled: kernels that were written on other drivers often leave the pragma out. */
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__VECTORS(half)
#endif
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
__VECTORS(double)
#endif
#ifdef cl_nv_pragma_unroll
#pragma OPENCL EXTENSION cl_nv_pragma_unroll : begin
#pragma OPENCL EXTENSION cl_nv_pragma_unroll : end
#define asm __asm__ /* a keyword of NVIDIA's compiler */
#endif
#undef __VECTORS
#undef __VECTOR

#ifdef __OPENCL_CPP_VERSION__
#define NULL nullptr
#else
#define NULL ((void *)0)
#endif
#define __kernel_exec(size, type) \
    __kernel __attribute__((work_group_size_hint(size, 1, 1))) __attribute__((vec_type_hint(type)))
#define kernel_exec(size, type) __kernel_exec(size, type)

/* Only a hint, of which clang makes invalid code for a pointer that is not in the default address space. */
#define __builtin_assume_aligned(pointer, ...) (pointer)

/* Before version 1.2, clang makes no exception for printf. */
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable
#ifdef __OPENCL_CPP_VERSION__
extern "C"
#endif
int printf(__constant const char *, ...) __attribute__((__format__(__printf__, 1, 2)));
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : disable

#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-127 - 1)
#define CHAR_MAX SCHAR_MAX
#define CHAR_MIN SCHAR_MIN
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32767 - 1)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-2147483647 - 1)
#define UINT_MAX 0xffffffff
#define LONG_MAX 0x7fffffffffffffffL
#define LONG_MIN (-0x7fffffffffffffffL - 1)
#define ULONG_MAX 0xffffffffffffffffUL

#define MAXFLOAT 0x1.fffffep127f
#define HUGE_VALF (__builtin_huge_valf())
#define HUGE_VAL (__builtin_huge_val())
#define INFINITY (__builtin_inff())
#define NAN (__builtin_nanf(""))
#define FP_ILOGB0 (-2147483647 - 1)
#define FP_ILOGBNAN 2147483647

typedef uint cl_mem_fence_flags;
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
#define CLK_IMAGE_MEM_FENCE 4

/* The values are those of SPIR, which clang's own header has too. */
typedef enum memory_scope {
    memory_scope_work_item = 0,
    memory_scope_work_group = 1,
    memory_scope_device = 2,
    memory_scope_all_svm_devices = 3,
    memory_scope_all_devices = 3,
    memory_scope_sub_group = 4,
} memory_scope;

#if __OPENCL_C_VERSION__ >= 200 || defined __OPENCL_CPP_VERSION__
typedef enum memory_order {
    memory_order_relaxed = 0,
    memory_order_acquire = 2,
    memory_order_release = 3,
    memory_order_acq_rel = 4,
    memory_order_seq_cst = 5,
} memory_order;

#define ATOMIC_VAR_INIT(value) (value)
#define ATOMIC_FLAG_INIT 0
#endif

#ifdef __opencl_c_pipes
__attribute__((overloadable, const)) reserve_id_t __null_reserve_id(void);
#define CLK_NULL_RESERVE_ID (__null_reserve_id())
#endif

#ifdef __opencl_c_device_enqueue
typedef int kernel_enqueue_flags_t;
#define CLK_ENQUEUE_FLAGS_NO_WAIT 0
#define CLK_ENQUEUE_FLAGS_WAIT_KERNEL 1
#define CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP 2
typedef int clk_profiling_info;
#define CLK_PROFILING_COMMAND_EXEC_TIME 1
typedef struct {
    uint workDimension;
    size_t globalWorkOffset[3], globalWorkSize[3], localWorkSize[3];
} ndrange_t;

__attribute__((overloadable, const)) clk_event_t __null_event(void);
#define CLK_NULL_EVENT (__null_event())
#define CLK_NULL_QUEUE 0
#define CL_COMPLETE 0
#define CL_RUNNING 1
#define CL_SUBMITTED 2
#define CL_QUEUED 3
#endif

#if __OPENCL_CPP_VERSION__ >= 202100
template <typename T> struct __remove_address_space { using type = T; };
#define __WITHOUT(space) template <typename T> struct __remove_address_space<space T> { using type = T; };
__WITHOUT(__generic) __WITHOUT(__global) __WITHOUT(__local) __WITHOUT(__constant) __WITHOUT(__private)
#undef __WITHOUT
#endif

#define CLK_NORMALIZED_COORDS_FALSE 0
#define CLK_NORMALIZED_COORDS_TRUE 1
#define CLK_ADDRESS_NONE 0
#define CLK_ADDRESS_CLAMP_TO_EDGE 2
#define CLK_ADDRESS_CLAMP 4
#define CLK_ADDRESS_REPEAT 6
#define CLK_ADDRESS_MIRRORED_REPEAT 8
#define CLK_FILTER_NEAREST 0x10
#define CLK_FILTER_LINEAR 0x20

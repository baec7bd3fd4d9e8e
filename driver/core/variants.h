/* The code of one kernel: its general variant, made when it is first wanted, and its hot variants. */
#pragma once

#include <pthread.h>

#include "core/launch.h"

typedef struct History History;

struct KernelCode {
    Build *build;
    const KernelSignature *signature;
    bool runs_once;
    pthread_mutex_t lock;             /* held while a general variant is made */
    _Atomic(LoadedCode *) general[2]; /* narrow and wide */
    _Atomic(History *) history;       /* NULL until the first launch */
    _Atomic uint64_t item_time;       /* that a work-item last took */
    atomic_uint integer_bits;         /* of that launch */
    _Atomic uint64_t loops_that_yield; /* in lock-step, as they wait for items of their own group */
};

/* Compiles and loads one variant. Returns an OpenCL error; only URGENCY_NOW counts a failure as the program's. */
cl_int kernel_code_load(KernelCode *code, const Variant *variant, Bytes arguments, Urgency urgency,
                        LoadedCode **loaded);
void kernel_code_unload(KernelCode *code, LoadedCode *loaded);
cl_int kernel_code_general(KernelCode *code, bool wide, const LoadedCode **loaded);
void kernel_code_unload_general(KernelCode *code);

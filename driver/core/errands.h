/* A thread that does one kind of errand, in order. It starts with the first of them. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct Errand Errand;
struct Errand {
    Errand *next;
    void (*run)(Errand *errand); /* owns the errand */
};

typedef struct {
    const char *name;
    _Atomic(Errand *) newest;
    atomic_uint unfinished;
    atomic_uint started_in; /* the `process_generation` in which the thread runs */
} Errands;

/* False if the thread cannot start. */
bool errands_add(Errands *errands, Errand *errand);

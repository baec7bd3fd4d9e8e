/* Runs a group in debuggable code: each item on a stack of its own, one at a time, in the calling thread. */
#pragma once

#include "core/debugger.h"

typedef struct {
    void (*entry)(const Launch *launch, void *arena, volatile Stage *stage);
    CodeInfo info;
    uint64_t private_bytes;
} ItemCode;

/* gdb reads and changes it. */
extern volatile Stage stage;
void debugger_hook(void);

/* For one launch at a time. False for want of memory. A launch that `is_repeated` gives up where it waits for long. */
bool stage_open(const ItemCode *code, const Launch *launch, const Showing *showing, bool is_repeated);
void stage_close(void);
KernelEntry stage_run_groups;

/* As in a Debugger. */
bool stage_stop_item(bool may_be_any);
void stage_stop_here(void);

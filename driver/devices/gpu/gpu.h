/* What the backends for GPUs share. */
#pragma once

#include "core/launch.h"

enum { GROUPS_PER_MULTIPROCESSOR = 2 }; /* that it should get at least */

/* groups.c */
/* With `is_ragged`, the group need not divide the size along dimension 0. */
void shape_group(cl_device_id device, const uint64_t size[3], bool is_ragged, uint64_t group[3]);
void gpu_choose_local_size(cl_device_id device, const CodeInfo *info, bool divides, uint64_t estimate, Launch *launch);

/* times.c */
/* Only good for sharing out the time of commands that have ended together. */
uint64_t expected_time(const Command *command);
/* Learns from the time that a launch has taken, which may be only such a share. */
void account_launch(Command *command, uint64_t busy, bool is_measured);

static inline size_t copied_bytes(const CopyCommand *copy) { return copy->size[0] * copy->size[1] * copy->size[2]; }

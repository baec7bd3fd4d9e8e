/* What the driver asks of `cruller debug`. */
#pragma once

#include "core/checker.h"
#include "debugging.h"

typedef struct KernelSignature KernelSignature;

/* One group of a launch that runs in debuggable code. */
typedef struct Showing {
    uint64_t item[3], other_item[3];
    bool stops;         /* at the item's first line */
    KernelEntry *entry; /* runs any of the launch's groups in that code */
} Showing;

typedef struct {
    /* Whether its launches must keep the groups that the application gave. */
    bool (*watches)(const KernelSignature *kernel);
    /* Whether the launch has an item to show, or with `checks` a new finding to stop at. If so, `hide` must follow. */
    bool (*show)(LaunchCommand *launch, uint32_t checks, Showing *showing);
    void (*hide)(void);
    /* Whether a fault at these sites is the finding that is being shown. The second's text may be empty. */
    bool (*is_finding)(const char *site, const char *other_site);
    /* From debuggable code that has found that fault. Returns whether the debugger will stop in the running item. */
    bool (*stop_item)(bool may_be_any);
    /* Stops in this thread, as a finding cannot be shown in its item. */
    void (*stop_here)(const char *reason);
    /* There is a new finding that is no item's. */
    void (*host_finding)(void);
} Debugger;

/* NULL except under `cruller debug`, from the listing of platforms on. */
extern const Debugger *debugger __attribute__((visibility("hidden")));

static inline uint64_t group_of_item(const Launch *launch, const uint64_t item[3]) {
    uint64_t group = 0;
    for (int axis = 2; axis >= 0; axis--)
        group =
            group * launch->group_count[axis] + (item[axis] - launch->global_offset[axis]) / launch->local_size[axis];
    return group;
}

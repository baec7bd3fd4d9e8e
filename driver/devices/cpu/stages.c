/* Runs a launch. In quick code it goes in short stages: between two of them it can take better code, wait for that, or
 * leave a processor to the compiler. */
#include <stdlib.h>
#include <string.h>

#include "core/checker.h"
#include "core/grouping.h"
#include "core/hot_variants.h"
#include "core/speed.h"
#include "core/thread.h"
#include "devices/cpu/cpu.h"
#include "devices/cpu/run_groups.h"

enum {
    STAGE_TIME = 1000000, /* nanoseconds for each thread */
    FIRST_STAGE_ITEMS = 64,
    MOST_GROWTH = 8,  /* from one stage to the next */
    LEAST_STAGES = 8, /* the first items may be cheap and the others not */
};

static Part whole(LaunchCommand *launch) {
    const uint64_t *counts = launch->launch.group_count;
    return (Part){launch->code, &launch->launch, 0, counts[0] * counts[1] * counts[2], launch->items, 0};
}

/* The largest box of up to `most` items that starts with this one, counted with dimension 0 fastest. */
static uint64_t cut_box(Launch *range, uint64_t first, uint64_t most) {
    uint64_t items = 1;
    bool is_whole = true;
    for (int axis = 0; axis < 3; axis++) {
        uint64_t size = range->global_size[axis], start = first % size;
        uint64_t length = is_whole ? MIN(size - start, most / items) : 1;
        range->first_item[axis] = start;
        range->end_item[axis] = start + length;
        is_whole &= length == size;
        items *= length;
        first /= size;
    }
    return items;
}

/* Units are items where the kernel cannot see its groups, and else groups. */
static Part next_part(LaunchCommand *launch, const LoadedCode *code, uint64_t done, uint64_t most, Launch *box) {
    Part part = whole(launch);
    part.code = code;
    if (!launch->is_groupless) {
        uint64_t count = MIN(most, part.groups - done), each = launch->items / part.groups;
        return (Part){code, part.range, done, count, count * each, (part.groups - done - count) * each};
    }
    *box = launch->launch;
    uint64_t items = cut_box(box, done, most);
    divide_freely(launch->device, &code->info, time_of_items(launch, code, items), box);
    const uint64_t *counts = box->group_count;
    return (Part){code, box, 0, counts[0] * counts[1] * counts[2], items, launch->items - done - items};
}

static const LoadedCode *code_for_stage(LaunchCommand *launch, const LoadedCode *code, uint64_t items_left) {
    const LoadedCode *best = launch_best_code(launch);
    if (best && is_quick(best)) {
        launch_await_better_code(launch, items_left);
        best = launch_best_code(launch);
    }
    return best && (launch->is_groupless || arena_suffices(best, &launch->launch)) ? best : code;
}

static cl_int run_in_stages(LaunchCommand *launch) {
    uint64_t units = launch->is_groupless ? launch->items : whole(launch).groups, each = launch->items / units;
    uint64_t threads = launch->device->compute_units, largest = MAX(units / LEAST_STAGES, threads);
    uint64_t size = MAX(MIN(FIRST_STAGE_ITEMS / each, units / FIRST_STAGE_ITEMS), threads);
    const LoadedCode *code = launch->code;
    if (is_quick(code) && launch_estimate(launch) <= STAGE_TIME * threads && !launch_changes_for_tests(launch))
        size = units;
    for (uint64_t done = 0; done < units;) {
        code = code_for_stage(launch, code, (units - done) * each);
        if (!done) launch->code = code;
        Launch box;
        Part part = next_part(launch, code, done, launch_goes_in_stages(launch, code) ? size : units, &box);
        TRY(run_part(launch, &part));
        done += launch->is_groupless ? part.items : part.groups;
        uint64_t timely = STAGE_TIME * threads / MAX(time_of_items(launch, code, part.items) / size, 1ul);
        size = MAX(MIN(MIN(size * MOST_GROWTH, largest), timely), threads);
    }
    return CL_COMPLETE;
}

static cl_int run_launch(LaunchCommand *launch) {
    PrintBuffer *output = NULL;
    if (launch->code->info.flags & CODE_FLAG_PRINTS) {
        launch->launch.print_buffer = output = malloc(sizeof *output + PRINT_BUFFER_BYTES);
        REQUIRE_ALLOCATED(output);
        *output = (PrintBuffer){.capacity = PRINT_BUFFER_BYTES, .flush = print_before_trap};
    }
    Part all = whole(launch);
    cl_int status = launch_goes_in_stages(launch, launch->code) ? run_in_stages(launch) : run_part(launch, &all);
    if (output) print_records(output);
    free(output);
    return status;
}

cl_int cpu_launch(LaunchCommand *launch) {
    if (!checker || strcmp(launch->signature->name, INITIALIZER_KERNEL) == 0) return run_launch(launch);
    void *memory = arena_for(launch->code, &launch->launch);
    REQUIRE(memory, CL_OUT_OF_RESOURCES, "no memory for the groups of kernel '%s'", launch->signature->name);
    cl_int status = checker->launch_start(launch, ((Executable *)launch->code->executable)->entry, memory);
    if (status == CL_SUCCESS) status = run_launch(launch);
    checker->launch_end(launch);
    return status;
}

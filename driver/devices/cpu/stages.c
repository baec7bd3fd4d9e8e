/* Runs a launch. In quick code it goes in short stages: between two of them it can take better code, wait for that, or
 * leave a processor to the compiler. In better code it is cut only for the sake of trials. */
#include <stdlib.h>

#include "core/checker.h"
#include "core/code_choice.h"
#include "core/hot_variants.h"
#include "core/speed.h"
#include "core/thread.h"
#include "core/trials.h"
#include "devices/cpu/cpu.h"
#include "devices/cpu/running.h"
#include "devices/cpu/samples.h"

enum {
    /* Nanoseconds for each thread. */
    STAGE_TIME = 1000000,
    LONG_STAGE_TIME = 100000000,

    FIRST_STAGE_ITEMS = 64,
    MOST_GROWTH = 8,  /* from one stage to the next */
    LEAST_STAGES = 8, /* the first items may be cheap and the others not */
    UNTIMED_STAGES = 32,
    LEAST_LONG_STAGE = 8, /* times the least part that keeps all threads busy, as they idle at its end */
};

static const LoadedCode *code_for_stage(LaunchCommand *launch, const LoadedCode *code, uint64_t items) {
    const LoadedCode *best = launch_best_code(launch);
    if (best && is_quick(best)) {
        launch_await_better_code(launch, items);
        best = launch_best_code(launch);
    }
    return best && (launch->is_groupless || arena_suffices(best, &launch->launch)) ? best : code;
}

/* Returns with the launch done, or with code that needs no short stages. */
static cl_int run_short_stages(Course *course, const LoadedCode **code) {
    LaunchCommand *launch = course->launch;
    uint64_t units = course->units, threads = launch->device->compute_units;
    uint64_t largest = MAX(units / LEAST_STAGES, threads);
    uint64_t size = MAX(MIN(FIRST_STAGE_ITEMS / course->items_each, units / FIRST_STAGE_ITEMS), threads);
    if (is_quick(*code) && launch_estimate(launch) <= STAGE_TIME * threads && !launch_changes_for_tests(launch))
        size = units;
    while (course->done < units) {
        *code = code_for_stage(launch, *code, items_left(course));
        if (!course->done) launch->code = *code;
        if (!launch_goes_in_stages(launch, *code)) break;
        uint64_t before = items_left(course);
        TRY(course_advance(course, *code, size, NULL));
        uint64_t time = time_of_items(launch, *code, before - items_left(course));
        size = MAX(MIN(MIN(size * MOST_GROWTH, largest), STAGE_TIME * threads / MAX(time / size, 1ul)), threads);
    }
    return CL_COMPLETE;
}

/* Where the next stage ends. A launch that may be long must leave trials a chance to begin before its end. */
static uint64_t end_of_long_stage(const Course *course, const LoadedCode *code) {
    const LaunchCommand *launch = course->launch;
    uint64_t time = time_of_items(launch, code, items_left(course));
    uint64_t left = course->units - course->done;
    uint64_t stages = time == UINT64_MAX ? UNTIMED_STAGES : time / launch->device->compute_units / LONG_STAGE_TIME;
    if (stages < 2 || !trials_may_come(launch, code)) return course->units;
    Cuts cuts = course_cuts(course, code, code);
    return round_up(course->done + MAX(left / stages, cuts.least * LEAST_LONG_STAGE), cuts.grain);
}

static cl_int run_long_stages(Course *course, const LoadedCode *code) {
    LaunchCommand *launch = course->launch;
    uint64_t items = items_left(course), busy = launch->busy;
    while (course->done < course->units) {
        uint64_t before = course->done;
        TRY(run_samples(course, code));
        if (course->done == before) TRY(course_run_to(course, code, end_of_long_stage(course, code)));
        if (course->done < course->units) code = code_for_stage(launch, code, items_left(course));
    }
    launch_record_speed(launch, code, launch->busy - busy, items); /* the last stage may not be typical */
    return CL_COMPLETE;
}

static cl_int run_all(LaunchCommand *launch) {
    const LoadedCode *code = launch->code;
    bool is_staged = launch_goes_in_stages(launch, code);
    if (!is_staged && !merges_groups(code) &&
        (!trials_may_come(launch, code) ||
         (launch_estimate(launch) < LONG_STAGE_TIME && !trial_challenger(launch, code)))) {
        Part all = whole_launch(launch);
        return run_part(launch, &all);
    }
    Course course = course_of(launch);
    if (is_staged) TRY(run_short_stages(&course, &code));
    return run_long_stages(&course, code);
}

static cl_int run_launch(LaunchCommand *launch) {
    PrintBuffer *output = NULL;
    if (launch->code->info.flags & CODE_FLAG_PRINTS) {
        size_t capacity = print_buffer_bytes();
        launch->launch.print_buffer = output = malloc(sizeof *output + capacity);
        REQUIRE_ALLOCATED(output);
        *output = (PrintBuffer){.capacity = capacity, .flush = print_before_trap};
    }
    RunningSlot *slot = running_note(launch->signature->name);
    cl_int status = run_all(launch);
    running_clear(slot);
    if (output) print_records(output);
    free(output);
    return status;
}

static cl_int run_watched(LaunchCommand *launch) {
    Showing showing;
    if (!debugger->show(launch, 0, &showing)) return run_launch(launch);
    launch->showing = &showing;
    cl_int status = run_launch(launch);
    launch->showing = NULL;
    debugger->hide();
    return status;
}

cl_int cpu_launch(LaunchCommand *launch) {
    if (!launch->variants->checks)
        return launch->variants->history->is_watched ? run_watched(launch) : run_launch(launch);
    void *memory = arena_for(launch->code, &launch->launch);
    REQUIRE(memory, CL_OUT_OF_RESOURCES, "no memory for the groups of kernel '%s'", launch->signature->name);
    cl_int status = checker->launch_start(launch, ((Executable *)launch->code->executable)->entry, memory);
    if (status == CL_SUCCESS) status = run_launch(launch);
    checker->launch_end(launch);
    return status;
}

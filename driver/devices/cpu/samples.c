/* A launch is seen as stretches, with a pair of neighbouring slices at a random place in each. There are as many
 * stretches as a challenger needs pairs to win, so that a win speaks for all of the launch, however uneven its work. */
#include "devices/cpu/samples.h"

#include "core/bout.h"
#include "core/speed.h"
#include "core/thread.h"
#include "core/trials.h"

enum {
    /* Nanoseconds for each thread. */
    SLICE_TIME = 400000,
    LONGEST_STRETCH = 250000000,
    LEAST_SLICES = 4, /* in a shorter launch, slices would move data between the threads' caches */
};

static cl_int run_sample(Course *course, const LoadedCode *code, const LoadedCode *challenger, uint64_t units) {
    LaunchCommand *launch = course->launch;
    uint64_t items = units * course->items_each, end = course->done + units;
    const LoadedCode *chosen = trial_begin_sample(code, challenger, items, time_of_items(launch, code, items));
    if (!chosen) return course_run_to(course, code, end);
    _Atomic uint64_t time = 0;
    uint64_t start = now();
    cl_int status = course_advance(course, chosen, units, &time);
    uint64_t taken = (now() - start) * launch->device->compute_units;
    /* Beyond the slice's own time, it is other programs that have kept the threads from working. */
    uint64_t idle = units == course->units ? 0 : MIN(taken - MIN(taken, (uint64_t)time), (uint64_t)time);
    trial_end_sample(code, time, idle + idle / 2); /* threads idle at the end of the part before a pair, too */
    return status;
}

static uint64_t units_in(const Course *course, uint64_t estimate, uint64_t time_for_a_thread) {
    uint64_t time = time_for_a_thread * course->launch->device->compute_units;
    return time >= estimate ? course->units : (unsigned __int128)course->units * time / estimate;
}

cl_int run_samples(Course *course, const LoadedCode *code) {
    static _Thread_local uint64_t random;
    LaunchCommand *launch = course->launch;
    const LoadedCode *challenger = trial_challenger(launch, code);
    uint64_t estimate = time_of_items(launch, code, launch->items);
    if (!challenger || estimate == UINT64_MAX) return CL_COMPLETE;
    if (!launch->is_groupless && !arena_suffices(challenger, &launch->launch)) return CL_COMPLETE;

    Cuts cuts = course_cuts(course, code, challenger);
    uint64_t timely = trials_are_for_tests(launch) ? 0 : units_in(course, estimate, SLICE_TIME);
    uint64_t slice = MAX(timely / cuts.grain * cuts.grain, cuts.least);
    if (course->units / LEAST_SLICES < slice)
        return course->done ? CL_COMPLETE : run_sample(course, code, challenger, course->units);

    uint64_t start = round_up(course->done, cuts.grain);
    if (start + 2 * slice > course->units) return CL_COMPLETE;
    uint64_t items = slice * course->items_each;
    if (!trial_wants_sample(code, challenger, items, time_of_items(launch, code, items))) return CL_COMPLETE;
    uint64_t stretch = MIN(course->units / (PAIRS_TO_WIN + 1), units_in(course, estimate, LONGEST_STRETCH));
    stretch = MIN(MAX(stretch, 2 * slice), course->units - start);
    uint64_t spare_grains = (stretch - 2 * slice) / cuts.grain;
    random += now();
    TRY(course_run_to(course, code, start + next_random(&random) % (spare_grains + 1) * cuts.grain));
    TRY(run_sample(course, code, challenger, slice));
    TRY(run_sample(course, code, challenger, slice));
    return course_run_to(course, code, start + 2 * slice + spare_grains * cuts.grain);
}

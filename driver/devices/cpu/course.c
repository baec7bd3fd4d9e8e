#include "devices/cpu/course.h"

#include "core/grouping.h"
#include "core/speed.h"

enum { TILES_A_THREAD = 8, GROUPS_A_THREAD = 2 };

Part whole_launch(LaunchCommand *launch) {
    const uint64_t *counts = launch->launch.group_count;
    return (Part){launch->code, &launch->launch, 0, counts[0] * counts[1] * counts[2], launch->items, 0, NULL};
}

Course course_of(LaunchCommand *launch) {
    uint64_t units = launch->is_groupless ? launch->items : whole_launch(launch).groups;
    return (Course){launch, units, launch->items / units, 0};
}

static const uint64_t *units_by_axis(const LaunchCommand *launch) {
    return launch->is_groupless ? launch->launch.global_size : launch->launch.group_count;
}

/* The largest box of up to `most` units that starts with this one, counted with dimension 0 fastest. */
static uint64_t cut_box(const LaunchCommand *launch, uint64_t first, uint64_t most, Launch *range) {
    uint64_t units = 1;
    bool is_whole = true;
    for (int axis = 0; axis < 3; axis++) {
        uint64_t size = units_by_axis(launch)[axis], start = first % size;
        uint64_t length = is_whole ? MIN(size - start, most / units) : 1;
        uint64_t each = launch->is_groupless ? 1 : launch->launch.local_size[axis];
        range->first_item[axis] = start * each;
        range->end_item[axis] = (start + length) * each;
        is_whole &= length == size;
        units *= length;
        first /= size;
    }
    return units;
}

cl_int course_advance(Course *course, const LoadedCode *code, uint64_t most, _Atomic uint64_t *processor_time) {
    LaunchCommand *launch = course->launch;
    uint64_t count = MIN(most, course->units - course->done);
    Part part = {code, &launch->launch, course->done, count, .processor_time = processor_time};
    Launch box = launch->launch;
    if (launch->is_groupless || merges_groups(code)) {
        count = cut_box(launch, course->done, most, &box);
        divide_freely(launch->device, &code->info, time_of_items(launch, code, count * course->items_each), &box);
        part.range = &box;
        part.first_group = 0;
        part.groups = box.group_count[0] * box.group_count[1] * box.group_count[2];
    }
    course->done += count;
    part.items = count * course->items_each;
    part.items_after = items_left(course);
    return run_part(launch, &part);
}

cl_int course_run_to(Course *course, const LoadedCode *code, uint64_t end) {
    while (course->done < MIN(end, course->units)) TRY(course_advance(course, code, end - course->done, NULL));
    return CL_COMPLETE;
}

static uint64_t common_step(const LoadedCode *code, const LoadedCode *other, int axis) {
    uint64_t own = MAX(code->info.step[axis], 1ul), step = own;
    while (step % MAX(other->info.step[axis], 1ul)) step += own;
    return step;
}

static uint64_t tile_items(const LoadedCode *code) {
    return code->info.step[0] * code->info.step[1] * code->info.step[2];
}

Cuts course_cuts(const Course *course, const LoadedCode *code, const LoadedCode *other) {
    const LaunchCommand *launch = course->launch;
    uint64_t threads = launch->device->compute_units;
    if (!launch->is_groupless && !merges_groups(code) && !merges_groups(other))
        return (Cuts){1, threads * GROUPS_A_THREAD};
    const uint64_t *size = units_by_axis(launch);
    int outermost = size[2] > 1 ? 2 : size[1] > 1;
    uint64_t grain = course->units / size[outermost] * common_step(code, other, outermost);
    return (Cuts){grain, round_up(threads * TILES_A_THREAD * MAX(tile_items(code), tile_items(other)), grain)};
}

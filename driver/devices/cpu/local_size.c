/* The CPU's choice of local size: whole vectors, enough groups for every thread, and no larger than suits the cache. */
#include "devices/cpu/cpu.h"
#include "devices/cpu/job.h"

enum {
    GROUPS_A_THREAD = 16,
    USUAL_ITEMS = 256,      /* where the kernel can see its groups */
    GROUPLESS_ITEMS = 4096, /* where its code names no largest group */
    PRIVATE_BYTES = 256 << 10,
    VISIBLE_PRIVATE_BYTES = 4 << 20, /* of a kernel that can see its groups: it may need none of that for each item */
};

/* The largest divisor up to `limit`, and among those first the multiples of as much of `step` as the size has. */
static uint64_t best_divisor(uint64_t size, uint64_t limit, uint64_t step) {
    while (step > 1 && (size % step || step > limit)) step /= 2;
    uint64_t divisor = MIN(size, limit) / step * step;
    while (size % divisor) divisor -= step;
    return divisor;
}

/* As few and as equal groups as `limit` allows, in whole steps. */
static uint64_t even_share(uint64_t size, uint64_t limit, uint64_t step) {
    if (size <= limit) return size;
    if (limit < step) return limit;
    return round_up(divide_up(size, divide_up(size, limit / step * step)), step);
}

static uint64_t count_groups(const uint64_t size[3], const uint64_t local[3]) {
    return divide_up(size[0], local[0]) * divide_up(size[1], local[1]) * divide_up(size[2], local[2]);
}

/* A few long items do better on threads of their own than in the lanes of one vector. */
static void shorten_steps(const uint64_t size[3], uint64_t threads, uint64_t step[3]) {
    for (int axis = 2; axis >= 0; axis--) {
        while (step[axis] > 1) {
            uint64_t whole = step[axis];
            step[axis] /= 2;
            if (count_groups(size, step) <= threads) continue;
            step[axis] = whole;
            break;
        }
    }
}

void cpu_choose_local_size(cl_device_id device, const CodeInfo *info, bool divides, uint64_t estimate, Launch *launch) {
    bool is_groupless = info->flags & (CODE_FLAG_GROUPLESS | CODE_FLAG_MERGES_GROUPS);
    if (launch->local_size[0] && !is_groupless) return;

    uint64_t size[3];
    for (int axis = 0; axis < 3; axis++) size[axis] = launch->end_item[axis] - launch->first_item[axis];
    uint64_t items = size[0] * size[1] * size[2];
    uint64_t step[3], limit[3], least = 1, most = 1;
    for (int axis = 0; axis < 3; axis++) step[axis] = MAX(info->step[axis], 1ul);
    if (is_groupless && estimate > TINY_TIME) shorten_steps(size, device->compute_units, step);
    for (int axis = 0; axis < 3; axis++) {
        limit[axis] = is_groupless ? info->largest_group[axis] ?: GROUPLESS_ITEMS : USUAL_ITEMS;
        least *= MIN(step[axis], size[axis]);
        most *= MIN(limit[axis], size[axis]);
    }
    if (!is_groupless || !info->largest_group[0]) most = is_groupless ? GROUPLESS_ITEMS : USUAL_ITEMS;
    if (info->arena_bytes_per_item)
        most = MIN(most, MAX((is_groupless ? PRIVATE_BYTES : VISIBLE_PRIVATE_BYTES) / info->arena_bytes_per_item, 1ul));
    /* A small range stays one group, as on GPUs: programs that name no local size often count on that. */
    uint64_t groups = !is_groupless && items <= USUAL_ITEMS ? 1 : device->compute_units * GROUPS_A_THREAD;
    uint64_t budget = MAX(MIN(most, items / groups), least);
    if (!is_groupless) budget = MIN(budget, (uint64_t)USUAL_ITEMS);

    /* Each dimension leaves the later ones room for their steps. */
    for (int axis = 0; axis < 3; axis++) {
        least /= MIN(step[axis], size[axis]);
        uint64_t room = MAX(MIN(budget / least, MAX(limit[axis], step[axis])), 1ul);
        uint64_t local =
            divides ? best_divisor(size[axis], room, step[axis]) : even_share(size[axis], room, step[axis]);
        launch->local_size[axis] = local;
        budget = MAX(budget / local, 1ul);
    }
}

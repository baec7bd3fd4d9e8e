/* Chooses the groups of a launch that names none. */
#include "devices/gpu/gpu.h"

/* The largest divisor up to `limit`; one that makes whole warps is worth twice its size. */
static uint64_t best_divisor(uint64_t size, uint64_t limit) {
    uint64_t best = MIN(size, limit);
    while (size % best) best--;
    for (uint64_t warps = limit / WARP_SIZE * WARP_SIZE; warps * 2 > best; warps -= WARP_SIZE)
        if (size % warps == 0) return warps;
    return best;
}

/* Groups are large, unless that would leave multiprocessors without one. */
void shape_group(cl_device_id device, const uint64_t size[3], bool is_ragged, uint64_t group[3]) {
    double share = (double)size[0] * size[1] * size[2] / (GROUPS_PER_MULTIPROCESSOR * device->compute_units);
    uint64_t room = MIN((size_t)GPU_GROUPLESS_THREADS, device->max_group_size);
    while (room > WARP_SIZE && room > share) room /= 2;
    for (int dimension = 0; dimension < 3; dimension++) {
        uint64_t limit = MIN(room, (uint64_t)device->max_item_sizes[dimension]), length = MAX(size[dimension], 1ul);
        if (dimension == 0 && size[1] >= room / WARP_SIZE) limit = MIN(limit, 2ul * WARP_SIZE);
        group[dimension] = dimension == 0 && is_ragged ? MIN(length, limit) : best_divisor(length, limit);
        room /= group[dimension];
    }
}

void gpu_choose_local_size(cl_device_id device, const CodeInfo *info, bool divides, uint64_t estimate, Launch *launch) {
    bool is_ragged = !divides && info->flags & CODE_FLAG_GROUPLESS;
    if (launch->local_size[0] == 0) shape_group(device, launch->global_size, is_ragged, launch->local_size);
}

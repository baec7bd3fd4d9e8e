#include "core/range.h"

#include "core/kernel.h"

cl_int read_range(cl_uint dimensions, const size_t *offset, const size_t *size, Launch *range, uint64_t *items) {
    REQUIRE(dimensions >= 1 && dimensions <= 3, CL_INVALID_WORK_DIMENSION, "%u is not 1, 2 or 3", dimensions);
    *range = (Launch){.global_size = {1, 1, 1}, .end_item = {1, 1, 1}, .work_dim = dimensions};
    *items = 1;
    bool overflows = false, is_empty = false;
    for (cl_uint axis = 0; axis < dimensions; axis++) {
        range->global_size[axis] = size ? size[axis] : 0;
        range->end_item[axis] = range->global_size[axis];
        range->global_offset[axis] = offset ? offset[axis] : 0;
        REQUIRE(fits(range->global_offset[axis], range->global_size[axis], SIZE_MAX), CL_INVALID_GLOBAL_OFFSET,
                "the ids of dimension %u pass the largest size_t", axis);
        overflows |= __builtin_mul_overflow(*items, range->global_size[axis], items);
        is_empty |= !range->global_size[axis];
    }
    REQUIRE(is_empty || (!overflows && *items <= INT64_MAX), CL_INVALID_GLOBAL_WORK_SIZE,
            "a launch has less than 2^63 work-items");
    return CL_SUCCESS;
}

cl_int read_local_size(cl_device_id device, const KernelSignature *signature, const size_t *given, Launch *range) {
    const uint64_t *required = signature->required_size;
    const size_t whole_sub_groups[3] = {(size_t)signature->sub_group_count * sub_group_size(signature, device), 1, 1};
    if (!given && !required[0]) {
        if (!signature->sub_group_count) return CL_SUCCESS;
        given = whole_sub_groups;
    }
    uint64_t items = 1, *local = range->local_size;
    for (cl_uint axis = 0; axis < 3; axis++) {
        local[axis] = axis >= range->work_dim ? 1 : given ? given[axis] : required[axis];
        REQUIRE(local[axis], CL_INVALID_WORK_GROUP_SIZE, "the local size is 0 in dimension %u", axis);
        REQUIRE(!required[0] || local[axis] == required[axis], CL_INVALID_WORK_GROUP_SIZE,
                "kernel '%s' requires groups of (%lu, %lu, %lu)", signature->name, required[0], required[1],
                required[2]);
        REQUIRE(local[axis] <= device->max_item_sizes[axis], CL_INVALID_WORK_ITEM_SIZE,
                "the local size %lu passes the limit of %zu in dimension %u", local[axis], device->max_item_sizes[axis],
                axis);
        REQUIRE(!signature->uniform_groups || range->global_size[axis] % local[axis] == 0, CL_INVALID_WORK_GROUP_SIZE,
                "the local size %lu does not divide the global size %lu", local[axis], range->global_size[axis]);
        items *= local[axis];
    }
    size_t limit = kernel_group_limit(signature, device);
    REQUIRE(items <= limit, CL_INVALID_WORK_GROUP_SIZE, "a group of %lu items passes the limit of %zu", items, limit);
    REQUIRE(!signature->sub_group_count ||
                divide_up(items, sub_group_size(signature, device)) == signature->sub_group_count,
            CL_INVALID_WORK_GROUP_SIZE, "kernel '%s' requires groups of %u sub-groups of %u", signature->name,
            signature->sub_group_count, (unsigned)sub_group_size(signature, device));
    return CL_SUCCESS;
}

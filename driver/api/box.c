#include "api/box.h"

typedef unsigned __int128 Wide;

static Wide distance(Box box, size_t bytes, size_t rows, size_t slices) {
    Wide in_rows = (Wide)rows * box.row_pitch, in_slices = (Wide)slices * box.slice_pitch;
    return bytes + MIN(in_rows, (Wide)SIZE_MAX) + MIN(in_slices, (Wide)SIZE_MAX);
}

static Wide span(Box box) { return distance(box, box.size[0], box.size[1] - 1, box.size[2] - 1); }

cl_int make_box(const size_t size[3], size_t row_pitch, size_t slice_pitch, cl_int invalid, Box *box) {
    REQUIRE(size[0] && size[1] && size[2], invalid, "the region is empty");
    if (!row_pitch) row_pitch = size[0];
    REQUIRE(row_pitch >= size[0], invalid, "rows of %zu bytes overlap at a pitch of %zu", size[0], row_pitch);
    Wide slice_bytes = (Wide)row_pitch * size[1];
    REQUIRE(slice_bytes <= PTRDIFF_MAX, invalid, "the region is larger than any memory");
    if (!slice_pitch) slice_pitch = slice_bytes;
    REQUIRE(slice_pitch >= slice_bytes, invalid, "slices of %zu bytes overlap at a pitch of %zu", (size_t)slice_bytes,
            slice_pitch);
    *box = (Box){0, row_pitch, slice_pitch, {size[0], size[1], size[2]}};
    REQUIRE(span(*box) <= PTRDIFF_MAX, invalid, "the region is larger than any memory");
    return CL_SUCCESS;
}

cl_int move_box(Box *box, const size_t origin[3], size_t limit) {
    REQUIRE(origin, CL_INVALID_VALUE, "an origin is null");
    Wide offset = distance(*box, origin[0], origin[1], origin[2]);
    REQUIRE(offset + span(*box) <= limit, CL_INVALID_VALUE,
            "%zu bytes x %zu rows x %zu slices at (%zu, %zu, %zu) pass the end of %zu bytes", box->size[0],
            box->size[1], box->size[2], origin[0], origin[1], origin[2], limit);
    box->offset = offset;
    return CL_SUCCESS;
}

static size_t row_offset(Box box, size_t row) {
    return box.offset + row % box.size[1] * box.row_pitch + row / box.size[1] * box.slice_pitch;
}

/* Exact for any pitches: each box's rows ascend, so the two lists are merged. */
static bool boxes_overlap(Box a, Box b) {
    if (a.offset + span(a) <= b.offset || b.offset + span(b) <= a.offset) return false;
    size_t rows = a.size[1] * a.size[2];
    for (size_t row_a = 0, row_b = 0; row_a < rows && row_b < rows;) {
        size_t start_a = row_offset(a, row_a), start_b = row_offset(b, row_b);
        if (start_a + a.size[0] <= start_b) row_a++;
        else if (start_b + b.size[0] <= start_a) row_b++;
        else return true;
    }
    return false;
}

static Box at_address(cl_mem memory, Box box) {
    box.offset += (uintptr_t)memory->data;
    return box;
}

cl_int enqueue_box_copy(cl_command_queue queue, cl_uint type, cl_mem destination, Box to, cl_mem source, Box from,
                        Waits waits) {
    REQUIRE(!boxes_overlap(at_address(destination, to), at_address(source, from)), CL_MEM_COPY_OVERLAP,
            "the source and the destination share bytes");
    Place written = place_of(destination->data, to), read = place_of(source->data, from);
    return enqueue(queue, copy_command(type, destination, written, source, read, to.size), waits, false);
}

cl_int enqueue_transfer(cl_command_queue queue, cl_uint type, bool reads, cl_mem memory, Box box, const void *host,
                        Box host_box, Waits waits, bool blocking) {
    REQUIRE(host, CL_INVALID_VALUE, "the host pointer is null");
    TRY(check_host_access(memory, reads ? CL_MAP_READ : CL_MAP_WRITE));
    Place inside = place_of(memory->data, box), outside = place_of(host, host_box);
    Command *command = reads ? copy_command(type, NULL, outside, memory, inside, box.size)
                             : copy_command(type, memory, inside, NULL, outside, box.size);
    return enqueue(queue, command, waits, blocking);
}

/* Reading, writing and copying rectangles of buffers. */
#include "api/box.h"

typedef struct {
    const size_t *origin;
    size_t row_pitch;
    size_t slice_pitch;
} Side;

static cl_int locate(Side side, const size_t *region, size_t limit, Box *box) {
    REQUIRE(region, CL_INVALID_VALUE, "the region is null");
    TRY(make_box(region, side.row_pitch, side.slice_pitch, CL_INVALID_VALUE, box));
    REQUIRE(box->slice_pitch % box->row_pitch == 0, CL_INVALID_VALUE,
            "the slice pitch %zu is no multiple of the row pitch %zu", box->slice_pitch, box->row_pitch);
    return move_box(box, side.origin, limit);
}

static cl_int transfer(cl_command_queue queue, cl_uint type, cl_mem buffer, Side inside, const void *host, Side outside,
                       const size_t *region, Waits waits, bool blocking) {
    TRY(check_buffer(queue, buffer));
    Box box, host_box;
    TRY(locate(inside, region, buffer->size, &box));
    TRY(locate(outside, region, PTRDIFF_MAX, &host_box));
    return enqueue_transfer(queue, type, type == CL_COMMAND_READ_BUFFER_RECT, buffer, box, host, host_box, waits,
                            blocking);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t *origin,
                               const size_t *host_origin, const size_t *region, size_t row_pitch, size_t slice_pitch,
                               size_t host_row_pitch, size_t host_slice_pitch, void *host, WAIT_PARAMETERS) {
    return transfer(queue, CL_COMMAND_READ_BUFFER_RECT, buffer, (Side){origin, row_pitch, slice_pitch}, host,
                    (Side){host_origin, host_row_pitch, host_slice_pitch}, region, WAITS, blocking);
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t *origin,
                                const size_t *host_origin, const size_t *region, size_t row_pitch, size_t slice_pitch,
                                size_t host_row_pitch, size_t host_slice_pitch, const void *host, WAIT_PARAMETERS) {
    return transfer(queue, CL_COMMAND_WRITE_BUFFER_RECT, buffer, (Side){origin, row_pitch, slice_pitch}, host,
                    (Side){host_origin, host_row_pitch, host_slice_pitch}, region, WAITS, blocking);
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem source, cl_mem destination, const size_t *source_origin,
                               const size_t *destination_origin, const size_t *region, size_t source_row_pitch,
                               size_t source_slice_pitch, size_t destination_row_pitch, size_t destination_slice_pitch,
                               WAIT_PARAMETERS) {
    TRY(check_buffer(queue, source));
    TRY(check_buffer(queue, destination));
    Box from, to;
    TRY(locate((Side){source_origin, source_row_pitch, source_slice_pitch}, region, source->size, &from));
    TRY(locate((Side){destination_origin, destination_row_pitch, destination_slice_pitch}, region, destination->size,
               &to));
    REQUIRE(source != destination || (from.row_pitch == to.row_pitch && from.slice_pitch == to.slice_pitch),
            CL_INVALID_VALUE, "a copy within one buffer has the same pitches on both sides");
    return enqueue_box_copy(queue, CL_COMMAND_COPY_BUFFER_RECT, destination, to, source, from, WAITS);
}

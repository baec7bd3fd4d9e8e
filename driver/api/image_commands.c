/* Reading, writing, copying, filling and mapping images. */
#include "api/box.h"
#include "api/image.h"

/* The bytes that hold a region's pixels. The API counts a 1D array's layers in dimension 1, and a Box in 2. */
static cl_int locate(cl_command_queue queue, cl_mem memory, const size_t *origin, const size_t *region, Box *box) {
    TRY(check_memory(queue, memory));
    TRY(check_is_image(memory));
    REQUIRE(origin && region, CL_INVALID_VALUE, "the origin or the region is null");
    const Image *image = &memory->image;
    int y = memory->type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? 2 : 1, z = 3 - y;
    REQUIRE(fits(origin[0], region[0], image->width) && fits(origin[y], region[y], image->height) &&
                fits(origin[z], region[z], image->depth),
            CL_INVALID_VALUE, "%zu x %zu x %zu pixels at (%zu, %zu, %zu) pass the image's edge", region[0], region[1],
            region[2], origin[0], origin[1], origin[2]);
    TRY(make_box((size_t[]){region[0] * image->pixel_bytes, region[y], region[z]}, image->row_pitch,
                 image->slice_pitch, CL_INVALID_VALUE, box));
    return move_box(box, (size_t[]){origin[0] * image->pixel_bytes, origin[y], origin[z]}, memory->size);
}

static cl_int transfer(cl_command_queue queue, cl_uint type, cl_mem image, const size_t *origin, const size_t *region,
                       size_t row_pitch, size_t slice_pitch, const void *host, Waits waits, bool blocking) {
    Box box, host_box;
    TRY(locate(queue, image, origin, region, &box));
    REQUIRE(!slice_pitch || has_slices(image->type), CL_INVALID_VALUE, "an image without slices takes no slice pitch");
    TRY(make_box(box.size, row_pitch, slice_pitch, CL_INVALID_VALUE, &host_box));
    return enqueue_transfer(queue, type, type == CL_COMMAND_READ_IMAGE, image, box, host, host_box, waits, blocking);
}

cl_int clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t *origin,
                          const size_t *region, size_t row_pitch, size_t slice_pitch, void *host, WAIT_PARAMETERS) {
    return transfer(queue, CL_COMMAND_READ_IMAGE, image, origin, region, row_pitch, slice_pitch, host, WAITS, blocking);
}

cl_int clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t *origin,
                           const size_t *region, size_t row_pitch, size_t slice_pitch, const void *host,
                           WAIT_PARAMETERS) {
    return transfer(queue, CL_COMMAND_WRITE_IMAGE, image, origin, region, row_pitch, slice_pitch, host, WAITS,
                    blocking);
}

/* A row of layers and a column of rows are the same thing to a copy. */
static Box slices_as_rows(Box box) {
    return (Box){box.offset, box.slice_pitch, box.slice_pitch * box.size[2], {box.size[0], box.size[2], 1}};
}

cl_int clEnqueueCopyImage(cl_command_queue queue, cl_mem source, cl_mem destination, const size_t *source_origin,
                          const size_t *destination_origin, const size_t *region, WAIT_PARAMETERS) {
    Box from, to;
    TRY(locate(queue, source, source_origin, region, &from));
    TRY(locate(queue, destination, destination_origin, region, &to));
    REQUIRE(source->image.channel_order == destination->image.channel_order &&
                source->image.channel_type == destination->image.channel_type,
            CL_IMAGE_FORMAT_MISMATCH, "the images' formats differ");
    if (source->type == CL_MEM_OBJECT_IMAGE1D_ARRAY) from = slices_as_rows(from);
    if (destination->type == CL_MEM_OBJECT_IMAGE1D_ARRAY) to = slices_as_rows(to);
    return enqueue_box_copy(queue, CL_COMMAND_COPY_IMAGE, destination, to, source, from, WAITS);
}

/* Pixels lie tightly packed in a buffer. */
static cl_int locate_in_buffer(cl_command_queue queue, cl_mem buffer, size_t offset, cl_mem image, Box pixels,
                               Box *box) {
    TRY(check_buffer(queue, buffer));
    REQUIRE(image->type != CL_MEM_OBJECT_IMAGE1D_BUFFER || image->parent != buffer, CL_INVALID_MEM_OBJECT,
            "the image was made from this buffer");
    TRY(make_box(pixels.size, 0, 0, CL_INVALID_VALUE, box));
    return move_box(box, (size_t[]){offset, 0, 0}, buffer->size);
}

cl_int clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer, const size_t *origin,
                                  const size_t *region, size_t offset, WAIT_PARAMETERS) {
    Box from, to;
    TRY(locate(queue, image, origin, region, &from));
    TRY(locate_in_buffer(queue, buffer, offset, image, from, &to));
    return enqueue_box_copy(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, buffer, to, image, from, WAITS);
}

cl_int clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
                                  const size_t *origin, const size_t *region, WAIT_PARAMETERS) {
    Box from, to;
    TRY(locate(queue, image, origin, region, &to));
    TRY(locate_in_buffer(queue, buffer, offset, image, to, &from));
    return enqueue_box_copy(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, image, to, buffer, from, WAITS);
}

cl_int clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *colour, const size_t *origin,
                          const size_t *region, WAIT_PARAMETERS) {
    Box box;
    TRY(locate(queue, image, origin, region, &box));
    REQUIRE(colour, CL_INVALID_VALUE, "the colour is null");
    unsigned char pixel[MAX_PIXEL_BYTES];
    encode_pixel(format_of(image), colour, pixel);
    Command *command = fill_command(CL_COMMAND_FILL_IMAGE, image, place_of(image->data, box), box.size, pixel,
                                    image->image.pixel_bytes);
    return enqueue(queue, command, WAITS, false);
}

static cl_int map_image(cl_command_queue queue, cl_mem image, bool blocking, cl_bitfield flags, const size_t *origin,
                        const size_t *region, size_t *row_pitch, size_t *slice_pitch, Waits waits, void **pointer) {
    Box box;
    TRY(locate(queue, image, origin, region, &box));
    REQUIRE(row_pitch && (slice_pitch || !has_slices(image->type)), CL_INVALID_VALUE, "a place for a pitch is null");
    *row_pitch = box.row_pitch;
    if (slice_pitch) *slice_pitch = has_slices(image->type) ? box.slice_pitch : 0;
    return enqueue_map(queue, image, flags, box.offset, box.size, waits, blocking, pointer);
}

void *clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_bitfield flags, const size_t *origin,
                        const size_t *region, size_t *row_pitch, size_t *slice_pitch, WAIT_PARAMETERS, cl_int *error) {
    RETURN_CREATED(void *, error, map_image, queue, image, blocking, flags, origin, region, row_pitch, slice_pitch,
                   WAITS);
}

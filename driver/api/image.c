/* Creating images, and asking about them. */
#include "api/image.h"

#include "api/box.h"
#include "api/platform.h"

static bool is_image_type(cl_uint type) {
    return type >= CL_MEM_OBJECT_IMAGE2D && type <= CL_MEM_OBJECT_IMAGE1D_BUFFER;
}

cl_int check_is_image(cl_mem image) {
    REQUIRE_HANDLE(image, CL_INVALID_MEM_OBJECT);
    REQUIRE(is_image_type(image->type), CL_INVALID_MEM_OBJECT, "a buffer or a pipe is given in place of an image");
    return CL_SUCCESS;
}

/* Width, height, and depth or layers. */
static cl_int read_extent(cl_device_id device, const cl_image_desc *description, size_t extent[3]) {
    cl_uint type = description->image_type;
    bool is_3d = type == CL_MEM_OBJECT_IMAGE3D;
    size_t side = is_3d                                  ? IMAGE_3D_LIMIT
                  : type == CL_MEM_OBJECT_IMAGE1D_BUFFER ? IMAGE_BUFFER_LIMIT
                                                         : image_2d_limit(device);
    const size_t limits[] = {side, side, is_3d ? side : IMAGE_LAYER_LIMIT};
    const char *names[] = {"width", "height", is_3d ? "depth" : "array size"};
    extent[0] = description->image_width;
    extent[1] = has_rows(type) ? description->image_height : 1;
    extent[2] = is_3d ? description->image_depth : has_slices(type) ? description->image_array_size : 1;
    for (int axis = 0; axis < 3; axis++)
        REQUIRE(extent[axis] && extent[axis] <= limits[axis], CL_INVALID_IMAGE_SIZE,
                "the %s is %zu, and must be from 1 to %zu", names[axis], extent[axis], limits[axis]);
    return CL_SUCCESS;
}

static cl_int check_parent(cl_context context, cl_uint type, cl_mem parent) {
    if (!parent && type != CL_MEM_OBJECT_IMAGE1D_BUFFER) return CL_SUCCESS;
    REQUIRE_HANDLE(parent, CL_INVALID_IMAGE_DESCRIPTOR);
    REQUIRE(parent->context == context, CL_INVALID_IMAGE_DESCRIPTOR, "the memory object is another context's");
    bool allowed = parent->type == CL_MEM_OBJECT_BUFFER
                       ? type == CL_MEM_OBJECT_IMAGE1D_BUFFER || type == CL_MEM_OBJECT_IMAGE2D
                       : type == CL_MEM_OBJECT_IMAGE2D && parent->type == type;
    REQUIRE(allowed, CL_INVALID_IMAGE_DESCRIPTOR, "an image of this type cannot be made from that memory object");
    return CL_SUCCESS;
}

/* The layout of the pixels that the application supplies, or else a tight one. */
static cl_int read_layout(const cl_image_desc *description, const size_t extent[3], size_t pixel, bool has_pixels,
                          Box *box) {
    cl_mem parent = description->mem_object;
    size_t row_pitch = description->image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER ? 0 : description->image_row_pitch;
    size_t slice_pitch = has_slices(description->image_type) ? description->image_slice_pitch : 0;
    REQUIRE(has_pixels || parent || (!row_pitch && !slice_pitch), CL_INVALID_IMAGE_DESCRIPTOR,
            "pitches are given without a host pointer");
    if (parent && !row_pitch) row_pitch = parent->image.row_pitch;
    TRY(make_box((size_t[]){extent[0] * pixel, extent[1], extent[2]}, row_pitch, slice_pitch,
                 CL_INVALID_IMAGE_DESCRIPTOR, box));
    REQUIRE(box->row_pitch % pixel == 0 && box->slice_pitch % box->row_pitch == 0, CL_INVALID_IMAGE_DESCRIPTOR,
            "a row pitch is whole pixels, and a slice pitch whole rows");
    return CL_SUCCESS;
}

static cl_int check_view(cl_mem parent, Image view, size_t size) {
    if (parent->type == CL_MEM_OBJECT_BUFFER) {
        REQUIRE(size <= parent->size, CL_INVALID_IMAGE_SIZE, "the image takes %zu bytes, and its buffer has %zu", size,
                parent->size);
        return CL_SUCCESS;
    }
    REQUIRE(view.width == parent->image.width && view.height == parent->image.height &&
                view.row_pitch == parent->image.row_pitch,
            CL_INVALID_IMAGE_DESCRIPTOR, "an image made from another has its size and pitch");
    REQUIRE(view.channel_type == parent->image.channel_type && view.pixel_bytes == parent->image.pixel_bytes,
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "an image made from another has its type and number of channels");
    return CL_SUCCESS;
}

static cl_int create_image(cl_context context, const cl_properties *properties, cl_bitfield flags,
                           const cl_image_format *format, const cl_image_desc *description, void *host,
                           cl_mem *result) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    REQUIRE(!properties || !*properties, CL_INVALID_PROPERTY, "images have no property 0x%lx", *properties);
    REQUIRE(format && format_is_valid(*format), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is null or undefined");
    REQUIRE(description && is_image_type(description->image_type), CL_INVALID_IMAGE_DESCRIPTOR,
            "the description is null, or its type is no image's");
    REQUIRE(!description->num_mip_levels && !description->num_samples, CL_INVALID_IMAGE_DESCRIPTOR,
            "images have neither mip levels nor samples");
    cl_uint type = description->image_type;
    cl_mem parent = description->mem_object;
    TRY(check_parent(context, type, parent));
    TRY(check_memory_flags(&flags, host, parent));
    size_t extent[3];
    TRY(read_extent(context->devices[0], description, extent));
    REQUIRE(format_is_supported(*format, type), CL_IMAGE_FORMAT_NOT_SUPPORTED,
            "no image of this kind has order 0x%x with type 0x%x", format->image_channel_order,
            format->image_channel_data_type);

    size_t pixel = pixel_bytes(*format), size;
    Box box;
    TRY(read_layout(description, extent, pixel, host, &box));
    REQUIRE(!__builtin_mul_overflow(box.slice_pitch, extent[2], &size), CL_INVALID_IMAGE_SIZE,
            "the image is too large");
    Image image = {format->image_channel_order,
                   format->image_channel_data_type,
                   NULL,
                   box.row_pitch,
                   box.slice_pitch,
                   extent[0],
                   extent[1],
                   extent[2],
                   pixel};
    if (parent) {
        TRY(check_view(parent, image, size));
        TRY(memory_create_view(parent, type, flags, 0, size, result));
    } else {
        REQUIRE(size <= context->devices[0]->max_allocation, CL_MEM_OBJECT_ALLOCATION_FAILURE,
                "the image takes %zu bytes, more than any device allocates", size);
        TRY(memory_create(context, type, flags, size, host, result));
    }
    image.data = (*result)->data;
    (*result)->image = image;
    (*result)->property_count = properties != NULL;
    return CL_SUCCESS;
}

cl_mem clCreateImageWithProperties(cl_context context, const cl_properties *properties, cl_bitfield flags,
                                   const cl_image_format *format, const cl_image_desc *description, void *host,
                                   cl_int *error) {
    RETURN_CREATED(cl_mem, error, create_image, context, properties, flags, format, description, host);
}

cl_mem clCreateImage(cl_context context, cl_bitfield flags, const cl_image_format *format,
                     const cl_image_desc *description, void *host, cl_int *error) {
    return clCreateImageWithProperties(context, NULL, flags, format, description, host, error);
}

/* OpenCL 1.0 has no descriptions, and so no error code for them. */
static cl_int create_old_image(cl_context context, cl_bitfield flags, const cl_image_format *format,
                               const cl_image_desc *description, void *host, cl_mem *result) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    REQUIRE(description->image_depth != 1, CL_INVALID_IMAGE_SIZE, "a 3D image made in this way has at least 2 slices");
    cl_int code = create_image(context, NULL, flags, format, description, host, result);
    return code == CL_INVALID_IMAGE_DESCRIPTOR ? CL_INVALID_IMAGE_SIZE : code;
}

cl_mem clCreateImage2D(cl_context context, cl_bitfield flags, const cl_image_format *format, size_t width,
                       size_t height, size_t row_pitch, void *host, cl_int *error) {
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, width, height, .image_row_pitch = row_pitch};
    RETURN_CREATED(cl_mem, error, create_old_image, context, flags, format, &description, host);
}

cl_mem clCreateImage3D(cl_context context, cl_bitfield flags, const cl_image_format *format, size_t width,
                       size_t height, size_t depth, size_t row_pitch, size_t slice_pitch, void *host, cl_int *error) {
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE3D,           width, height, depth, .image_row_pitch = row_pitch,
                                 .image_slice_pitch = slice_pitch};
    RETURN_CREATED(cl_mem, error, create_old_image, context, flags, format, &description, host);
}

cl_int clGetSupportedImageFormats(cl_context context, cl_bitfield flags, cl_uint type, cl_uint capacity,
                                  cl_image_format *list, cl_uint *count) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    flags &= ~(cl_bitfield)(CL_MEM_KERNEL_READ_AND_WRITE | CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
    TRY(check_memory_flags(&flags, NULL, NULL));
    REQUIRE(is_image_type(type), CL_INVALID_VALUE, "0x%x is no image type", type);
    REQUIRE(capacity || !list, CL_INVALID_VALUE, "the list has room for nothing");
    size_t total, found = 0;
    const cl_image_format *formats = supported_formats(&total);
    for (size_t index = 0; index < total; index++) {
        if (!format_is_supported(formats[index], type)) continue;
        if (list && found < capacity) list[found] = formats[index];
        found++;
    }
    if (count) *count = found;
    return CL_SUCCESS;
}

cl_int clGetImageInfo(cl_mem memory, cl_uint name, size_t capacity, void *value, size_t *size) {
    TRY(check_is_image(memory));
    Answer answer = {capacity, value, size};
    const Image *image = &memory->image;
    bool is_3d = memory->type == CL_MEM_OBJECT_IMAGE3D, sliced = has_slices(memory->type);
    switch (name) {
    case CL_IMAGE_FORMAT: return ANSWER(cl_image_format, format_of(memory));
    case CL_IMAGE_ELEMENT_SIZE: return ANSWER(size_t, image->pixel_bytes);
    case CL_IMAGE_ROW_PITCH: return ANSWER(size_t, image->row_pitch);
    case CL_IMAGE_SLICE_PITCH: return ANSWER(size_t, sliced ? image->slice_pitch : 0);
    case CL_IMAGE_WIDTH: return ANSWER(size_t, image->width);
    case CL_IMAGE_HEIGHT: return ANSWER(size_t, has_rows(memory->type) ? image->height : 0);
    case CL_IMAGE_DEPTH: return ANSWER(size_t, is_3d ? image->depth : 0);
    case CL_IMAGE_ARRAY_SIZE: return ANSWER(size_t, sliced && !is_3d ? image->depth : 0);
    case CL_IMAGE_BUFFER: return ANSWER(cl_mem, memory->parent);
    case CL_IMAGE_NUM_MIP_LEVELS:
    case CL_IMAGE_NUM_SAMPLES: return ANSWER(cl_uint, 0);
    default: return UNKNOWN_QUERY(name);
    }
}

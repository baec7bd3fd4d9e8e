/* What the two files of image entry points share. */
#pragma once

#include "api/entry.h"
#include "core/pixel.h"

static inline cl_image_format format_of(cl_mem image) {
    return (cl_image_format){image->image.channel_order, image->image.channel_type};
}

static inline bool has_slices(cl_uint type) {
    return type == CL_MEM_OBJECT_IMAGE3D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY || type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
}

static inline bool has_rows(cl_uint type) {
    return type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY || type == CL_MEM_OBJECT_IMAGE3D;
}

cl_int check_is_image(cl_mem image);

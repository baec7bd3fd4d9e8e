/* Image formats, and the bytes of one pixel. */
#pragma once

#include <stdbool.h>

#include "opencl.h"

enum { MAX_PIXEL_BYTES = 16 };

/* Whether the specification defines the format, supported or not. */
bool format_is_valid(cl_image_format format);
bool format_is_supported(cl_image_format format, cl_uint image_type);
const cl_image_format *supported_formats(size_t *count);

/* These two take a supported format. */
size_t pixel_bytes(cl_image_format format);
/* `colour` is four floats, ints or uints, as the format's type asks. Converts as a kernel's write_image does. */
void encode_pixel(cl_image_format format, const void *colour, unsigned char *pixel);

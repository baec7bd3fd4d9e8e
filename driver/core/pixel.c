#include "core/pixel.h"

#include <string.h>

#include "offers.h"

typedef enum { NORMALISED, INTEGER, REAL, PACKED } Encoding;

typedef struct {
    cl_uint name;
    Encoding encoding;
    unsigned bytes;
    bool is_signed;
} ChannelType;

static const ChannelType TYPES[] = {
    {CL_SNORM_INT8, NORMALISED, 1, true},   {CL_SNORM_INT16, NORMALISED, 2, true},
    {CL_UNORM_INT8, NORMALISED, 1, false},  {CL_UNORM_INT16, NORMALISED, 2, false},
    {CL_SIGNED_INT8, INTEGER, 1, true},     {CL_UNSIGNED_INT8, INTEGER, 1, false},
    {CL_SIGNED_INT16, INTEGER, 2, true},    {CL_UNSIGNED_INT16, INTEGER, 2, false},
    {CL_SIGNED_INT32, INTEGER, 4, true},    {CL_UNSIGNED_INT32, INTEGER, 4, false},
    {CL_HALF_FLOAT, REAL, 2, true},         {CL_FLOAT, REAL, 4, true},
    {CL_UNORM_SHORT_565, PACKED, 2, false}, {CL_UNORM_SHORT_555, PACKED, 2, false},
    {CL_UNORM_INT_101010, PACKED, 4, false}, {CL_UNORM_INT_101010_2, PACKED, 4, false},
};

static const cl_image_format SUPPORTED[] = {IMAGE_FORMATS};

static const ChannelType *channel_type(cl_image_format format) {
    for (size_t index = 0; index < sizeof TYPES / sizeof *TYPES; index++)
        if (TYPES[index].name == format.image_channel_data_type) return &TYPES[index];
    return NULL;
}

/* For each channel in memory, the digit of the colour's component that it holds. */
static const char *components(cl_image_format format) {
    switch (format.image_channel_order) {
    case CL_R: case CL_INTENSITY: case CL_LUMINANCE: case CL_DEPTH: return "0";
    case CL_A: return "3";
    case CL_RG: return "01";
    case CL_RA: return "03";
    case CL_BGRA: case CL_sBGRA: return "2103";
    case CL_ARGB: return "3012";
    case CL_ABGR: return "3210";
    default: return "0123";
    }
}

bool format_is_valid(cl_image_format format) {
    const ChannelType *type = channel_type(format);
    if (!type) return false;
    switch (format.image_channel_order) {
    case CL_R: case CL_A: case CL_RG: case CL_RA: case CL_Rx: case CL_RGx: return type->encoding != PACKED;
    case CL_RGBA: return type->encoding != PACKED || type->name == CL_UNORM_INT_101010_2;
    case CL_RGB: case CL_RGBx: return type->encoding == PACKED && type->name != CL_UNORM_INT_101010_2;
    case CL_INTENSITY: case CL_LUMINANCE: return type->encoding == NORMALISED || type->encoding == REAL;
    case CL_BGRA: case CL_ARGB: case CL_ABGR: return type->bytes == 1;
    case CL_DEPTH: return type->name == CL_UNORM_INT16 || type->name == CL_FLOAT;
    case CL_sRGB: case CL_sRGBx: case CL_sRGBA: case CL_sBGRA: return type->name == CL_UNORM_INT8;
    default: return false;
    }
}

const cl_image_format *supported_formats(size_t *count) {
    *count = sizeof SUPPORTED / sizeof *SUPPORTED;
    return SUPPORTED;
}

bool format_is_supported(cl_image_format format, cl_uint image_type) {
    bool is_2d = image_type == CL_MEM_OBJECT_IMAGE2D || image_type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    if (format.image_channel_order == CL_DEPTH && !is_2d) return false;
    for (size_t index = 0; index < sizeof SUPPORTED / sizeof *SUPPORTED; index++)
        if (memcmp(&SUPPORTED[index], &format, sizeof format) == 0) return true;
    return false;
}

size_t pixel_bytes(cl_image_format format) { return strlen(components(format)) * channel_type(format)->bytes; }

/* The conversions use integers alone: they neither heed the host's rounding mode nor raise its exceptions. */
enum { MANTISSA_BITS = 23, FLOAT_TWO = 0x40000000, FLOAT_INFINITY = 0x7F800000 };

static uint64_t shift_to_nearest_even(uint64_t value, int bits) {
    if (bits <= 0 || bits >= 64) return bits <= 0 ? value << -bits : 0;
    return (value + (1ull << (bits - 1)) - 1 + (value >> bits & 1)) >> bits;
}

static uint32_t significand(uint32_t magnitude) { return (magnitude & 0x7FFFFF) | 1 << MANTISSA_BITS; }

static uint32_t to_half(uint32_t bits) {
    uint32_t sign = bits >> 16 & 0x8000, magnitude = bits & 0x7FFFFFFF;
    int exponent = (int)(magnitude >> MANTISSA_BITS) - 127;
    if (magnitude > FLOAT_INFINITY) return sign | 0x7E00;
    if (exponent > 15) return sign | 0x7C00;
    if (exponent < -14) return sign | shift_to_nearest_even(significand(magnitude), -1 - exponent);
    return sign | shift_to_nearest_even(magnitude - ((127 - 15) << MANTISSA_BITS), MANTISSA_BITS - 10);
}

static uint32_t to_normalised(uint32_t bits, const ChannelType *type) {
    uint32_t magnitude = bits & 0x7FFFFFFF, one = (1u << (8 * type->bytes - type->is_signed)) - 1;
    bool negative = bits >> 31;
    if (magnitude > FLOAT_INFINITY || (negative && !type->is_signed)) return 0;
    if (magnitude > FLOAT_TWO) magnitude = FLOAT_TWO;
    /* The product is rounded to a float first, as in a kernel. */
    uint64_t product = (uint64_t)significand(magnitude) * one;
    int excess = 64 - __builtin_clzll(product) - (MANTISSA_BITS + 1);
    int fraction_bits = 127 + MANTISSA_BITS - (int)(magnitude >> MANTISSA_BITS) - excess;
    uint32_t scaled = shift_to_nearest_even(shift_to_nearest_even(product, excess), fraction_bits);
    uint32_t limit = one + negative;
    if (scaled > limit) scaled = limit;
    return negative ? -scaled : scaled;
}

/* Positive floats are ordered as their bits are. */
static uint32_t to_srgb(uint32_t bits) {
    static const uint32_t least[] = {SRGB_LEAST_BITS};
    uint32_t byte = 0;
    while (bits <= FLOAT_INFINITY && byte < UINT8_MAX && bits >= least[byte + 1]) byte++;
    return byte;
}

static uint32_t saturate(uint32_t bits, const ChannelType *type) {
    int64_t value = type->is_signed ? (int64_t)(int32_t)bits : bits;
    int64_t highest = (1ll << (8 * type->bytes - type->is_signed)) - 1, lowest = -highest - 1;
    return value > highest ? highest : value < lowest ? lowest : value;
}

void encode_pixel(cl_image_format format, const void *colour, unsigned char *pixel) {
    const ChannelType *type = channel_type(format);
    bool is_srgb = format.image_channel_order == CL_sRGBA || format.image_channel_order == CL_sBGRA;
    for (const char *component = components(format); *component; component++, pixel += type->bytes) {
        uint32_t bits;
        memcpy(&bits, (const char *)colour + sizeof bits * (*component - '0'), sizeof bits);
        if (type->encoding == NORMALISED) bits = is_srgb && *component != '3' ? to_srgb(bits) : to_normalised(bits, type);
        if (type->encoding == INTEGER) bits = saturate(bits, type);
        if (type->name == CL_HALF_FLOAT) bits = to_half(bits);
        memcpy(pixel, &bits, type->bytes);
    }
}

#include "api/entry.h"

/* OpenCL C's CLK_ constants. Its addressing modes come in the API's order. */
enum { ADDRESSING_STEP = 2, BIT_NEAREST = 0x10, BIT_LINEAR = 0x20 };

DEFINE_RETAIN_AND_RELEASE(Sampler, cl_sampler, CL_INVALID_SAMPLER)

static void destroy_sampler(void *sampler) { object_drop(((cl_sampler)sampler)->context); }

static cl_int create_sampler(cl_context context, cl_ulong normalized, cl_ulong addressing, cl_ulong filter,
                             cl_sampler *created) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    REQUIRE(normalized <= CL_TRUE, CL_INVALID_VALUE, "%lu is neither CL_TRUE nor CL_FALSE", normalized);
    REQUIRE(addressing >= CL_ADDRESS_NONE && addressing <= CL_ADDRESS_MIRRORED_REPEAT, CL_INVALID_VALUE,
            "0x%lx is no addressing mode", addressing);
    REQUIRE(filter == CL_FILTER_NEAREST || filter == CL_FILTER_LINEAR, CL_INVALID_VALUE, "0x%lx is no filter", filter);
    cl_sampler sampler = *created = object_create(TAG_SAMPLER, sizeof *sampler, destroy_sampler);
    REQUIRE_ALLOCATED(sampler);
    sampler->context = object_hold(context);
    sampler->normalized = normalized;
    sampler->addressing = addressing;
    sampler->filter = filter;
    sampler->bits = normalized | (addressing - CL_ADDRESS_NONE) * ADDRESSING_STEP |
                    (filter == CL_FILTER_LINEAR ? BIT_LINEAR : BIT_NEAREST);
    return CL_SUCCESS;
}

cl_sampler clCreateSampler(cl_context context, cl_bool normalized, cl_uint addressing, cl_uint filter, cl_int *error) {
    RETURN_CREATED(cl_sampler, error, create_sampler, context, normalized, addressing, filter);
}

static cl_int create_with_properties(cl_context context, const cl_properties *properties, cl_sampler *created) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    size_t count;
    TRY(count_properties(properties, CL_INVALID_VALUE, &count));
    cl_ulong values[] = {CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST}; /* in the order of their names' numbers */
    for (size_t index = 0; index + 1 < count; index += 2) {
        cl_ulong place = properties[index] - CL_SAMPLER_NORMALIZED_COORDS;
        REQUIRE(place < COUNT(values), CL_INVALID_VALUE, "no sampler property has the number 0x%lx", properties[index]);
        values[place] = properties[index + 1];
    }
    TRY(create_sampler(context, values[0], values[1], values[2], created));
    if (count) memcpy((*created)->properties, properties, count * sizeof *properties);
    (*created)->property_count = count;
    return CL_SUCCESS;
}

cl_sampler clCreateSamplerWithProperties(cl_context context, const cl_properties *properties, cl_int *error) {
    RETURN_CREATED(cl_sampler, error, create_with_properties, context, properties);
}

cl_int clGetSamplerInfo(cl_sampler sampler, cl_uint name, size_t capacity, void *value, size_t *size) {
    REQUIRE_HANDLE(sampler, CL_INVALID_SAMPLER);
    Answer answer = {capacity, value, size};
    switch (name) {
    case CL_SAMPLER_REFERENCE_COUNT: return ANSWER(cl_uint, object_references(sampler));
    case CL_SAMPLER_CONTEXT: return ANSWER(cl_context, sampler->context);
    case CL_SAMPLER_NORMALIZED_COORDS: return ANSWER(cl_bool, sampler->normalized);
    case CL_SAMPLER_ADDRESSING_MODE: return ANSWER(cl_uint, sampler->addressing);
    case CL_SAMPLER_FILTER_MODE: return ANSWER(cl_uint, sampler->filter);
    case CL_SAMPLER_PROPERTIES: return ANSWER_ARRAY(sampler->properties, sampler->property_count);
    default: return UNKNOWN_QUERY(name);
    }
}

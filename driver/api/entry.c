#include "api/entry.h"

cl_int answer_bytes(Answer answer, const void *data, size_t size) {
    if (answer.value) {
        REQUIRE(answer.capacity >= size, CL_INVALID_VALUE, "the answer takes %zu bytes, and has room for %zu", size,
                answer.capacity);
        if (size) memcpy(answer.value, data, size);
    }
    if (answer.size) *answer.size = size;
    return CL_SUCCESS;
}

cl_int count_properties(const cl_properties *properties, cl_int invalid, size_t *count) {
    size_t length = 0;
    for (; properties && properties[length]; length += 2)
        for (size_t earlier = 0; earlier < length; earlier += 2)
            REQUIRE(properties[earlier] != properties[length], invalid, "property 0x%lx is given twice",
                    properties[length]);
    *count = properties ? length + 1 : 0;
    return CL_SUCCESS;
}

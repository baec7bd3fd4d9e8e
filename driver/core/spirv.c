#include "core/spirv.h"

#include <string.h>

#include "core/log.h"

enum { MAGIC = 0x07230203, HEADER_WORDS = 5, DECORATION_SPEC_ID = 1, CAPABILITY_SHADER = 1 };
enum {
    OP_CAPABILITY = 17,
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_SPEC_CONSTANT_TRUE = 48,
    OP_SPEC_CONSTANT_FALSE = 49,
    OP_SPEC_CONSTANT = 50,
    OP_FUNCTION = 54,
    OP_FUNCTION_END = 56,
    OP_DECORATE = 71,
};

/* In the module's own byte order. Zero past its end. */
static uint32_t word(Bytes module, size_t index) {
    uint32_t magic, value;
    if (index >= module.size / sizeof value) return 0;
    memcpy(&magic, module.data, sizeof magic);
    memcpy(&value, (const char *)module.data + index * sizeof value, sizeof value);
    return magic == MAGIC ? value : __builtin_bswap32(value);
}

static uint32_t opcode(Bytes module, size_t start) { return word(module, start) & 0xffff; }
static uint32_t length(Bytes module, size_t start) { return word(module, start) >> 16; }

#define FOR_EACH_INSTRUCTION(start, module) \
    for (size_t start = HEADER_WORDS; start < module.size / 4; start += length(module, start))

cl_int spirv_check(Bytes module) {
    REQUIRE(word(module, 0) == MAGIC, CL_INVALID_VALUE, "word 0: this is not SPIR-V");
    REQUIRE(module.size % 4 == 0 && module.size / 4 > HEADER_WORDS, CL_INVALID_VALUE,
            "word %zu: the module is cut short", module.size / 4);
    bool in_function = false;
    FOR_EACH_INSTRUCTION(start, module) {
        in_function = opcode(module, start) == OP_FUNCTION || (in_function && opcode(module, start) != OP_FUNCTION_END);
        REQUIRE(length(module, start) && length(module, start) <= module.size / 4 - start, CL_INVALID_VALUE,
                "word %zu: the instruction is empty or cut short", start);
        REQUIRE(opcode(module, start) != OP_CAPABILITY || word(module, start + 1) != CAPABILITY_SHADER,
                CL_INVALID_VALUE, "word %zu: the module is a shader, not an OpenCL kernel", start);
    }
    REQUIRE(!in_function, CL_INVALID_VALUE, "word %zu: the module is cut short, inside a function", module.size / 4);
    return CL_SUCCESS;
}

static uint32_t type_size(Bytes module, uint32_t type) {
    FOR_EACH_INSTRUCTION(start, module) {
        uint32_t operation = opcode(module, start);
        if ((operation == OP_TYPE_INT || operation == OP_TYPE_FLOAT) && word(module, start + 1) == type)
            return word(module, start + 2) / 8;
    }
    return 0;
}

uint32_t spirv_constant_size(Bytes module, uint32_t id) {
    uint32_t target = 0;
    /* Decorations come before constants. */
    FOR_EACH_INSTRUCTION(start, module) {
        uint32_t operation = opcode(module, start), first = word(module, start + 1), second = word(module, start + 2);
        if (operation == OP_DECORATE && second == DECORATION_SPEC_ID && word(module, start + 3) == id) target = first;
        if (!target || second != target) continue;
        if (operation == OP_SPEC_CONSTANT_TRUE || operation == OP_SPEC_CONSTANT_FALSE) return 1;
        if (operation == OP_SPEC_CONSTANT) return type_size(module, first);
    }
    return 0;
}

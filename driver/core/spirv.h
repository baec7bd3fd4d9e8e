/* The little that the API must know of a SPIR-V module before the compiler reads it. */
#pragma once

#include "core/compiler.h"
#include "opencl.h"

/* Refuses what is not a header followed by whole instructions, and shaders. */
cl_int spirv_check(Bytes module);
/* The size in bytes of a checked module's specialisation constant, or 0 where it has none of that id. */
uint32_t spirv_constant_size(Bytes module, uint32_t id);

#pragma once

#include "core/device.h"
#include "core/wiring.h"

extern struct _cl_platform_id vulkan_platforms[MOST_VULKAN_PLATFORMS];

cl_uint find_vulkan_platforms(void);

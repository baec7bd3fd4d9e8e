#pragma once

#include "core/device.h"

extern struct _cl_platform_id cpu_platform;

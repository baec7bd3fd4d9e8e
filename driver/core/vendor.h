/* CL_DEVICE_VENDOR_ID is the PCI id of whoever made the hardware. Any other must be allotted by Khronos. */
#pragma once

#include <stdint.h>

enum { PCI_VENDOR_ARM = 0x13B5, PCI_VENDOR_INTEL = 0x8086, PCI_VENDOR_NVIDIA = 0x10DE };

/* `maker` is "vendor_id" or "CPU implementer" of /proc/cpuinfo. An unknown one gives the architecture's designer. */
uint32_t cpu_vendor_id(const char *maker);

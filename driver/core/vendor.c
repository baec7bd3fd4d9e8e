#include "core/vendor.h"

#include <string.h>

#include "core/object.h"

#ifdef __x86_64__
enum { DESIGNER = PCI_VENDOR_INTEL };
#else
enum { DESIGNER = PCI_VENDOR_ARM };
#endif

uint32_t cpu_vendor_id(const char *maker) {
    static const struct {
        const char *maker;
        uint32_t id;
    } vendors[] = {
#ifdef __x86_64__
        {"AuthenticAMD", 0x1022},
        {"HygonGenuine", 0x1D94},
        {"CentaurHauls", 0x1106}, /* VIA */
        {"Shanghai", 0x1D17},     /* Zhaoxin */
#else
        {"0x42", 0x14E4}, /* Broadcom */
        {"0x43", 0x177D}, /* Cavium */
        {"0x46", 0x10CF}, /* Fujitsu */
        {"0x48", 0x19E5}, /* Huawei */
        {"0x4e", PCI_VENDOR_NVIDIA},
        {"0x51", 0x17CB}, /* Qualcomm */
        {"0x61", 0x106B}, /* Apple */
        {"0x6d", 0x1414}, /* Microsoft */
        {"0x70", 0x1DB7}, /* Phytium */
        {"0xc0", 0x1DEF}, /* Ampere */
#endif
    };
    for (size_t index = 0; index < COUNT(vendors); index++)
        if (strcmp(vendors[index].maker, maker) == 0) return vendors[index].id;
    return DESIGNER;
}

/* What a running kernel asks of the driver, for device-side enqueue. */
#pragma once

#include <stdint.h>

/* For `Launch.ask_driver`. Any number of the launch's threads may call it at once. */
int64_t answer_kernel(void *launch, uint32_t call, uint64_t first, uint64_t second);

/* How many GPUs this process could use, as far as that shows without starting CUDA or waking a card. */
#pragma once

#include <stddef.h>

/* Where there is a sign of a GPU but none is usable, the log says why, and what to do. */
size_t count_usable_gpus(void);

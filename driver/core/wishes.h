/* Keeps the compiler told which variants a kernel still lacks, so that it can make them for the next run once this
 * process has ended. The driver runs nothing at exit, so it must tell them as it goes. Callers hold `variants_lock`. */
#pragma once

#include "core/variants.h"

/* `has_news` tells that what is wished for has changed, and not only how much it is worth. */
bool wishes_are_due(const History *history, bool has_news);
/* For the variants that are ordered, and for `next` if it is worth enough. These replace the kernel's earlier wishes.
 */
void wishes_send(KernelCode *kernel, const Promise *next, uint64_t worth);

#include "core/speed.h"

enum { ITEM_TIME_SCALE = 1024 }; /* integers leave the host's floating-point flags alone */

void launch_record_speed(LaunchCommand *launch, const LoadedCode *code, uint64_t busy, uint64_t items) {
    if (!items) return;
    Speed *speed = &launch->variants->speeds[is_quick(code)];
    atomic_store_explicit(&speed->item_time, MAX(busy, 1ul) * ITEM_TIME_SCALE / items + 1, memory_order_relaxed);
    atomic_store_explicit(&speed->integer_bits, launch->integer_bits, memory_order_relaxed);
}

uint64_t time_of_items(const LaunchCommand *launch, const LoadedCode *code, uint64_t items) {
    const Speed *speed = &launch->variants->speeds[is_quick(code)];
    uint64_t time = atomic_load_explicit(&speed->item_time, memory_order_relaxed);
    /* An integer that has grown may mean as much more work. */
    int growth = launch->integer_bits - atomic_load_explicit(&speed->integer_bits, memory_order_relaxed);
    if (!time || __builtin_mul_overflow(time, 1ul << MIN(MAX(growth, 0), 63), &time)) return UINT64_MAX;
    return __builtin_mul_overflow(time, items, &time) ? UINT64_MAX : time / ITEM_TIME_SCALE;
}

uint64_t launch_estimate(const LaunchCommand *launch) { return time_of_items(launch, launch->code, launch->items); }

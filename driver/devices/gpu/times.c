/* Commands end in batches, so the time of each is mostly a share. */
#include "core/hot_variants.h"
#include "core/speed.h"
#include "devices/gpu/gpu.h"

enum { USUAL_COMMAND_TIME = 5000, LONGEST_ESTIMATE = 1000000000 }; /* nanoseconds */

uint64_t expected_time(const Command *command) {
    uint64_t estimate = command->work == WORK_LAUNCH ? launch_estimate((const LaunchCommand *)command) : UINT64_MAX;
    return estimate == UINT64_MAX ? USUAL_COMMAND_TIME : MIN(estimate, (uint64_t)LONGEST_ESTIMATE) + 1;
}

void account_launch(Command *command, uint64_t busy, bool is_measured) {
    if (command->work != WORK_LAUNCH) return;
    LaunchCommand *launch = (LaunchCommand *)command;
    if (is_measured) launch_record_speed(launch, launch->code, busy, launch->items);
    launch_account(launch, launch->code, busy, 0);
}

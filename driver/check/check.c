#include "check/check.h"

#include "check/hooks.h"
#include "check/journal.h"

static Checker table = {
    /* Nothing says where the host's own allocations begin and end. */
    .unsupported_svm = CL_DEVICE_SVM_FINE_GRAIN_SYSTEM,
    .enter = checker_enter,
    .enter_from_kernel = checker_enter_from_kernel,
    .place = host_place,
    .refusal = checker_refusal,
    .handed_out = checker_handed_out,
    .released = checker_released,
    .destroyed = checker_destroyed,
    .use_after_release = checker_use_after_release,
    .listed = checker_listed,
    .unlisted = checker_unlisted,
    .transfer = checker_transfer,
    .launch_start = checker_launch_start,
    .launch_end = checker_launch_end,
    .run_groups = checker_run_groups,
    .pause = checker_pause,
};

const Checker *check_open(const char *checks) {
    table.checks = lasting_text(checks);
    journal_open(table.checks);
    return &table;
}

#include "check/check.h"

#include "check/hooks.h"
#include "check/host_memory.h"
#include "check/journal.h"
#include "check/watch.h"

static Checker table = {
    /* Nothing says where the host's own allocations begin and end. */
    .unsupported_svm = CL_DEVICE_SVM_FINE_GRAIN_SYSTEM,
    .resume = checker_resume,
    .enter = checker_enter,
    .enter_from_kernel = checker_enter_from_kernel,
    .asked = checker_asked,
    .size_of = checker_size_of,
    .refusal = checker_refusal,
    .handed_out = checker_handed_out,
    .released = checker_released,
    .destroyed = checker_destroyed,
    .use_after_release = checker_use_after_release,
    .listed = checker_listed,
    .unlisted = checker_unlisted,
    .enqueued = checker_enqueued,
    .ready = checker_ready,
    .ended = checker_ended,
    .awaited = checker_awaited,
    .signalled = checker_signalled,
    .plan_launch = checker_plan_launch,
    .launch_start = checker_launch_start,
    .launch_end = checker_launch_end,
    .run_groups = checker_run_groups,
    .pause = checker_pause,
};

const Checker *check_open(uint32_t checks, const char *journal_folder) {
    /* A wait must find the data of the last session's reads delivered, whether it asks the checker or not. */
    journal_open(checks, journal_folder);
    checker_lock();
    host_memory_give_back_all();
    forget_host_uses();
    checker_unlock();
    table.checks = checks;
    return &table;
}

#include "core/launch_code.h"

#include "core/exit.h"
#include "core/grouping.h"
#include "core/code_choice.h"
#include "core/hot_variants.h"
#include "core/orders.h"
#include "core/profile.h"
#include "core/thread.h"

/* Leaves the launch's code as it is where there is none. */
static cl_int take_best_code(LaunchCommand *launch) {
    const History *history = launch->variants->history;
    if (!history->has_facts) return CL_SUCCESS;
    launch_apply_facts(launch);
    launch->seen_variants = history->ready_count;
    const LoadedCode *code;
    TRY(launch_choose_code(launch, &code));
    if (!code || code == launch->code) return CL_SUCCESS;
    launch_take_code(launch, code);
    const Backend *backend = launch->device->platform->backend;
    return backend->check_launch ? backend->check_launch(launch->device, launch) : CL_SUCCESS;
}

static void begin_launches(KernelCode *kernel, KernelVariant *first) {
    variants_lock();
    orders_note_first_launch(kernel);
    variants_unlock();
    Policy policy = kernel->history->policy;
    if (policy == POLICY_IN_BACKGROUND || policy == POLICY_NEVER) variants_recall(kernel, first);
}

/* Under other policies errors come from the enqueueing call. So does the error of a second attempt. */
static bool may_be_postponed(const KernelVariant *first) {
    Policy policy = first->kernel->history->policy;
    return (policy == POLICY_IN_BACKGROUND || policy == POLICY_NEVER) && first->state != VARIANT_FAILED &&
           !exit_has_reached(EXIT_BEGUN);
}

/* With the lock. Orders the code that the launch is to start in. NULL if that has failed, or cannot be ordered. */
static KernelVariant *order_code(const LaunchCommand *launch) {
    KernelVariant *variant = variant_in_place_of_quick(launch) ?: first_variant(launch);
    return variant->state != VARIANT_FAILED && order_place(variant, NEED_NOW, hot_variants_look_ahead) ? variant : NULL;
}

static bool order_ahead(const LaunchCommand *launch) {
    variants_lock();
    bool is_ordered = order_code(launch);
    variants_unlock();
    return is_ordered;
}

cl_int launch_find_code(LaunchCommand *launch) {
    History *history = kernel_history(launch->variants);
    REQUIRE_ALLOCATED(history);
    KernelVariant *first = first_variant(launch);
    if (!history->was_launched && !atomic_exchange(&history->was_launched, true))
        begin_launches(launch->variants, first);
    TRY(take_best_code(launch));
    if (!launch->code) {
        bool is_ready = may_be_postponed(first) && order_now(first, URGENCY_CACHE_ONLY) == CL_SUCCESS;
        if (!is_ready && !(may_be_postponed(first) && order_ahead(launch))) {
            uint64_t start = now();
            TRY(order_now(first, URGENCY_NOW));
            profile_span(SPAN_KIND_WAIT, launch->signature->name, start, 0);
        }
        TRY(take_best_code(launch));
    }
    hot_variants_expect(launch);
    return CL_SUCCESS;
}

static cl_int report_failure(Command *command) { return ((LaunchCommand *)command)->failure; }

/* Returns whether the launch now waits for its first code. If so, another thread may be running it already. */
static bool wait_for_first_code(LaunchCommand *launch) {
    launch->command.at_once = launch->command.blocking = false;
    launch->waiting_since = launch->waiting_since ?: now();
    hot_variants_expect(launch);
    variants_lock();
    KernelVariant *coming = order_code(launch);
    bool waits = coming && coming->state == VARIANT_ORDERED;
    if (waits) order_add_waiter(coming, &launch->command);
    variants_unlock();
    if (!coming)
        launch->failure =
            refuse(CL_OUT_OF_RESOURCES, "kernel '%s' has no code: see the build log", launch->signature->name);
    return waits;
}

static cl_int find_checked_code(LaunchCommand *launch) {
    KernelCode *twin = kernel_twin(launch->variants, launch->command.watch ? checker->plan_launch(launch) : 0);
    REQUIRE_ALLOCATED(twin);
    launch->variants = twin;
    return launch_find_code(launch);
}

bool launch_prepare(Command *command) {
    LaunchCommand *launch = (LaunchCommand *)command;
    if (launch->local_sizes && !launch->code && !launch->failure && !launch->waiting_since)
        launch->failure = find_checked_code(launch);
    do {
        hot_variants_stop_expecting(launch);
        if (!launch->failure && (!launch->code || launch->seen_variants != launch->variants->history->ready_count))
            launch->failure = take_best_code(launch);
        if (launch->code || launch->failure) break;
        if (wait_for_first_code(launch)) return false;
    } while (true);
    if (launch->waiting_since) profile_span(SPAN_KIND_WAIT, launch->signature->name, launch->waiting_since, 0);
    if (launch->failure) {
        command->work = WORK_HOST;
        command->call = report_failure;
    }
    return true;
}

bool launch_refresh(LaunchCommand *launch) {
    if (launch->local_sizes) return false;
    launch->was_accounted = false;
    launch->busy = 0;
    if (!launch->failure && (!launch->code || launch->seen_variants != launch->variants->history->ready_count))
        launch->failure = take_best_code(launch);
    return launch->code && !launch->failure;
}

void kernel_code_anticipate(KernelCode *kernel) {
    History *history = compiler_was_started() && !is_checking() ? kernel_history(kernel) : NULL;
    if (!history || history->was_launched || history->policy != POLICY_IN_BACKGROUND) return;
    variants_lock();
    if (history->first[false].state == VARIANT_ABSENT)
        order_place(&history->first[false], NEED_LIKELY, hot_variants_look_ahead);
    variants_unlock();
}

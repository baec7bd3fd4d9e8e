#include "core/code_choice.h"

#include <string.h>

#include "core/orders.h"
#include "core/speed.h"
#include "core/trials.h"

/* Past this many hot variants, a new one promises only what they all share. The very last promises nothing. */
enum { NARROW_VARIANTS = 16 };
enum { LARGE = 1 << 21, LARGE_WITH_LOOPS = 1 << 16 }; /* work-items */

bool awaits_better_code(const History *history, const LoadedCode *code) {
    if (history->policy == POLICY_NEVER) return !code || is_quick(code);
    return history->policy == POLICY_IN_BACKGROUND && !(code && code->is_hot);
}

Promise promise_of_warm_variant(const Promise *offer, const uint64_t usual_size[3]) {
    Promise promise = promise_for_any_size(offer);
    promise.variant.flags = (promise.variant.flags & ~VARIANT_FLAG_HOT) | VARIANT_FLAG_WARM;
    memcpy(promise.variant.usual_size, usual_size, sizeof promise.variant.usual_size);
    return promise;
}

Promise promise_of_general_variant(const Promise *offer) {
    return (Promise){.variant.flags = offer->variant.flags & VARIANT_FLAG_WIDE};
}

void launch_offer(const LaunchCommand *launch, Promise *offer) {
    promise_of_launch(launch, offer);
    if (launch->variants->history->policy == POLICY_NEVER) offer->variant = promise_of_general_variant(offer).variant;
}

static bool is_in_use(const KernelVariant *variant) {
    VariantState state = variant_state(variant);
    return variant_is_hot(variant) && state != VARIANT_ABSENT && state != VARIANT_REMEMBERED;
}

static unsigned count_in_use(const History *history) {
    unsigned count = 0;
    for (unsigned index = 0; index < history->count; index++) count += is_in_use(history->better[index]);
    return count;
}

KernelVariant *variant_within_limits(KernelCode *kernel, const Promise *offer) {
    const History *history = kernel->history;
    unsigned count = count_in_use(history);
    Promise choice = *offer;
    for (unsigned index = 0; count >= NARROW_VARIANTS && index < history->count; index++)
        if (is_in_use(history->better[index])) promise_intersect(&choice, &history->better[index]->promise);
    if (count >= MAX_HOT_VARIANTS - 1)
        choice.variant = (Variant){.flags = choice.variant.flags & (VARIANT_FLAG_HOT | VARIANT_FLAG_WIDE)};
    return variant_for(kernel, &choice);
}

static cl_int make_now(KernelCode *kernel, const Promise *offer) {
    variants_lock();
    KernelVariant *variant = promise_is_hot(offer) ? variant_within_limits(kernel, offer) : variant_for(kernel, offer);
    variants_unlock();
    return variant ? order_now(variant, URGENCY_NOW) : CL_SUCCESS;
}

static cl_int make_by_policy(LaunchCommand *launch, const Promise *offer) {
    KernelCode *kernel = launch->variants;
    Policy policy = kernel->history->policy;
    if (policy == POLICY_IN_BACKGROUND || policy == POLICY_NEVER) return CL_SUCCESS;
    Promise general = promise_of_general_variant(offer),
            warm = promise_of_warm_variant(offer, launch->launch.global_size);
    if (policy == POLICY_MIXED) TRY(make_now(kernel, &general));
    /* A GPU's first code is as good as warm. */
    if (policy != POLICY_ALWAYS && kernel->history->facts.flags & CODE_FLAG_QUICK) TRY(make_now(kernel, &warm));
    return make_now(kernel, offer);
}

const LoadedCode *launch_first_code(const LaunchCommand *launch) {
    const KernelVariant *first = first_variant(launch);
    return first->state == VARIANT_READY ? &first->code : NULL;
}

bool launch_is_large(const LaunchCommand *launch) {
    return launch->items >= (launch->signature->has_loops ? LARGE_WITH_LOOPS : LARGE);
}

/* A GPU's driver compiles what it loads, and has done so before only for code that has run. */
static bool may_load_meanwhile(const LaunchCommand *launch) {
    if (is_cpu(launch->device) || launch->variants->history->policy != POLICY_IN_BACKGROUND) return false;
    return !launch_is_large(launch) && order_now(first_variant(launch), URGENCY_CACHE_ONLY) == CL_SUCCESS;
}

static void load_remembered(const LaunchCommand *launch, KernelVariant *variant) {
    if (!may_load_meanwhile(launch)) return (void)order_now(variant, URGENCY_CACHE_ONLY);
    variants_lock();
    order_place(variant, NEED_BETTER, NULL);
    variants_unlock();
}

cl_int launch_choose_code(LaunchCommand *launch, const LoadedCode **code) {
    History *history = launch->variants->history;
    *code = launch_first_code(launch);
    if (history->policy == POLICY_ONLY_QUICK || history->policy == POLICY_ONLY_GENERAL) return CL_SUCCESS;
    Promise offer;
    launch_offer(launch, &offer);
    if (!launch->code) TRY(make_by_policy(launch, &offer));
    KernelVariant *best;
    while ((best = best_variant(history, &offer, false)) && best->state != VARIANT_READY) load_remembered(launch, best);
    *code = best ? variant_code(best) : launch_first_code(launch);
    if (history->policy == POLICY_MIXED) *code = launch_best_code(launch);
    return CL_SUCCESS;
}

static const LoadedCode *any_code(const LaunchCommand *launch, const Promise *offer) {
    static atomic_uint turn;
    const History *history = launch->variants->history;
    unsigned index = ((turn++ + launch->items) * 0x9e3779b97f4a7c15 >> 32) % (history->count + 1);
    const KernelVariant *variant = index < history->count ? history->better[index] : NULL;
    bool serves = variant && variant->state == VARIANT_READY && promise_follows(&variant->promise, offer);
    return serves ? &variant->code : launch_first_code(launch);
}

const LoadedCode *launch_best_code(LaunchCommand *launch) {
    const History *history = launch->variants->history;
    if (!history->count) return launch_first_code(launch);
    Promise offer;
    launch_offer(launch, &offer);
    if (history->policy == POLICY_MIXED) return any_code(launch, &offer);
    KernelVariant *best = best_variant(history, &offer, true);
    return best ? variant_code(best) : launch_first_code(launch);
}

bool launch_changes_for_tests(const LaunchCommand *launch) { return launch->variants->history->policy == POLICY_MIXED; }

bool launch_goes_in_stages(const LaunchCommand *launch, const LoadedCode *code) {
    const History *history = launch->variants->history;
    if (history->policy == POLICY_MIXED) return !(code->info.flags & CODE_FLAG_MAY_WAIT) && !launch->variants->checks;
    return is_quick(code) && awaits_better_code(history, code) && !(code->info.flags & CODE_FLAG_MAY_WAIT);
}

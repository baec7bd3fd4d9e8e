#include "core/variants.h"

#include <stdlib.h>
#include <string.h>

#include "core/build.h"
#include "core/profile.h"
#include "core/thread.h"

enum { COMPILER_START_TIME = 100000000 }; /* nanoseconds */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void variants_lock(void) { pthread_mutex_lock(&lock); }
void variants_unlock(void) { pthread_mutex_unlock(&lock); }
__attribute__((constructor)) static void guard_forks(void) {
    pthread_atfork(variants_lock, variants_unlock, variants_unlock);
}

static bool is_set_to(const char *name, const char *value) { return strcmp(getenv(name) ?: "", value) == 0; }

static Policy read_policy(void) {
    if (is_set_to(TIER_SETTING, "quick")) return POLICY_ONLY_QUICK;
    if (is_set_to(TIER_SETTING, "general")) return POLICY_ONLY_GENERAL;
    if (is_set_to(TIER_SETTING, "mixed")) return POLICY_MIXED;
    if (is_set_to(TIER_SETTING, "fill")) return POLICY_FILL;
    if (is_set_to(TIER_SETTING, "trials")) return POLICY_TRIALS;
    if (is_set_to("CRULLER_SPECIALIZE", "never")) return POLICY_NEVER;
    return is_set_to("CRULLER_SPECIALIZE", "always") ? POLICY_ALWAYS : POLICY_IN_BACKGROUND;
}

static bool allows_trials(Policy policy) {
    return policy == POLICY_IN_BACKGROUND || policy == POLICY_ALWAYS || policy == POLICY_FILL ||
           policy == POLICY_TRIALS;
}

History *kernel_history(KernelCode *kernel) {
    if (kernel->history) return kernel->history;
    History *history = calloc(1, sizeof *history);
    if (!history) return NULL;
    history->policy = kernel->runs_once ? POLICY_ONLY_QUICK : read_policy();
    history->is_watched =
        debugger && !kernel->runs_once && is_cpu(kernel->build->device) && debugger->watches(kernel->signature);
    if (history->is_watched && !is_checking()) history->policy = POLICY_ONLY_GENERAL;
    history->has_trials = allows_trials(history->policy) && !is_set_to("CRULLER_TRIALS", "off");
    bool may_be_quick = history->policy != POLICY_ONLY_GENERAL;
    for (int wide = 0; wide < 2; wide++) {
        history->first[wide].kernel = kernel;
        history->first[wide].promise.variant.flags = wide * VARIANT_FLAG_WIDE | may_be_quick * VARIANT_FLAG_QUICK;
        history->first[wide].asked = name_in_cache(kernel, &history->first[wide].promise);
    }
    if (!atomic_compare_exchange_strong(&kernel->history, &(History *){NULL}, history)) free(history);
    return kernel->history;
}

KernelCode *kernel_twin(KernelCode *kernel, uint32_t checks) {
    for (; kernel->checks != checks; kernel = kernel->twin) {
        if (kernel->twin) continue;
        KernelCode *twin = malloc(sizeof *twin);
        if (!twin) return NULL;
        *twin = (KernelCode){kernel->build, kernel->signature, .checks = checks};
        if (!atomic_compare_exchange_strong(&kernel->twin, &(KernelCode *){NULL}, twin)) free(twin);
    }
    return kernel;
}

static void unload(KernelVariant *variant) {
    cl_context context = variant->kernel->build->context;
    if (variant->state == VARIANT_READY) context->operations->unload(context, variant->code.executable);
    free(variant->schedules);
    free(variant->trial);
}

void kernel_history_free(KernelCode *kernel) {
    History *history = kernel->history;
    if (!history) return;
    unload(&history->first[false]);
    unload(&history->first[true]);
    for (unsigned index = 0; index < history->count; index++) {
        unload(history->better[index]);
        free(history->better[index]);
    }
    for (KernelVariant *rival; (rival = history->rivals); free(rival)) {
        history->rivals = rival->next_rival;
        unload(rival);
    }
    free(history);
}

VariantState variant_state(const KernelVariant *variant) {
    VariantState state = variant->state;
    return state == VARIANT_ORDERED && variant->generation != process_generation() ? VARIANT_ABSENT : state;
}

static KernelVariant *new_variant(KernelCode *kernel, const Promise *promise) {
    KernelVariant *variant = calloc(1, sizeof *variant);
    if (!variant) return NULL;
    variant->kernel = kernel;
    variant->promise = *promise;
    variant->asked = name_in_cache(kernel, promise);
    return variant;
}

static KernelVariant *rival_for(KernelCode *kernel, const Promise *promise) {
    KernelVariant **link = &kernel->history->rivals;
    for (; *link; link = &(*link)->next_rival)
        if (promise_equals(&(*link)->promise, promise) && !strcmp((*link)->asked.schedule, promise->variant.schedule))
            return *link;
    return *link = new_variant(kernel, promise);
}

KernelVariant *variant_for(KernelCode *kernel, const Promise *promise) {
    History *history = kernel->history;
    if (*promise->variant.schedule) return rival_for(kernel, promise);
    for (unsigned index = 0; index < history->count; index++)
        if (promise_equals(&history->better[index]->promise, promise)) return history->better[index];
    KernelVariant *variant = history->count < MAX_VARIANTS ? new_variant(kernel, promise) : NULL;
    if (!variant) return NULL;
    history->better[history->count] = variant;
    history->count++;
    return variant;
}

KernelVariant *best_variant(const History *history, const Promise *offer, bool must_be_ready) {
    KernelVariant *best = NULL;
    for (unsigned index = 0, count = history->count; index < count; index++) {
        KernelVariant *variant = history->better[index];
        VariantState state = variant->state;
        if (state != VARIANT_READY && (state != VARIANT_REMEMBERED || must_be_ready)) continue;
        if (!promise_follows(&variant->promise, offer)) continue;
        if (!best || promise_strength(&variant->promise) > promise_strength(&best->promise)) best = variant;
    }
    return best;
}

static bool is_first(const KernelVariant *variant) {
    const History *history = variant->kernel->history;
    return variant == &history->first[false] || variant == &history->first[true];
}

static void learn_facts(History *history, const CodeInfo *info) {
    variants_lock();
    if (!history->has_facts) history->facts = *info;
    for (unsigned index = 0; !history->has_facts && info->flags & CODE_FLAG_GROUPLESS && index < history->count;
         index++)
        memset(history->better[index]->promise.variant.local_size, 0, sizeof(Variant){0}.local_size);
    history->has_facts = true;
    variants_unlock();
}

uint64_t cost_after(const LoadedCode *code) {
    return code->info.next_build_time + (compiler_was_started() ? 0 : COMPILER_START_TIME);
}

Fetch fetch_begin(const KernelVariant *variant, Urgency urgency) {
    const KernelCode *kernel = variant->kernel;
    return (Fetch){compiled_program_retain(kernel->build->compiled),
                   kernel->signature->name,
                   variant->asked,
                   promise_arguments(&variant->promise, kernel->signature),
                   urgency,
                   now(),
                   .status = COMPILER_OUT_OF_MEMORY};
}

void fetch_code(Fetch *fetch) {
    if (!fetch->arguments.data) return;
    fetch->status = compiler_code(fetch->program, fetch->name, &fetch->variant, fetch->arguments, fetch->urgency,
                                  &fetch->code, &fetch->log);
}

void fetch_end(Fetch *fetch) {
    compiled_code_free(fetch->code);
    free(fetch->log);
    free((void *)fetch->arguments.data);
    compiled_program_release(fetch->program);
}

static cl_int report_failure(Build *build, Fetch *fetch) {
    if (fetch->urgency != URGENCY_NOW) return CL_OUT_OF_RESOURCES;
    if (atomic_compare_exchange_strong(&build->code_log, &(char *){NULL}, fetch->log)) fetch->log = NULL;
    return refuse(fetch->status == COMPILER_OUT_OF_MEMORY ? CL_OUT_OF_HOST_MEMORY : CL_OUT_OF_RESOURCES,
                  "kernel '%s' has no code: see the build log", fetch->name);
}

static void log_ready(const char *name, const Variant *variant, const CodeInfo *info) {
    if (*variant->schedule)
        log_message("kernel '%s': rival ready (%s)", name, variant->schedule);
    else if (variant->flags & VARIANT_FLAG_HOT)
        log_message(
            "kernel '%s': hot variant ready (flags 0x%lx, fixed arguments 0x%lx, global size %lu, local size %lu)",
            name, variant->flags, variant->fixed_arguments, variant->global_size[0], variant->local_size[0]);
    else if (info->flags & CODE_FLAG_QUICK)
        log_message("kernel '%s': quick code ready", name);
    else
        log_message("kernel '%s': %s variant ready", name, variant->flags & VARIANT_FLAG_WARM ? "warm" : "general");
}

cl_int variant_load(KernelVariant *variant, Fetch *fetch) {
    Build *build = variant->kernel->build;
    if (fetch->log && (fetch->code || fetch->urgency != URGENCY_CACHE_ONLY))
        log_message("kernel '%s': %s", fetch->name, fetch->log);
    if (!fetch->code) return report_failure(build, fetch);

    LoadedCode code = {fetch->code->info, fetch->variant.flags & VARIANT_FLAG_HOT, promise_strength(&variant->promise),
                       NULL, variant};
    free(fetch->log), fetch->log = NULL;
    const Backend *backend = build->context->operations;
    cl_int error =
        backend->load(build->context, build->device, fetch->code, fetch->name, &code.executable, &fetch->log);
    if (error != CL_SUCCESS) return fetch->log ? report_failure(build, fetch) : error;
    variant->code = code;
    if (code.is_hot && *fetch->code->schedules) variant->schedules = strdup(fetch->code->schedules);
    if (!code.is_hot) learn_facts(variant->kernel->history, &code.info);
    log_ready(fetch->name, &fetch->variant, &code.info);
    profile_span(
        is_first(variant) || variant == variant->kernel->history->starter ? SPAN_KIND_CODE : SPAN_KIND_HOT_CODE,
        fetch->name, fetch->start, 0);
    return CL_SUCCESS;
}

static void remember(void *argument, const Variant *variant, Bytes arguments) {
    KernelCode *kernel = argument;
    Promise promise;
    if (variant->checks != kernel->checks || !promise_from(variant, arguments, kernel->signature, &promise)) return;
    variants_lock();
    KernelVariant *known = kernel->history->count < REMEMBERED_VARIANTS ? variant_for(kernel, &promise) : NULL;
    if (known && known->state == VARIANT_ABSENT) known->state = VARIANT_REMEMBERED;
    variants_unlock();
}

static void recall_facts(const KernelVariant *variant) {
    Fetch fetch = fetch_begin(variant, URGENCY_CACHE_ONLY);
    fetch_code(&fetch);
    if (fetch.code) learn_facts(variant->kernel->history, &fetch.code->info);
    fetch_end(&fetch);
}

void variants_recall(KernelCode *kernel, KernelVariant *first) {
    History *history = kernel->history;
    compiler_recall(kernel->build->compiled, kernel->signature->name, remember, kernel);
    if (history->count) recall_facts(first); /* or else its first code will be loaded, and bring them */
    for (unsigned index = 0; !history->has_facts && index < history->count; index++)
        if (!(history->better[index]->asked.flags & VARIANT_FLAG_HOT)) recall_facts(history->better[index]);
}

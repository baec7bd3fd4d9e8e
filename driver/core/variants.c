#include "core/variants.h"

#include <stdlib.h>

#include "core/build.h"
#include "core/profile.h"
#include "core/thread.h"

static cl_int report_failure(KernelCode *code, CompilerStatus status, char *log) {
    cl_int error = refuse(status == COMPILER_OUT_OF_MEMORY ? CL_OUT_OF_HOST_MEMORY : CL_OUT_OF_RESOURCES,
                          "kernel '%s' has no code: see the build log", code->signature->name);
    if (!atomic_compare_exchange_strong(&code->build->code_log, &(char *){NULL}, log)) free(log);
    return error;
}

cl_int kernel_code_load(KernelCode *code, const Variant *variant, Bytes arguments, Urgency urgency,
                        LoadedCode **result) {
    Build *build = code->build;
    const char *name = code->signature->name;
    uint64_t start = now();
    CompiledCode *compiled;
    char *log;
    CompilerStatus status =
        compiler_code(build->device->target, build->compiled, name, variant, arguments, urgency, &compiled, &log);
    if (log && (status == COMPILER_OK || urgency != URGENCY_CACHE_ONLY)) log_message("kernel '%s': %s", name, log);
    if (status != COMPILER_OK && urgency == URGENCY_NOW) return report_failure(code, status, log);
    free(log);
    if (status != COMPILER_OK) return CL_OUT_OF_RESOURCES;

    LoadedCode loaded = {.info = compiled->info, .is_hot = variant->flags & VARIANT_FLAG_HOT};
    const Backend *backend = build->context->operations;
    cl_int error = backend->load(build->context, build->device, compiled, name, &loaded.executable);
    compiled_code_free(compiled);
    TRY(error);
    profile_span(urgency == URGENCY_BACKGROUND ? SPAN_KIND_HOT_CODE : SPAN_KIND_CODE, name, start, 0);
    *result = malloc(sizeof loaded);
    if (!*result) backend->unload(build->context, loaded.executable);
    REQUIRE_ALLOCATED(*result);
    **result = loaded;
    return CL_SUCCESS;
}

void kernel_code_unload(KernelCode *code, LoadedCode *loaded) {
    if (loaded) code->build->context->operations->unload(code->build->context, loaded->executable);
    free(loaded);
}

cl_int kernel_code_general(KernelCode *code, bool wide, const LoadedCode **result) {
    *result = code->general[wide];
    if (*result) return CL_SUCCESS;
    pthread_mutex_lock(&code->lock);
    LoadedCode *loaded = code->general[wide];
    Variant variant = {.flags = wide ? VARIANT_FLAG_WIDE : 0};
    cl_int error = loaded ? CL_SUCCESS : kernel_code_load(code, &variant, (Bytes){0}, URGENCY_NOW, &loaded);
    *result = code->general[wide] = loaded;
    pthread_mutex_unlock(&code->lock);
    return error;
}

void kernel_code_unload_general(KernelCode *code) {
    kernel_code_unload(code, code->general[false]);
    kernel_code_unload(code, code->general[true]);
}

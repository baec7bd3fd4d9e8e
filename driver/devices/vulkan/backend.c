/* Contexts, and the backend's table. */
#include <stdio.h>

#include "core/exit.h"
#include "core/thread.h"
#include "devices/vulkan/vulkan.h"

/* Vulkan's drivers have threads and descriptors that a forked child must not touch. */
static bool is_inherited(const Card *card) { return card->generation != process_generation(); }

/* With the card's lock. */
static VkResult attach(Card *card) {
    if (card->session && card->session->loss) {
        if (!card->session->contexts) worker_abandon(card->session);
        card->session = NULL;
    }
    if (!card->session) {
        VULKAN_TRY(session_open(card, &card->session));
        exit_watch_unloading();
        if (!worker_start(card->session))
            return session_free(card->session), card->session = NULL, VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    card->session->contexts++;
    return VK_SUCCESS;
}

static cl_int open_context(cl_context context) {
    Card *card = card_of(context->devices[0]);
    REQUIRE(!is_inherited(card), CL_DEVICE_NOT_AVAILABLE,
            "a forked child cannot use Vulkan once its parent has listed the devices");
    REQUIRE(exit_enter(EXIT_UNLOADING), CL_DEVICE_NOT_AVAILABLE, "the process is ending");
    pthread_mutex_lock(&card->lock);
    VkResult result = attach(card);
    context->backend = card->session;
    pthread_mutex_unlock(&card->lock);
    exit_leave(EXIT_UNLOADING);
    exit_watch_beginning();
    REQUIRE(!result, CL_DEVICE_NOT_AVAILABLE, "opening the GPU failed: %s (Vulkan error %d)", vulkan_reason(result),
            result);
    return CL_SUCCESS;
}

/* Whether this thread may call Vulkan to give something back. If so, `exit_leave` must follow. */
static bool may_give_back(const Session *session) { return !is_inherited(session->card) && exit_enter(EXIT_BEGUN); }

static void close_context(cl_context context) {
    Session *session = session_of(context);
    Card *card = session->card;
    if (!may_give_back(session)) return;
    free_empty_blocks(session);
    pthread_mutex_lock(&card->lock);
    if (--session->contexts == 0 && session != card->session) worker_abandon(session);
    pthread_mutex_unlock(&card->lock);
    exit_leave(EXIT_BEGUN);
}

static void *allocate(cl_context context, Storage storage, size_t size) {
    Session *session = session_of(context);
    if (is_inherited(session->card) || !exit_enter(EXIT_UNLOADING)) return NULL;
    void *address;
    VkResult result = session->loss ?: take_memory(session, host_reaches(storage), size, &address);
    if (result && !session->loss) {
        worker_await_all(session); /* commands that are under way may be all that keeps released buffers alive */
        free_empty_blocks(session);
        result = take_memory(session, host_reaches(storage), size, &address);
    }
    exit_leave(EXIT_UNLOADING);
    return result ? (vulkan_failure(context, result, "an allocation"), NULL) : address;
}

static void free_memory(cl_context context, Storage storage, void *address, size_t size) {
    if (may_give_back(session_of(context))) give_memory(session_of(context), address), exit_leave(EXIT_BEGUN);
}

static cl_int copy_now(cl_context context, void *destination, const void *source, size_t size) {
    REQUIRE(exit_enter(EXIT_UNLOADING), CL_OUT_OF_RESOURCES, "the process is ending");
    VkResult result = copy_aside(session_of(context), destination, source, size);
    exit_leave(EXIT_UNLOADING);
    return result ? vulkan_failure(context, result, "a copy") : CL_SUCCESS;
}

static cl_int load(cl_context context, cl_device_id device, const CompiledCode *code, const char *kernel,
                   void **executable, char **log) {
    REQUIRE(!is_inherited(card_of(device)) && exit_enter(EXIT_BEGUN), CL_OUT_OF_RESOURCES,
            "the process has forked, or is ending");
    Shader *shader = NULL;
    VkResult result = shader_create(session_of(context), code->image, &shader) ?: prepare_shader(shader, &code->info);
    if (result) shader_free(shader);
    exit_leave(EXIT_BEGUN);
    if (!result) return *executable = shader, CL_SUCCESS;
    if (asprintf(log, "error: loading kernel '%s' failed: %s\n", kernel, vulkan_reason(result)) < 0) *log = NULL;
    return vulkan_failure(context, result, "loading a kernel");
}

static void unload(cl_context context, void *executable) {
    if (may_give_back(session_of(context))) shader_free(executable), exit_leave(EXIT_BEGUN);
}

static cl_int check_launch(cl_device_id device, const LaunchCommand *launch) {
    const Shader *shader = launch->code->executable;
    uint64_t wanted = launch->launch.local_bytes + shader->head.scratch_bytes;
    REQUIRE(wanted <= device->local_bytes, CL_OUT_OF_RESOURCES,
            "kernel '%s' needs %lu bytes of local memory once each part is aligned to %d, and the GPU has %lu",
            launch->signature->name, wanted, ARENA_ALIGNMENT, device->local_bytes);
    REQUIRE(!is_inherited(card_of(device)), CL_OUT_OF_RESOURCES, "a forked child cannot use its parent's Vulkan");
    VkResult result = prepare_launch(launch);
    REQUIRE(!result, CL_OUT_OF_RESOURCES, "Vulkan's driver cannot compile kernel '%s': %s (Vulkan error %d)",
            launch->signature->name, vulkan_reason(result), result);
    return CL_SUCCESS;
}

const Backend vulkan_backend = {
    .open_context = open_context,
    .close_context = close_context,
    .allocate = allocate,
    .free = free_memory,
    .has_own_memory = true,
    .copy_now = copy_now,
    .load = load,
    .unload = unload,
    .choose_local_size = gpu_choose_local_size,
    .check_launch = check_launch,
    .submit = worker_submit,
};

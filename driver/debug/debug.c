/* Asks `cruller debug` what to show, and gets the code for it. That command attaches gdb when it first says yes. */
#include "debug/debug.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/build.h"
#include "debug/stage.h"

enum { ATTACH_POLL_MICROSECONDS = 10000 };

static struct sockaddr_un address = {AF_UNIX, ""};
static char *folder;

/* A kernel's debuggable code. It stays loaded, so that breakpoints stay in it. */
typedef struct Loaded {
    struct Loaded *next;
    CompiledProgram *program; /* retained */
    const KernelSignature *kernel;
    uint32_t checks;
    ItemCode code; /* without an entry if it cannot be made */
} Loaded;

/* From `show` to `hide`. A kernel that is shown may enqueue others, but those start only after it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Loaded *loaded;
static uint64_t shown_finding;

static DebugReply ask(Question question, const Launch *launch, const char *text) {
    DebugRequest request = {question, getpid(), (uintptr_t)&stage, (uintptr_t)debugger_hook, 0, {0}, {0}};
    if (question == QUESTION_SITE) request.finding = shown_finding;
    if (launch) memcpy(request.global_offset, launch->global_offset, sizeof request.global_offset);
    if (launch) memcpy(request.global_size, launch->global_size, sizeof request.global_size);
    DebugReply reply = {0};
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0) return reply;
    struct ucred peer;
    if (connect(connection, (struct sockaddr *)&address, sizeof address) == 0 &&
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0) {
        prctl(PR_SET_PTRACER, getenv(ANY_TRACER_SETTING) ? PR_SET_PTRACER_ANY : (unsigned long)peer.pid); /* for Yama */
        send(connection, &request, sizeof request, MSG_NOSIGNAL);
        send(connection, text, strlen(text), MSG_NOSIGNAL);
        shutdown(connection, SHUT_WR);
        if (TEMP_FAILURE_RETRY(recv(connection, &reply, sizeof reply, MSG_WAITALL)) != sizeof reply)
            reply.is_wanted = false;
    }
    close(connection);
    /* Without gdb there is nothing to wait for, once `cruller debug` has gone and removed its folder. */
    while (reply.is_wanted && question != QUESTION_KERNEL && !stage.is_attached && access(address.sun_path, F_OK) == 0)
        usleep(ATTACH_POLL_MICROSECONDS);
    return reply;
}

static bool watches(const KernelSignature *kernel) { return ask(QUESTION_KERNEL, NULL, kernel->name).is_wanted; }

static ItemCode make_code(const LaunchCommand *launch, uint32_t checks) {
    const Build *build = launch->build;
    const Backend *backend = build->context->operations;
    Variant variant = {.flags = VARIANT_FLAG_QUICK | VARIANT_FLAG_WIDE, .checks = checks | CHECK_DEBUG};
    CompiledCode *code;
    char *log;
    void *executable;
    ItemCode made = {0};
    compiler_code(build->compiled, launch->signature->name, &variant, (Bytes){folder, strlen(folder)}, URGENCY_NOW,
                  &code, &log);
    if (code &&
        backend->load(build->context, build->device, code, launch->signature->name, &executable, &log) == CL_SUCCESS)
        made = (ItemCode){backend->entry_of(executable), code->info, launch->signature->private_bytes};
    else
        ask(QUESTION_FAILURE, NULL, log ?: "its code cannot be loaded");
    compiled_code_free(code);
    free(log);
    return made;
}

static const ItemCode *code_for(const LaunchCommand *launch, uint32_t checks) {
    Loaded *found = loaded;
    while (found && (found->kernel != launch->signature || found->checks != checks)) found = found->next;
    if (!found && (found = malloc(sizeof *found))) {
        CompiledProgram *program = compiled_program_retain(launch->build->compiled);
        *found = (Loaded){loaded, program, launch->signature, checks, make_code(launch, checks)};
        loaded = found;
    }
    return found && found->code.entry ? &found->code : NULL;
}

static bool show(LaunchCommand *launch, uint32_t checks, Showing *showing) {
    DebugReply reply = ask(checks ? QUESTION_FINDING : QUESTION_LAUNCH, &launch->launch, launch->signature->name);
    if (!reply.is_wanted) return false;
    *showing = (Showing){.stops = reply.stops, .entry = stage_run_groups};
    memcpy(showing->item, reply.item, sizeof reply.item);
    memcpy(showing->other_item, reply.other_item, sizeof reply.other_item);
    pthread_mutex_lock(&lock);
    shown_finding = reply.finding;
    const ItemCode *code = code_for(launch, checks);
    if (code && stage_open(code, &launch->launch, showing, checks)) return true;
    if (code) ask(QUESTION_FAILURE, NULL, "there is no memory for the stacks of its group");
    pthread_mutex_unlock(&lock);
    stage_stop_here();
    return false;
}

static void hide(void) {
    stage_close();
    pthread_mutex_unlock(&lock);
}

static bool is_finding(const char *site, const char *other_site) {
    char *text;
    if (asprintf(&text, "%s\n%s", site, other_site) < 0) return false;
    bool is_wanted = ask(QUESTION_SITE, NULL, text).is_wanted;
    free(text);
    return is_wanted;
}

static void stop_here(const char *reason) {
    ask(QUESTION_FAILURE, NULL, reason);
    stage_stop_here();
}

static void host_finding(void) {
    if (ask(QUESTION_HOST_FINDING, NULL, "").is_wanted) stage_stop_here();
}

const Debugger *debug_open(const char *session_folder) {
    static const Debugger table = {watches, show, hide, is_finding, stage_stop_item, stop_here, host_finding};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/" DEBUG_SOCKET, session_folder);
    return (folder = strdup(session_folder)) ? &table : NULL;
}

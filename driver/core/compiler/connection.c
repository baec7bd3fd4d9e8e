#include "connection.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/log.h"
#include "forks.h"
#include "installation.h"
#include "spawn.h"

/* Under `forks_lock`, which is held only to hand a request over: each request then has a socket of its own. */
static struct {
    int socket;
    uid_t user;
    ino_t inode; /* 0 while there is none. A host may close our descriptor, and use its number again. */
} control;
static _Atomic uint64_t starts;

uint64_t compiler_number(void) { return starts; }

typedef struct {
    OwnDescriptor socket;
    ino_t compiler; /* the `control.inode` that took it */
    bool started;   /* for this request */
    char trouble[PATH_MAX + 256];
} Call;

static ino_t socket_inode(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

static bool is_connected(void) { return control.inode && socket_inode(control.socket) == control.inode; }

/* Neither end takes the place of a standard stream that the host has closed. */
static bool make_sockets(int ends[2], Call *call) {
    bool made = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
    for (int i = 0; made && i < 2; i++) {
        if (ends[i] > STDERR_FILENO) continue;
        int low = ends[i];
        made = (ends[i] = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) >= 0;
        close(low);
        if (!made) close(ends[!i]);
    }
    if (!made) snprintf(call->trouble, sizeof call->trouble, "no socket: %m");
    return made;
}

static bool start(const char *target, Call *call) {
    char interpreter[PATH_MAX];
    int ends[2];
    if (!find_interpreter(interpreter)) {
        snprintf(call->trouble, sizeof call->trouble, "found no Python for it; CRULLER_PYTHON can name one");
        return false;
    }
    if (!make_sockets(ends, call)) return false;
    log_message("starting the compiler with %s for %s", interpreter, target);
    int error = spawn_compiler(interpreter, target, ends[1]);
    close(ends[1]);
    if (error) {
        close(ends[0]);
        errno = error;
        snprintf(call->trouble, sizeof call->trouble, "%s: %m", interpreter);
        return false;
    }
    control.socket = ends[0];
    control.user = geteuid();
    starts++;
    if ((control.inode = socket_inode(ends[0]))) return true;
    snprintf(call->trouble, sizeof call->trouble, "its socket: %m");
    close(ends[0]);
    return false;
}

static bool send_descriptors(Manner manner, int flags, const int descriptors[2]) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(2 * sizeof(int))];
    } extra = {.bytes = {0}};
    extra.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(2 * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&extra.header), descriptors, 2 * sizeof(int));
    struct iovec byte = {&(char){manner}, 1};
    struct msghdr message = {.msg_iov = &byte, .msg_iovlen = 1, .msg_control = &extra, .msg_controllen = sizeof extra};
    while (sendmsg(control.socket, &message, MSG_NOSIGNAL | flags) < 0)
        if (errno != EINTR) return false;
    return true;
}

static bool connect_or_start(const char *target, Call *call) {
    if (is_connected() && control.user != geteuid()) { /* the compiler reads and writes files as its own user */
        close(control.socket);
        control.inode = 0;
    }
    errno = 0;
    call->started = !is_connected();
    if (errno && errno != EBADF) { /* the descriptor may well be ours, and a second compiler would strand it */
        snprintf(call->trouble, sizeof call->trouble, "its socket: %m");
        return false;
    }
    return !call->started || start(target, call);
}

/* Under the lock, so that no fork copies the far end: when the compiler ends, the near end must see it. */
static bool open_call(const char *target, Manner manner, Call *call) {
    int ends[2];
    if (!connect_or_start(target, call) || !make_sockets(ends, call)) return false;
    int folder = open(".", O_PATH | O_CLOEXEC);
    if (folder < 0 && errno == EACCES) folder = open("/", O_PATH | O_CLOEXEC);
    if (folder < 0) {
        snprintf(call->trouble, sizeof call->trouble, "the current folder: %m");
        close(ends[0]);
    } else {
        send_descriptors(manner, 0, (int[]){ends[1], folder});
        close(folder);
        own_descriptor_add(&call->socket, ends[0]);
    }
    close(ends[1]);
    call->compiler = control.inode;
    return folder >= 0;
}

/* Keeps what a compiler printed before it ended. */
static void disconnect(Call *call) {
    size_t length = snprintf(call->trouble, sizeof call->trouble, "it ended without an answer\n");
    if (control.inode != call->compiler || !is_connected()) return;
    ssize_t count;
    do {
        count = recv(control.socket, call->trouble + length, sizeof call->trouble - 1 - length, MSG_DONTWAIT);
        if (count > 0) length += count;
    } while (length < sizeof call->trouble - 1 && (count > 0 || (count < 0 && errno == ECONNRESET)));
    call->trouble[length] = 0;
    close(control.socket);
    control.inode = 0;
}

static bool transfer(int socket, void *data, size_t size, bool sending) {
    for (char *at = data; size;) {
        ssize_t count = sending ? send(socket, at, size, MSG_NOSIGNAL) : recv(socket, at, size, 0);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return false;
        at += count, size -= count;
    }
    return true;
}

static CompilerStatus exchange(int socket, Bytes request, void **reply, size_t *size) {
    uint64_t promised;
    if (!transfer(socket, (void *)request.data, request.size, true) ||
        !transfer(socket, &promised, sizeof promised, false) || promised > MAX_MESSAGE_BYTES)
        return COMPILER_UNAVAILABLE;
    if (!(*reply = malloc(padded_size(promised)))) return COMPILER_OUT_OF_MEMORY;
    *size = promised;
    if (transfer(socket, *reply, padded_size(promised), false)) return COMPILER_OK;
    free(*reply);
    return COMPILER_UNAVAILABLE;
}

uint64_t tell_compiler(const char *target, Bytes request, Manner manner) {
    int file = memfd_create("cruller-request", MFD_CLOEXEC);
    if (file < 0) return 0;
    bool is_sent = false, goes_on = pwrite(file, request.data, request.size, 0) == (ssize_t)request.size;
    forks_lock();
    for (Call call = {0}; goes_on && !call.started && connect_or_start(target, &call);) {
        is_sent = send_descriptors(manner, MSG_DONTWAIT, (int[]){file, file});
        goes_on = !is_sent && errno == EPIPE;
        call.compiler = control.inode;
        if (goes_on && !call.started) disconnect(&call);
    }
    uint64_t number = is_sent ? starts : 0;
    forks_unlock();
    close(file);
    return number;
}

CompilerStatus ask_compiler(const char *target, Bytes request, Manner manner, void **reply, size_t *size, char **log) {
    Call call = {0};
    /* A compiler from an earlier request may have been killed since, or have ended for want of work. */
    for (int attempt = 0; attempt < 3 && !call.started; attempt++) {
        forks_lock();
        bool opened = open_call(target, manner, &call);
        forks_unlock();
        if (!opened) break;
        CompilerStatus status = exchange(call.socket.number, request, reply, size);
        own_descriptor_close(&call.socket);
        if (status != COMPILER_UNAVAILABLE) return status;
        forks_lock();
        disconnect(&call);
        forks_unlock();
    }
    if (asprintf(log, "error: Cruller's compiler is not available: %s\n", call.trouble) >= 0)
        return COMPILER_UNAVAILABLE;
    *log = NULL;
    return COMPILER_OUT_OF_MEMORY;
}

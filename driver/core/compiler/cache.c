#include "cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/log.h"
#include "core/thread.h"

enum {
    TOUCH_SECONDS = 600,
    CLAIM_SECONDS = 20, /* its holder may be stopped in a debugger */
    NAME_BYTES = 64,
};

static bool is_trusted(const struct stat *status) {
    uid_t user = geteuid();
    bool own_group = status->st_gid == user && getegid() == user;
    return (status->st_uid == user || status->st_uid == 0) && !(status->st_mode & (own_group ? 0002 : 0022));
}

static bool name_folder(char folder[PATH_MAX]) {
    const char *chosen = secure_getenv("CRULLER_CACHE_DIR"), *base = secure_getenv("XDG_CACHE_HOME"),
               *home = secure_getenv("HOME");
    size_t room = PATH_MAX - NAME_BYTES;
    if (chosen && *chosen == '/') return (size_t)snprintf(folder, room, "%s", chosen) < room;
    if (chosen && *chosen) {
        if (!getcwd(folder, room)) return false;
        size_t length = strlen(folder);
        return (size_t)snprintf(folder + length, room - length, "/%s", chosen) < room - length;
    }
    if (base && *base == '/') return (size_t)snprintf(folder, room, "%s/cruller", base) < room;
    return home && *home == '/' && (size_t)snprintf(folder, room, "%s/.cache/cruller", home) < room;
}

static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(path, 0700);
    }
    mkdir(path, 0700);
}

void cache_name_folder(char folder[PATH_MAX]) {
    if (!name_folder(folder)) *folder = 0;
}

bool cache_is_writable(const CachePlace *place) { return *place->folder && eaccess(place->folder, W_OK) == 0; }

void cache_locate(CachePlace *place, const char *folder, Bytes key) {
    place->key = digest_of(key);
    struct stat status;
    bool named = *strcpy(place->folder, folder);
    if (named && access(place->folder, F_OK) != 0) make_folders(place->folder);
    if (!named || stat(place->folder, &status) != 0 || !S_ISDIR(status.st_mode) || !is_trusted(&status)) {
        if (named) log_message("no cache: %s is not a folder that only this user can write to", place->folder);
        place->folder[0] = place->path[0] = 0;
        return;
    }
    char *end = stpcpy(stpcpy(place->path, place->folder), "/");
    for (int i = 0; i < DIGEST_BYTES / 2; i++) end += sprintf(end, "%02x", place->key.bytes[i]);
    strcpy(end, ENTRY_SUFFIX);
}

/* A whole regular file, for `free`, or NULL. */
static void *read_file(const char *path, struct stat *status) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0) return NULL;
    bool fits = fstat(file, status) == 0 && S_ISREG(status->st_mode) && status->st_size <= MAX_MESSAGE_BYTES;
    char *data = fits ? malloc(status->st_size + 1) : NULL;
    for (off_t done = 0; data && done < status->st_size;) {
        ssize_t count = read(file, data + done, status->st_size - done);
        if (count > 0) {
            done += count;
        } else if (count == 0 || errno != EINTR) {
            free(data);
            data = NULL;
        }
    }
    close(file);
    return data;
}

static bool is_unchanged(const char *path, Bytes digest) {
    struct stat status;
    if (!digest.size) return stat(path, &status) != 0 || S_ISDIR(status.st_mode);
    void *data = digest.size == DIGEST_BYTES ? read_file(path, &status) : NULL;
    bool same = data && digest_matches((Bytes){data, status.st_size}, digest.data);
    free(data);
    return same;
}

static bool is_current(Reader dependencies) {
    while (dependencies.rest.size) {
        const char *path = take(&dependencies).data;
        if (!is_unchanged(path, take(&dependencies))) return false;
    }
    return !dependencies.failed;
}

bool cache_read(const CachePlace *place, Entry *entry) {
    struct stat status;
    void *data = *place->path ? read_file(place->path, &status) : NULL;
    if (!data || !is_trusted(&status) || !entry_open((Bytes){data, status.st_size}, &place->key, entry) ||
        !is_current(entry->dependencies)) {
        free(data);
        return false;
    }
    /* The entries that go first are those with the oldest time. */
    if (time(NULL) - status.st_mtime > TOUCH_SECONDS) utimensat(AT_FDCWD, place->path, NULL, 0);
    entry->storage = data;
    return true;
}

/* Past this limit a write would raise SIGXFSZ. */
static bool fits_in_a_file(size_t size) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

void cache_write(const CachePlace *place, Bytes result) {
    Writer entry = entry_write(&place->key, result);
    char draft[PATH_MAX + NAME_BYTES];
    snprintf(draft, sizeof draft, "%s.%x%lx", place->path, getpid(), now());
    bool can_write = !entry.state && fits_in_a_file(entry.size);
    int file = can_write ? open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644) : -1;
    if (file >= 0) {
        bool is_whole = write(file, entry.data, entry.size) == (ssize_t)entry.size;
        if (close(file) != 0 || !is_whole || rename(draft, place->path) != 0) unlink(draft);
    }
    free(entry.data);
}

bool cache_reserve(const CachePlace *place) {
    int file = open(place->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (file < 0) return errno != EEXIST;
    close(file);
    return true;
}

bool cache_claim(const CachePlace *place, OwnDescriptor *claim) {
    if (!*place->folder) return false;
    char path[PATH_MAX];
    strcpy(stpcpy(path, place->folder), "/" LOCK_FILE);
    forks_lock();
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW, 0600);
    if (file >= 0) own_descriptor_add(claim, file);
    forks_unlock();
    if (file < 0) return false;

    uint32_t position;
    memcpy(&position, place->key.bytes, sizeof position);
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = position / 2, .l_len = 1};
    uint64_t deadline = now() + CLAIM_SECONDS * 1000000000ull;
    while (fcntl(file, F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES) && now() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 4000000}, NULL);
    return true;
}

void cache_release(OwnDescriptor *claim) {
    /* Closing is not enough: a child that was made without `fork` shares the lock. */
    fcntl(claim->number, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK, .l_whence = SEEK_SET});
    own_descriptor_close(claim);
}

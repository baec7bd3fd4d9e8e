#include "installation.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/log.h"

/* An editable install names its interpreter in this file of the package. */
#define INTERPRETER_FILE "interpreter.txt"

enum { MAX_DEPTH = 8 };

static char package[PATH_MAX];

static bool format_path(char path[PATH_MAX], const char *format, ...) PRINTF_LIKE(2);
static bool format_path(char path[PATH_MAX], const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    return length >= 0 && length < PATH_MAX;
}

static void drop_last_name(char *path) {
    char *slash = strrchr(path, '/');
    *(slash ? slash : path) = 0;
}

static void append_names(char *path, const char *names) {
    for (size_t length; *names; names += length + (names[length] == '/')) {
        length = strcspn(names, "/");
        if (length == 2 && !memcmp(names, "..", 2))
            drop_last_name(path);
        else if (length > 1 || (length == 1 && *names != '.'))
            snprintf(path + strlen(path), PATH_MAX - strlen(path), "/%.*s", (int)length, names);
    }
}

/* Links stay unresolved: installers link a package into an environment, whose interpreter is the one we need.
 * This runs at load, before the host can leave the folder that a relative name starts from. */
__attribute__((constructor)) static void find_package(void) {
#ifdef CRULLER_PACKAGE /* for a driver that is built elsewhere, or into a test */
    append_names(package, CRULLER_PACKAGE);
#else
    Dl_info library;
    if (!dladdr(package, &library) || (*library.dli_fname != '/' && !getcwd(package, sizeof package))) return;
    append_names(package, library.dli_fname);
    drop_last_name(package);
    /* The library alone may be linked into a folder of the system. */
    char script[PATH_MAX];
    if (format_path(script, "%s/service/start.py", package) && access(script, F_OK) == 0) return;
    if (realpath(library.dli_fname, package)) drop_last_name(package);
#endif
}

const char *package_folder(void) { return package; }

/* A sum, since folders list in any order. Container images round times to seconds, so only a checkout has more. */
static bool add_folder(int parent, const char *name, bool precise, int depth, uint64_t *sum) {
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);
    if (!listing) {
        if (folder >= 0) close(folder);
        return false;
    }
    bool complete = true;
    for (struct dirent *file; complete && (file = readdir(listing));) {
        struct stat status;
        if (*file->d_name == '.' || !strcmp(file->d_name, "__pycache__")) continue;
        if (fstatat(folder, file->d_name, &status, 0) != 0) {
            complete = errno == ENOENT;
        } else if (S_ISDIR(status.st_mode)) {
            complete = depth == MAX_DEPTH || add_folder(folder, file->d_name, precise, depth + 1, sum);
        } else {
            char line[2 * NAME_MAX + 80];
            int length = snprintf(line, sizeof line, "%s/%s %lld %lld %ld", depth ? name : "", file->d_name,
                                  (long long)status.st_size, (long long)status.st_mtime,
                                  precise ? status.st_mtim.tv_nsec : 0);
            uint64_t term;
            memcpy(&term, digest_of((Bytes){line, length}).bytes, sizeof term);
            *sum += term;
        }
    }
    closedir(listing);
    return complete;
}

bool package_stamp(uint64_t *stamp) {
    static _Atomic uint64_t known;
    if ((*stamp = known)) return true;
    char marker[PATH_MAX];
    bool editable = format_path(marker, "%s/" INTERPRETER_FILE, package) && access(marker, F_OK) == 0;
    if (!add_folder(AT_FDCWD, package, editable, 0, stamp)) return false;
    known = *stamp;
    return true;
}

static bool is_program(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool named_by_package(char path[PATH_MAX]) {
    int file = format_path(path, "%s/" INTERPRETER_FILE, package) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) return false;
    ssize_t length = read(file, path, PATH_MAX - 1);
    close(file);
    path[length > 0 ? length : 0] = 0;
    return is_program(path);
}

static bool is_host(char path[PATH_MAX], const char *name) {
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = 0;
    const char *slash = strrchr(path, '/');
    return slash && !strncmp(slash + 1, name, strlen(name)) && is_program(path);
}

static bool on_search_path(char path[PATH_MAX], const char *name) {
    const char *folders = secure_getenv("PATH");
    if (!folders) folders = "/usr/local/bin:/usr/bin";
    for (size_t length; *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        if (*folders == '/' && format_path(path, "%.*s/%s", (int)length, folders, name) && is_program(path)) return true;
    }
    return false;
}

bool find_interpreter(char path[PATH_MAX]) {
    const char *chosen = secure_getenv("CRULLER_PYTHON");
    if (chosen && *chosen) return strchr(chosen, '/') ? format_path(path, "%s", chosen) : on_search_path(path, chosen);
    if (named_by_package(path)) return true;

    /* PREFIX/lib/python3.N/site-packages/cruller. With --user, and on Debian, PREFIX/bin has no interpreter. */
    char folder[PATH_MAX], name[NAME_MAX + 1] = "python3";
    strcpy(folder, package);
    drop_last_name(folder);
    drop_last_name(folder);
    const char *versioned = strrchr(folder, '/');
    if (versioned && !strncmp(versioned, "/python3", strlen("/python3"))) {
        snprintf(name, sizeof name, "%s", versioned + 1);
        drop_last_name(folder);
        drop_last_name(folder);
        if (format_path(path, "%s/bin/%s", folder, name) && is_program(path)) return true;
    }
    return is_host(path, name) || on_search_path(path, name) || on_search_path(path, "python3");
}

#include "devices/cuda/discovery.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "devices/cuda/library.h"

#define CARD_FILES "/dev/nvidia[0-9]*"
#define CONTROL_FILE "/dev/nvidiactl"
#define MEMORY_FILE "/dev/nvidia-uvm"
#define WSL_FILE "/dev/dxg"                   /* stands for all GPUs, of any vendor */
#define FILE_MAKER "/usr/bin/nvidia-modprobe" /* CUDA runs it to make the files that are missing */
#define KNOWN_CARDS "/proc/driver/nvidia/gpus/*"
#define PCI_IDS "/sys/bus/pci/drivers/nvidia/*:*/device"

/* `cruller doctor` shows this line. What follows the last semicolon is the remedy. */
#define NONE_BECAUSE(...) (log_message("no GPU is listed: " __VA_ARGS__), (size_t)0)
#define GET_ACCESS "; get access to it, or ask for a GPU when you start the job or the container"

enum { FIRST_VOLTA_PCI_ID = 0x1D81 }; /* all older generations of chips have lower ones */

typedef struct {
    char text[PATH_MAX];
} Path;

static Path system_path(const char *name) {
    Path path;
    snprintf(path.text, sizeof path.text, "%s%s", secure_getenv("CRULLER_GPU_ROOT") ?: "", name);
    return path;
}

static size_t count_files(const char *pattern, bool (*counts)(const char *path)) {
    glob_t found;
    size_t count = 0;
    if (glob(system_path(pattern).text, GLOB_NOSORT, NULL, &found) == 0)
        for (size_t index = 0; index < found.gl_pathc; index++) count += !counts || counts(found.gl_pathv[index]);
    globfree(&found);
    return count;
}

/* Opening a card would power it up, which can take seconds. This also obeys a batch job's control group. */
static bool is_permitted(const char *path) { return access(path, R_OK | W_OK) == 0; }

static bool is_before_volta(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file) return false;
    unsigned id;
    bool is_old = fscanf(file, "%x", &id) == 1 && id < FIRST_VOLTA_PCI_ID;
    fclose(file);
    return is_old;
}

/* 0 or an errno. */
static int try_to_open(const char *name) {
    int file = open(system_path(name).text, O_RDWR | O_CLOEXEC);
    if (file < 0) return errno;
    close(file);
    return 0;
}

static bool can_make_files(void) {
    Path maker = system_path(FILE_MAKER);
    struct stat status;
    return access(maker.text, X_OK) == 0 && stat(maker.text, &status) == 0 && (status.st_mode & S_ISUID || !geteuid());
}

static size_t count_linux_cards(size_t files, size_t known) {
    bool makes_files = can_make_files();
    size_t unmade = known > files && makes_files ? known - files : 0;
    size_t count = count_files(CARD_FILES, is_permitted) + unmade;
    if (!count && files) return NONE_BECAUSE("this process may not open " CARD_FILES GET_ACCESS);
    if (!count)
        return NONE_BECAUSE("NVIDIA's driver has a card, but there is no " CARD_FILES " and no setuid " FILE_MAKER
                            " to make it; run nvidia-smi once as root, or give the container a GPU");
    int error = try_to_open(CONTROL_FILE);
    if (error && !(error == ENOENT && makes_files))
        return NONE_BECAUSE(CONTROL_FILE " cannot be opened: %s" GET_ACCESS, strerror(error));
    /* Root's CUDA loads that module and makes its file by itself. */
    if (!is_permitted(system_path(MEMORY_FILE).text) && !(errno == ENOENT && (makes_files || !geteuid())))
        return NONE_BECAUSE(MEMORY_FILE " cannot be opened: %s" GET_ACCESS, strerror(errno));
    size_t old = count_files(PCI_IDS, is_before_volta);
    if (old && old == count_files(PCI_IDS, NULL))
        return NONE_BECAUSE("the cards are older than Volta; use one of compute capability 7.0 or later");
    return count;
}

static size_t count_cards(void) {
    size_t files = count_files(CARD_FILES, NULL), known = count_files(KNOWN_CARDS, NULL);
    if (files || known) return count_linux_cards(files, known);
    int error = try_to_open(WSL_FILE);
    if (error && error != ENOENT) return NONE_BECAUSE(WSL_FILE " cannot be opened: %s" GET_ACCESS, strerror(error));
    return !error;
}

/* CUDA reads the list up to its first entry that names no GPU. */
static size_t count_visible(size_t present) {
    const char *entry = getenv("CUDA_VISIBLE_DEVICES");
    if (!entry) return present;
    size_t count = 0;
    for (; entry && count < present; count++) {
        char *end;
        entry += strspn(entry, " ");
        bool is_index = strtoul(entry, &end, 10) < present && end != entry;
        if (!is_index && strncmp(entry, "GPU-", 4) && strncmp(entry, "MIG-", 4)) break;
        if ((entry = strchr(entry, ','))) entry++;
    }
    return count;
}

size_t count_usable_gpus(void) {
    size_t cards = count_cards();
    if (!cards) return 0;
    size_t visible = count_visible(cards);
    if (!visible)
        return NONE_BECAUSE("CUDA_VISIBLE_DEVICES names none of the %zu here; correct it, or unset it", cards);
    const char *failure = cuda_find_library();
    return failure ? NONE_BECAUSE("%s; if the GPU is NVIDIA's, install its driver, 520 or later", failure) : visible;
}

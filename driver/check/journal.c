#include "check/journal.h"

#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/build.h"
#include "core/thread.h"

enum { CHUNK_BYTES = 1 << 16 };

static uint32_t checks;
static const char *folder;
static atomic_uint session;
static size_t holds;
static bool has_host_finding; /* a new one, since the lock was taken */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, texts_lock = PTHREAD_MUTEX_INITIALIZER;

typedef struct Node {
    char *key;
    Tally tally;
    struct Node *next;
} Node;

typedef struct Chunk {
    struct Chunk *next;
    void *start;
    size_t size;
} Chunk;

static struct Journal {
    struct Journal *older; /* of ended sessions, while objects or running launches may still count in them */
    unsigned generation;
    void *index;
    Node *nodes;
    Chunk *chunks;
    char *path;
    off_t file_size;
    char *next;
    size_t room;
} journal;

void checker_lock(void) { pthread_mutex_lock(&lock); }

void checker_unlock(void) {
    bool tells = has_host_finding;
    has_host_finding = false;
    pthread_mutex_unlock(&lock);
    if (tells && debugger) debugger->host_finding();
}

static void before_fork(void) {
    checker_lock();
    pthread_mutex_lock(&texts_lock);
}

static void after_fork(void) {
    pthread_mutex_unlock(&texts_lock);
    checker_unlock();
}

void journal_hold(void) { holds++; }
void journal_drop(void) { holds--; }

static bool counts_live_object(const struct Journal *ended) {
    for (const Node *node = ended->nodes; node; node = node->next) {
        const Entry *entry = node->tally.entry;
        if (entry->kind == ENTRY_KIND_ALIVE && __atomic_load_n(&entry->count, __ATOMIC_ACQUIRE)) return true;
    }
    return false;
}

static void keep_node(void *node) {}

static void free_journal(struct Journal *ended) {
    tdestroy(ended->index, keep_node);
    for (Node *node; (node = ended->nodes); free(node->key), free(node)) ended->nodes = node->next;
    for (Chunk *chunk; (chunk = ended->chunks); free(chunk)) {
        ended->chunks = chunk->next;
        munmap(chunk->start, chunk->size);
    }
    free(ended->path);
    free(ended);
}

/* Those of a parent are never freed: their counts are not this process's. */
static void begin_journal(void) {
    bool is_own = journal.generation == process_generation();
    struct Journal *ended = is_own ? malloc(sizeof *ended) : NULL;
    if (ended) *ended = journal;
    journal = (struct Journal){.older = is_own ? ended ?: journal.older : NULL, .generation = process_generation()};
    for (struct Journal **link = &journal.older; !holds && (ended = *link);) {
        if (counts_live_object(ended)) {
            link = &ended->older;
        } else {
            *link = ended->older;
            free_journal(ended);
        }
    }
}

void journal_open(uint32_t wanted_checks, const char *wanted_folder) {
    if (!session) pthread_atfork(before_fork, after_fork, after_fork);
    checker_lock();
    checks = wanted_checks;
    folder = lasting_text(wanted_folder);
    session++;
    begin_journal();
    checker_unlock();
}

unsigned session_number(void) { return session; }
bool is_check_on(uint32_t wanted) { return checks & wanted; }

const char *journal_program(const LaunchCommand *launch) {
    char name[PROGRAM_NAME_BYTES];
    compiled_program_save(launch->build->compiled, folder, name);
    return lasting_text(name);
}

static int compare_texts(const void *left, const void *right) { return strcmp(left, right); }

const char *lasting_text(const char *text) {
    static void *texts;
    pthread_mutex_lock(&texts_lock);
    char **found = tfind(text, &texts, compare_texts);
    if (!found) {
        char *copy = strdup(text);
        if (!copy || !(found = tsearch(copy, &texts, compare_texts))) free(copy);
    }
    const char *kept = found ? *found : "";
    pthread_mutex_unlock(&texts_lock);
    return kept;
}

/* The file is open only meanwhile, since a host may close any descriptor. */
static void *map_chunk(size_t size) {
    int file = -1;
    if (journal.path)
        file = open(journal.path, O_RDWR | O_CLOEXEC);
    else if (*folder && asprintf(&journal.path, "%s/%d-XXXXXX", folder, getpid()) > 0)
        file = mkostemp(journal.path, O_CLOEXEC);
    void *chunk = MAP_FAILED;
    if (file >= 0 && posix_fallocate(file, journal.file_size, size) == 0)
        chunk = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, journal.file_size);
    if (file >= 0) close(file);
    if (chunk == MAP_FAILED) return NULL;
    journal.file_size += size;
    Chunk *listed = malloc(sizeof *listed);
    if (listed) *listed = (Chunk){journal.chunks, chunk, size}, journal.chunks = listed;
    return chunk;
}

static Entry *append(const Entry *first, const char *const *texts) {
    size_t size = sizeof(Entry);
    for (const char *const *text = texts; *text; text++) size += strlen(*text) + 1;
    size = round_up(size, 8);
    if (size + sizeof(Entry) > journal.room) {
        size_t bytes = round_up(size + sizeof(Entry), CHUNK_BYTES);
        char *chunk = map_chunk(bytes);
        if (!chunk) return NULL;
        if (journal.next) ((Entry *)journal.next)->size = journal.room;
        journal.next = chunk;
        journal.room = bytes;
    }
    Entry *entry = (Entry *)journal.next;
    *entry = *first;
    for (char *place = (char *)(entry + 1); *texts; texts++) place = stpcpy(place, *texts) + 1;
    __atomic_store_n(&entry->size, size, __ATOMIC_RELEASE);
    journal.next += size;
    journal.room -= size;
    return entry;
}

static int compare_nodes(const void *left, const void *right) {
    return strcmp(((const Node *)left)->key, ((const Node *)right)->key);
}

static char *make_key(uint32_t kind, uint64_t distinction, size_t count, const char *const *texts) {
    size_t size = 40;
    for (size_t index = 0; index < count; index++) size += strlen(texts[index]) + 1;
    char *key = malloc(size);
    char *end = key ? key + sprintf(key, "%u %lx", kind, distinction) : NULL;
    for (size_t index = 0; key && index < count; index++) end = stpcpy(stpcpy(end, "\n"), texts[index]);
    return key;
}

/* A finding that cannot be kept must not pass for a clean run. */
static Tally *lose(void) {
    static Entry entry;
    static Tally tally;
    if (!tally.entry) fprintf(stderr, "cruller: error: findings are being lost: cannot write to '%s'\n", folder);
    tally.entry = &entry;
    return &tally;
}

Tally *journal_unheard(void) {
    static Entry entry;
    static Tally tally = {.entry = &entry};
    return &tally;
}

Tally *journal_tally(const Entry *first, uint64_t distinction, size_t key_count, const char *const *texts) {
    if (!checks) return journal_unheard();
    if (journal.generation != process_generation()) begin_journal();
    Node wanted = {.key = make_key(first->kind, distinction, key_count, texts)};
    Node **found = wanted.key ? tfind(&wanted, &journal.index, compare_nodes) : NULL;
    Node *node = wanted.key && !found ? malloc(sizeof *node) : NULL;
    if (node) {
        *node = (Node){wanted.key, {.entry = append(first, texts), .generation = journal.generation}, journal.nodes};
        has_host_finding |=
            first->kind != ENTRY_KIND_KERNEL && first->kind != ENTRY_KIND_ALIVE && first->kind != ENTRY_KIND_LAUNCHES;
        if (node->tally.entry && tsearch(node, &journal.index, compare_nodes)) return &(journal.nodes = node)->tally;
    }
    free(node);
    free(wanted.key);
    return found ? &(*found)->tally : lose();
}

Tally *journal_count(const Entry *first, uint64_t distinction, size_t key_count, const char *const *texts) {
    checker_lock();
    Tally *tally = journal_tally(first, distinction, key_count, texts);
    __atomic_fetch_add(&tally->entry->count, 1, __ATOMIC_RELAXED);
    checker_unlock();
    return tally;
}

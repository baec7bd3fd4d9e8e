/* Formats what kernels print. A kernel can scribble on its records, so nothing in them is trusted. */
#include <locale.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/launch.h"
#include "core/thread.h"
#include "results.h"

#define TO_STDERR "stderr:"
#define DIGITS "0123456789"

enum { MAX_DIGITS = 5, MAX_FLAGS = 8 };
enum { WRITERS_NANOSECONDS = 2000000000 }; /* only a kernel that has scribbled on `written` makes this run out */

typedef struct {
    const char *next;
    const char *end;
} Record;

static const char *take_string(Record *record) {
    const char *text = record->next, *last = memchr(text, 0, record->end - text);
    if (last) record->next += round_up(last + 1 - text, 8);
    return last ? text : NULL;
}

/* The length of the conversion that starts here, or 0 if it is none of those that generated code writes. */
static size_t conversion_length(const char *start) {
    size_t flags = strspn(start + 1, "-+ #0"), width = strspn(start + 1 + flags, DIGITS);
    const char *end = start + 1 + flags + width;
    size_t precision = *end == '.' ? 1 + strspn(end + 1, DIGITS) : 0;
    end += precision;
    bool is_integer = strncmp(end, "ll", 2) == 0;
    if (is_integer) end += 2;
    if (flags > MAX_FLAGS || width > MAX_DIGITS || precision > 1 + MAX_DIGITS) return 0;
    return *end && strchr(is_integer ? "diouxX" : "aAeEfFgGcps", *end) ? end + 1 - start : 0;
}

static bool print_value(FILE *stream, const char *conversion, char letter, Record *record) {
    if (letter == 's') {
        const char *text = take_string(record);
        return text && fprintf(stream, conversion, text) >= 0;
    }
    union {
        long long integer;
        double real;
        void *pointer;
    } value;
    if (record->next == record->end) return false;
    memcpy(&value, record->next, sizeof value);
    record->next += sizeof value;
    if (letter == 'c') return fprintf(stream, conversion, (int)value.integer) >= 0;
    if (letter == 'p') return fprintf(stream, conversion, value.pointer) >= 0;
    if (strchr("diouxX", letter)) return fprintf(stream, conversion, value.integer) >= 0;
    return fprintf(stream, conversion, value.real) >= 0;
}

static const char *results_folder(void) {
    const char *folder = getenv(RESULTS_SETTING);
    return folder && *folder ? folder : NULL;
}

size_t print_buffer_bytes(void) { return results_folder() ? RESULT_BUFFER_BYTES : PRINT_BUFFER_BYTES; }

/* This process's file for the counters and records of passes, or NULL if nobody collects them. */
static FILE *open_results(void) {
    const char *folder = results_folder();
    char *path;
    if (!folder || asprintf(&path, "%s/kernels-%d", folder, getpid()) < 0) return NULL;
    FILE *file = fopen(path, "ae");
    if (!file) log_message("cannot write %s, so the results of passes are lost", path);
    free(path);
    return file;
}

static bool take_prefix(const char **text, const char *prefix) {
    bool has_it = strncmp(*text, prefix, strlen(prefix)) == 0;
    if (has_it) *text += strlen(prefix);
    return has_it;
}

static void print_record(Record record, FILE *results) {
    const char *format = take_string(&record);
    if (!format) return;
    FILE *stream = take_prefix(&format, TO_STDERR) ? stderr : take_prefix(&format, RESULT_PREFIX) ? results : stdout;
    while (stream && *format) {
        size_t length = *format == '%' ? conversion_length(format) : 0;
        if (length) {
            char conversion[32] = "";
            if (!print_value(stream, memcpy(conversion, format, length), format[length - 1], &record)) return;
        } else {
            format += format[0] == '%' && format[1] == '%';
            length = 1 + strcspn(format + 1, "%");
            fwrite(format, 1, length, stream);
        }
        format += length;
    }
}

static void print_claimed(const PrintBuffer *buffer, uint64_t claimed) {
    uint64_t used = MIN(claimed, MIN(buffer->capacity, (uint64_t)print_buffer_bytes())), size;
    if (!used) return;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), hosts = uselocale(plain);
    flockfile(stdout);
    FILE *results = open_results();
    const char *records = (const char *)(buffer + 1);
    for (uint64_t start = 0; used - start >= sizeof size; start += size) {
        memcpy(&size, records + start, sizeof size);
        if (size == 0 || size % 8 || size > used - start) break;
        print_record((Record){records + start + sizeof size, records + start + size}, results);
    }
    if (results) {
        if (claimed > used) fprintf(results, "[%d]\n", RESULT_KIND_LOSS);
        fprintf(results, "[%d]\n", RESULT_KIND_END);
        fclose(results);
    }
    fflush(stdout);
    fflush(stderr); /* the host may have given it a buffer */
    funlockfile(stdout);
    uselocale(hosts);
    if (plain) freelocale(plain);
    if (claimed > used) log_message("a launch printed more than %lu bytes, and the rest is lost", used);
}

void print_records(const PrintBuffer *buffer) { print_claimed(buffer, buffer->used); }

void print_before_trap(PrintBuffer *buffer) {
    /* A second thread that traps must not end the process before the first has printed. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!buffer->has_trapped) {
        buffer->has_trapped = true;
        /* Claiming all the room keeps new writers out, and those on other threads finish their records. */
        uint64_t claimed = __atomic_fetch_add(&buffer->used, buffer->capacity, __ATOMIC_RELAXED);
        uint64_t deadline = now() + WRITERS_NANOSECONDS;
        while (__atomic_load_n(&buffer->written, __ATOMIC_ACQUIRE) < MIN(claimed, buffer->capacity) && now() < deadline)
            sched_yield();
        print_claimed(buffer, claimed);
    }
    pthread_mutex_unlock(&lock);
}

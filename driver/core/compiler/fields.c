#include "fields.h"

#include <stdlib.h>

static void append(Writer *list, const void *data, size_t size) {
    if (list->state || !size) return;
    if (size > MAX_MESSAGE_BYTES - list->size) {
        list->state = WRITER_TOO_LONG;
        return;
    }
    if (list->size + size > list->capacity) {
        size_t capacity = list->size + size + list->size / 2 + 4096;
        char *larger = realloc(list->data, capacity);
        if (!larger) {
            list->state = WRITER_OUT_OF_MEMORY;
            return;
        }
        list->data = larger, list->capacity = capacity;
    }
    memcpy(list->data + list->size, data, size);
    list->size += size;
}

static const uint64_t zeros;

size_t begin_list(Writer *list) {
    append(list, &zeros, sizeof zeros);
    return list->size;
}

void end_list(Writer *list, size_t start) {
    if (list->state) return;
    uint64_t size = list->size - start;
    memcpy(list->data + start - sizeof size, &size, sizeof size);
    append(list, &zeros, padded_size(size) - size);
}

void put(Writer *list, Bytes field) {
    size_t start = begin_list(list);
    append(list, field.data, field.size);
    end_list(list, start);
}

void put_fields(Writer *list, Bytes fields) { append(list, fields.data, fields.size); }

void put_number(Writer *list, uint64_t number) { put(list, BYTES_OF(number)); }

Bytes take(Reader *list) {
    uint64_t size;
    if (!list->failed && list->rest.size >= sizeof size) {
        memcpy(&size, list->rest.data, sizeof size);
        const char *data = (const char *)list->rest.data + sizeof size;
        size_t room = list->rest.size - sizeof size;
        if (size < room && padded_size(size) <= room && !data[size]) {
            list->rest = (Bytes){data + padded_size(size), room - padded_size(size)};
            return (Bytes){data, size};
        }
    }
    *list = (Reader){.failed = true};
    return (Bytes){"", 0};
}

void take_record(Reader *list, void *record, size_t size) {
    Bytes field = take(list);
    if (field.size == size) {
        memcpy(record, field.data, size);
    } else {
        memset(record, 0, size);
        *list = (Reader){.failed = true};
    }
}

Writer entry_write(const Digest *key, Bytes result) {
    Writer entry = {0};
    put(&entry, BYTES_OF(*key));
    put_number(&entry, STATUS_OK);
    put(&entry, text_bytes("")); /* the log */
    put(&entry, text_bytes("")); /* the dependencies */
    put(&entry, result);
    append(&entry, &zeros, sizeof zeros);
    if (entry.state) return entry;
    Digest digest = digest_of((Bytes){entry.data, entry.size});
    append(&entry, &digest, sizeof digest);
    return entry;
}

bool entry_open(Bytes data, const Digest *key, Entry *entry) {
    EntryTrailer trailer;
    if (data.size < sizeof trailer) return false;
    const char *bytes = data.data;
    size_t end = data.size - sizeof trailer;
    memcpy(&trailer, bytes + end, sizeof trailer);
    if (!digest_matches((Bytes){bytes, data.size - sizeof trailer.digest}, trailer.digest)) return false;
    if (trailer.code_bytes > end / 8 * 8) return false;

    size_t start = (trailer.code_bytes + 7) / 8 * 8;
    Reader list = {.rest = {bytes + start, end - start}};
    Digest answered;
    take_record(&list, &answered, sizeof answered);
    take_record(&list, &entry->status, sizeof entry->status);
    entry->code = (Bytes){bytes, trailer.code_bytes};
    entry->log = take(&list).data;
    entry->dependencies = (Reader){.rest = take(&list)};
    entry->results = list;
    return !list.failed && memcmp(&answered, key, sizeof answered) == 0;
}

/* Lists of fields, and entries, as cruller.opencl.protocol lays them out. */
#pragma once

#include <string.h>

#include "digest.h"

#define BYTES_OF(object) ((Bytes){&(object), sizeof(object)})

static inline Bytes text_bytes(const char *text) { return (Bytes){text, text ? strlen(text) : 0}; }
static inline size_t padded_size(size_t size) { return size + 8 - size % 8; }

/* Starts as zeros. After a failure it takes nothing more. `data` is for `free`. */
typedef struct {
    char *data;
    size_t size, capacity;
    enum { WRITER_OK, WRITER_OUT_OF_MEMORY, WRITER_TOO_LONG } state;
} Writer;

void put(Writer *list, Bytes field);
/* Fields that are laid out already. */
void put_fields(Writer *list, Bytes fields);
void put_number(Writer *list, uint64_t number);
/* What is put between these two becomes one field. `start` is what `begin_list` gave. */
size_t begin_list(Writer *list);
void end_list(Writer *list, size_t start);

/* Once a field is missing or malformed, it stays `failed` and gives empty fields. */
typedef struct {
    Bytes rest;
    bool failed;
} Reader;

/* A NUL follows the field, so it serves as a string. */
Bytes take(Reader *list);
/* Copies a field of exactly that size, or else fails and gives zeros. */
void take_record(Reader *list, void *record, size_t size);

/* The compiler's answer to one key. All of it lies in `storage`, which is for `free`. */
typedef struct {
    void *storage;
    Bytes code;
    uint64_t status;
    const char *log;
    Reader dependencies, results;
} Entry;

/* An entry without code, whose only result is this. */
Writer entry_write(const Digest *key, Bytes result);
/* Fills all but `storage`. False if the data is damaged, or answers another key. */
bool entry_open(Bytes data, const Digest *key, Entry *entry);

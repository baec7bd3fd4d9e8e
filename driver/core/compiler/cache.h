/* Looks into the cache on disk, nearly all of which the compiler writes. Any error is a miss. */
#pragma once

#include <limits.h>

#include "fields.h"
#include "forks.h"

/* One key's place. Both names are empty where there is no folder that only this user can write to. */
typedef struct {
    char folder[PATH_MAX];
    char path[PATH_MAX];
    Digest key;
} CachePlace;

/* The folder that the settings name, or an empty text. */
void cache_name_folder(char folder[PATH_MAX]);
/* Makes the folder if it is missing. */
void cache_locate(CachePlace *place, const char *folder, Bytes key);
bool cache_is_writable(const CachePlace *place);
/* True only if every file that the entry was made from is unchanged. */
bool cache_read(const CachePlace *place, Entry *entry);

/* Stores one result. A reader sees all of it or none. */
void cache_write(const CachePlace *place, Bytes result);

/* Leaves an empty file in the entry's place. False if a file is there already, so that of several only one goes on. */
bool cache_reserve(const CachePlace *place);

/* Waits a while for any other thread or process that has claimed the key, so that a job's ranks compile once.
 * After true, call `cache_release`. */
bool cache_claim(const CachePlace *place, OwnDescriptor *claim);
void cache_release(OwnDescriptor *claim);

#include "check/snapshot.h"

#include <stdlib.h>
#include <string.h>

struct Snapshot {
    Snapshot *next;
    void *start;
    size_t size;
    char bytes[];
};

bool snapshot_add(Snapshot **list, void *start, size_t size) {
    Snapshot *piece = malloc(sizeof *piece + size);
    if (!piece) return false;
    *piece = (Snapshot){*list, start, size};
    if (size) memcpy(piece->bytes, start, size);
    *list = piece;
    return true;
}

Snapshot *snapshot_again(const Snapshot *list) {
    Snapshot *again = NULL;
    for (; list; list = list->next)
        if (!snapshot_add(&again, list->start, list->size)) return snapshot_free(again), NULL;
    return again;
}

void snapshot_restore(const Snapshot *list) {
    for (; list; list = list->next)
        if (list->size) memcpy(list->start, list->bytes, list->size);
}

void snapshot_free(Snapshot *list) {
    for (Snapshot *next; list; list = next) {
        next = list->next;
        free(list);
    }
}

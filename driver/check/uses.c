#include "check/uses.h"

#include <stdlib.h>
#include <string.h>

#include "check/pages.h"

enum { MOST_USES = 256, MOST_MAPS = 64, LAST_TAG = 255 };

/* A byte for each of a buffer's. The launches that share it are ordered, so a later tag may replace an earlier one. */
struct MarkMap {
    MarkMap *next;
    unsigned holds; /* by uses */
    Mark mark;
    Moment last;
    uint8_t last_tag;
    uint8_t *bytes;
};

static const char *region_end(const Region *region) {
    return region_row(region, region_rows(region) - 1) + region->size[0];
}

/* Gives the first byte of a piece that is sought, or NULL. */
typedef const char *Finder(const void *context, const char *start, const char *end);

/* Tries each piece that the regions share, until one has such a byte. */
static const char *search(const Region *first, const Region *second, Finder *find, const void *context) {
    size_t rows[2] = {region_rows(first), region_rows(second)}, at[2] = {0, 0};
    if (!rows[0] || !rows[1] || region_end(first) <= second->place.address ||
        region_end(second) <= first->place.address)
        return NULL;
    while (at[0] < rows[0] && at[1] < rows[1]) {
        const char *a = region_row(first, at[0]), *b = region_row(second, at[1]);
        const char *start = MAX(a, b), *end = MIN(a + first->size[0], b + second->size[0]);
        const char *found = start < end ? find(context, start, end) : NULL;
        if (found) return found;
        at[end != a + first->size[0]]++;
    }
    return NULL;
}

static const char *any_byte(const void *context, const char *start, const char *end) { return end - 1; }

bool regions_overlap(const Region *first, const Region *second) { return search(first, second, any_byte, NULL); }

typedef struct {
    const Uses *uses;
    const Use *first, *second;
} Pair;

static const char *next_touched(const Uses *uses, const Use *use, const char *start, const char *end) {
    if (!use->map) return start;
    const uint8_t *marks = use->map->bytes + (start - uses->start), *found = memchr(marks, use->tag, end - start);
    return found ? start + (found - marks) : NULL;
}

static const char *touched_by_both(const void *context, const char *start, const char *end) {
    const Pair *pair = context;
    for (const char *next; (start = next_touched(pair->uses, pair->first, start, end)); start = next)
        if (!(next = next_touched(pair->uses, pair->second, start, end)) || next == start) return next;
    return NULL;
}

void use_drop(Use *use) {
    if (use->map) use->map->holds--;
}

static void free_idle_maps(Uses *uses, bool spent_only) {
    for (MarkMap **link = &uses->maps, *map; (map = *link);) {
        if (map->holds || (spent_only && map->last_tag < LAST_TAG)) {
            link = &map->next;
            continue;
        }
        *link = map->next;
        free_pages(map->bytes, uses->size);
        free(map);
    }
}

void uses_forget(Uses *uses) {
    while (uses->count) use_drop(&uses->list[--uses->count]);
}

void uses_free(Uses *uses) {
    uses_forget(uses);
    free(uses->list);
    free_idle_maps(uses, false);
}

void *uses_take_map(Uses *uses, Use *use, const Clock *clock) {
    free_idle_maps(uses, true);
    MarkMap *map = uses->maps;
    size_t count = 0;
    for (; map; map = map->next, count++) {
        bool is_earlier = map->last.number != use->moment.number && clock_knows(clock, map->last);
        /* Past the limit, one launch's tags may replace another's, which can only hide a finding. */
        if (map->mark == use->mark && map->last_tag < LAST_TAG && (is_earlier || count >= MOST_MAPS)) break;
    }
    if (!map && (map = malloc(sizeof *map))) {
        *map = (MarkMap){uses->maps, .mark = use->mark, .bytes = zeroed_pages(uses->size)};
        if (!map->bytes) return free(map), NULL;
        uses->maps = map;
    }
    if (!map) return NULL;
    map->holds++;
    map->last = use->moment;
    use->map = map;
    use->tag = ++map->last_tag;
    return map->bytes + (use->region.place.address - uses->start);
}

/* The kind of finding that it is if they share a byte, or 0. */
static EntryKind kind_of_clash(const Use *old, const Use *use, const Clock *clock) {
    if (old->mark == use->mark && use->mark != MARK_WRITE) return 0;
    if (old->mapping) return ENTRY_KIND_MAPPED;
    if (old->moment.number != use->moment.number) return clock_knows(clock, old->moment) ? 0 : ENTRY_KIND_UNORDERED;
    bool are_arguments = old->launch == use->launch && old->argument != use->argument && *old->argument;
    return are_arguments && *use->argument && (old->is_restrict || use->is_restrict) ? ENTRY_KIND_RESTRICT : 0;
}

static void report(const Uses *uses, EntryKind kind, const Use *old, const Use *use, const char *byte) {
    Entry first = {.kind = kind, .details = {uses->start ? byte - uses->start : 0, use->mark, old->mark}};
    first.bytes = uses->size;
    const char *texts[] = {use->command,  use->argument, use->place,          old->command,
                           old->argument, old->place,    uses->created ?: "", NULL};
    journal_tally(&first, 0, 6, texts)->entry->count++;
}

static void forget_oldest(Uses *uses) {
    size_t oldest = 0;
    while (oldest + 1 < uses->count && uses->list[oldest].mapping) oldest++;
    use_drop(&uses->list[oldest]);
    memmove(uses->list + oldest, uses->list + oldest + 1, (--uses->count - oldest) * sizeof(Use));
}

void uses_add(Uses *uses, const Use *use, const Clock *clock) {
    for (size_t index = uses->count; index--;) {
        const Use *old = &uses->list[index];
        EntryKind kind = kind_of_clash(old, use, clock);
        const char *byte = kind ? search(&use->region, &old->region, touched_by_both, &(Pair){uses, use, old}) : NULL;
        if (byte) report(uses, kind, old, use, byte);
    }
    if (uses->count == MOST_USES) forget_oldest(uses);
    bool is_full = !(uses->count & (uses->count - 1));
    Use *list = is_full ? realloc(uses->list, MAX(2 * uses->count, 1ul) * sizeof *list) : uses->list;
    if (!list) return use_drop(&(Use){.map = use->map});
    uses->list = list;
    list[uses->count++] = *use;
}

void uses_end_mapping(Uses *uses, const void *mapping, Moment moment, const char *place) {
    for (Use *use = uses->list; use < uses->list + uses->count; use++)
        if (use->mapping == mapping) {
            *use = (Use){moment, use->mark, use->region, .command = "clEnqueueUnmapMemObject", "", place};
            return;
        }
}

bool uses_are_open_to_host(const Uses *uses, const Region *region) {
    for (const Use *use = uses->list; use < uses->list + uses->count; use++)
        if (use->mapping && use->mark == MARK_WRITE && regions_overlap(&use->region, region)) return true;
    return false;
}

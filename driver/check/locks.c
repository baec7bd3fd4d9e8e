/* An access comes before another if its item, or after a barrier its group, has since made a release, and the other's
 * item has acquired that. An acquire takes over all releases on its variable so far, and all that their items knew. */
#include "check/locks.h"

#include <pthread.h>
#include <stdlib.h>

#include "check/pages.h"
#include "checking.h"
#include "core/object.h"

_Static_assert(ANY_COUNT == (1 << COUNT_BITS) - 1, "as in stamps");

/* Variables are known by a hash of their address. 0 stands for any. */
enum { VARIABLE_BITS = 16, KNOWN_VARIABLES = 4, KEPT_RELEASES = 3 };

typedef struct {
    uint64_t time : 64 - VARIABLE_BITS - COUNT_BITS, variable : VARIABLE_BITS, count : COUNT_BITS;
} Release;

/* The releases on each of some variables up to a time, and on all up to the floor. */
typedef struct {
    Release latest[KNOWN_VARIABLES];
    uint64_t floor;
} Knowledge;

typedef struct {
    Knowledge known;
    Release releases[KEPT_RELEASES]; /* the oldest first; each covers the accesses up to its count */
} Item;

typedef struct {
    Item shared;     /* its knowledge is from before the latest barrier, and its releases count barriers */
    Knowledge fresh; /* from after that */
    unsigned barriers;
} Group;

struct Locks {
    pthread_mutex_t lock;
    uint64_t time;
    size_t bytes;
    Knowledge *variables;
    Item *items;
    Group *groups;
};

Locks *locks_create(uint64_t items, uint64_t groups) {
    size_t bytes = sizeof(Locks) + (sizeof(Knowledge) << VARIABLE_BITS) + items * sizeof(Item) + groups * sizeof(Group);
    Locks *locks = zeroed_pages(bytes);
    if (!locks) return NULL;
    *locks = (Locks){PTHREAD_MUTEX_INITIALIZER, .bytes = bytes, .variables = (Knowledge *)(locks + 1)};
    locks->items = (Item *)(locks->variables + (1 << VARIABLE_BITS));
    locks->groups = (Group *)(locks->items + items);
    return locks;
}

void locks_destroy(Locks *locks) {
    if (locks) free_pages(locks, locks->bytes);
}

static unsigned variable_at(uint64_t address) { return address * 0x9e3779b97f4a7c15 >> (64 - VARIABLE_BITS) ?: 1; }

static void learn(Knowledge *known, Release news) {
    Release *place = known->latest;
    for (Release *each = place; each < known->latest + KNOWN_VARIABLES; each++)
        if (each->variable == news.variable || (place->variable != news.variable && each->time < place->time))
            place = each;
    Release older = place->time < news.time ? *place : news;
    if (place->variable != news.variable) known->floor = MAX(known->floor, (uint64_t)older.time);
    if (place->time < news.time) *place = news;
}

static void merge(Knowledge *known, const Knowledge *other) {
    known->floor = MAX(known->floor, other->floor);
    for (int index = 0; index < KNOWN_VARIABLES; index++)
        if (other->latest[index].time > known->floor) learn(known, other->latest[index]);
}

static bool knows(const Knowledge *known, Release release) {
    for (const Release *each = known->latest; each < known->latest + KNOWN_VARIABLES; each++)
        if ((each->variable == release.variable || !release.variable) && each->time >= release.time) return true;
    return known->floor >= release.time;
}

static void remember(Item *item, Release release) {
    Release *list = item->releases, *end = list + KEPT_RELEASES, *place = list;
    for (; place < end && place->time; place++)
        if (place->count == release.count && (place->variable == release.variable || !place->variable)) return;
    if (place == end) { /* the two oldest become one that covers all that either did */
        list[0].count = list[1].count;
        if (list[0].variable != list[1].variable) list[0].variable = 0;
        for (place = list + 1; place + 1 < end; place++) place[0] = place[1];
    }
    *place = release;
}

static Group *group_of(Locks *locks, Actor actor) {
    Group *group = &locks->groups[actor.group];
    if (actor.barriers != group->barriers || actor.barriers == ANY_COUNT) merge(&group->shared.known, &group->fresh);
    group->barriers = actor.barriers;
    return group;
}

void locks_release(Locks *locks, Actor actor, uint64_t address) {
    pthread_mutex_lock(&locks->lock);
    Release release = {++locks->time, variable_at(address), actor.releases};
    Item *item = &locks->items[actor.item], *group = &group_of(locks, actor)->shared;
    Knowledge *variable = &locks->variables[release.variable];
    merge(variable, &item->known);
    merge(variable, &group->known);
    learn(variable, release);
    remember(item, release);
    release.count = actor.barriers == ANY_COUNT ? ANY_COUNT : actor.barriers - 1;
    if (actor.barriers) remember(group, release);
    pthread_mutex_unlock(&locks->lock);
}

void locks_acquire(Locks *locks, Actor actor, uint64_t address) {
    pthread_mutex_lock(&locks->lock);
    const Knowledge *variable = &locks->variables[variable_at(address)];
    merge(&locks->items[actor.item].known, variable);
    merge(&group_of(locks, actor)->fresh, variable);
    pthread_mutex_unlock(&locks->lock);
}

static bool covers(const Item *releaser, unsigned count, const Knowledge *own, const Knowledge *shared) {
    for (const Release *each = releaser->releases; each < releaser->releases + KEPT_RELEASES && each->time; each++)
        if (each->count >= count && (knows(own, *each) || knows(shared, *each))) return true;
    return false;
}

bool locks_order(Locks *locks, Actor earlier, Actor later) {
    pthread_mutex_lock(&locks->lock);
    const Knowledge *own = &locks->items[later.item].known, *shared = &group_of(locks, later)->shared.known;
    bool is_ordered = covers(&locks->items[earlier.item], earlier.releases, own, shared) ||
                      covers(&locks->groups[earlier.group].shared, earlier.barriers, own, shared);
    pthread_mutex_unlock(&locks->lock);
    return is_ordered;
}

/* A tree over all 64 bits of an address, like a page table. It only grows, by pages that are mostly never touched.
 * Each object has a byte of its own in a leaf, so adding and removing are plain stores. */
#include "core/handles.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    ADDRESS_BITS = 64,
    BRANCH_BITS = 14, /* of an address, that choose a child */
    LEAF_BITS = 22,   /* that are left for the leaf */
};

typedef union Node Node;
union Node {
    _Atomic(Node *) children[1 << BRANCH_BITS];
    atomic_uchar marks[(1 << LEAF_BITS) / HANDLE_SPACING];
};

static Node root;

static __attribute__((cold)) Node *grow(_Atomic(Node *) *link) {
    Node *made = calloc(1, sizeof *made), *other = NULL;
    if (!made || atomic_compare_exchange_strong(link, &other, made)) return made;
    free(made);
    return other;
}

static inline atomic_uchar *find_mark(uintptr_t address, bool may_grow) {
    Node *node = &root;
    for (int shift = ADDRESS_BITS - BRANCH_BITS; shift >= LEAF_BITS; shift -= BRANCH_BITS) {
        _Atomic(Node *) *link = &node->children[(address >> shift) % (1 << BRANCH_BITS)];
        node = atomic_load_explicit(link, memory_order_acquire);
        if (!node && !(may_grow && (node = grow(link)))) return NULL;
    }
    return &node->marks[address % (1 << LEAF_BITS) / HANDLE_SPACING];
}

/* It tells apart the addresses that share a byte, and is never 0. */
static unsigned char mark_for(const void *address) { return (uintptr_t)address % HANDLE_SPACING + 1; }

bool handles_add(const void *address) {
    atomic_uchar *mark = find_mark((uintptr_t)address, true);
    if (mark) atomic_store_explicit(mark, mark_for(address), memory_order_release);
    return mark;
}

void handles_remove(const void *address) {
    atomic_store_explicit(find_mark((uintptr_t)address, false), 0, memory_order_relaxed);
}

bool handles_contain(const void *address) {
    atomic_uchar *mark = find_mark((uintptr_t)address, false);
    return mark && atomic_load_explicit(mark, memory_order_acquire) == mark_for(address);
}

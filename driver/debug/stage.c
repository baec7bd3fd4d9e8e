/* The chosen item runs whenever it can, so stepping passes other items only where it has to wait for them.
 *
 * Items of a sub-group, and those that rely on lock-step, go line by line together. Of those that have parted, the
 * ones in the deepest call go first, and then those that are furthest back in their function.
 */
#include "debug/stage.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "core/object.h"

enum {
    LEAST_STACK_BYTES = 1 << 20,
    STACK_COPIES = 4,          /* of its private memory: arguments are copied, and the checker doubles variables */
    LINES_A_TURN = 1000,       /* in a kernel that may wait, before other items get a turn */
    MOST_TURNS_ALONE = 100000, /* of a repeated group, which may be waiting for one that is not repeated yet */
};

typedef struct {
    ucontext_t context;
    uint64_t depth, place; /* where it waits for a meeting */
    uint64_t value, lane, answer;
    Cue cue;
} Item;

volatile Stage stage;

static struct {
    ItemCode code;
    Showing showing;
    bool is_repeated, has_stopped;
    size_t stack_bytes, most_items;
    char *stacks;
    Item *items;
    uint8_t *states;
    const Launch *launch;
    void *arena;
    size_t count;
    uint64_t lines;
    ucontext_t home;
} group;

__attribute__((noinline)) void debugger_hook(void) { __asm__ volatile("" ::: "memory"); }

void stage_stop_here(void) {
    stage.stop_at = 0;
    debugger_hook();
}

static void unmute_breakpoints(void) {
    if (!stage.is_muted) return;
    stage.unmutes = true;
    debugger_hook();
    stage.unmutes = stage.is_muted = false;
}

static void release_meeting(size_t first, size_t end, bool is_for_all) {
    const Item *lead = NULL;
    for (size_t index = first; index < end; index++) {
        const Item *item = &group.items[index];
        if (group.states[index] == ITEM_STATE_READY) return;
        if (group.states[index] != ITEM_STATE_AT_MEETING) continue;
        if (!lead || item->depth > lead->depth || (item->depth == lead->depth && item->place < lead->place))
            lead = item;
    }
    uint64_t votes = 0;
    for (size_t index = first; lead && index < end; index++) {
        Item *item = &group.items[index];
        bool is_there = item->depth == lead->depth && item->place == lead->place;
        if (group.states[index] != ITEM_STATE_AT_MEETING || !(is_there || (is_for_all && item->cue == CUE_LINE)))
            continue;
        group.states[index] = ITEM_STATE_READY;
        votes |= (uint64_t)(item->cue == CUE_BALLOT && item->value) << (index - first);
    }
    for (size_t index = first; index < end; index++) {
        Item *item = &group.items[index];
        size_t partner = MIN(first + item->lane % group.code.info.step[0], end - 1);
        if (group.states[index] == ITEM_STATE_READY)
            item->answer = item->cue == CUE_BALLOT ? votes : group.items[partner].value;
    }
}

/* The next that is ready from `start` on, or the group's count once all have ended. */
static size_t next_ready(size_t start) {
    for (int attempt = 0; attempt < 2; attempt++) {
        for (size_t step = 0; step < group.count; step++)
            if (group.states[(start + step) % group.count] == ITEM_STATE_READY) return (start + step) % group.count;
        for (size_t index = 0; index < group.count; index++)
            if (group.states[index] == ITEM_STATE_AT_BARRIER) group.states[index] = ITEM_STATE_READY;
        if (group.states[stage.chosen] == ITEM_STATE_READY) return stage.chosen;
    }
    return group.count;
}

static void enter(size_t index) {
    stage.running = index;
    for (int axis = 0; axis < 3; index /= stage.local_size[axis++]) {
        stage.local_id[axis] = index % stage.local_size[axis];
        stage.global_id[axis] = group.launch->global_offset[axis] +
                                stage.group_id[axis] * group.launch->local_size[axis] + stage.local_id[axis];
    }
}

/* After a turn that is over, the others come first. */
static void pass_on(ItemState state, bool is_turn_over) {
    size_t own = stage.running, together = group.code.info.step[0], start = own + 1;
    group.states[own] = state;
    if (together) {
        size_t first = own - own % together, end = MIN(first + together, group.count);
        release_meeting(first, end, is_turn_over);
        start = is_turn_over ? end : first;
    }
    /* An item that polls is always ready, so there the turns go round. */
    bool takes_turns = group.code.info.flags & CODE_FLAG_MAY_WAIT && !stage.announces;
    size_t next = !takes_turns && group.states[stage.chosen] == ITEM_STATE_READY ? stage.chosen : next_ready(start);
    bool gives_up = group.is_repeated && !group.has_stopped && group.code.info.flags & CODE_FLAG_MAY_WAIT &&
                    group.lines / LINES_A_TURN > MOST_TURNS_ALONE;
    if (next == group.count || gives_up) setcontext(&group.home);
    if (next == own) return;
    if (next == stage.chosen) unmute_breakpoints();
    enter(next);
    swapcontext(&group.items[own].context, &group.items[next].context);
}

static uint64_t meet(Cue cue, uint64_t place, uint64_t value, uint64_t lane, bool is_turn_over) {
    Item *item = &group.items[stage.running];
    item->cue = cue, item->place = place, item->value = value, item->lane = lane;
    pass_on(ITEM_STATE_AT_MEETING, is_turn_over);
    return item->answer;
}

static bool begin_line(uint64_t number, uint64_t address) {
    bool is_turn_over = group.code.info.flags & CODE_FLAG_MAY_WAIT && ++group.lines % LINES_A_TURN == 0;
    if (is_turn_over && !group.is_repeated) ((void (*)(void))group.launch->pause)();
    bool is_due = stage.announces && group.states[stage.chosen] == ITEM_STATE_READY;
    if (group.code.info.step[0] && !is_due)
        meet(CUE_LINE, number, 0, 0, is_turn_over);
    else if (is_due || is_turn_over)
        pass_on(ITEM_STATE_READY, is_turn_over);
    if (stage.running != stage.chosen || !stage.announces) return false;
    stage.announces = false;
    stage.stop_at = address;
    debugger_hook();
    return true;
}

static uint64_t take_cue(Cue cue, uint64_t first, uint64_t second, uint64_t address) {
    const char *top = group.stacks + (stage.running + 1) * group.stack_bytes;
    group.items[stage.running].depth = top - (char *)__builtin_frame_address(0);
    switch (cue) {
    case CUE_LINE: return begin_line(first, address);
    case CUE_BARRIER: return pass_on(ITEM_STATE_AT_BARRIER, false), 0;
    case CUE_END: return pass_on(ITEM_STATE_ENDED, false), 0;
    default: return meet(cue, address, first, second, false);
    }
}

static void run_item(void) { group.code.entry(group.launch, group.arena, &stage); }

static size_t index_in_group(const uint64_t item[3]) {
    size_t index = 0;
    for (int axis = 2; axis >= 0; axis--)
        index = index * stage.local_size[axis] +
                (item[axis] - group.launch->global_offset[axis]) % group.launch->local_size[axis];
    return index;
}

static void leave_group(void) {
    stage.stack_bytes = stage.announces = 0;
    unmute_breakpoints();
}

static void run_group(uint64_t number) {
    const Launch *launch = group.launch;
    bool is_shown = number == group_of_item(launch, group.showing.item);
    group.count = 1;
    group.lines = 0;
    for (int axis = 0; axis < 3; number /= launch->group_count[axis++]) {
        stage.group_id[axis] = number % launch->group_count[axis];
        uint64_t left = launch->global_size[axis] - stage.group_id[axis] * launch->local_size[axis];
        group.count *= stage.local_size[axis] = MIN(launch->local_size[axis], left);
    }
    memset(group.states, ITEM_STATE_READY, group.count);
    for (Item *item = group.items; item < group.items + group.count; item++) {
        getcontext(&item->context);
        item->context.uc_stack =
            (stack_t){group.stacks + (item - group.items) * group.stack_bytes, 0, group.stack_bytes};
        makecontext(&item->context, run_item, 0);
    }
    stage.chosen = is_shown ? index_in_group(group.showing.item) : 0;
    stage.announces = is_shown && group.showing.stops;
    stage.stack_bytes = group.count * group.stack_bytes;
    enter(stage.chosen);
    swapcontext(&group.home, &group.items[stage.chosen].context);
    leave_group();
}

void stage_run_groups(const Launch *launch, void *arena, uint64_t first_group, uint64_t end_group) {
    group.launch = launch;
    group.arena = arena;
    for (uint64_t number = first_group; number < end_group; number++) run_group(number);
}

bool stage_stop_item(bool may_be_any) {
    const void *running = (const void *)stage.global_id;
    bool is_named = memcmp(running, group.showing.item, sizeof group.showing.item) == 0 ||
                    memcmp(running, group.showing.other_item, sizeof group.showing.other_item) == 0;
    if (!is_named && !may_be_any) return false;
    stage.chosen = stage.running;
    return stage.announces = group.has_stopped = true;
}

bool stage_open(const ItemCode *code, const Launch *launch, const Showing *showing, bool is_repeated) {
    size_t items = launch->local_size[0] * launch->local_size[1] * launch->local_size[2];
    group = (__typeof__(group)){*code, *showing, is_repeated, .most_items = items};
    group.stack_bytes = round_up(LEAST_STACK_BYTES + STACK_COPIES * code->private_bytes, LEAST_STACK_BYTES);
    group.stacks = mmap(NULL, items * group.stack_bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (group.stacks == MAP_FAILED) return false;
    madvise(group.stacks, items * group.stack_bytes, MADV_NOHUGEPAGE);
    group.items = calloc(items, sizeof(Item) + 1);
    if (!group.items) return stage_close(), false;
    group.states = (uint8_t *)(group.items + items);
    stage.cue = take_cue;
    stage.stacks = (uintptr_t)group.stacks;
    stage.states = (uintptr_t)group.states;
    return true;
}

void stage_close(void) {
    leave_group(); /* the checker jumps out of one that does not end */
    munmap(group.stacks, group.most_items * group.stack_bytes);
    free(group.items);
}

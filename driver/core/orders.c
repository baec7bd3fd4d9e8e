#include "core/orders.h"

#include <limits.h>

#include "core/build.h"
#include "core/idleness.h"
#include "core/machine.h"
#include "core/progress.h"
#include "core/thread.h"

/* Programs hold dozens of kernels and use two, so code is made ahead only for as long as launches follow. */
enum { FIRST_CREDIT = 4, CREDIT_FOR_A_LAUNCH = 2, MOST_CREDIT = 16, MOST_LIKELY_ORDERS = 128 };
enum { MILLISECOND = 1000000, LIKELY_DELAY = 2 * MILLISECOND, LONGEST_PAUSE = 200 * MILLISECOND };
enum { HOT_DISCOUNT = 4 }; /* a hot variant wins a smaller share of the time that it serves than a warm one */

static struct {
    unsigned generation;
    KernelVariant *oldest;
    unsigned queued[NEED_NOW + 1];
    unsigned taken[NEED_NOW + 1];
    unsigned better_hot_taken;
    Idleness idleness; /* it is looked at while an order of NEED_SPARE is queued */
    uint64_t pause;    /* between two looks */
    unsigned credit;
    uint64_t
        likely_from;  /* no order of NEED_LIKELY starts before, as a launch that follows at once may want other code */
    unsigned stalled; /* launches and threads that wait for a variant */
    atomic_uint in_progress;
    atomic_bool has_held_back; /* launches, since the last look */
    unsigned idle_threads;
    atomic_uint calls; /* to them: a futex */
} orders;

static void forget_parent(void) {
    if (orders.generation != process_generation())
        orders = (__typeof__(orders)){.generation = process_generation(), .credit = FIRST_CREDIT};
}

unsigned threads_beside_compiler(unsigned wanted) {
    unsigned compilers = atomic_load_explicit(&orders.in_progress, memory_order_relaxed);
    if (!compilers || __atomic_load_n(&orders.generation, __ATOMIC_RELAXED) != process_generation()) return wanted;
    unsigned processors = machine()->processors, left = processors > compilers ? processors - compilers : 1;
    if (left < wanted) orders.has_held_back = true;
    return MIN(wanted, left);
}

/* Processors that are idle only because launches wait for the compiler, or leave them to it, do not count. */
static void look_for_idleness(void) {
    if (atomic_exchange(&orders.has_held_back, false) || orders.stalled)
        idleness_reset(&orders.idleness);
    else
        idleness_update(&orders.idleness);
}

/* Unless the program stands still, it keeps a processor. */
static unsigned spare_compilers(void) { return MIN(machine()->compilers, machine()->processors - !orders.stalled); }

/* It does not wait for an order that is less needed, nor a warm variant for a hot one, which may take seconds. */
static bool may_start_better(const KernelVariant *variant) {
    unsigned passed = orders.taken[NEED_SPARE] + (variant_is_hot(variant) ? 0 : orders.better_hot_taken);
    return orders.in_progress - passed < MAX(spare_compilers(), 1u);
}

static bool may_start_spare(const KernelVariant *variant) {
    if (orders.stalled && !variant_is_hot(variant)) return orders.in_progress < spare_compilers();
    return orders.in_progress < MIN(machine()->compilers, orders.idleness.idle_processors);
}

static bool may_start_likely(const KernelVariant *variant) {
    if (orders.likely_from || !orders.credit || orders.in_progress >= spare_compilers()) return false;
    return orders.stalled || !variant->kernel->build->was_launched;
}

static bool may_start(const KernelVariant *variant) {
    switch (variant->need) {
    case NEED_NOW: return orders.taken[NEED_NOW] < machine()->compilers;
    case NEED_BETTER: return may_start_better(variant);
    case NEED_SPARE: return may_start_spare(variant);
    default: return may_start_likely(variant);
    }
}

/* What it would win for each millisecond of compiling. */
static uint64_t yield_of(const KernelVariant *variant) {
    uint64_t discount = variant_is_hot(variant) ? HOT_DISCOUNT : 1;
    return (variant->missed + variant->expected) / discount / (variant->cost / MILLISECOND + 1);
}

static bool comes_before(const KernelVariant *later, const KernelVariant *earlier) {
    if (later->need != earlier->need) return later->need > earlier->need;
    if (later->need == NEED_NOW) return later->is_awaited && !earlier->is_awaited;
    return yield_of(later) > yield_of(earlier);
}

static KernelVariant *next_order(void) {
    KernelVariant *best = NULL;
    for (KernelVariant *each = orders.oldest; each; each = each->next)
        if ((!best || comes_before(each, best)) && may_start(each)) best = each;
    return best;
}

static KernelVariant **link_to(const KernelVariant *variant) {
    KernelVariant **link = &orders.oldest;
    while (*link != variant) link = &(*link)->next;
    return link;
}

static void leave_queue(KernelVariant *variant) {
    *link_to(variant) = variant->next;
    orders.queued[variant->need]--;
}

static void *serve(void *argument);

static bool call_thread(void) {
    if (!next_order() && !orders.queued[NEED_SPARE] && !orders.likely_from) return true;
    if (!orders.idle_threads) {
        orders.idle_threads += thread_start("cruller-compile", serve, NULL);
        return orders.idle_threads || orders.in_progress;
    }
    orders.calls++;
    futex_wake(&orders.calls, 1);
    return true;
}

static void begin(KernelVariant *variant, Need need) {
    variant->generation = process_generation();
    variant->need = need;
    variant->is_being_made = variant->is_awaited = false;
    variant->has_ended = NULL;
    variant->patience_ends = 0;
    variant->waiting = NULL;
    variant->next = NULL;
    variant->state = VARIANT_ORDERED;
}

bool order_place(KernelVariant *variant, Need need, void (*has_ended)(KernelVariant *variant)) {
    forget_parent();
    if (variant_state(variant) == VARIANT_READY) return true;
    if (variant_state(variant) != VARIANT_ORDERED) {
        if (need == NEED_LIKELY && orders.queued[NEED_LIKELY] >= MOST_LIKELY_ORDERS) return true;
        begin(variant, need);
        variant->has_ended = has_ended;
    } else if (need > variant->need && !variant->is_being_made) {
        leave_queue(variant);
        variant->need = need;
        variant->next = NULL;
    } else {
        return true;
    }
    *link_to(NULL) = variant;
    if (!orders.queued[need] && need == NEED_SPARE) idleness_reset(&orders.idleness);
    if (!orders.queued[need] && need == NEED_LIKELY) orders.likely_from = now() + LIKELY_DELAY;
    orders.queued[need]++;
    orders.pause = IDLENESS_PERIOD;
    if (call_thread() || variant->waiting) return true;
    leave_queue(variant);
    variant->state = VARIANT_ABSENT;
    return false;
}

void order_add_waiter(KernelVariant *variant, Command *command) {
    command->next = variant->waiting;
    variant->waiting = command;
    variant->is_awaited = true;
    orders.stalled++;
    call_thread();
}

/* With the lock, which it gives up. Returns the launches that waited for it. */
static Command *end(KernelVariant *variant, VariantState state) {
    Command *waiting = variant->waiting;
    for (Command *each = waiting; each; each = each->next) orders.stalled--;
    if (waiting) orders.has_held_back = true;
    variant->waiting = NULL;
    variant->state = state;
    variant->kernel->history->hot_count += state == VARIANT_READY && variant->code.is_hot && !*variant->asked.schedule;
    variant->kernel->history->ready_count += state == VARIANT_READY;
    if (variant->has_ended) variant->has_ended(variant);
    variants_unlock();
    futex_wake(&variant->state, INT_MAX);
    return waiting;
}

static void resume(Command *waiting) {
    for (Command *command; (command = waiting); command_resume(command)) waiting = command->next;
}

static void fetch_with_progress(Fetch *fetch, bool is_needed) {
    Progress progress;
    if (is_needed) progress_begin(&progress, "making code for", fetch->name);
    fetch_code(fetch);
    if (is_needed) progress_end(&progress);
}

/* With the lock, which it gives up meanwhile. */
static void carry_out(KernelVariant *variant) {
    leave_queue(variant);
    Need need = variant->need;
    bool is_better_hot = need == NEED_BETTER && variant_is_hot(variant),
         is_optional = variant->promise.variant.flags & TIER_FLAGS;
    Build *build = object_watch(variant->kernel->build);
    Fetch fetch = fetch_begin(variant, is_optional ? URGENCY_BACKGROUND : URGENCY_NOW);
    variant->is_being_made = true;
    orders.credit -= variant->need == NEED_LIKELY;
    orders.taken[need]++;
    orders.better_hot_taken += is_better_hot;
    orders.in_progress++;
    orders.idle_threads--;
    call_thread();
    variants_unlock();

    fetch_with_progress(&fetch, need == NEED_NOW || !is_optional);
    bool is_wanted = object_try_hold(build); /* or else the variant is gone */
    cl_int error = is_wanted ? variant_load(variant, &fetch) : CL_SUCCESS;
    fetch_end(&fetch);

    variants_lock();
    orders.taken[need]--;
    orders.better_hot_taken -= is_better_hot;
    orders.in_progress--;
    orders.idle_threads++;
    Command *waiting = NULL;
    if (is_wanted) {
        waiting = end(variant, error == CL_SUCCESS ? VARIANT_READY : VARIANT_FAILED);
        object_drop(build); /* before they can end, so that the application's release is the last */
    } else {
        variants_unlock();
    }
    object_unwatch(build);
    resume(waiting);
    variants_lock();
}

static KernelVariant *next_order_by_now(void) {
    look_for_idleness();
    if (now() >= orders.likely_from) orders.likely_from = 0;
    return next_order();
}

static void *serve(void *argument) {
    HIDE_FROM_SANITISER();
    for (variants_lock();; variants_lock()) {
        for (KernelVariant *variant; (variant = next_order_by_now());) carry_out(variant);
        uint64_t pause = orders.queued[NEED_SPARE] ? orders.pause : 0;
        orders.pause = MIN(pause + pause / 8, (uint64_t)LONGEST_PAUSE);
        if (orders.likely_from) pause = LIKELY_DELAY;
        unsigned calls = orders.calls;
        variants_unlock();
        futex_wait(&orders.calls, calls, pause);
    }
    return NULL;
}

void order_await(KernelVariant *variant, uint64_t deadline) {
    variants_lock();
    bool is_ordered = variant_state(variant) == VARIANT_ORDERED && order_place(variant, NEED_NOW, NULL);
    orders.stalled += is_ordered;
    variant->is_awaited = true;
    call_thread();
    variants_unlock();
    if (!is_ordered) return;
    Progress progress;
    progress_begin(&progress, "making code for", variant->kernel->signature->name);
    for (uint64_t time; variant->state == VARIANT_ORDERED && (time = now()) < deadline;)
        futex_wait(&variant->state, VARIANT_ORDERED, deadline == UINT64_MAX ? 0 : deadline - time);
    progress_end(&progress);
    variants_lock();
    orders.stalled--;
    orders.has_held_back = true;
    variants_unlock();
}

/* Returns whether it is now this thread's to make. */
static bool claim(KernelVariant *variant, Urgency urgency) {
    forget_parent();
    VariantState state = variant_state(variant);
    if (state == VARIANT_READY || (state == VARIANT_ORDERED && variant->is_being_made)) return false;
    if (state == VARIANT_ORDERED && urgency == URGENCY_CACHE_ONLY && variant->need != NEED_LIKELY) return false;
    state == VARIANT_ORDERED ? leave_queue(variant) : begin(variant, NEED_NOW);
    variant->need = NEED_NOW;
    return variant->is_being_made = true;
}

cl_int order_now(KernelVariant *variant, Urgency urgency) {
    for (;; order_await(variant, UINT64_MAX)) {
        if (variant->state == VARIANT_READY) return CL_SUCCESS;
        variants_lock();
        bool is_claimed = claim(variant, urgency);
        variants_unlock();
        if (is_claimed) break;
        if (variant->state == VARIANT_READY) return CL_SUCCESS;
        if (urgency == URGENCY_CACHE_ONLY) return CL_OUT_OF_RESOURCES;
    }
    Fetch fetch = fetch_begin(variant, urgency);
    fetch_with_progress(&fetch, urgency == URGENCY_NOW);
    cl_int error = variant_load(variant, &fetch);
    fetch_end(&fetch);
    variants_lock();
    resume(end(variant, error == CL_SUCCESS      ? VARIANT_READY
                        : urgency == URGENCY_NOW ? VARIANT_FAILED
                                                 : VARIANT_ABSENT));
    return error;
}

void orders_note_first_launch(KernelCode *kernel) {
    forget_parent();
    kernel->build->was_launched = true;
    orders.credit = MIN(orders.credit + CREDIT_FOR_A_LAUNCH, (unsigned)MOST_CREDIT);
}

void orders_cancel(KernelCode *kernel) {
    if (!kernel->history) return;
    variants_lock();
    forget_parent();
    for (KernelVariant *next = orders.oldest, *each; (each = next);) {
        next = each->next;
        if (each->kernel == kernel) leave_queue(each);
    }
    variants_unlock();
}

#include "core/wishes.h"

#include <stdlib.h>

#include "core/build.h"
#include "core/errands.h"

enum {
    /* Nanoseconds in slow code. */
    WISH_PRICE = 200000,
    PRICE_OF_STARTING = 2000000, /* the compiler, for a wish alone */
    GROWTH = 3,                  /* of that time, from one message to the next */
};

typedef struct {
    Errand errand;
    CompiledProgram *program; /* retained, and with it the name */
    const char *kernel;
    size_t count;
    Wish wishes[];
} Letter;

static Errands post = {.name = "cruller-wishes"};

bool wishes_are_due(const History *history, bool has_news) {
    if (history->wished_time) return has_news || history->slow_time / GROWTH >= history->wished_time;
    return history->slow_time >= (compiler_was_started() ? WISH_PRICE : PRICE_OF_STARTING);
}

static void discard(Letter *letter) {
    for (size_t index = 0; index < letter->count; index++) free((void *)letter->wishes[index].arguments.data);
    compiled_program_release(letter->program);
    free(letter);
}

static void deliver(Errand *errand) {
    Letter *letter = (Letter *)errand;
    compiler_wish(letter->program, letter->kernel, letter->wishes, letter->count);
    discard(letter);
}

static void add(Letter *letter, const KernelCode *kernel, const Promise *promise, uint64_t worth) {
    Bytes arguments = promise_arguments(promise, kernel->signature);
    if (arguments.data) letter->wishes[letter->count++] = (Wish){name_in_cache(kernel, promise), arguments, worth};
}

void wishes_send(KernelCode *kernel, const Promise *next, uint64_t worth) {
    History *history = kernel->history;
    history->wished_time = MAX(history->slow_time, 1ul);
    size_t most = history->count + 1;
    for (const KernelVariant *rival = history->rivals; rival; rival = rival->next_rival) most++;
    Letter *letter = malloc(sizeof *letter + most * sizeof(Wish));
    if (!letter) return;
    *letter = (Letter){{.run = deliver}, compiled_program_retain(kernel->build->compiled), kernel->signature->name, 0};
    for (unsigned index = 0; index < history->count; index++) {
        const KernelVariant *variant = history->better[index];
        bool is_warm = variant->promise.variant.flags & VARIANT_FLAG_WARM; /* the next run is to have a hot one */
        if (variant_state(variant) == VARIANT_ORDERED && !is_warm)
            add(letter, kernel, &variant->promise, variant->missed);
    }
    for (const KernelVariant *rival = history->rivals; rival; rival = rival->next_rival)
        if (rival->missed && rival->state != VARIANT_READY && rival->state != VARIANT_FAILED)
            add(letter, kernel, &rival->promise, rival->missed);
    if (worth >= WISH_PRICE) add(letter, kernel, next, worth);
    if (!errands_add(&post, &letter->errand)) discard(letter);
}

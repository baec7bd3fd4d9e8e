/* What launches promise about themselves: a Variant, with the values of the arguments that it fixes. */
#pragma once

#include "core/launch.h"

/* These tell how much work goes into the code, and promise nothing. A launch's offer is HOT, which admits WARM too. */
enum { TIER_FLAGS = VARIANT_FLAG_WARM | VARIANT_FLAG_HOT };

typedef struct {
    Variant variant;
    uint64_t values[PROMISED_SLOTS]; /* only those of `variant.fixed_arguments` are set */
} Promise;

static inline bool promise_is_hot(const Promise *promise) { return promise->variant.flags & VARIANT_FLAG_HOT; }

/* All that this launch can promise. */
void promise_of_launch(const LaunchCommand *launch, Promise *promise);
/* Whether code made for `promise` serves every launch that promises `offer`. */
bool promise_follows(const Promise *promise, const Promise *offer);
/* Leaves in `promise` only what `other` promises too. */
void promise_intersect(Promise *promise, const Promise *other);
/* Of two promises that a launch keeps, the stronger gives the better code. */
unsigned promise_strength(const Promise *promise);
uint64_t promise_hash(const Promise *promise);
bool promise_equals(const Promise *promise, const Promise *other);
/* Without the global size and the arguments. */
Promise promise_for_any_size(const Promise *promise);

/* The argument block that travels with its Variant, for `free`. `data` is NULL for want of memory. */
Bytes promise_arguments(const Promise *promise, const KernelSignature *signature);
/* The other way. False if they do not suit the kernel. */
bool promise_from(const Variant *variant, Bytes arguments, const KernelSignature *signature, Promise *promise);

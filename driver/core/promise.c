#include "core/promise.h"

#include <stdlib.h>
#include <string.h>

#define FOR_EACH_BIT(index, bits) \
    for (uint64_t left = (bits), index; left && (index = __builtin_ctzl(left), true); left &= left - 1)

static uint64_t fixed_value(const ParameterSignature *parameter, const char *place) {
    uint64_t value = 0;
    if (parameter->kind == ARGUMENT_KIND_IMAGE) {
        Image image;
        memcpy(&image, place, sizeof image);
        return image.channel_order | image.channel_type << 16 | (uint64_t)image.pixel_bytes << 32;
    }
    if (parameter->size == sizeof(uint32_t))
        memcpy(&value, place, sizeof(uint32_t)); /* the usual case, without a call */
    else
        memcpy(&value, place, parameter->size);
    return value;
}

static bool can_be_fixed(const ParameterSignature *parameter) {
    uint32_t kind = parameter->kind;
    return kind == ARGUMENT_KIND_INTEGER || kind == ARGUMENT_KIND_SAMPLER || kind == ARGUMENT_KIND_IMAGE;
}

static bool has_extent(const ParameterSignature *parameter) {
    return is_pointer(parameter) || parameter->kind == ARGUMENT_KIND_LOCAL;
}

bool promise_from(const Variant *variant, Bytes arguments, const KernelSignature *signature, Promise *promise) {
    if (variant->fixed_arguments && arguments.size != signature->argument_bytes) return false;
    promise->variant = *variant;
    FOR_EACH_BIT(index, variant->fixed_arguments) {
        const ParameterSignature *parameter = &signature->parameters[index];
        if (index >= signature->slot_count || !(can_be_fixed(parameter) || (variant->checks && has_extent(parameter))))
            return false;
        promise->values[index] = fixed_value(parameter, (const char *)arguments.data + parameter->offset);
    }
    return true;
}

Bytes promise_arguments(const Promise *promise, const KernelSignature *signature) {
    size_t size = promise->variant.fixed_arguments ? signature->argument_bytes : 0;
    char *block = calloc(size + 1, 1);
    FOR_EACH_BIT(index, block ? promise->variant.fixed_arguments : 0) {
        const ParameterSignature *parameter = &signature->parameters[index];
        uint64_t value = promise->values[index];
        Image image = {
            .channel_order = value & 0xffff, .channel_type = value >> 16 & 0xffff, .pixel_bytes = value >> 32};
        const void *source = parameter->kind == ARGUMENT_KIND_IMAGE ? (void *)&image : &value;
        memcpy(block + parameter->offset, source, parameter->size);
    }
    return (Bytes){block, size};
}

static bool has_equal_groups(const Launch *launch) {
    for (int axis = 0; axis < 3; axis++)
        if (launch->group_count[axis] * launch->local_size[axis] != launch->global_size[axis]) return false;
    return true;
}

void promise_of_launch(const LaunchCommand *launch, Promise *promise) {
    Variant *variant = &promise->variant;
    *variant = (Variant){.flags = launch->promises | VARIANT_FLAG_HOT};
    memcpy(variant->global_size, launch->launch.global_size, sizeof variant->global_size);
    if (!launch->is_groupless && has_equal_groups(&launch->launch))
        memcpy(variant->local_size, launch->launch.local_size, sizeof variant->local_size);
    for (uint32_t index = 0; index < MIN(launch->signature->slot_count, (uint32_t)PROMISED_SLOTS); index++) {
        const ParameterSignature *parameter = &launch->signature->parameters[index];
        const void *value = can_be_fixed(parameter) ? (char *)launch->launch.arguments + parameter->offset : NULL;
        if (launch->extents && launch->extents[index].size) value = &launch->extents[index];
        if (!value) continue;
        variant->fixed_arguments |= 1ul << index;
        promise->values[index] = fixed_value(parameter, value);
    }
}

static bool same_size(const uint64_t a[3], const uint64_t b[3]) { return a[0] == b[0] && a[1] == b[1] && a[2] == b[2]; }

/* WIDE is the absence of a promise. */
static uint64_t promised_flags(const Variant *variant) { return variant->flags ^ VARIANT_FLAG_WIDE; }

static uint64_t admitted_flags(const Variant *offer) {
    return promised_flags(offer) | (offer->flags & VARIANT_FLAG_HOT ? TIER_FLAGS : 0);
}

bool promise_follows(const Promise *promise, const Promise *offer) {
    const Variant *wanted = &promise->variant, *given = &offer->variant;
    if (promised_flags(wanted) & ~admitted_flags(given) || wanted->fixed_arguments & ~given->fixed_arguments)
        return false;
    if (wanted->global_size[0] && !same_size(wanted->global_size, given->global_size)) return false;
    if (wanted->local_size[0] && !same_size(wanted->local_size, given->local_size)) return false;
    FOR_EACH_BIT(index, wanted->fixed_arguments) {
        if (promise->values[index] != offer->values[index]) return false;
    }
    return true;
}

bool promise_equals(const Promise *promise, const Promise *other) {
    return promise->variant.flags == other->variant.flags && promise_follows(promise, other) &&
           promise_follows(other, promise);
}

Promise promise_for_any_size(const Promise *promise) {
    Promise result = {.variant.flags = promise->variant.flags};
    memcpy(result.variant.local_size, promise->variant.local_size, sizeof result.variant.local_size);
    return result;
}

void promise_intersect(Promise *promise, const Promise *other) {
    Variant *variant = &promise->variant;
    variant->flags = (promised_flags(variant) & promised_flags(&other->variant)) ^ VARIANT_FLAG_WIDE;
    if (!same_size(variant->global_size, other->variant.global_size))
        memset(variant->global_size, 0, sizeof variant->global_size);
    if (!same_size(variant->local_size, other->variant.local_size))
        memset(variant->local_size, 0, sizeof variant->local_size);
    variant->fixed_arguments &= other->variant.fixed_arguments;
    FOR_EACH_BIT(index, variant->fixed_arguments) {
        if (promise->values[index] != other->values[index]) variant->fixed_arguments &= ~(1ul << index);
    }
}

enum { LEAST_HOT_STRENGTH = 9 }; /* above that of any other tier */

unsigned promise_strength(const Promise *promise) {
    const Variant *variant = &promise->variant;
    if (!(variant->flags & VARIANT_FLAG_HOT))
        return __builtin_popcountl(promised_flags(variant)) + (variant->local_size[0] != 0);
    return LEAST_HOT_STRENGTH + 4 * (__builtin_popcountl(promised_flags(variant)) + (variant->local_size[0] != 0)) +
           2 * __builtin_popcountl(variant->fixed_arguments) + (variant->global_size[0] != 0);
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

uint64_t promise_hash(const Promise *promise) {
    uint64_t hash = mix(0, promise->variant.flags);
    for (int axis = 0; axis < 3; axis++)
        hash = mix(mix(hash, promise->variant.global_size[axis]), promise->variant.local_size[axis]);
    FOR_EACH_BIT(index, promise->variant.fixed_arguments) hash = mix(hash, promise->values[index]);
    return hash;
}

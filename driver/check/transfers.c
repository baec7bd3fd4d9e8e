#include "check/transfers.h"

#include <string.h>

#include "check/watch.h"

static bool is_all_set(const Shadow *shadow) {
    return !shadow || shadow->is_open || (shadow->is_untouched && !shadow->inversion);
}

/* Who stored an unset byte goes with it. */
static void copy_authors(Shadow *to, size_t offset, const Shadow *from, size_t start, size_t size) {
    uint8_t renumbered[MOST_UNSET_STORES + 1] = {0};
    for (size_t index = 0; (from->stored_by || to->stored_by) && index < size; index++) {
        if (to->unset[offset + index] == to->inversion) continue;
        uint8_t author = from->stored_by ? from->stored_by[start + index] : 0;
        if (author && !renumbered[author]) {
            UnsetStore first = from->stores[author - 1];
            first.view.size = 0;
            UnsetStore *store = shadow_store(to, &first);
            if (!store) return;
            store->is_explained = first.is_explained;
            renumbered[author] = store - to->stores + 1;
        }
        if (to->stored_by && to->stored_by[offset + index] != renumbered[author])
            to->stored_by[offset + index] = renumbered[author];
    }
}

static void copy_row(Shadow *to, size_t offset, Shadow *from, size_t start, size_t size) {
    if (is_all_set(from)) return shadow_mark_set(to, offset, size);
    if (shadow_provide_unset(to) != CL_SUCCESS || shadow_provide_unset(from) != CL_SUCCESS) return;
    uint8_t difference = to->inversion ^ from->inversion, *target = to->unset + offset, *source = from->unset + start;
    for (size_t index = 0; index < size; index++) target[index] = source[index] ^ difference;
    to->is_untouched = false;
    to->set_prefix = MIN(to->set_prefix, offset);
    to->writer.kernel = NULL;
    to->copied =
        from->copied.segment ? from->copied : (Cause){"{\"kind\": \"BUFFER\"}", from->created, "", from->number};
    copy_authors(to, offset, from, start, size);
}

static void read_row(const Shadow *shadow, size_t start, size_t size, const char *reader, bool *is_counted) {
    for (size_t offset = start; offset < start + size; offset++) {
        if (!shadow->stored_by[offset] || shadow->unset[offset] == shadow->inversion) continue;
        size_t index = shadow->stored_by[offset] - 1;
        const UnsetStore *store = &shadow->stores[index];
        if (store->is_explained) continue;
        if (!is_counted[index]) {
            Entry first = {.kind = ENTRY_KIND_UNSET_RESULT, .launches = 1, .details = {offset}, .bytes = shadow->size};
            const Cause *cause = &store->cause;
            first.cause = cause->buffer;
            const char *created = shadow->created;
            if (offset - store->view.start < store->view.size) {
                first.details[0] -= store->view.start;
                first.bytes = store->view.size;
                created = store->view.created;
            }
            memcpy(first.item, store->item, sizeof first.item);
            const char *texts[] = {store->site,
                                   "",
                                   store->segment,
                                   store->place,
                                   created,
                                   store->program,
                                   cause->segment,
                                   cause->created,
                                   cause->program,
                                   reader,
                                   NULL};
            journal_tally(&first, 0, 1, texts)->entry->count++;
            is_counted[index] = true;
        }
    }
}

static bool is_unwritten(const Shadow *shadow, size_t start, size_t size) {
    for (size_t at = start; at < start + size; at++)
        if (shadow->unset[at] || (shadow->stored_by && shadow->stored_by[at])) return false;
    return true;
}

/* A range that is too small leaves the end of a result unset, and each of its items has written equally much. */
static void look_for_small_range(const Shadow *shadow, size_t start, size_t end, const char *reader) {
    size_t width = shadow->writer.element_size, count = end / width, written = 0;
    if (!shadow->inversion || start >= end / width * width || !is_unwritten(shadow, (count - 1) * width, width)) return;
    for (size_t index = 0; index < count; index++) written += !is_unwritten(shadow, index * width, width);
    /* With a loop the data may decide how much is written, as in a filter, and any count can occur. */
    if (shadow->writer.has_loops && written != shadow->writer.items) return;
    /* Every second element may be meant. */
    bool has_gaps = written > 1 && is_unwritten(shadow, width, width);
    if (!written || written % shadow->writer.items || is_unwritten(shadow, 0, width) || has_gaps) return;
    Entry first = {.kind = ENTRY_KIND_NEVER_WRITTEN, .details = {written, count, shadow->writer.items}, .bytes = end};
    const char *texts[] = {
        shadow->writer.kernel, shadow->writer.argument, shadow->writer.place, shadow->created, reader, NULL};
    journal_tally(&first, 0, 3, texts)->entry->count++;
}

static size_t row_offset(const Shadow *shadow, Place place, size_t row, size_t slice) {
    return shadow ? place.address - shadow->data + row * place.row_pitch + slice * place.slice_pitch : 0;
}

void follow_unset_bytes(Command *command) {
    cl_mem written = command->memory[0], read = command->memory[1];
    const Watch *watch = command->watch;
    const CopyCommand *copy = (CopyCommand *)command;
    const FillCommand *fill = (FillCommand *)command;
    bool fills = command->work == WORK_FILL;
    const size_t *size = fills ? fill->size : copy->size;
    bool is_counted[MOST_UNSET_STORES] = {0};
    Shadow *to = written ? held_shadow(written, &watch->holdings[0]) : NULL;
    Shadow *from = read ? held_shadow(read, &watch->holdings[1]) : NULL;
    if (!written && from && from->writer.kernel && size[1] * size[2] == 1 && !watch->mapping.written) {
        size_t start = row_offset(from, copy->source, 0, 0);
        look_for_small_range(from, start, start + size[0], watch->place);
    }
    bool is_inspected = !written && from && from->stored_by;
    for (size_t slice = 0; (to || is_inspected) && size[0] && slice < size[2]; slice++)
        for (size_t row = 0; row < size[1]; row++) {
            size_t start = from ? row_offset(from, copy->source, row, slice) : 0;
            if (to)
                copy_row(to, row_offset(to, fills ? fill->destination : copy->destination, row, slice), from, start,
                         size[0]);
            else
                read_row(from, start, size[0], watch->place, is_counted);
        }
}

/* Copies and fills. The device cannot reach the application's own memory, so that passes through a batch's staging. */
#include <string.h>

#include "devices/vulkan/vulkan.h"

enum { ROWS_AT_ONCE = 256, PIECE_BYTES = STAGING_BYTES / 2, TILE_BYTES = 256 << 10, LARGE_COPY = 256 << 10 };

/* Some rows of one slice. */
typedef struct {
    Place place;
    Location location;
} Side;

static Side side_at(Side side, size_t byte, size_t row, size_t slice) {
    size_t offset = byte + row * side.place.row_pitch + slice * side.place.slice_pitch;
    side.place.address += offset, side.location.offset += offset;
    return side;
}

static bool host_has(Side side) { return !side.location.buffer || side.location.is_mapped; }

static Side staged_side(Batch *batch, size_t row_bytes, size_t rows) {
    Side staging = {{batch->staging, row_bytes, 0}, batch->staging_location};
    return side_at(staging, take_staging(batch, row_bytes * rows), 0, 0);
}

static void copy_on_host(Side to, Side from, size_t row_bytes, size_t rows) {
    for (size_t row = 0; row < rows; row++)
        memmove(side_at(to, 0, row, 0).place.address, side_at(from, 0, row, 0).place.address, row_bytes);
}

static void copy_on_device(Batch *batch, Side to, Side from, size_t row_bytes, size_t rows) {
    VkBufferCopy regions[ROWS_AT_ONCE];
    for (size_t row = 0; row < rows; row++)
        regions[row] =
            (VkBufferCopy){side_at(from, 0, row, 0).location.offset, side_at(to, 0, row, 0).location.offset, row_bytes};
    vk.vkCmdCopyBuffer(batch->buffer, from.location.buffer, to.location.buffer, rows, regions);
}

static VkResult record_rows(Track *track, Side to, Side from, size_t row_bytes, size_t rows) {
    bool is_staged = !to.location.buffer || !from.location.buffer;
    VULKAN_TRY(track_make_room(track, is_staged * row_bytes * rows));
    Batch *batch = track->open;
    Side staged = is_staged ? staged_side(batch, row_bytes, rows) : (Side){0};
    if (!from.location.buffer) {
        copy_on_host(staged, from, row_bytes, rows);
        from = staged;
    } else if (!to.location.buffer) {
        batch->deliveries[batch->delivery_count++] = (Delivery){to.place, staged.place.address, row_bytes, rows};
        track->delivery_count++;
        to = staged;
    }
    copy_on_device(batch, to, from, row_bytes, rows);
    return VK_SUCCESS;
}

/* Makes rows as long as the gaps between them allow. */
static void join_rows(size_t size[3], Place *first, Place *second) {
    for (int step = 0; step < 2 && (size[1] == 1 || (first->row_pitch == size[0] && second->row_pitch == size[0]));
         step++) {
        size[0] *= size[1], size[1] = size[2], size[2] = 1;
        first->row_pitch = first->slice_pitch, second->row_pitch = second->slice_pitch;
    }
}

VkResult record_copy(Track *track, Place destination, Place source, const size_t whole_size[3]) {
    size_t size[3] = {whole_size[0], whole_size[1], whole_size[2]}, bytes = size[0] * size[1] * size[2];
    if (!bytes) return VK_SUCCESS;
    join_rows(size, &destination, &source);
    Side to = {destination, locate(track->session, destination.address)};
    Side from = {source, locate(track->session, source.address)};
    int own_sides = !!to.location.buffer + !!from.location.buffer;
    if (own_sides == 0 || (own_sides == 1 && host_has(to) && host_has(from) && bytes >= LARGE_COPY)) {
        VULKAN_TRY(track_drain(track));
        for (size_t slice = 0; slice < size[2]; slice++)
            copy_on_host(side_at(to, 0, 0, slice), side_at(from, 0, 0, slice), size[0], size[1]);
        return VK_SUCCESS;
    }
    if (!from.location.buffer && track->delivery_count) VULKAN_TRY(track_drain(track)); /* it may be what they bring */
    size_t width = own_sides == 2 ? size[0] : MIN(size[0], (size_t)PIECE_BYTES);
    size_t height = own_sides == 2 ? ROWS_AT_ONCE : MIN(PIECE_BYTES / width, (size_t)ROWS_AT_ONCE);
    for (size_t slice = 0; slice < size[2]; slice++)
        for (size_t row = 0; row < size[1]; row += height)
            for (size_t byte = 0; byte < size[0]; byte += width)
                VULKAN_TRY(record_rows(track, side_at(to, byte, row, slice), side_at(from, byte, row, slice),
                                       MIN(width, size[0] - byte), MIN(height, size[1] - row)));
    return VK_SUCCESS;
}

/* Vulkan's own fill takes only whole words that are all the same. */
static bool is_fill_of_words(const FillCommand *fill, Side to, const size_t size[3], uint32_t *word) {
    char bytes[sizeof *word];
    for (size_t index = 0; index < sizeof bytes; index++) bytes[index] = fill->pattern[index % fill->pattern_size];
    for (size_t index = 0; index < fill->pattern_size; index++)
        if (fill->pattern[index] != bytes[index % sizeof bytes]) return false;
    memcpy(word, bytes, sizeof bytes);
    return size[1] * size[2] == 1 && (to.location.offset | size[0]) % sizeof *word == 0;
}

VkResult record_fill(Track *track, const FillCommand *fill) {
    size_t size[3] = {fill->size[0], fill->size[1], fill->size[2]};
    if (!(size[0] && size[1] && size[2])) return VK_SUCCESS;
    Place place = fill->destination, twin = place;
    join_rows(size, &place, &twin);
    Side to = {place, locate(track->session, place.address)};
    size_t width = MIN(size[0], (size_t)TILE_BYTES);
    VULKAN_TRY(track_make_room(track, width));
    Batch *batch = track->open;
    uint32_t word;
    if (is_fill_of_words(fill, to, size, &word))
        return vk.vkCmdFillBuffer(batch->buffer, to.location.buffer, to.location.offset, size[0], word), VK_SUCCESS;
    Side tile = staged_side(batch, width, 1);
    tile.place.row_pitch = 0;
    for (size_t byte = 0; byte < width; byte += fill->pattern_size)
        memcpy(tile.place.address + byte, fill->pattern, fill->pattern_size);
    for (size_t slice = 0; slice < size[2]; slice++)
        for (size_t row = 0; row < size[1]; row += ROWS_AT_ONCE)
            for (size_t byte = 0; byte < size[0]; byte += width)
                copy_on_device(batch, side_at(to, byte, row, slice), tile, MIN(width, size[0] - byte),
                               MIN(size[1] - row, (size_t)ROWS_AT_ONCE));
    return VK_SUCCESS;
}

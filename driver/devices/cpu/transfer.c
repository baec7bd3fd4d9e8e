/* Copies and fills, in blocks that a team shares. */
#include <string.h>

#include "core/machine.h"
#include "core/queue.h"
#include "devices/cpu/cpu.h"
#include "devices/cpu/team.h"

enum { BLOCK_BYTES = 64 << 10, BYTES_A_NANOSECOND = 16, ROW_TIME = 4, TILE_BYTES = 2048 };
enum { LINE = 64, PAGE = 4096, STREAMED_PAGES = 4, MOST_CACHED_BYTES = 32 << 20 };

typedef struct {
    Job job;
    Place destination;
    Place source; /* for a fill, a tile of the pattern */
    size_t size[3];
    size_t row_blocks;
    void (*move)(char *destination, const char *source, size_t size);
    bool is_fill;
    bool is_fresh; /* the system clears new pages through the cache, so streaming would lose */
} Transfer;

uint64_t cpu_transfer_estimate(const size_t size[3]) {
    return (size[0] / BYTES_A_NANOSECOND + ROW_TIME) * size[1] * size[2];
}

static void copy_bytes(char *destination, const char *source, size_t size) { memmove(destination, source, size); }
static void fill_bytes(char *destination, const char *tile, size_t size) { memset(destination, *tile, size); }

static void fill_tiles(char *destination, const char *tile, size_t size) {
    for (size_t done = 0; done < size; done += TILE_BYTES)
        memcpy(destination + done, tile, MIN(size - done, (size_t)TILE_BYTES));
}

#ifdef __x86_64__
#include <emmintrin.h>

static void stream_line(char *destination, const char *source) {
    for (size_t offset = 0; offset < LINE; offset += sizeof(__m128i))
        _mm_stream_si128((void *)(destination + offset), _mm_loadu_si128((const void *)(source + offset)));
}

static void end_streaming(void) { _mm_sfence(); }
#else
/* ARM's cores notice a run of whole lines by themselves. */
static void stream_line(char *destination, const char *source) { memcpy(destination, source, LINE); }
static void end_streaming(void) {}
#endif

/* Several pages side by side keep more reads in flight, since prefetchers follow each page on its own. */
static void stream_bytes(char *destination, const char *source, size_t size) {
    size_t done = MIN(size, -(uintptr_t)destination % LINE);
    memmove(destination, source, done);
    for (; size - done >= STREAMED_PAGES * PAGE; done += STREAMED_PAGES * PAGE)
        for (size_t line = done; line < done + PAGE; line += LINE)
            for (size_t at = line; at < line + STREAMED_PAGES * PAGE; at += PAGE)
                stream_line(destination + at, source + at);
    memmove(destination + done, source + done, size - done);
    end_streaming();
}

static void stream_tiles(char *destination, const char *tile, size_t size) {
    size_t done = MIN(size, -(uintptr_t)destination % LINE);
    memcpy(destination, tile, done);
    for (; size - done >= LINE; done += LINE) stream_line(destination + done, tile + done % MAX_PATTERN_BYTES);
    memcpy(destination + done, tile + done % MAX_PATTERN_BYTES, size - done);
    end_streaming();
}

/* What would not stay in the cache anyway goes past it, which saves reading the destination first. */
static bool is_for_streaming(const Transfer *transfer) {
    size_t cached = MIN(machine()->cache_bytes ?: SIZE_MAX, (size_t)MOST_CACHED_BYTES);
    return !transfer->is_fresh && transfer->size[0] >= cached;
}

static char *row_address(Place place, size_t row, size_t rows) {
    return place.address + row % rows * place.row_pitch + row / rows * place.slice_pitch;
}

static void run_blocks(Job *job, uint64_t first, uint64_t end) {
    const Transfer *transfer = (Transfer *)job;
    while (first < end) {
        size_t row = first / transfer->row_blocks, block = first % transfer->row_blocks;
        size_t blocks = MIN(end - first, transfer->row_blocks - block), start = block * BLOCK_BYTES;
        transfer->move(row_address(transfer->destination, row, transfer->size[1]) + start,
                       row_address(transfer->source, row, transfer->size[1]) + (transfer->is_fill ? 0 : start),
                       MIN(blocks * BLOCK_BYTES, transfer->size[0] - start));
        first += blocks;
    }
}

static bool is_dense(const Transfer *transfer, size_t destination_pitch, size_t source_pitch) {
    return destination_pitch == transfer->size[0] && (transfer->is_fill || source_pitch == transfer->size[0]);
}

static void join_rows(Transfer *transfer) {
    size_t *size = transfer->size;
    if (size[1] > 1 && !is_dense(transfer, transfer->destination.row_pitch, transfer->source.row_pitch)) return;
    size[0] *= size[1];
    size[1] = 1;
    if (!is_dense(transfer, transfer->destination.slice_pitch, transfer->source.slice_pitch)) return;
    size[0] *= size[2];
    size[2] = 1;
}

static void run_transfer(Transfer *transfer, const Command *command, cl_device_id device, const size_t size[3]) {
    memcpy(transfer->size, size, sizeof transfer->size);
    join_rows(transfer);
    if (transfer->size[0] > BLOCK_BYTES && is_for_streaming(transfer))
        transfer->move = transfer->is_fill ? stream_tiles : stream_bytes;
    transfer->row_blocks = divide_up(transfer->size[0], BLOCK_BYTES);
    uint64_t units = transfer->row_blocks * transfer->size[1] * transfer->size[2];
    transfer->job = (Job){command, device, units, cpu_transfer_estimate(transfer->size), run_blocks, NULL};
    if (transfer->job.estimate <= TINY_TIME)
        run_blocks(&transfer->job, 0, units);
    else
        team_lead(&transfer->job, transfer->job.device->compute_units);
}

void cpu_copy(const CopyCommand *copy) {
    Transfer transfer = {.destination = copy->destination, .source = copy->source, .move = copy_bytes};
    run_transfer(&transfer, &copy->command, copy->command.event.queue->device, copy->size);
}

void cpu_copy_now(cl_device_id device, void *destination, const void *source, size_t size) {
    Transfer transfer = {.destination = {.address = destination},
                         .source = {.address = (char *)source},
                         .move = copy_bytes,
                         .is_fresh = true};
    run_transfer(&transfer, NULL, device, (size_t[]){size, 1, 1});
}

void cpu_fill(const FillCommand *fill) {
    _Alignas(64) char tile[TILE_BYTES];
    bool is_one_byte = memcmp(fill->pattern, fill->pattern + 1, fill->pattern_size - 1) == 0;
    memcpy(tile, fill->pattern, fill->pattern_size);
    for (size_t size = fill->pattern_size; size < TILE_BYTES; size *= 2) memcpy(tile + size, tile, size);
    Transfer transfer = {
        .destination = fill->destination,
        .source = {.address = tile},
        .move = is_one_byte ? fill_bytes : fill_tiles,
        .is_fill = true,
    };
    run_transfer(&transfer, &fill->command, fill->command.event.queue->device, fill->size);
}

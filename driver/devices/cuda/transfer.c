/* Copies, fills and migrations. */
#include <string.h>

#include "core/machine.h"
#include "core/thread.h"
#include "devices/cuda/gpu.h"

enum { LEAST_CHUNK_BYTES = 128 << 10, CHUNK_BYTES = 1 << 20, BYTES_PER_LANE = 2 << 20, CHUNKS_PER_LANE = 4 };

MemoryKind kind_of_memory(const void *address) {
    unsigned type;
    if (CUDA(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address))) return MEMORY_PAGEABLE;
    return type == CU_MEMORYTYPE_HOST ? MEMORY_PINNED : MEMORY_ON_GPU;
}

bool is_contiguous(Place place, const size_t size[3]) {
    return (size[1] == 1 || place.row_pitch == size[0]) && (size[2] == 1 || place.slice_pitch == size[0] * size[1]);
}

static Place step(Place place, int dimension, size_t count) {
    place.address += count * (dimension == 0 ? 1 : dimension == 1 ? place.row_pitch : place.slice_pitch);
    return place;
}

/* CUDA takes slices that are whole rows apart, and rows up to a limit. */
static bool describe_side(const Gpu *gpu, Place place, const size_t size[3], CudaCopySide *side) {
    size_t row_pitch = size[1] == 1 ? (size[2] == 1 ? size[0] : place.slice_pitch) : place.row_pitch;
    if (row_pitch < size[0] || row_pitch > gpu->max_pitch) return false;
    size_t rows = size[2] == 1 ? size[1] : place.slice_pitch / row_pitch;
    *side = (CudaCopySide){
        .memory_type = CU_MEMORYTYPE_UNIFIED, .address = place.address, .row_pitch = row_pitch, .rows_per_slice = rows};
    return size[2] == 1 || (place.slice_pitch % row_pitch == 0 && rows >= size[1]);
}

CUresult issue_copy(const Gpu *gpu, CUstream stream, Place destination, Place source, const size_t size[3]) {
    if (!size[0] || !size[1] || !size[2]) return CUDA_SUCCESS;
    if (is_contiguous(destination, size) && is_contiguous(source, size))
        return CUDA(cuMemcpyAsync(destination.address, source.address, size[0] * size[1] * size[2], stream));
    CudaCopy copy = {.size = {size[0], size[1], size[2]}};
    if (describe_side(gpu, source, size, &copy.source) && describe_side(gpu, destination, size, &copy.destination))
        return CUDA(cuMemcpy3DAsync(&copy, stream));
    int outer = size[2] > 1 ? 2 : 1;
    copy.size[outer] = 1;
    for (size_t at = 0; at < size[outer]; at++)
        CUDA_TRY(issue_copy(gpu, stream, step(destination, outer, at), step(source, outer, at), copy.size));
    return CUDA_SUCCESS;
}

/* Fills as much of the row's start as CUDA can in one call. */
static CUresult start_fill(CUstream stream, const FillCommand *fill, size_t row_bytes, size_t *filled) {
    size_t period = fill->pattern_size;
    while (period > 1 && memcmp(fill->pattern, fill->pattern + period / 2, period / 2) == 0) period /= 2;
    char *start = fill->destination.address;
    uint32_t word;
    memcpy(&word, fill->pattern, sizeof word);
    bool is_word = period <= sizeof word && (uintptr_t)start % period == 0;
    *filled = is_word ? row_bytes : period;
    if (!is_word) return CUDA(cuMemcpyAsync(start, fill->pattern, period, stream));
    if (period == 1) return CUDA(cuMemsetD8Async(start, word, row_bytes, stream));
    if (period == 2) return CUDA(cuMemsetD16Async(start, word, row_bytes / 2, stream));
    return CUDA(cuMemsetD32Async(start, word, row_bytes / 4, stream));
}

/* What is filled doubles with each copy: along the row, then the rows, then the slices. */
CUresult issue_fill(const Gpu *gpu, CUstream stream, const FillCommand *fill) {
    Place place = fill->destination;
    size_t size[3] = {fill->size[0], fill->size[1], fill->size[2]}, part[3] = {0, 1, 1};
    if (!size[0] || !size[1] || !size[2]) return CUDA_SUCCESS;
    if (is_contiguous(place, size)) size[0] *= size[1] * size[2], size[1] = size[2] = 1;
    CUDA_TRY(start_fill(stream, fill, size[0], &part[0]));
    for (int dimension = 0; dimension < 3; dimension++) {
        for (size_t filled = part[dimension]; filled < size[dimension]; filled += part[dimension]) {
            part[dimension] = MIN(filled, size[dimension] - filled);
            CUDA_TRY(issue_copy(gpu, stream, step(place, dimension, filled), place, part));
        }
        part[dimension] = size[dimension];
    }
    return CUDA_SUCCESS;
}

/* A range may have been freed meanwhile, which CUDA refuses without harm. */
void issue_migration(const Gpu *gpu, CUstream stream, const MigrationCommand *migration) {
    for (const Bytes *range = migration->ranges; gpu->manages_memory && range < migration->ranges + migration->count;
         range++)
        CUDA(cuMemPrefetchAsync(range->data, range->size, migration->to_host ? CU_DEVICE_CPU : gpu->handle, stream));
}

/* CUDA passes pageable memory through pinned memory on one thread, which is slower than the bus. We use several. */
typedef struct {
    Attachment *attachment;
    char *destination;
    const char *source;
    size_t size, chunk;
    bool uploads;
    atomic_size_t claimed;
    atomic_uint next_lane, helpers;
    _Atomic CUresult result;
} BulkCopy;

void close_lanes(Attachment *attachment) {
    for (Lane *lane = attachment->lanes; lane < attachment->lanes + TRANSFER_LANES; lane++) {
        if (lane->stream) CUDA(cuStreamDestroy(lane->stream));
        for (int half = 0; half < 2; half++)
            if (lane->copied[half]) CUDA(cuEventDestroy(lane->copied[half]));
        if (lane->pinned) CUDA(cuMemFreeHost(lane->pinned));
    }
}

static CUresult open_lane(Lane *lane) {
    if (!lane->stream) CUDA_TRY(CUDA(cuStreamCreate(&lane->stream, CU_STREAM_NON_BLOCKING)));
    for (int half = 0; half < 2; half++)
        if (!lane->copied[half]) CUDA_TRY(CUDA(cuEventCreate(&lane->copied[half], CU_EVENT_DISABLE_TIMING)));
    return lane->pinned ? CUDA_SUCCESS : CUDA(cuMemHostAlloc((void **)&lane->pinned, 2 * CHUNK_BYTES, 0));
}

static CUresult run_lane(BulkCopy *copy, Lane *lane) {
    CUDA_TRY(open_lane(lane));
    size_t earlier = 0, earlier_size = 0;
    for (int half = 0;; half ^= 1) {
        size_t at = atomic_fetch_add(&copy->claimed, copy->chunk);
        size_t size = at < copy->size ? MIN(copy->size - at, copy->chunk) : 0;
        char *pinned = lane->pinned + half * CHUNK_BYTES;
        if (size) {
            if (copy->uploads) memcpy(pinned, copy->source + at, size);
            CUDA_TRY(copy->uploads ? CUDA(cuMemcpyAsync(copy->destination + at, pinned, size, lane->stream))
                                   : CUDA(cuMemcpyAsync(pinned, copy->source + at, size, lane->stream)));
            CUDA_TRY(CUDA(cuEventRecord(lane->copied[half], lane->stream)));
        }
        if (earlier_size) {
            CUDA_TRY(CUDA(cuEventSynchronize(lane->copied[!half])));
            if (!copy->uploads) memcpy(copy->destination + earlier, lane->pinned + !half * CHUNK_BYTES, earlier_size);
        }
        if (!size) return CUDA_SUCCESS;
        earlier = at, earlier_size = size;
    }
}

static void take_lane(BulkCopy *copy) {
    ENTER_GPU(copy->attachment);
    CUresult result = run_lane(copy, &copy->attachment->lanes[copy->next_lane++]);
    if (result) copy->result = result;
}

static void *help(void *argument) {
    HIDE_FROM_SANITISER();
    BulkCopy *copy = argument;
    take_lane(copy);
    if (--copy->helpers == 0) futex_wake(&copy->helpers, 1);
    return NULL;
}

CUresult copy_and_wait(Attachment *attachment, void *destination, const void *source, size_t size) {
    MemoryKind from = kind_of_memory(source), to = kind_of_memory(destination);
    bool uploads = from == MEMORY_PAGEABLE && to == MEMORY_ON_GPU;
    bool gains = uploads ? size >= BYTES_PER_LANE : from == MEMORY_ON_GPU && to == MEMORY_PAGEABLE;
    if (!gains || pthread_mutex_trylock(&attachment->lanes_lock) != 0) {
        CUDA_TRY(CUDA(cuMemcpyAsync(destination, source, size, attachment->stream)));
        return CUDA(cuStreamSynchronize(attachment->stream));
    }
    size_t lanes = MIN(MIN(divide_up(size + 1, BYTES_PER_LANE), (size_t)TRANSFER_LANES), (size_t)machine()->threads);
    size_t chunk = MIN(round_up(size / lanes / CHUNKS_PER_LANE + 1, LEAST_CHUNK_BYTES), (size_t)CHUNK_BYTES);
    BulkCopy copy = {attachment, destination, source, size, chunk, .uploads = uploads};
    while (--lanes) {
        copy.helpers++;
        if (!thread_start("cruller-copy", help, &copy)) copy.helpers--;
    }
    take_lane(&copy);
    for (unsigned helpers; (helpers = copy.helpers);) futex_wait(&copy.helpers, helpers, 0);
    pthread_mutex_unlock(&attachment->lanes_lock);
    return copy.result;
}

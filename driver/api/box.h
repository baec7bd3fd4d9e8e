/* Boxes of bytes in memory with pitches, as rectangle and image commands name them. No sum here can overflow. */
#pragma once

#include "api/entry.h"

typedef struct {
    size_t offset; /* of the first byte */
    size_t row_pitch;
    size_t slice_pitch;
    size_t size[3]; /* bytes, rows, slices */
} Box;

/* Replaces pitches of 0 by the tightest, and checks the others. It sets all but `box->offset`, which becomes 0. */
cl_int make_box(const size_t size[3], size_t row_pitch, size_t slice_pitch, cl_int invalid, Box *box);
/* Moves a box by bytes, rows and slices, and checks that it then ends within `limit` bytes. */
cl_int move_box(Box *box, const size_t origin[3], size_t limit);

static inline Place place_of(const void *base, Box box) {
    return (Place){(char *)base + box.offset, box.row_pitch, box.slice_pitch};
}

/* Copies between a memory object and the host, once the host's access is checked. */
cl_int enqueue_transfer(cl_command_queue queue, cl_uint type, bool reads, cl_mem memory, Box box, const void *host,
                        Box host_box, Waits waits, bool blocking);
/* Copies between boxes of one size, unless they share a byte. */
cl_int enqueue_box_copy(cl_command_queue queue, cl_uint type, cl_mem destination, Box to, cl_mem source, Box from,
                        Waits waits);

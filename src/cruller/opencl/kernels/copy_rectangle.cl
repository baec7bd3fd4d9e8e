// Run it over (width in bytes, rows, slices). Offsets and pitches are in bytes.
kernel void copy_rectangle(global const uchar *source, ulong source_offset, ulong source_row_pitch,
                           ulong source_slice_pitch, global uchar *target, ulong target_offset,
                           ulong target_row_pitch, ulong target_slice_pitch) {
    size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    target[target_offset + z * target_slice_pitch + y * target_row_pitch + x] =
        source[source_offset + z * source_slice_pitch + y * source_row_pitch + x];
}

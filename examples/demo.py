"""An ordinary PyOpenCL program: draws a Julia set, checks it against NumPy and prints the times."""

import argparse
import struct
import sys
import time
import zlib
from pathlib import Path

import numpy as np
import pyopencl as cl

WIDTH, HEIGHT, LIMIT = 1200, 750, 500
STEP, C_REAL, C_IMAGINARY = np.float32([3.2 / WIDTH, -0.7269, 0.1889])

SOURCE = """
// Without fused multiply-adds, every step rounds exactly as NumPy's does.
#pragma OPENCL FP_CONTRACT OFF

kernel void julia(global uchar4 *picture, constant uchar4 *palette, float2 c, float step, int limit) {
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), height = get_global_size(1);
    float2 z = (float2)(x - width / 2, y - height / 2) * step;
    int n = 0;
    while (n < limit && z.x * z.x + z.y * z.y <= 4) {
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
        n++;
    }
    picture[y * width + x] = palette[n];
}
"""


def make_palette():
    """An RGBA colour for each number of steps."""
    stops = [(12, 10, 40), (30, 60, 140), (235, 240, 245), (240, 160, 40), (120, 30, 20), (20, 5, 10)]
    place = np.sqrt(np.linspace(0, 1, LIMIT + 1))
    channels = [np.interp(place, np.linspace(0, 1, len(stops)), channel) for channel in zip(*stops, strict=True)]
    return np.column_stack([*channels, np.full(LIMIT + 1, 255)]).astype(np.uint8)


def draw_with_numpy(palette):
    rows, columns = np.indices((HEIGHT, WIDTH), np.float32).reshape(2, -1)
    x, y = (columns - WIDTH // 2) * STEP, (rows - HEIGHT // 2) * STEP
    steps, live = np.zeros(x.size, int), np.arange(x.size)
    for _ in range(LIMIT):
        inside = x * x + y * y <= 4
        x, y, live = x[inside], y[inside], live[inside]
        x, y = x * x - y * y + C_REAL, 2 * x * y + C_IMAGINARY
        steps[live] += 1
    return palette[steps.reshape(HEIGHT, WIDTH)]


def write_png(path, pixels):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", WIDTH, HEIGHT, 8, 6, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b""))


def timed(function, *arguments):
    """Milliseconds, and the result."""
    start = time.perf_counter()
    result = function(*arguments)
    return (time.perf_counter() - start) * 1000, result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", default="Cruller")
    parser.add_argument("--output", type=Path, default=Path("build/demo.png"))
    options = parser.parse_args()

    platforms = {platform.name: platform for platform in cl.get_platforms()}
    if options.platform not in platforms:
        sys.exit(f"No OpenCL platform is named {options.platform!r}. There are: {', '.join(platforms)}")
    device = platforms[options.platform].get_devices()[0]
    context = cl.Context([device])
    queue = cl.CommandQueue(context)

    palette, pixels = make_palette(), np.empty((HEIGHT, WIDTH, 4), np.uint8)
    colours = cl.Buffer(context, cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR, hostbuf=palette)
    picture = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, pixels.nbytes)
    c = cl.cltypes.make_float2(C_REAL, C_IMAGINARY)

    def launch():
        julia(queue, (WIDTH, HEIGHT), None, picture, colours, c, STEP, np.int32(LIMIT)).wait()

    build_time, julia = timed(lambda: cl.Program(context, SOURCE).build().julia)
    first_time, _ = timed(launch)
    kernel_time = min(timed(launch)[0] for _ in range(20))
    cl.enqueue_copy(queue, pixels, picture)
    numpy_time, expected = timed(draw_with_numpy, palette)
    write_png(options.output, pixels)

    wrong = np.count_nonzero((pixels != expected).any(axis=2))
    print(f"{options.platform} on {device.name}, {device.max_compute_units} compute units")
    print(f"  build and first launch {build_time + first_time:8.1f} ms")
    print(f"  best of 20 launches    {kernel_time:8.1f} ms")
    print(f"  the same in NumPy      {numpy_time:8.1f} ms, {numpy_time / kernel_time:.0f} times as long")
    print(f"Wrote {options.output}: {wrong} of {WIDTH * HEIGHT:,} pixels differ from NumPy's")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())

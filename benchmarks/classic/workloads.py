"""Twenty kernels written the way people write OpenCL, each with a NumPy reference."""

import numpy as np
from job import Image, Job, Local
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32


def saxpy(rng):
    n = 1 << 23
    x, y = rng.random((2, n), f32)
    return Job(np.empty(n, f32), [x, y, f32(3), i32(n)], (n,), (256,), lambda: 3 * x + y, 1e-6)


def black_scholes(rng):
    n = 1 << 21
    spot, strike, years = (rng.uniform(*span, n).astype(f32) for span in [(5, 30), (1, 100), (0.25, 10)])

    def cdf(d):
        k = 1 / (1 + 0.2316419 * abs(d))
        poly = np.polyval([1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153, 0], k)
        tail = 0.39894228 * np.exp(-0.5 * d * d) * poly
        return np.where(d > 0, 1 - tail, tail)

    def expected():
        d1 = (np.log(spot / strike) + 0.065 * years) / (0.3 * np.sqrt(years))
        return spot * cdf(d1) - strike * np.exp(-0.02 * years) * cdf(d1 - 0.3 * np.sqrt(years))

    return Job(np.empty(n, f32), [spot, strike, years, f32(0.02), f32(0.3)], (n,), None, expected, 1e-4)


def mandelbrot(rng):
    n, step, limit = 768, f32(2.5 / 768), 256

    def expected():
        c = ((-2 + np.arange(n) * step) + 1j * (-1.25 + np.arange(n) * step)[:, None]).ravel()
        count, live, z = np.zeros(n * n, i32), np.arange(n * n), np.zeros(n * n, complex)
        for _ in range(limit):
            inside = abs(z) <= 2
            live, z = live[inside], z[inside]
            z = z * z + c[live]
            count[live] += 1
        return count

    return Job(np.empty(n * n, i32), [i32(n), step, i32(limit)], (n, n), (16, 16), expected, outliers=0.01)


def nbody(rng):
    n = 4096
    body = rng.random((n, 4), f32)

    def expected():
        d = body[None, :, :3].astype(float) - body[:256, None, :3]
        pull = body[:, 3] * ((d * d).sum(2) + 0.01) ** -1.5
        return np.pad((pull[..., None] * d).sum(1), [(0, 0), (0, 1)])

    return Job(np.empty((n, 4), f32), [body, Local(128 * 16), i32(n)], (n,), (128,), expected, 2e-2)


def gemm_naive(rng):
    n = 400
    a, b = rng.random((2, n, n), f32)
    return Job(np.empty(n * n, f32), [a, b, i32(n)], (n, n), (16, 16), lambda: a @ b, 1e-4)


def gemm_tiled(rng):
    n = 512
    a, b = rng.random((2, n, n), f32)
    return Job(np.empty(n * n, f32), [a, b, i32(n)], (n, n), (16, 16), lambda: a @ b, 1e-4)


def reduce(rng):
    n, groups = 1 << 23, 256
    x = rng.random(n, f32)
    return Job(
        np.empty(groups, f32),
        [x, Local(1024), u32(n)],
        (groups * 256,),
        (256,),
        lambda: x.reshape(-1, groups, 256).sum((0, 2), dtype=float),
        1e-4,
    )


def scan(rng):
    x = rng.integers(0, 100, (8192, 256), i32)
    return Job(np.empty_like(x), [x, Local(1024)], (x.size,), (256,), lambda: x.cumsum(1))


def histogram(rng):
    data = rng.integers(0, 256, (128, 1 << 16), np.uint8)
    return Job(
        np.empty((128, 256), u32),
        [data, i32(1 << 16)],
        (128 * 128,),
        (128,),
        lambda: np.array([np.bincount(row, minlength=256) for row in data]),
    )


def convolve(rng):
    w, h = 1500, 1000
    pixels, weight = rng.random((h, w), f32), rng.random((5, 5), f32)

    def expected():
        padded = np.pad(pixels, 2, "edge")
        return sum(weight[y, x] * padded[y : y + h, x : x + w] for y in range(5) for x in range(5))

    return Job(np.empty_like(pixels), [pixels, weight, i32(w), i32(h), i32(2)], (1504, 1008), (16, 16), expected, 1e-5)


def stencil(rng):
    n = 128
    grid = rng.random((n, n, n))

    def expected():
        around = sum(np.roll(grid, shift, axis) for shift in (-1, 1) for axis in range(3))
        out, core = grid.copy(), (slice(1, -1),) * 3
        out[core] = (0.4 * grid + 0.1 * around)[core]
        return out

    return Job(np.empty_like(grid), [grid, i32(n)], (n, n, n), (32, 4, 2), expected, 1e-12)


def transpose(rng):
    n = 2000
    matrix = rng.random((n, n), f32)
    return Job(np.empty_like(matrix), [matrix, u32(n)], (n, n), (16, 16), lambda: matrix.T)


def spmv(rng):
    n = 1 << 17
    start = np.r_[0, rng.integers(4, 48, n).cumsum()].astype(i32)
    column, value, x = rng.integers(0, n, start[-1], i32), rng.random(start[-1], f32), rng.random(n, f32)
    return Job(
        np.empty(n, f32),
        [start, column, value, x],
        (n,),
        (64,),
        lambda: np.add.reduceat(value * x[column], start[:-1]),
        1e-5,
    )


def mix_hash(rng):
    n, rounds = 1 << 17, 64

    def expected():
        s = [np.arange(4096, dtype=u32) + u32(12345 * (i + 1)) for i in range(16)]
        for i in list(range(16)) * rounds:
            s[i] = s[i] + s[(i + 5) & 15]
            v = s[(i + 11) & 15] ^ s[i]
            s[(i + 11) & 15] = v << (i + 7) | v >> (25 - i)
        return np.bitwise_xor.reduce(s)

    return Job(np.empty(n, u32), [u32(12345), i32(rounds)], (n,), None, expected)


def kmeans(rng):
    n, k, dims = 128_000, 32, 20
    point, centre = rng.random((dims, n), f32), rng.random((k, dims), f32)
    return Job(
        np.empty(n, i32),
        [point, centre, i32(n), i32(k), i32(dims)],
        (n,),
        (256,),
        lambda: ((point.T[:8192, None] - centre) ** 2).sum(2).argmin(1),
        outliers=0.001,
    )


def bitonic(rng):
    keys = rng.integers(0, 1 << 30, (1024, 256), i32)
    return Job(np.empty_like(keys), [keys, Local(1024)], (keys.size,), (256,), lambda: np.sort(keys))


def monte_carlo(rng):
    n, steps = 1 << 15, 48

    def expected():
        state, price = np.arange(n, dtype=u32) * u32(2654435761) + u32(1), np.ones(n)

        def uniform():
            state[:] ^= state << 13
            state[:] ^= state >> 17
            state[:] ^= state << 5
            return (state + 0.5) / 2**32

        for _ in range(steps):
            price *= np.exp(0.02 * np.sqrt(-2 * np.log(uniform())) * np.cos(2 * np.pi * uniform()))
        return price

    return Job(np.empty(n), [i32(steps)], (n,), (64,), expected, 1e-12)


def colour(rng):
    pixels = rng.integers(0, 256, (1 << 22, 4), np.uint8)

    def expected():
        p = pixels[: 1 << 18].astype(float)
        grey = p[:, :3] @ [[0.25], [0.625], [0.125]]
        return np.c_[grey + 1.5 * (p[:, :3] - grey), p[:, 3]].round().clip(0, 255)

    return Job(np.empty_like(pixels), [pixels], (len(pixels),), None, expected)


def raycast(rng):
    n = 768
    scene = rng.uniform([-4, -4, 6, 0.2], [4, 4, 12, 0.8], (48, 4)).astype(f32)

    def expected():
        y, x = np.mgrid[: n // 2, :n].reshape(2, -1) / n - 0.5
        ray = np.c_[x, y, np.ones_like(x)] / np.sqrt(x * x + y * y + 1)[:, None]
        nearest, shade = np.full(len(ray), np.inf), np.zeros(len(ray))
        for *centre, radius in scene.astype(float):
            along = ray @ centre
            gap = radius**2 - np.dot(centre, centre) + along**2
            t = along - np.sqrt(abs(gap))
            nearer = (gap >= 0) & (t < nearest)
            nearest[nearer] = t[nearer]
            shade[nearer] = abs((t[nearer] * ray[nearer, 2] - centre[2]) / radius) ** 2.2
        return shade

    return Job(np.empty(n * n, f32), [scene, i32(len(scene)), i32(n)], (n, n), (8, 8), expected, 2e-3, 0.001)


def resize(rng):
    n, pixels = 1024, rng.random((768, 768, 4), f32)

    def expected():
        at = (np.arange(n) + 0.5) * 0.75 - 0.5
        low, high = (np.clip(np.floor(at) + step, 0, 767).astype(int) for step in (0, 1))
        part = (at - np.floor(at))[:, None]
        rows = pixels[:, low] * (1 - part) + pixels[:, high] * part
        return rows[low] * (1 - part[:, None]) + rows[high] * part[:, None]

    return Job(np.empty((n, n, 4), f32), [Image(pixels), f32(0.75)], (n, n), (16, 16), expected, 1e-2)

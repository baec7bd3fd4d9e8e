"""More kernels in the styles of GPU programs: awkward sizes, unsigned indices, and often no local size."""

import numpy as np
from job import Job, Local, round_up
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32


def lattice_boltzmann(rng):
    nx, ny, omega = 700, 300, f32(1.7)
    step_x, step_y = np.array([[0, 1, 0, -1, 0, 1, -1, -1, 1], [0, 0, 1, 0, -1, 1, 1, -1, -1]])[..., None, None]
    share = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1])[:, None, None] / 36
    cells = (share * rng.uniform(0.9, 1.1, (9, ny, nx))).astype(f32)
    y, x = np.indices((ny, nx))
    solid = (np.hypot(x - 200, y - 150) < 40) | (y == 0)

    def expected():
        f = cells[np.arange(9)[:, None, None], (y - step_y) % ny, (x - step_x) % nx]
        density = f.sum(0)
        ux, uy = (step_x * f).sum(0) / density, (step_y * f).sum(0) / density
        along = 3 * (step_x * ux + step_y * uy)
        rest = share * density * (1 + along + along**2 / 2 - 1.5 * (ux**2 + uy**2))
        return np.where(solid, f[[0, 3, 4, 1, 2, 7, 8, 5, 6]], f + omega * (rest - f))

    return Job(np.empty_like(cells), [cells, solid, i32(nx), i32(ny), omega], (nx, ny), None, expected, 1e-5)


def binary_search(rng):
    n, count = 100_003, 250_001
    keys, wanted = np.sort(rng.integers(0, 1 << 32, n, u32)), rng.integers(0, 1 << 32, count, u32)
    return Job(
        np.empty(count, u32),
        [keys, wanted, u32(n), u32(count)],
        (round_up(count, 128),),
        (128,),
        lambda: np.searchsorted(keys, wanted),
    )


def cheapest_path(rng):
    columns, rows = 100_000, 20
    cost = rng.integers(0, 10, (rows, columns), i32)

    def expected():
        best = np.zeros(columns, i32)
        for row in cost:
            padded = np.pad(best, 1, "edge")
            best = np.minimum.reduce([padded[:-2], best, padded[2:]]) + row
        return best

    groups = -(-columns // (256 - 2 * rows))
    return Job(np.empty(columns, i32), [cost, Local(1024), i32(columns), i32(rows)], (groups * 256,), (256,), expected)


def fft_pass(rng):
    n, span = 1 << 20, 256
    signal = rng.random((n, 2), f32)

    def expected():
        a, b = signal.view(np.complex64).reshape(2, -1, span)
        b = b * np.exp(-1j * np.pi * np.arange(span) / span)
        return np.hstack([a + b, a - b]).view(float)

    return Job(np.empty_like(signal), [signal, u32(span)], (n // 2,), None, expected, 1e-5)


def lennard_jones(rng):
    side, cutoff = 30, f32(5.3)
    atoms, lattice = side**3, np.indices((side,) * 3).reshape(3, -1).T
    position = np.pad(lattice + rng.uniform(-0.1, 0.1, (atoms, 3)), [(0, 0), (0, 1)]).astype(f32)
    shifts = np.array([shift for shift in np.indices((5, 5, 5)).reshape(3, -1).T - 2 if 0 < shift @ shift < 7])
    neighbours = rng.permuted((lattice + shifts[:, None]) % side @ [side * side, side, 1], axis=0).astype(i32)

    def expected():
        d = position[:4096].astype(float) - position[neighbours[:, :4096]]
        r2 = (d * d).sum(2, keepdims=True)
        return (d * (r2 < cutoff) * r2**-4 * (2 * r2**-3 - 1)).sum(0)

    return Job(
        np.empty_like(position),
        [position, neighbours, i32(len(shifts)), i32(atoms), cutoff],
        (round_up(atoms, 128),),
        (128,),
        expected,
        1e-3,
        0.001,
    )


def sobel(rng):
    width, height = 1918, 1078
    grey = rng.integers(0, 256, (height, width), np.uint8)

    def expected():
        dx, dy = grey[:, 2:].astype(int) - grey[:, :-2], grey[2:].astype(int) - grey[:-2]
        gx, gy = dx[:-2] + 2 * dx[1:-1] + dx[2:], dy[:, :-2] + 2 * dy[:, 1:-1] + dy[:, 2:]
        return np.pad(np.minimum((abs(gx) + abs(gy)) // 4, 255), 1)

    return Job(np.empty_like(grey), [grey, u32(width), u32(height)], (width, height), None, expected)


def softmax(rng):
    rows, columns = 2000, 1000
    scores = rng.normal(0, 2, (rows, columns)).astype(f32)
    return Job(
        np.empty_like(scores),
        [scores, Local(512), i32(columns)],
        (rows * 128,),
        (128,),
        lambda: np.exp(scores) / np.exp(scores).sum(1, keepdims=True),
        2e-6,
    )


def matrix_vector(rng):
    rows, columns = 2003, 1501
    a, x = rng.random((rows, columns), f32), rng.random(columns, f32)
    return Job(np.empty(rows, f32), [a, x, i32(rows), i32(columns)], (round_up(rows, 64),), (64,), lambda: a @ x, 1e-4)


def shortest_paths(rng):
    n, via = 1200, 77
    distance = rng.integers(1, 1000, (n, n), u32)
    return Job(
        np.empty_like(distance),
        [distance, u32(n), u32(via)],
        (n, n),
        None,
        lambda: np.minimum(distance, distance[:, [via]] + distance[via]),
    )


def frontier(rng):
    n = 500_009
    counts = rng.integers(1, 12, n)
    nodes, edges = np.c_[counts.cumsum() - counts, counts].astype(i32), rng.integers(0, n, counts.sum(), i32)
    level = rng.choice(i32([-1, 2, 3]), n, p=[0.6, 0.2, 0.2])

    def expected():
        return (np.bincount(edges[np.repeat(level == 3, counts)], minlength=n) > 0) & (level < 0)

    return Job(
        np.zeros(n, np.uint8),
        [nodes, edges, level, i32(3), i32(n)],
        (round_up(n, 256),),
        (256,),
        expected,
        in_place=True,
    )

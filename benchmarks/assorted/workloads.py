"""Kernels from assorted fields: images, physics, sorting and machine learning."""

import numpy as np
from job import Job, Local, round_up
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32


def wave(rng):
    n, depth = 160, 100
    field = rng.random((depth + 4, n + 4, n + 4), f32)

    def expected():
        near, far = (sum(np.roll(field, shift, axis) for shift in (-d, d) for axis in range(3)) for d in (1, 2))
        return (0.25 * field + 0.15 * near - 0.025 * far)[2:-2, 2:-2, 2:-2]

    return Job(np.empty((depth, n, n), f32), [field, i32(n), i32(depth)], (n, n), (16, 16), expected, 1e-5)


def life(rng):
    width, height = 1500, 1111
    board = rng.integers(0, 2, (height, width), np.uint8)

    def expected():
        around = sum(np.roll(board, (dy, dx), (0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1)) - board
        return (around == 3) | (around == 2) & (board == 1)

    return Job(np.empty_like(board), [board, i32(width), i32(height)], (width, height), None, expected)


def edit_distance(rng):
    count = 30_011
    words, query = rng.integers(97, 101, (count, 32), np.int8), rng.integers(97, 101, 23, np.int8)
    lengths = rng.integers(12, 33, count, i32)

    def expected():
        row = np.tile(np.arange(24)[:, None], count)
        for i, letters in enumerate(words.T, 1):
            new = np.full_like(row, i)
            for j, wanted in enumerate(query, 1):
                new[j] = np.minimum(np.minimum(row[j], new[j - 1]) + 1, row[j - 1] + (letters != wanted))
            row = np.where(i <= lengths, new, row)
        return row[-1]

    return Job(
        np.empty(count, i32), [words, lengths, query, i32(23), u32(count)], (round_up(count, 64),), (64,), expected
    )


def sort_pass(rng):
    n, stage, step = 1 << 22, 12, 5
    keys = rng.integers(0, 1 << 32, n, u32)

    def expected():
        pairs = np.sort(keys.reshape(-1, 2, 1 << step, 2, 1 << stage - step), axis=3)
        pairs[:, 1] = pairs[:, 1, :, ::-1]
        return pairs

    return Job(keys, [u32(stage), u32(step)], (n // 2,), (256,), expected, in_place=True)


def block_dct(rng):
    width, height = 1400, 1000
    pixels = rng.random((height, width), f32)
    basis = (np.cos(np.outer(np.arange(8), np.arange(8) + 0.5) * np.pi / 8) / 2).astype(f32)
    return Job(
        np.empty_like(pixels),
        [pixels, basis, Local(256), u32(width)],
        (width, height),
        (8, 8),
        lambda: (basis @ pixels.reshape(-1, 8, width // 8, 8).swapaxes(1, 2) @ basis.T).swapaxes(1, 2),
        1e-5,
    )


def yuv_to_rgb(rng):
    width, height = 1918, 1080
    frame = rng.integers(0, 256, (height * 3 // 2, width), np.uint8)

    def expected():
        luma = 298 * (frame[:height].astype(int) - 16) + 128
        u, v = (frame[height:, first::2].astype(int).repeat(2, 0).repeat(2, 1) - 128 for first in (0, 1))
        return (np.dstack([luma + 409 * v, luma - 100 * u - 208 * v, luma + 516 * u]) >> 8).clip(0, 255)

    return Job(
        np.empty((height, width, 3), np.uint8), [frame, i32(width), i32(height)], (1920, 1080), (32, 8), expected
    )


def forest(rng):
    count, features, trees, size = 20_000, 16, 20, 511
    samples, places = rng.random((count, features), f32), np.arange(size)
    nodes = np.zeros((trees, size), [("feature", i32), ("threshold", f32), ("left", i32), ("right", i32)])
    is_leaf = (places >= size // 2) | (places > 6) & (rng.random((trees, size)) < 0.15)
    nodes["feature"] = np.where(is_leaf, -1, rng.integers(0, features, (trees, size)))
    nodes["threshold"], nodes["left"], nodes["right"] = rng.random((trees, size)), 2 * places + 1, 2 * places + 2

    def leaves(tree):
        at = np.zeros(count, int)
        while (inner := (node := tree[at])["feature"] >= 0).any():
            goes_left = samples[np.arange(count), node["feature"]] < node["threshold"]
            at = np.where(inner, np.where(goes_left, node["left"], node["right"]), at)
        return node["threshold"]

    return Job(
        np.empty(count, f32),
        [samples, nodes, i32(features), i32(trees), i32(size)],
        (count,),
        None,
        lambda: np.mean([leaves(tree) for tree in nodes], axis=0),
        1e-5,
    )


def cell_density(rng):
    count, cells = 60_013, 80
    position = rng.uniform(0, cells - 0.001, (count, 2)).astype(f32)
    cell = position.astype(int) @ [1, cells]
    position, start = position[cell.argsort()], np.searchsorted(np.sort(cell), np.arange(cells * cells + 1)).astype(u32)

    def expected():  # the first 2,000 particles have all their neighbours among the first 4,000
        return ((1 - ((position[:2000, None] - position[:4000]) ** 2).sum(2)).clip(0) ** 3).sum(1)

    return Job(
        np.empty(count, f32), [position, start, i32(cells), u32(count)], (round_up(count, 64),), (64,), expected, 1e-4
    )


def back_projection(rng):
    n, angles, bins = 250, 60, 301
    sinogram = np.pad(rng.random((angles, bins - 2), f32), [(0, 0), (1, 1)])

    def expected():
        y, x = np.indices((n, n)) - n // 2
        turns = np.arange(angles) * np.pi / angles
        return sum(
            np.interp(x * np.cos(turn) + y * np.sin(turn) + bins // 2, np.arange(bins), row)
            for turn, row in zip(turns, sinogram, strict=True)
        )

    return Job(np.empty((n, n), f32), [sinogram, i32(angles), i32(bins), i32(n)], (n, n), None, expected, 1e-4)


def conv_layer(rng):
    channels, filters, side = 16, 24, 56
    shapes = (channels, side, side), (filters, channels, 3, 3), filters
    planes, weights, bias = (rng.normal(size=shape).astype(f32) for shape in shapes)
    total = filters * side * side

    def expected():
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(planes, [(0, 0), (1, 1), (1, 1)]), (3, 3), (1, 2))
        return (np.einsum("cyxij,fcij->fyx", windows, weights) + bias[:, None, None]).clip(0)

    return Job(
        np.empty(total, f32),
        [planes, weights, bias, i32(channels), i32(side), i32(total)],
        (round_up(total, 256),),
        (256,),
        expected,
        1e-4,
    )

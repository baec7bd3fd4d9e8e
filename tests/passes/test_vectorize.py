"""The vectoriser alone, in tiles of every form, against one item at a time.

The graphs are random, and LLVM has not simplified them: values are uniform, strided or varying in each direction, and
so are the branches.
"""

import random

import numpy as np
import pytest
from native import run_natively

from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.parser import parse_module
from cruller.ir.types import I32, POINTER, VOID
from cruller.kernel.inputs import Area, BufferArgument, LocalId
from cruller.passes.portable import through_llvm
from cruller.passes.vectorize import analyse, vectorize
from cruller.passes.vectorize.bundles import Tile
from cruller.passes.vectorize.moves import Moves

SIDE, VARIABLES, TABLE = 8, 4, 64
PLANE = 512  # words for each layout, after the table and the results
WORDS = np.random.default_rng(0).integers(0, 8, 12 * PLANE, np.uint32)
TILES = [Tile(4), Tile(4, 2, 1), Tile(4, 1, 2), Tile(8, 1, 4), Tile(4, 2, 2), Tile(4, 1, 8), Tile(16)]
X, Y = "%x", "%y"
# An item's own element in each plane: operations on x, then a factor for y.
LAYOUTS = [
    ([], 8),
    (["mul -1", "add 7"], 8),
    (["mul 8"], 1),
    (["mul 3"], 24),
    (["xor 5"], 8),
    (["add 3", "urem 8"], 8),
    (["add 1", "and 31"], 9),
    (["mul 2", "xor 6"], 16),
    (["add 1", "xor 1"], 10),
]


class Graph:
    def __init__(self, seed):
        self.random, self.lines = random.Random(seed), []
        self.pick = self.random.choice
        # Each variable starts with some multiple of the ids, and may keep it through all that is added.
        self.strides = [self.pick([0, X, Y, Y]) for _ in range(VARIABLES)]
        self.types = [self.pick(["i8", "i32", "i32", "i64"]) for _ in LAYOUTS]

    def emit(self, text):
        self.lines.append(f"%t{len(self.lines)} = {text}")
        return f"%t{len(self.lines) - 1}"

    def look_up(self, index):
        address = self.emit(f"getelementptr i32, ptr %words, i32 {self.emit(f'and i32 {index}, {TABLE - 1}')}")
        return self.emit(f"load i32, ptr {address}")

    def without_stride(self, v):
        value = self.emit(f"load i32, ptr %v{v}")
        return self.emit(f"sub i32 {value}, {self.strides[v]}")

    def own_element(self):
        """Its type and its address."""
        plane, index = self.random.randrange(len(LAYOUTS)), X
        (steps, factor), type = LAYOUTS[plane], self.types[plane]
        for op, number in map(str.split, steps):
            index = self.emit(f"{op} i32 {index}, {number}")
        index = self.emit(f"add i32 {index}, {self.emit(f'mul i32 {Y}, {factor}')}")
        address = self.emit(f"getelementptr {type}, ptr %words, i32 {index}")
        return type, self.emit(f"getelementptr i32, ptr {address}, i64 {(plane + 1) * PLANE}")

    def resized(self, value, old, new):
        op = "bitcast" if old == new else "zext" if int(old[1:]) < int(new[1:]) else "trunc"
        return self.emit(f"{op} {old} {value} to {new}")

    def value(self):
        if self.random.random() < 0.15:
            type, address = self.own_element()
            return self.emit(f"and i32 {self.resized(self.emit(f'load {type}, ptr {address}'), type, 'i32')}, 7")
        if self.random.random() < 0.1:
            return self.emit(
                f"{self.pick(['udiv', 'srem'])} i32 {self.value()}, {self.emit(f'or i32 {self.value()}, 2')}"
            )
        if self.random.random() < 0.1:
            return self.look_up(self.emit(f"lshr i32 {self.emit(f'add i32 {X}, {self.pick([0, Y])}')}, 1"))
        start = self.pick([X, X, Y, None, None, self.random.randrange(9)])
        return self.look_up(self.without_stride(self.random.randrange(VARIABLES)) if start is None else start)

    def block(self, number, count):
        self.lines.append(f"b{number}:")
        for v in self.random.sample(range(VARIABLES), self.pick([0, 1, 2])):
            old = self.pick([self.strides[v], self.emit(f"load i32, ptr %v{v}")])
            self.lines.append(f"store i32 {self.emit(f'add i32 {old}, {self.pick([1, self.value()])}')}, ptr %v{v}")
        if self.pick([False, True]):
            type, address = self.own_element()
            self.lines.append(f"store {type} {self.resized(self.value(), 'i32', type)}, ptr {address}")
        test = self.emit(f"icmp {self.pick(['ult', 'ult', 'eq'])} i32 {self.value()}, {self.pick([4, self.value()])}")
        target = self.pick([self.random.randint(number + 1, count)] * 3 + [self.random.randint(0, number)])
        if target <= number:
            turns = self.emit(f"add i32 {self.emit(f'load i32, ptr %turns{number}')}, 1")
            self.lines.append(f"store i32 {turns}, ptr %turns{number}")
            test = self.emit(f"and i1 {test}, {self.emit(f'icmp ult i32 {turns}, 4')}")
        self.lines.append(f"br i1 {test}, label %b{target}, label %b{number + 1}")

    def region(self):
        count = self.random.randint(2, 8)
        starts = {f"v{v}": stride for v, stride in enumerate(self.strides)} | {f"turns{b}": 0 for b in range(count)}
        self.lines += [f"%{name} = alloca i32\nstore i32 {start}, ptr %{name}" for name, start in starts.items()]
        self.lines.append(f"br i1 {self.emit(f'icmp ult i32 {self.value()}, 6')}, label %b0, label %end")
        for number in range(count):
            self.block(number, count)
        self.lines.append(f"b{count}:")
        total = 1
        for v in range(VARIABLES):
            total = self.emit(f"add i32 {self.emit(f'mul i32 {total}, 61')}, {self.without_stride(v)}")
        place = self.emit(f"add i32 {self.emit(f'mul i32 {Y}, {SIDE}')}, {self.emit(f'add i32 {X}, {TABLE}')}")
        self.lines.append(f"store i32 {total}, ptr {self.emit(f'getelementptr i32, ptr %words, i32 {place}')}")
        body = "\n".join([*self.lines, "br label %end", "end:", "ret void"])
        text = f"define void @region(ptr %words, i32 {X}, i32 {Y}) {{\n{body}\n}}"
        region = parse_module(text).function("region")
        memory = self.pick([BufferArgument(0), Area(0, 4 * len(WORDS), per_item=False)])
        for argument, input in zip(region.arguments, (memory, LocalId(0), LocalId(1)), strict=True):
            argument.input = input
        return through_llvm([region], ["sroa"])[0]


def results(region, tile, has_masks=True):
    """Of all items; with no tile, one at a time."""
    function = region.module.declare("f", VOID, [POINTER])
    build, (words,) = Builder(function.add_block()), function.arguments
    entry, first, side = build.block, integer(I32, 0), integer(I32, SIDE)
    build.move_to(function.add_block())
    Builder(entry).branch(build.block)
    with build.loop(first, side, tile.rows if tile else 1) as y, build.loop(first, side, tile.span if tile else 1) as x:
        if tile:
            moves = Moves(build, 1, 4, False, False) if has_masks else Moves(build, 4, 16, True, True)
            count = side if tile.span > SIDE else None
            vectorize(moves, analyse(region, (0, 1, 2), tile), tile, {0: [words, x, y]}.get, count)
        else:
            build.call(region, words, x, y)
    build.ret()
    found = run_natively(region.module, WORDS).tolist()
    region.module.remove(function)
    return found


@pytest.mark.parametrize("first", [0, *(pytest.param(first, marks=pytest.mark.long) for first in range(40, 2000, 40))])
def test_a_tile_gives_what_its_items_give(first):
    for seed in range(first, first + 40):
        region = Graph(seed).region()
        assert results(region, TILES[seed % len(TILES)], has_masks=seed % 2) == results(region, None), seed

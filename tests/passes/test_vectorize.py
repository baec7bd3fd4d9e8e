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
from cruller.passes.vectorize import analyse, vectorize
from cruller.passes.vectorize.bundles import Tile
from cruller.passes.vectorize.moves import Moves
from cruller.targets.cpu.item import through_llvm

SIDE, VARIABLES, TABLE = 8, 4, 64
WORDS = np.r_[np.random.default_rng(0).integers(0, 8, TABLE), [0] * SIDE * SIDE].astype(np.uint32)
TILES = [Tile(4), Tile(4, 2, 1), Tile(4, 1, 2), Tile(8, 1, 4), Tile(4, 2, 2)]
X, Y = "%global_id.0", "%global_id.1"


class Graph:
    def __init__(self, seed):
        self.random, self.lines = random.Random(seed), []
        self.pick = self.random.choice
        # Each variable starts with some multiple of the ids, and may keep it through all that is added.
        self.strides = [self.pick([0, X, Y, Y]) for _ in range(VARIABLES)]

    def emit(self, text):
        self.lines.append(f"%t{len(self.lines)} = {text}")
        return f"%t{len(self.lines) - 1}"

    def look_up(self, index):
        address = self.emit(f"getelementptr i32, ptr %words, i32 {self.emit(f'and i32 {index}, {TABLE - 1}')}")
        return self.emit(f"load i32, ptr {address}")

    def without_stride(self, v):
        value = self.emit(f"load i32, ptr %v{v}")
        return self.emit(f"sub i32 {value}, {self.strides[v]}")

    def value(self):
        start = self.pick([X, X, Y, None, None, self.random.randrange(9)])
        return self.look_up(self.without_stride(self.random.randrange(VARIABLES)) if start is None else start)

    def block(self, number, count):
        self.lines.append(f"b{number}:")
        for v in self.random.sample(range(VARIABLES), self.pick([0, 1, 2])):
            old = self.pick([self.strides[v], self.emit(f"load i32, ptr %v{v}")])
            self.lines.append(f"store i32 {self.emit(f'add i32 {old}, {self.pick([1, self.value()])}')}, ptr %v{v}")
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
        module = parse_module(f"define void @region(ptr %words, i32 {X}, i32 {Y}) {{\n{body}\n}}")
        return through_llvm([module.function("region")], ["sroa"])[0]


def results(region, tile):
    """Of all items; with no tile, one at a time."""
    function = region.module.declare("f", VOID, [POINTER])
    build, (words,) = Builder(function.add_block()), function.arguments
    entry, first, side = build.block, integer(I32, 0), integer(I32, SIDE)
    build.move_to(function.add_block())
    Builder(entry).branch(build.block)
    with build.loop(first, side, tile.rows if tile else 1) as y, build.loop(first, side, tile.span if tile else 1) as x:
        if tile:
            vectorize(Moves(build, 4, 4, False), analyse(region, (0, 1, 2), tile), tile, [words, x, y], None)
        else:
            build.call(region, words, x, y)
    build.ret()
    found = run_natively(region.module, WORDS)[TABLE:].tolist()
    region.module.remove(function)
    return found


@pytest.mark.parametrize("first", [0, *(pytest.param(first, marks=pytest.mark.long) for first in range(50, 2000, 50))])
def test_a_tile_gives_what_its_items_give(first):
    for seed in range(first, first + 50):
        region = Graph(seed).region()
        assert results(region, TILES[seed % len(TILES)]) == results(region, None), seed

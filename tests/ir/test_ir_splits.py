"""Splits of long blocks: each instruction knows its block, and the work grows as the block does."""

import random
import sys

import pytest

from cruller.ir.builder import Builder, split_block
from cruller.ir.types import I32, POINTER, VOID
from cruller.ir.values import Module
from cruller.ir.verifier import verify_module


def long_function(length):
    function = Module().define("f", VOID, [POINTER])
    build = Builder(function.entry)
    loads = [build.load(I32, function.arguments[0]) for _ in range(length)]
    build.ret()
    return function, loads


@pytest.mark.parametrize("seed", range(5))
def test_instructions_know_their_block_after_any_edits(seed):
    chance, (function, loads) = random.Random(seed), long_function(600)
    for step in range(150):
        at, other = loads[step + chance.randrange(3)], chance.choice(loads[step + 3 :])
        split_block(at if chance.random() < 0.9 else other)
        loads.append(Builder.before(other).insert(at.copy()))
        moved = loads.pop(chance.randrange(step + 3, len(loads)))
        moved.detach()
        assert not hasattr(moved, "block")
        chance.choice(function.blocks).insert(moved, None).detach()
        Builder.after(chance.choice(loads)).insert(moved)
        assert all(each.block is block for block in function.blocks for each in block.contents())
    verify_module(function.module)


def lines_run_to_split(length, order):
    count, loads = 0, long_function(length)[1]

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    outer = sys.gettrace()
    sys.settrace(trace)
    try:
        for load in order(loads):
            split_block(load)
    finally:
        sys.settrace(outer)
    return count


@pytest.mark.parametrize("order", [list, reversed])
def test_cutting_up_a_block_is_linear(order):
    assert lines_run_to_split(2000, order) < 4.5 * lines_run_to_split(500, order)

"""Passes that rebuild control flow, on random graphs: any edges, many exits, and values that live long."""

import random

import numpy as np
import pytest
from native import run_natively

from cruller.analysis.loops import Loops
from cruller.ir.parser import parse_module
from cruller.passes.llvm import optimized_text
from cruller.passes.lower.irreducible import repair_irreducible
from cruller.passes.lower.pieces import cut_into_pieces, weight
from cruller.passes.portable import portable_optimizer

VARIABLES, FRAME = 5, 64
WORDS = np.arange(1 << 14, dtype=np.uint32) * np.uint32(2654435761)


def random_function(seed):
    """Each block mixes two variables, and jumps by the result until the fuel is spent."""
    pick, lines = random.Random(seed).randrange, ["define void @f(ptr %words) {", "%fuel = alloca i32"]
    count = 3 + pick(14)
    for v in range(VARIABLES):
        lines += [f"%v{v} = alloca i32", f"%p{v} = getelementptr i32, ptr %words, i64 {v}"]
        lines += [f"%first{v} = load i32, ptr %p{v}", f"store i32 %first{v}, ptr %v{v}"]
    lines += ["store volatile i32 200, ptr %fuel", "br label %b0"]
    for b in range(count):
        near = [f"%b{(b + step) % count if pick(3) else pick(count)}" for step in (1, 1, 2)]
        lines.append(f"""b{b}:
            %x{b} = load i32, ptr %v{pick(VARIABLES)}
            %y{b} = load i32, ptr %v{pick(VARIABLES)}
            %m{b} = mul i32 %x{b}, {pick(1 << 30) | 1}
            %z{b} = add i32 %m{b}, %y{b}
            store i32 %z{b}, ptr %v{pick(VARIABLES)}
            store i32 %x{b}, ptr %v{pick(VARIABLES)}
            %f{b} = load i32, ptr %fuel
            %g{b} = sub i32 %f{b}, 1
            store i32 %g{b}, ptr %fuel
            %spent{b} = icmp eq i32 %g{b}, 0
            br i1 %spent{b}, label %end{b % 2}, label %jump{b}
        jump{b}:
            %n{b} = add i32 %z{b}, %g{b}
            %way{b} = urem i32 %n{b}, 5
            switch i32 %way{b}, label {near[0]} [ i32 1, label {near[1]} i32 2, label {near[2]} ]""")
    for end in range(2):
        lines.append(f"end{end}:")
        for v in range(end, VARIABLES):
            lines += [f"%last{end}.{v} = load i32, ptr %v{v}", f"store i32 %last{end}.{v}, ptr %p{v}"]
        lines.append("ret void")
    text = optimized_text("\n".join([*lines, "}"]), portable_optimizer(), ["sroa"])
    return parse_module(text).function("f")


def results(function):
    return run_natively(function.module, WORDS)[:FRAME].tolist()


def test_repair_makes_any_graph_reducible_and_keeps_its_result():
    repaired = 0
    for seed in range(40):
        function = random_function(seed)
        before = results(function)
        repaired += repair_irreducible(function)
        assert Loops(function).is_reducible, seed
        assert results(function) == before, seed
    assert repaired > 20


@pytest.mark.parametrize("piece_weight", [2, 25, 150])
def test_pieces_give_the_result_of_the_whole(piece_weight):
    pieces = 0
    for seed in range(25):
        function = random_function(seed)
        before, whole = results(function), weight(function)
        size = cut_into_pieces(function, piece_weight, frame_of)
        assert size <= WORDS.nbytes - 4 * FRAME
        assert results(function) == before, seed
        assert "alloca" not in str(function.module)
        assert len(function.module.functions) > 2 or whole <= piece_weight
        pieces += len(function.module.functions) - 1
    assert pieces > 25


def frame_of(build):
    return build.offset(build.function.arguments[0], 4 * FRAME)

"""Has items that keep failing to take something, and undoing the attempt, pause for random and growing times.

A CPU runs such items one after another. On a GPU they would collide again in every round, for ever.
"""

from cruller.analysis.waiting import Wait
from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.ops import ATOMICS, Op
from cruller.ir.types import I32, I64, VOID
from cruller.ir.values import Instruction, Value

NAP = "llvm.nvvm.nanosleep"
_NAP_NANOSECONDS = 200
_EAGER_ROUNDS = 4  # after N rounds an item takes up to (N / this)^2 naps
_MOST_ROUNDS = 1024
_GOLDEN_RATIO = 0x9E3779B1


def back_off(waits: list[Wait]) -> None:
    loops = [(each.loop.way_in, _attempts(each)) for each in waits if _may_undo(each)]
    for way_in, attempts in loops:
        build = Builder.before(way_in)
        build.store(integer(I32, 0), rounds := build.alloca(I32))
        for attempt in attempts:
            _pause(Builder.before(attempt), rounds)


def _may_undo(wait: Wait) -> bool:
    updates = [each for block in wait.loop.blocks for each in block.instructions(*ATOMICS)]
    return len(updates) > 1 and not wait.passes_barrier


def _attempts(wait: Wait) -> list[Instruction]:
    """Where an item holds nothing."""
    return wait.early_attempts or [next(each for each in wait.loop.header.instructions() if each.op is not Op.PHI)]


def _pause(build: Builder, slot: Instruction) -> None:
    rounds = build.intrinsic("umin", build.add(build.load(I32, slot), 1), _MOST_ROUNDS)
    build.store(rounds, slot)
    root = build.binary(Op.UDIV, rounds, _EAGER_ROUNDS)
    with build.if_then(build.compare("ugt", root, 1)):
        naps = build.binary(Op.UREM, _random(build), build.mul(root, root))
        with build.loop(0, build.resize(naps, I64)):
            build.call_named(NAP, VOID, integer(I32, _NAP_NANOSECONDS))


def _random(build: Builder) -> Value:
    clock, lane = (build.call_named(f"llvm.nvvm.read.ptx.sreg.{name}", I32) for name in ("clock", "laneid"))
    bits = build.mul(build.xor(clock, build.mul(lane, _GOLDEN_RATIO)), _GOLDEN_RATIO)
    return build.binary(Op.LSHR, bits, 12)

"""Gives each loop one way in and one latch, and changes nothing else. LLVM's pass may also make two loops of one."""

from cruller.analysis.loops import Loops
from cruller.ir.builder import Builder
from cruller.ir.values import Block, Function


def join_loop_edges(function: Function) -> None:
    for loop in Loops(function):
        _join(loop.header, [each for each in dict.fromkeys(loop.header.predecessors) if each not in loop.latches])
        _join(loop.header, loop.latches)


def _join(header: Block, sources: list[Block]) -> None:
    if len(sources) < 2:
        return
    build = Builder(header.function.add_block())
    for phi in header.phis:
        joined = build.phi(phi.type, *(pair for pair in phi.incoming if pair[1] in sources))
        phi.set_incoming([*(pair for pair in phi.incoming if pair[1] not in sources), (joined, build.block)])
    for source in sources:
        source.terminator.replace_operand(header, build.block)
    build.branch(header)

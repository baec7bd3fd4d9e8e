"""Times the loops of cost_loops.py, and works out the fields of `Costs` from their times.

Every figure is the best of many short rounds. The loops take turns, so a busy moment spoils a round of each and not
every round of one.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from math import inf, log
from statistics import fmean, median
from time import perf_counter

import numpy as np
from cost_loops import COPIED_BYTES, ELEMENT_BYTES, LINE_ELEMENTS, PAGE_BYTES, Function, Loops
from numpy.typing import NDArray

from cruller.targets.cpu.processor import Processor
from cruller.targets.cpu.schedule.costs import MIB

COPIES = ("plain_copy", "streamed_copy")
# From past any first level to past any last one, as 1, 1.5, 2, 3, 4, 6, ...
SIZES = tuple(halves * (MIB // 16) << doublings for doublings in range(12) for halves in (2, 3))
_ROUND_SECONDS = 200e-6  # long beside a call from Python, and short beside the system's time slice
_TRIAL_ITERATIONS, _TRIALS = 200, 5
_LEAST_COPIED = 8 * MIB  # in a round: a smaller copy is repeated
_WARMING_COPIES = 2  # a last level may keep a line only once it has been used again
_SWEEP_SHARE = 2 / 3  # of the time


@dataclass(frozen=True)
class Copy:
    """One size of the sweep. It and the speeds, in bytes a cycle, count both what is read and what is written."""

    size: int
    plain: float
    streamed: float


@dataclass(frozen=True)
class Measurements:
    costs: dict[str, float]  # by field of `Costs`
    sweep: list[Copy]
    cycle_seconds: float


@dataclass
class _Timer:
    """Keeps the best time of one unit of some work."""

    work: Callable[[], None]
    units: int
    best: float = inf

    def run(self) -> None:
        start = perf_counter()
        self.work()
        self.best = min(self.best, (perf_counter() - start) / self.units)


def measure(processor: Processor, seconds: float, sizes: Sequence[int] = SIZES) -> Measurements:
    loops = Loops(processor)
    functions, pages = loops.load(), index_pages()

    def timer(name: str) -> _Timer:
        return _step_timer(functions[name], pages.ctypes.data, loops.steps[name])

    # Each loop has a clock of its own that runs just after it, since wide vectors may lower the frequency.
    pairs = {name: (timer(name), timer("clock")) for name in functions if name not in (*COPIES, "clock")}
    for _ in _rounds(seconds * (1 - _SWEEP_SHARE)):
        for loop, clock in pairs.values():
            loop.run()
            clock.run()
    cycles = {name: loop.best / clock.best for name, (loop, clock) in pairs.items()}
    clock = timer("clock")
    sweep = _sweep([functions[name] for name in COPIES], clock, sizes, seconds * _SWEEP_SHARE)
    return Measurements(_operation_costs(cycles, processor) | memory_costs(sweep, processor), sweep, clock.best)


def aligned_integers(size: int) -> NDArray[np.int32]:
    """So many bytes, from the start of a page. They are written, or all their pages would be one page of zeros."""
    room = np.ones((size + PAGE_BYTES) // ELEMENT_BYTES, np.int32)
    start = -room.ctypes.data % PAGE_BYTES // ELEMENT_BYTES
    return room[start : start + size // ELEMENT_BYTES]


def index_pages() -> NDArray[np.int32]:
    """Each index leads to the same place in another line, in an order that no stride predicts."""
    pages = aligned_integers(2 * PAGE_BYTES)
    lines = pages[: PAGE_BYTES // ELEMENT_BYTES].reshape(-1, LINE_ELEMENTS)
    order = np.random.default_rng(0).permutation(len(lines))
    lines[order] = np.roll(order, 1)[:, None] * LINE_ELEMENTS + np.arange(LINE_ELEMENTS)
    return pages


def _rounds(seconds: float) -> Iterator[None]:
    """At least one."""
    end = perf_counter() + seconds
    yield
    while perf_counter() < end:
        yield


def _step_timer(loop: Function, data: int, steps: int) -> _Timer:
    trial = _Timer(partial(loop, data, _TRIAL_ITERATIONS, 1), _TRIAL_ITERATIONS)
    for _ in range(_TRIALS):
        trial.run()
    iterations = max(1, round(_ROUND_SECONDS / trial.best))
    return _Timer(partial(loop, data, iterations, 1), iterations * steps)


def _sweep(copies: Sequence[Function], clock: _Timer, sizes: Sequence[int], seconds: float) -> list[Copy]:
    memory = aligned_integers(max(sizes))

    def timer(copy: Function, size: int) -> _Timer:
        repeats = -(-_LEAST_COPIED // size)
        return _Timer(partial(copy, memory.ctypes.data, size // 2 // COPIED_BYTES, repeats), size * repeats)

    timers = {size: [timer(copy, size) for copy in copies] for size in sizes}
    for _ in _rounds(seconds):
        for size in sizes:
            for each in timers[size]:
                for _ in range(_WARMING_COPIES + 1):  # the cold ones are slower, and so never count
                    each.run()
                clock.run()
    return [Copy(size, *(clock.best / each.best for each in timers[size])) for size in sizes]


def _operation_costs(cycles: dict[str, float], processor: Processor) -> dict[str, float]:
    """Most loops are named for the field that they measure."""
    costs = dict(cycles)
    costs["division_of_a_byte"] = costs.pop("vector_division") / processor.vector_bytes
    costs["gathered_element"] = costs.pop("gather") / (processor.vector_bytes // ELEMENT_BYTES)
    # A loaded vector becomes an address only by a move to a scalar register, which cannot be timed one way.
    # It is taken for half of a move there and back.
    costs["vector_load_latency"] = costs.pop("vector_load_and_move") - costs.pop("move_there_and_back") / 2
    return costs


def memory_costs(sweep: Sequence[Copy], processor: Processor) -> dict[str, float]:
    own, last, memory = _levels(sweep)
    # As in `Costs.least_streamed`, the share is of the size that the target tells, if it does.
    cache_bytes = processor.machine.cache_bytes or last[-1].size
    return {
        "memory_bytes_a_cycle": median(copy.plain for copy in memory),
        "last_cache_bytes_a_cycle": median(copy.plain for copy in last),
        "own_cache_bytes": own[-1].size,
        "usual_cache_bytes": last[-1].size,
        "streamed_share": _least_streamed(sweep) / cache_bytes,
    }


def _levels(sweep: Sequence[Copy]) -> list[Sequence[Copy]]:
    """Cuts the sweep into the three runs whose speeds are most even: the core's own cache, the last level, memory."""

    def unevenness(run: Sequence[Copy]) -> float:
        mean = fmean(log(copy.plain) for copy in run)
        return sum((log(copy.plain) - mean) ** 2 for copy in run)

    cuts = combinations(range(1, len(sweep)), 2)
    choices = ([sweep[:first], sweep[first:second], sweep[second:]] for first, second in cuts)
    return min(choices, key=lambda runs: sum(map(unevenness, runs)))


def _least_streamed(sweep: Sequence[Copy]) -> int:
    """The output's size from which streaming gains most in all, so that no stray size decides.

    Where it never gains, that is twice the largest output tried.
    """
    gains = [log(copy.streamed / copy.plain) for copy in sweep]
    outputs = [*(copy.size // 2 for copy in sweep), sweep[-1].size]
    return outputs[max(range(len(outputs)), key=lambda start: sum(gains[start:]))]

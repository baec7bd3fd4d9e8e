"""Seeded schedules, and the workers that follow them."""

import random
from functools import partial

from cruller.opencl.abi import VECTOR_WIDTHS
from cruller.targets.cpu.schedule.schedule import MOST_VECTORS, Schedule, Step, TileSize
from cruller.targets.cpu.schedule.tiles import MOST_ITEMS

VARIANTS = ("general", "hot")
# Most groups are small, and only narrow vectors fill a tile there.
_WIDTHS = (None, *VECTOR_WIDTHS, 2, 2, 4, 4, 8)
_COUNTS = (1, 1, 1, 2, 2, 2, 3, 4, 5, 8, MOST_VECTORS)
_MOST_VECTORS, _MOST_VECTORS_AT_TIMES = 8, MOST_VECTORS  # in a tile: large ones take seconds to compile
_MOST_REGIONS = 5


def random_schedule(source):
    """Any part may be left open."""
    width, share = source.choice(_WIDTHS), source.choice([None, 0.2, 0.5, 0.8, 1])
    steps = share and frozenset(step for step in Step if source.random() < share)
    if width == 1:
        return Schedule(width, steps=steps)
    tiles = tuple(_random_tile(source, width or max(VECTOR_WIDTHS)) for _ in range(source.randint(0, _MOST_REGIONS)))
    return Schedule(width, source.choice([None, 0, 0, 0, 1, 1, 2]), tiles, steps)


def _random_tile(source, width):
    most = min(_MOST_VECTORS_AT_TIMES if source.random() < 0.05 else _MOST_VECTORS, MOST_ITEMS // width)
    sizes = [TileSize(columns, rows) for columns in _COUNTS for rows in _COUNTS if columns * rows <= most]
    return None if source.random() < 0.2 else source.choice(sizes)


def scheduled_names(seed, configurations, count=1):
    """So many names for each configuration, such as "hot width=4 tiles=2x1"."""
    sources = ((name, random.Random(f"{seed} {name} {number}")) for name in configurations for number in range(count))
    return [f"{name} {random_schedule(source)}".strip() for name, source in sources]


def named_worker(workers, name):
    """`name` is that of a configuration, and a schedule may follow it."""
    configuration, _, schedule = name.partition(" ")
    return partial(workers[configuration], settings={"CRULLER_SCHEDULE": schedule} if schedule else {})

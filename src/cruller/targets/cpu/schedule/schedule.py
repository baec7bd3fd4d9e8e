"""A schedule: all that is chosen about a kernel's code for a CPU. Every schedule gives the same results.

    width=16 dimension=0 tiles=4x2,items without=cache-hints

A part that is left out is open, and the compiler chooses it.
"""

import re
from enum import StrEnum
from typing import NamedTuple

from cruller.opencl.abi import VECTOR_WIDTHS
from cruller.records import dataclass
from cruller.targets.schedule_text import read_number, read_words, refusal

MOST_VECTORS = 32  # in a row of a tile, and the most rows
_ONE_BY_ONE, _ALL, _NONE = "items", "all", "none"
_TILE = re.compile(r"([1-9][0-9]?)x([1-9][0-9]?)")


class Step(StrEnum):
    """The optional passes, in their order."""

    MERGE_GROUPS = "merge-groups"
    DEFER_ATOMICS = "defer-atomics"
    SELECT_ELEMENTS = "select-elements"
    SHARE_SUBEXPRESSIONS = "share-subexpressions"
    LOOP_LANES = "loop-lanes"
    UNROLL_ROWS = "unroll-rows"
    SPECULATE = "speculate"
    PEEL_IN_STEP = "peel-in-step"
    MERGE_ACCESSES = "merge-accesses"
    ORDER_BY_CHAINS = "order-by-chains"
    PACK_FIELDS = "pack-fields"
    CACHE_HINTS = "cache-hints"
    UNMASK_WHOLE_VECTORS = "unmask-whole-vectors"
    CLIP_TO_GUARDS = "clip-to-guards"
    UNPACK_SHORT_ROWS = "unpack-short-rows"
    TELL_APART = "tell-apart"
    VECTORIZE_LOOPS = "vectorize-loops"
    WIDEN_MASKS = "widen-masks"


class TileSize(NamedTuple):
    """In vectors."""

    columns: int
    rows: int


@dataclass(frozen=True)
class Schedule:
    width: int | None = None
    dimension: int | None = None  # along which the lanes lie
    # For each region; None runs it one item at a time. The last also serves all further regions.
    tiles: tuple[TileSize | None, ...] = ()
    steps: frozenset[Step] | None = None

    def __post_init__(self) -> None:
        while len(self.tiles) > 1 and self.tiles[-1] == self.tiles[-2]:
            object.__setattr__(self, "tiles", self.tiles[:-1])

    def __str__(self) -> str:
        words = [f"{name}={value}" for name in ("width", "dimension") if (value := getattr(self, name)) is not None]
        if self.tiles:
            words.append("tiles=" + ",".join(f"{t.columns}x{t.rows}" if t else _ONE_BY_ONE for t in self.tiles))
        if self.steps is not None:
            on, off = ([step for step in Step if (step in self.steps) == wanted] for wanted in (True, False))
            some = f"steps={','.join(on) or _NONE}" if len(on) <= len(off) else f"without={','.join(off)}"
            words.append(some if off else f"steps={_ALL}")
        return " ".join(words)

    @property
    def allows_width_1(self) -> bool:
        return self.width in (None, 1) and self.dimension is None and not self.tiles

    def tile_of(self, region: int) -> TileSize | None:
        return self.tiles[min(region, len(self.tiles) - 1)]


def read_schedule(text: str) -> Schedule:
    """Raises BuildError."""
    values = read_words(text, ("width", "dimension", "tiles", "steps", "without"))
    steps = _read_steps(values.get("steps", _ALL)) - _read_steps(values.get("without", _NONE))
    return Schedule(
        read_number(values, "width", VECTOR_WIDTHS),
        read_number(values, "dimension", range(3)),
        tuple(map(_read_tile, values["tiles"].split(","))) if "tiles" in values else (),
        steps if values.keys() & {"steps", "without"} else None,
    )


def _read_tile(word: str) -> TileSize | None:
    if word == _ONE_BY_ONE:
        return None
    if not (match := _TILE.fullmatch(word)) or max(map(int, match.groups())) > MOST_VECTORS:
        raise refusal(word, f"is no tile: write '{_ONE_BY_ONE}', or COLUMNSxROWS up to {MOST_VECTORS} each")
    return TileSize(*map(int, match.groups()))


def _read_steps(words: str) -> frozenset[Step]:
    if words in (_ALL, _NONE):
        return frozenset(Step if words == _ALL else ())
    for word in words.split(","):
        if word not in list(Step):
            raise refusal(word, f"is none of the steps {', '.join(Step)}")
    return frozenset(map(Step, words.split(",")))

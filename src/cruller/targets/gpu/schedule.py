"""A schedule: all that is chosen about a kernel's code for a GPU. Every schedule gives the same results.

    items=4 rows=2 layers=1 adjacent=1 resident=0 unroll=1 block=64x4

A part that is left out is open, and the compiler chooses it.
"""

from cruller.opencl.abi import GPU_GROUP_SIZE
from cruller.records import asdict, dataclass
from cruller.targets.schedule_text import read_number, read_words, refusal

ITEM_COUNTS = (1, 2, 4, 8)
MOST_RESIDENT = 16
UNROLLINGS = range(4)
_NUMBERS = {
    **dict.fromkeys(("items", "rows", "layers"), ITEM_COUNTS),
    **{"adjacent": range(2), "resident": range(MOST_RESIDENT + 1), "unroll": UNROLLINGS},
}
ANY_BLOCK = "any"


@dataclass(frozen=True)
class Schedule:
    # The work-items that one thread runs, along dimensions 0, 1 and 2. Along the last two they are neighbours.
    items: int | None = None
    rows: int | None = None
    layers: int | None = None
    adjacent: int | None = None  # 1 if the `items` are neighbours, 0 if they lie evenly spread
    resident: int | None = None  # if not 0, a multiprocessor gets no more groups than this to share its registers
    unroll: int | None = None  # how far loops are unrolled
    block: str | None = None  # the threads that run together, of a kernel that cannot see its groups: "64x4"

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in asdict(self).items() if value is not None)

    @property
    def counts(self) -> tuple[int | None, int | None, int | None]:
        return self.items, self.rows, self.layers

    @property
    def block_shape(self) -> tuple[int, ...]:
        """Zeros where the driver chooses."""
        return (0, 0, 0) if self.block in (None, ANY_BLOCK) else (*map(int, str(self.block).split("x")), 1)

    def keeps(self, asked: "Schedule") -> bool:
        return all(value in (None, getattr(self, name)) for name, value in asdict(asked).items())


def read_schedule(text: str) -> Schedule:
    """Raises BuildError."""
    values = read_words(text, [*_NUMBERS, "block"])
    sides = [1 << bit for bit in range(GPU_GROUP_SIZE.bit_length())]
    blocks = {f"{x}x{y}" for x in sides for y in sides if x * y <= GPU_GROUP_SIZE}
    if (block := values.get("block")) not in (None, ANY_BLOCK, *blocks):
        reason = f"is neither {ANY_BLOCK!r} nor two powers of two, such as 64x4, with up to {GPU_GROUP_SIZE} threads"
        raise refusal(f"block={block}", reason)
    items, rows, layers, adjacent, resident, unroll = (read_number(values, *each) for each in _NUMBERS.items())
    return Schedule(items, rows, layers, adjacent, resident, unroll, block)

"""What one access of a warp costs: the sectors of global memory that it moves, or the turns that local memory takes."""

from collections import Counter
from collections.abc import Sequence

from cruller.opencl.abi import WARP_SIZE
from cruller.records import dataclass
from cruller.targets.cuda.explain.warp import Lanes

_SECTOR_BYTES, _BANK_BYTES, _BANKS = 32, 4, 32
# In instructions' worth of time.
_SECTOR_COST, _TURN_COST, _ATOMIC_TURN_COST = 4, 2, 8
_RANDOM_TURNS = 3  # of a warp's accesses to banks that chance has chosen
_LEAST_WASTE = 2  # that is worth a hint

_SPREAD_HINT = "let get_global_id(0) step through neighbouring elements, or pass the data through local memory"
_BANK_HINT = "add one element to the length of the array's rows, so that a column lies in different banks"
_ATOMIC_HINT = "combine the values first, with sub_group_reduce_add or the like, and let one work-item do the atomic"


@dataclass(frozen=True)
class Verdict:
    cost: float
    text: str
    hint: str = ""


def judge_global(samples: Sequence[Lanes | None], size: int) -> Verdict:
    """Each sample has the addresses of a warp, for another guess at the sizes that are not given."""
    if not (lanes := samples[0]):
        return Verdict(WARP_SIZE * _SECTOR_COST, f"the data decide: up to {WARP_SIZE} sectors for a warp")
    if len(set(lanes)) == 1:
        return Verdict(_SECTOR_COST, "one address for a warp")
    start = min(lanes)
    touched = {at - start + byte for at in lanes for byte in range(size)}
    sectors, needed = len({at // _SECTOR_BYTES for at in touched}), -(-len(touched) // _SECTOR_BYTES)
    if sectors == needed:
        return Verdict(sectors * _SECTOR_COST, "coalesced")
    if len(set(lanes)) == sectors <= WARP_SIZE // 8:
        return Verdict(sectors * _SECTOR_COST, f"{sectors} addresses for a warp")
    text = f"not coalesced: a warp moves {sectors} sectors, where {needed} would hold its data"
    return Verdict(sectors * _SECTOR_COST, text, _SPREAD_HINT * (sectors >= _LEAST_WASTE * needed))


def judge_local(samples: Sequence[Lanes | None], size: int) -> Verdict:
    if not all(samples):
        return Verdict(_RANDOM_TURNS * _TURN_COST, "the data decide on bank conflicts")
    ways = [_conflict(lanes, size) for lanes in samples if lanes]
    if max(ways) == 1:
        return Verdict(_TURN_COST, "no bank conflict")
    if len(set(ways)) > 1:
        return Verdict(max(ways) * _TURN_COST, f"bank conflict of up to {max(ways)} ways, as sizes decide", _BANK_HINT)
    return Verdict(ways[0] * _TURN_COST, f"{ways[0]}-way bank conflict", _BANK_HINT)


def judge_atomic(samples: Sequence[Lanes | None], ordinary: Verdict) -> Verdict:
    if not (lanes := samples[0]):
        return Verdict(ordinary.cost + _ATOMIC_TURN_COST, "the data decide: work-items with one address take turns")
    if (turns := max(Counter(lanes).values())) == 1:
        return ordinary
    return Verdict(turns * _ATOMIC_TURN_COST, f"up to {turns} work-items of a warp share an address", _ATOMIC_HINT)


def _conflict(lanes: Lanes, size: int) -> int:
    """Lanes are served in batches that ask for as many bytes as all the banks have. One word serves many lanes."""
    batch = max(_BANKS * _BANK_BYTES // max(size, _BANK_BYTES), 1)
    worst = 1
    for first in range(0, len(lanes), batch):
        words = {(at + byte) // _BANK_BYTES for at in lanes[first : first + batch] for byte in range(size)}
        worst = max(worst, *Counter(word % _BANKS for word in words).values())
    return worst

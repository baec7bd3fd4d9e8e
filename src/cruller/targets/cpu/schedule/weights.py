"""The cost model's numbers that no instruction can be timed for. They were fitted to the kernels of `make bench`.

Those that are times are in cycles.
"""

from cruller.records import dataclass
from cruller.targets.cpu.processor import Processor


@dataclass(frozen=True)
class TileWeights:
    """Those that depend on how many registers there are, and on what masks cost."""

    reserved_registers: float = 3  # for temporaries
    spill: float = 0.8  # the store of a value that finds no register
    reload: float = 0.8  # and each load of it
    # A tile of N vectors takes N to this power times as long for each, where its items may disagree in a loop.
    divergent_power: float = 0.15
    leftover_vectors: float = 1.3  # what whole tiles leave over runs under masks


_WITH_16_REGISTERS = TileWeights(reserved_registers=4, spill=1.6, reload=1.3, divergent_power=0.1, leftover_vectors=2.5)


def for_tiles(processor: Processor) -> TileWeights:
    return _WITH_16_REGISTERS if processor.is_x86 and not processor.has_avx512 else TileWeights()


# Loops
DEEPEST_LOOP = 3  # those inside it whose count is not known are taken to run once
OVERHEAD = 2  # of a tile, or of an iteration
SCALAR_OVERHEAD = 1  # of an item, or of an iteration
RARE_SHARE = 0.02  # how often a block runs that the library marks as rare
UNEVEN_LANES = 1.7  # how much longer the slowest lane iterates than the average one, where data end a loop
MOST_UNEVEN_LOOPS = 2  # around one block, for which that multiplies
DIVERGENT_LATCH = 2  # for each column: the test whether any lane goes on
MOST_RECURRENCES = 8  # phis of a loop whose chains of latencies are followed

# Overlap
OVERLAPPED = 50  # cycles' worth of instructions that the CPU runs side by side by itself
SCALAR_RECURRENCE_SHARE = 0.8  # of a recurrence in vectors, that scalar code has
SEARCH_RECURRENCE_SHARE = 0.45  # where that waits for gathers: a load is far quicker, and branches are predicted

# Control
UNIFORM_BRANCH, DIVERGENT_BRANCH = 0.3, 1.5
MISPREDICTED_BRANCH = 25  # in an iteration of scalar code that branches on its data: what it delays is counted too
BLEND = 0.5  # a phi where lanes have come different ways
VOTE, VOTE_LATENCY = 1, 3
CALL = 20  # for each item, and its latency
CONVERGENT_POWER = 0.03  # in place of `divergent_power` for other code: it keeps tiles small where nothing is gained

# Registers
MASK_REGISTERS = 4  # vectors of a tile whose masks fit in AVX-512's seven
MASK_SPILL = 3
LANE_BYTES = 4  # that a mask or an address takes
# What is left of the work and of the values where a tile is a whole row, so that local ids are constants.
FOLDED_SHARE, FOLDED_SHARE_WITH_MASKS = 0.8, 0.5

# Arithmetic
AFFINE_OPERATION = 0.2  # on a value that stays one scalar
OWN_VECTOR_OPERATION = 0.6  # for each register of an item's own vector type
OWN_VECTOR_ELEMENT = 0.7  # taking one out, or putting one in
OWN_LOOP_EFFICIENCY = 0.5  # of vectors along an item's own loop, which has tests before it and a rest after it
FURTHER_LANE = 0.1  # of a scalar access, for each lane after the first

# Memory, for each register
STRIDED_ACCESS, NEAR_ACCESS, TESTED_ACCESS = 2.5, 4, 2
MOST_CHEAP_FIELDS = 4  # of a record. More need further rounds of shuffles:
WIDE_FIELD_SHUFFLES, NARROW_FIELD_SHUFFLES = 1.5, 3
TRANSPOSED_ACCESS, TRANSPOSED_LATENCY = 3, 12
TRANSPOSED_SHARE = 0.5  # of one row's gather, for all the rows that are transposed together
LANE_BY_LANE = 4  # getting at the lanes, before each one's own cost
FAILED_EXCHANGES = 2  # attempts, where lanes exchange at one address
# In plain gathers: records of this many fields move whole, and are transposed.
LEAST_RECORD_FIELDS, RECORD, RECORD_FIELD, SCATTER = 3, 1.2, 0.25, 1.4
# The CPU's prefetcher follows one run of memory in each page, and not many pages: what further rows add to the time.
SHORT_ROWS, LONG_ROWS = 0.5, 0.03
ROWS_IN_A_SET = 4  # of the first level, that stay there from their loads to their stores
# Data of this part of the size at which outputs are streamed no longer stay in the last level of the cache.
UNCACHED_SHARE = 2 / 3

# Choices
OTHER_DIMENSION = 1.3  # authors lay their data out for dimension 0
LANES_MUST_TAKE = 0.8  # of the time in an item's own vectors, which compile sooner
THREADS_BEFORE_LANES = 4  # the driver shares a few items among about this many threads before it fills vectors
UNKNOWN_SIZE = 1024

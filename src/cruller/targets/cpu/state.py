"""What the CPU's passes work on."""

from cruller.analysis.accesses import Accesses
from cruller.analysis.guards import Guard
from cruller.builtins.traits import Traits
from cruller.ir.values import Function
from cruller.kernel.areas import Areas
from cruller.kernel.prepare import Kernel
from cruller.kernel.request import Machine, Request
from cruller.opencl.abi import LOCK_STEP_ITEMS, MAX_GROUP_PRIVATE_BYTES, CodeInfo, VariantFlag
from cruller.passes import portable
from cruller.passes.barriers.split import Regions
from cruller.passes.barriers.turns import Cut
from cruller.passes.forms import Form
from cruller.passes.llvm import Tuning
from cruller.passes.lower import calls
from cruller.passes.optimize.defer_atomics import Table
from cruller.passes.vectorize import analyse
from cruller.passes.vectorize.bundles import Tile
from cruller.records import dataclass, field, replace
from cruller.targets.cpu.processor import Processor
from cruller.targets.cpu.schedule.schedule import Schedule, Step, TileSize, read_schedule

_GENERAL_TUNING = Tuning(speculates_costly=False, reorders=True)
_HOT_TUNING = replace(_GENERAL_TUNING, unrolled_size=1000)
_WARM_STEPS = (  # those that copy no region
    *(Step.MERGE_GROUPS, Step.DEFER_ATOMICS, Step.SELECT_ELEMENTS, Step.SHARE_SUBEXPRESSIONS),
    *(Step.UNROLL_ROWS, Step.MERGE_ACCESSES, Step.PACK_FIELDS, Step.CLIP_TO_GUARDS, Step.UNPACK_SHORT_ROWS),
)
_LANE_BYTES = 4
_HUGE_PRIVATE_BYTES = MAX_GROUP_PRIVATE_BYTES // 256  # 128 copies take half of a group's limit


@dataclass(frozen=True)
class Layout:
    """How items lie in lanes. All regions of a kernel share it."""

    width: int
    reason: str
    order: tuple[int, ...] = (0, 1, 2)  # the dimension of the lanes, that of the rows, and the third
    sizes: tuple[int, ...] = (0, 0, 0)  # a group's, in that order; zeros where they are not known
    is_flat: bool = False  # the group is one row


@dataclass(frozen=True)
class Body:
    """A region's code for one kind of tile."""

    tile: Tile
    accesses: Accesses


@dataclass(frozen=True)
class Estimate:
    tile: Tile | None  # None: one item at a time
    time: float  # for the items of one vector


@dataclass
class RegionPlan:
    """How one region runs."""

    anywhere: Function
    usual: Function  # the same function, or a copy that declines the tiles at the edges
    periods: dict[int, int] = field(default_factory=dict)  # as in a `Speculation`
    tile: Tile | None = None  # None: one item at a time
    reason: str = ""  # for that
    estimates: list[Estimate] = field(default_factory=list)  # the best first, if the cost model was asked
    unmasks_whole_vectors: bool = False  # they get code of their own, also where the tile is one vector
    unpacks_short_rows: bool = False  # a row of very few items runs one item at a time
    guards: list[Guard] = field(default_factory=list)  # the loops over the items leave out those that fail them
    tiled: list[Body] = field(default_factory=list)  # for whole tiles: each is tried if the one before it declines
    single: Body | None = None  # for the vectors that they leave

    @property
    def declines(self) -> bool:
        return self.usual is not self.anywhere


@dataclass(frozen=True)
class OwnVectors:
    """A kernel as it was before it was made scalar, in case its own vector types or loops prove better than lanes."""

    text: str  # of its module
    areas: Areas
    forms: Form
    time: float  # of one item
    reason: str


@dataclass(frozen=True)
class Effort:
    """What optimised code would have to be made of, and whether quick code can be trusted to end soon."""

    instructions: int = 0
    has_open_loops: bool = False


class CpuKernel(Kernel):
    layout: Layout  # until its dimension is chosen, only its width counts
    regions: Regions
    info: CodeInfo
    llvm_passes: tuple[str, ...]  # LLVM's, before it generates code

    def __init__(self, request: Request, machine: Machine, skipped: frozenset[str] = frozenset()) -> None:
        self.processor = cpu = Processor(machine)
        is_hot, is_wide = (bool(request.variant.flags & flag) for flag in (VariantFlag.HOT, VariantFlag.WIDE))
        sub_group_size = request.signature.cpu_sub_group_size
        traits = Traits(cpu.has_fma, False, cpu.estimate_bits, sub_group_size, request.relaxed_math, is_wide)
        tuning = _HOT_TUNING if is_hot else _GENERAL_TUNING
        super().__init__(request, traits, tuning, portable.TRIPLE, portable.LAYOUT)
        asked = read_schedule(request.schedule)
        self.asked = replace(asked, width=asked.width or request.width or None)
        general = () if self.asked.width else (Step.UNPACK_SHORT_ROWS,)
        usual = Step if is_hot else _WARM_STEPS if self.is_warm else general
        self.steps = frozenset(step for step in (usual if asked.steps is None else asked.steps) if step not in skipped)
        self.areas = Areas()
        self.tables: list[Table] = []
        self.needs_arena = False  # for all private memory, as a generic pointer's address must tell its space
        self.own_vectors: OwnVectors | None = None
        self.array_copies = 0  # of private arrays, where only the items of one tile have them
        self.plans: list[RegionPlan] = []  # from the split into regions until their code is emitted
        self.is_emitted = False
        self.merges_groups = False
        self.loops_in_lanes = 0  # of a work-item that runs alone
        self.effort = Effort()  # for quick code

    @property
    def functions(self) -> list[Function]:
        if self.is_emitted or not self.plans:
            return [self.function]
        return list(dict.fromkeys(each for plan in self.plans for each in (plan.anywhere, plan.usual)))

    def set_regions(self, functions: list[Function]) -> None:
        """Those that LLVM has made of `functions`, in that order."""
        twins = dict(zip(self.functions, functions, strict=True))
        for plan in self.plans:
            plan.anywhere, plan.usual = twins[plan.anywhere], twins[plan.usual]
        self.function = functions[0]

    @property
    def is_quick(self) -> bool:
        """Items that keep step would be cut into many regions at width 1, which is not quick."""
        is_allowed = self.variant.flags & VariantFlag.QUICK and self.asked == Schedule()
        return bool(is_allowed) and not self.fixed_width

    @property
    def keeps_groups(self) -> bool:
        return self.facts.can_see_groups and not self.merges_groups

    @property
    def has_huge_arrays(self) -> bool:
        """A copy for each lane could fail a launch that runs in the kernel's first code."""
        return self.signature.private_bytes > _HUGE_PRIVATE_BYTES

    @property
    def is_warm(self) -> bool:
        return bool(self.variant.flags & VariantFlag.WARM)

    def staying_functions(self) -> set[Function]:
        module, request = self.module, self.request
        if self.variant.checks and not self.is_quick:  # the checker's own helpers are meant to be inlined
            return set()
        budget = calls.LEAST_BUDGET if request.few_copies else calls.USUAL_BUDGET
        if self.sharing.may_wait or self.sharing.relies_on_lock_step:
            return calls.staying_beside_waits(module, budget)
        if self.is_quick:
            return set(module.functions) - calls.must_be_inlined(module)
        return calls.inlined_sizes(module, budget)[1]

    @property
    def callees(self) -> list[Function]:
        """The functions that stay calls."""
        own = set(self.functions)
        return [each for each in self.module.functions if each not in own]

    @property
    def in_lanes(self) -> bool:
        return self.layout.width > 1

    @property
    def native_width(self) -> int:
        return self.processor.vector_bytes // _LANE_BYTES

    @property
    def fixed_width(self) -> int:
        """The items that must run together as one vector, or 0."""
        if self.facts.has_sub_groups:
            return self.traits.sub_group_size
        return LOCK_STEP_ITEMS if self.sharing.relies_on_lock_step else 0

    @property
    def emulates_lock_step(self) -> bool:
        return self.sharing.relies_on_lock_step and self.layout.width < LOCK_STEP_ITEMS

    @property
    def cuts(self) -> list[Cut]:
        """The kinds at which its code is split into regions."""
        needless = {Cut.LOCK_STEP: not self.emulates_lock_step, Cut.SUB_GROUP_BARRIER: self.in_lanes}
        return [kind for kind in Cut if not needless.get(kind)]

    @property
    def extent(self) -> tuple[int, ...]:
        """Of a group or, where the driver chooses the groups, of the launch. Zeros where it is not known."""
        return next(filter(any, (self.local_size, self.global_size)), tuple(self.variant.usual_size))

    @property
    def schedule(self) -> Schedule:
        """With nothing open, once the tiles are chosen."""
        if not self.in_lanes:
            return Schedule(1, steps=self.steps)
        tiles = tuple(plan.tile and TileSize(plan.tile.columns, plan.tile.rows) for plan in self.plans)
        return Schedule(self.layout.width, self.layout.order[0], tiles, self.steps)

    def analyse(self, function: Function, tile: Tile) -> Accesses:
        return analyse(function, self.layout.order, tile, self.layout.sizes[0])

"""One access to memory, as the passes that guard it see it."""

from cruller.checker.instrument.segments import Origin, Segment, stored_size
from cruller.checker.instrument.spelling import required_alignment
from cruller.ir.ops import ATOMICS, Op
from cruller.ir.types import GLOBAL, LOCAL
from cruller.ir.values import Instruction
from cruller.opencl.checking import Plane
from cruller.records import dataclass


@dataclass
class Access:
    instruction: Instruction
    origin: Origin
    is_part_of_copy: bool
    is_asynchronous: bool

    def __post_init__(self) -> None:
        instruction = self.instruction
        self.size, self.alignment = stored_size(instruction.accessed_type), required_alignment(instruction)
        self.writes = instruction.op is not Op.LOAD
        self.shared: list[Segment] = [each for each in self.origin.usable if each.space in (GLOBAL, LOCAL)]
        for segment in self.origin.usable:
            segment.is_read |= instruction.op is not Op.STORE
            segment.is_written |= self.writes and segment in self.shared
        # OpenCL C 1.2 has no atomic load, and so programs read their counters and locks as `volatile`.
        if instruction.op in ATOMICS or instruction.ordering or ("volatile" in instruction.flags and not self.writes):
            self.plane = Plane.UPDATE if self.writes else Plane.ATOMIC_READ
        else:
            self.plane = Plane.WRITE if self.writes else Plane.READ

    @property
    def name(self) -> str:
        if self.instruction.op in ATOMICS:
            return "atomic operation"
        manner = "asynchronous " if self.is_asynchronous else "atomic " if self.instruction.ordering else ""
        return manner + ("write" if self.writes else "read")

"""Makes a kernel check itself. The result is as portable as clang's module, and any CPU pipeline can take it."""

from collections.abc import Mapping, Sequence
from functools import reduce

from cruller.analysis.pointers import is_memory_intrinsic
from cruller.analysis.ranges import Ranges
from cruller.check.instrument.access import Access
from cruller.check.instrument.bounds import Reach, check_bounds, guarded, position_of, proved
from cruller.check.instrument.components import narrow_vector_accesses
from cruller.check.instrument.contention import contended
from cruller.check.instrument.description import describe_to_driver
from cruller.check.instrument.flatten import flatten
from cruller.check.instrument.images import check_image_bounds, coordinates_of, image_access, used_components
from cruller.check.instrument.lowering import FITS, lower_hidden_accesses
from cruller.check.instrument.marks import leave_mark
from cruller.check.instrument.meetings import Meetings, all_meet, is_group_meeting
from cruller.check.instrument.numeric import numeric_faults
from cruller.check.instrument.origins import Origins, find_variables
from cruller.check.instrument.ownership import Ownership
from cruller.check.instrument.promises import Promises
from cruller.check.instrument.races import Races
from cruller.check.instrument.runtime import Runtime, rarely
from cruller.check.instrument.segments import UNSET, Declaration, Segments
from cruller.check.instrument.spelling import may_lower_alignment
from cruller.check.instrument.unset_memory import (
    UnsetMemory,
    assume_inputs_set,
    double_private_variables,
    is_always_set,
)
from cruller.check.instrument.unset_values import Shadows, any_bit, is_clear
from cruller.frontend.signature import Signature
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE, Integer, integer, zero
from cruller.ir.dominators import reverse_postorder
from cruller.ir.ops import ACCESSES, DIVISIONS, Op
from cruller.ir.parser import ModuleSource
from cruller.ir.types import I64, LOCAL, VOID
from cruller.ir.values import Function, Instruction, Value
from cruller.opencl.abi import Variant
from cruller.opencl.checking import Check, KernelTrait, SiteKind
from cruller.passes.editing import calls_of
from cruller.passes.lower.variables import expand_constant_expressions

_MOST_PROVED = 20_000  # instructions


def instrument(
    text: str, signature: Signature, sources: Mapping[str, bytes], variant: Variant, arguments: bytes
) -> ModuleSource:
    """`text` is the program as clang made it, with line tables. `arguments` is the variant's argument block."""
    kernel, declarations = flatten(ModuleSource(text), signature, not may_lower_alignment(sources.values()))
    promises = Promises(kernel, signature, variant, arguments)
    _Instrumenter(kernel, signature, sources, Check(variant.checks), promises).run(declarations)
    return ModuleSource(str(kernel.module))


def _orders_others(instruction: Instruction) -> bool:
    return any(word in instruction.ordering for word in ("acq", "release", "seq_cst"))


class _Instrumenter:
    def __init__(
        self, kernel: Function, signature: Signature, sources: Mapping[str, bytes], checks: Check, promises: Promises
    ) -> None:
        self.kernel, self.signature, self.checks, self.promises = kernel, signature, checks, promises
        expand_constant_expressions(kernel)
        narrow_vector_accesses(kernel)
        self.lowered = lower_hidden_accesses(kernel)
        # A guard puts a phi in a result's place. All else refers to a stand-in, which only then learns its value.
        self.stand_ins: dict[Instruction, Instruction] = {}
        for instruction in kernel.instructions():
            if self._is_guarded(instruction) and instruction.type is not VOID:
                self.stand_ins[instruction] = Builder.after(instruction).freeze(instruction)
                instruction.replace_uses(self.stand_ins[instruction])
        self.instructions = [each for block in reverse_postorder(kernel.entry) for each in block.instructions()]
        self.runtime = Runtime(kernel, sources, checks, promises)
        self.segments = Segments(self.runtime, signature.parameters, self.instructions)
        self.races: Races | None = None
        self.shadows: Shadows | None = None
        self.origins: Origins | None = None
        self.memory: UnsetMemory | None = None
        self.reaches: dict[Instruction, Reach] = {}

    def _is_guarded(self, instruction: Instruction) -> bool:
        if instruction.op in ACCESSES:
            return instruction not in self.lowered.second_results
        return instruction.callee_name.startswith(FITS) or image_access(instruction) is not None

    def run(self, declarations: Sequence[Declaration]) -> None:
        runtime, lowered = self.runtime, self.lowered
        self.segments.follow_pointers()
        accesses = [
            Access(each, self.segments[each.address], each in lowered.parts_of_copies, each in lowered.asynchronous)
            for each in self.instructions
            if each.op in ACCESSES and self._is_guarded(each)
        ]
        others = [each for each in self.instructions if each.op not in ACCESSES]
        has_meetings = any(map(is_group_meeting, others))
        has_sub_groups = bool(calls_of(self.kernel.module, intrinsics.SUB_GROUP_BARRIER))
        grouped = has_meetings or has_sub_groups or any(each.space == LOCAL for each in self.segments.all)
        if Check.RACE in self.checks:
            self.races = Races(runtime, accesses, grouped, has_sub_groups)
        self._prove(accesses, others)
        meet = has_meetings and Check.BARRIER in self.checks and all_meet(self.kernel, self.instructions)
        meetings = Meetings(runtime, self.signature.cpu_sub_group_size, meet)
        if Check.UNINITIALIZED in self.checks:
            self._follow_unset(accesses, declarations)
        for instruction in others if Check.NUMERIC in self.checks else ():
            self._check_number(instruction)
        for access in accesses:
            self._guard_access(access)
        meetings.check(filter(self._instrument_other, others), lowered.own_barriers, has_meetings)
        self._remove_stand_ins()
        traits = KernelTrait.GROUPED * grouped | KernelTrait.TRACES * self.segments.traces
        traits |= KernelTrait.FOLLOWS_UNSET * (self.shadows is not None)
        traits |= KernelTrait.SYNCHRONIZES * bool(self.races and self.races.acquirers)
        traits |= KernelTrait.SIGNALS * any(map(_orders_others, self.kernel.instructions()))
        describe_to_driver(runtime, self.segments.all, self.races, KernelTrait(traits))

    @property
    def _buffers_are_apart(self) -> bool:
        return (self.promises.buffers_are_apart or Check.APART in self.checks) and not self.segments.traces

    def _prove(self, accesses: list[Access], others: list[Instruction]) -> None:
        """Finds what each access needs to be tested for. Nothing may have changed the kernel's control flow yet."""
        for each in (each for each in accesses if not each.is_part_of_copy):
            uses = each.instruction.op is not Op.STORE, each.writes
            self.reaches[each.instruction] = Reach(
                each.name, each.origin, integer(I64, each.size), each.alignment, *uses
            )
        for call in (each for each in others if each.callee_name.startswith(FITS)):
            pointer, size, alignment, is_written = call.arguments
            assert isinstance(alignment, Integer)
            name, writes = "write" if is_written is TRUE else "read", is_written is TRUE
            self.reaches[call] = Reach(name, self.segments[pointer], size, alignment.value, not writes, writes)
        ownership = None
        if not self.promises.is_quick and len(self.instructions) <= _MOST_PROVED:
            ranges = Ranges(self.kernel, self.promises.range_of)
            self.reaches = {at: proved(reach, ranges, at) for at, reach in self.reaches.items()}
            ownership = Ownership(ranges, self.promises)
        if self.races:
            self.races.watch_only(contended(self.kernel, accesses, ownership, self._buffers_are_apart), accesses)

    def _follow_unset(self, accesses: list[Access], declarations: Sequence[Declaration]) -> None:
        variables = find_variables(self.runtime, self.segments, declarations)
        if self.promises.inputs_are_set:
            assume_inputs_set(self.segments, bool(variables), self._buffers_are_apart)
        tracked = (each for each in accesses if each.instruction in self.stand_ins and not is_always_set(each.origin))
        loads = {self.stand_ins[each.instruction]: each.origin for each in tracked}
        self.shadows = Shadows(loads, self.lowered.second_results)
        self.shadows.propagate(self.instructions)
        self.origins = Origins(self.runtime, self.shadows, variables, loads)
        self.memory = UnsetMemory(self.runtime, self.segments, self.shadows, self.origins, accesses)
        double_private_variables(self.segments)

    def _require_set(self, value: Value, at: Instruction, use: str) -> Value:
        """Gives whether it is unset."""
        return self._report_unset(value, self.shadows[value], at, use) if self.shadows else FALSE

    def _report_unset(self, value: Value, shadow: Value, at: Instruction, use: str) -> Value:
        build = Builder.before(at)
        is_unset = any_bit(build, shadow)
        if self.origins and is_unset is not FALSE:
            with rarely(build, is_unset):
                site = self.runtime.site(SiteKind.UNSET_USE, at, use=use)
                self.runtime.call(build, site, self.origins.of(build, value))
        return is_unset

    def _check_address(self, pointer: Value, at: Instruction) -> Value:
        reach = self.reaches[at]
        is_unset = self._require_set(pointer, at, f"the address of this {reach.name}")
        return check_bounds(self.runtime, at, reach, is_unset)

    def _guard_access(self, access: Access) -> None:
        instruction, runtime = access.instruction, self.runtime
        fits = TRUE if access.is_part_of_copy else self._check_address(instruction.address, instruction)
        build, races = Builder.before(instruction), self.races if self.races and self.races.watches(access) else None
        with guarded(build, fits) as results:
            position = position_of(runtime, build, access.origin)
            leave_mark(runtime, build, access, position)
            shadow = self.memory.follow(build, access, position) if self.memory else None
            old = races.old_contents(build, access) if races else None
            if self.races:
                self.races.before_access(build, access)
            result = build.insert(instruction.copy())
            if self.races:
                self.races.after_access(build, access)
            if races:
                races.check(build, access, result, position, old)
            if stand_in := self.stand_ins.get(instruction):
                results[stand_in] = result
                if shadow and self.shadows:
                    results[self.shadows.placeholders[stand_in]] = shadow
        instruction.erase()

    def _instrument_other(self, instruction: Instruction) -> bool:
        """Gives whether the instruction is still there."""
        op, name, build = instruction.op, instruction.callee_name, Builder.before(instruction)
        is_choice = op is Op.SELECT and instruction.name.startswith("cond")  # clang's `?:` between constants
        if is_choice or (op in (Op.BR, Op.SWITCH) and len(instruction.operands) > 1):
            self._require_set(instruction.operands[0], instruction, "this branch")
        elif op in DIVISIONS and Check.ARITHMETIC in self.checks:
            divisor = instruction.operands[1]
            if not (isinstance(divisor, Integer) and divisor.value):
                is_zero = any_bit(build, build.is_zero(divisor))
                if self.shadows:  # an unset divisor is 0 here, but need not be anywhere else
                    is_zero = build.and_(is_zero, build.not_(any_bit(build, self.shadows[divisor])))
                self.runtime.report_if(build, is_zero, instruction, "division-by-zero", "integer division by zero")
        elif op in (Op.EXTRACTELEMENT, Op.INSERTELEMENT) and not isinstance(instruction.operands[-1], Integer):
            self._check_subscript(instruction)
        elif name == intrinsics.BARRIER and self.races:
            self.races.pass_barrier(Builder.after(instruction), instruction.arguments[0])
            self.races.pass_meeting(Builder.after(instruction))
        elif self.races and is_group_meeting(instruction):
            self.races.pass_meeting(Builder.after(instruction))
        elif name == intrinsics.SUB_GROUP_BARRIER and self.races:
            self.races.pass_sub_group_barrier(build)
        elif is_memory_intrinsic(instruction) and self.memory:
            self.memory.follow_private_fill(instruction)
        elif name.startswith(FITS):
            instruction.replace_with(self._check_address(instruction.operands[0], instruction))
            return False
        elif overload := image_access(instruction):
            if self.shadows and not is_clear(shadow := self.shadows[coordinates_of(instruction, overload)]):
                used = reduce(build.or_, used_components(build, shadow, overload))
                self._report_unset(
                    coordinates_of(instruction, overload), used, instruction, "the coordinate of this access"
                )
            fits = check_image_bounds(self.runtime, instruction, overload, self.signature.parameters)
            with guarded(build, fits) as results:
                result = build.insert(instruction.copy())
                if instruction in self.stand_ins:
                    results[self.stand_ins[instruction]] = result
            instruction.erase()
            return False
        return True

    def _check_subscript(self, at: Instruction) -> None:
        build, lanes = Builder.before(at), at.operands[0].type.lanes
        is_outside = build.compare("uge", build.resize(at.operands[-1], I64), lanes)
        self.runtime.report_if(build, is_outside, at, "out-of-bounds", f"subscript outside a vector of {lanes}")

    def _check_number(self, instruction: Instruction) -> None:
        build = Builder.after(instruction) if instruction.next else Builder.before(instruction)
        for happens, kind, message in list(numeric_faults(build, instruction)):
            for operand in instruction.operands if self.shadows else ():
                if self.shadows and not is_clear(shadow := self.shadows[operand]):  # it is 0 here, and not elsewhere
                    happens = build.and_(happens, build.not_(any_bit(build, shadow)))
            self.runtime.report_if(build, happens, instruction, kind, message)

    def _remove_stand_ins(self) -> None:
        for stand_in in (*self.stand_ins.values(), *(self.shadows.placeholders.values() if self.shadows else ())):
            stand_in.replace_with(stand_in.operands[0])
        module = self.kernel.module
        for unset in calls_of(module, UNSET):
            for fill in [user for user in unset.users if is_memory_intrinsic(user)]:
                fill.erase()
            unset.replace_with(zero(unset.type))
        for function in module.declarations:
            if not function.users:
                module.remove(function)

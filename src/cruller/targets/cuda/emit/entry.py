"""Builds the PTX kernel: it works out its ids from the hardware's registers, and calls the item function.

@item(ptr %out, i32 %id)    =>    kernel @cruller_entry(ptr %0, Launch, GridPart) {
                                                      call @item(%0, ctaid.x * ntid.x + tid.x) }
"""

import ctypes
import itertools

from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.intrinsics import DEVICE_SCOPE
from cruller.ir.ops import Op
from cruller.ir.types import GLOBAL, I8, I32, I64, LOCAL, POINTER, VOID, Type, array_type, int_type, pointer_type
from cruller.ir.values import Argument, Value, Variable
from cruller.kernel import inputs
from cruller.kernel.inputs import GlobalId, KernelArgument
from cruller.opencl.abi import (
    ARENA_ALIGNMENT,
    ENTRY_SYMBOL,
    GPU_GROUP_SIZE,
    GPU_GROUPLESS_THREADS,
    ArgumentKind,
    GridPart,
    Launch,
    VariantFlag,
)
from cruller.passes.forms import Form
from cruller.passes.runner import as_pass
from cruller.targets.cuda.gpu import MAX_GRID, PARAMETER_ALIGNMENT
from cruller.targets.cuda.state import GpuKernel

BUFFERS = (ArgumentKind.GLOBAL, ArgumentKind.CONSTANT)
# Their fields in `Launch`.
_SIZES = {
    inputs.EnqueuedLocalSize: "local_size",
    inputs.GlobalSize: "global_size",
    inputs.GlobalOffset: "global_offset",
    inputs.GroupCount: "group_count",
}


@as_pass(requires=Form.INPUTS, breaks=~Form.LINKED)
def emit_entry(kernel: GpuKernel) -> None:
    item, module = kernel.function, kernel.module
    for index, value in enumerate((*module.variables, *module.functions)):
        module.rename(value, f"cruller_{index}")  # PTX has no quoted names, and has words of its own
    _Entry(kernel).build_body()
    for argument in item.arguments:
        argument.attributes = [word for word in argument.attributes if word != "noalias"]
    item.linkage, item.attributes = "internal", ["convergent", "nounwind", "alwaysinline"]


class _Entry:
    def __init__(self, plan: GpuKernel) -> None:
        item = plan.function
        self.item, self.plan, self.variant, self.parameters = item, plan, plan.variant, plan.signature.parameters
        self.items, self.is_groupless = (plan.items, 1, 1), not plan.facts.can_see_groups
        self.kernel = kernel = item.module.declare(ENTRY_SYMBOL, VOID, ())
        kernel.convention, kernel.attributes = "ptx_kernel", ["convergent", "nounwind"]
        # With either, NVIDIA's compiler keeps to the registers that the largest group leaves for each thread.
        if all(plan.local_size):
            kernel.attributes.append(f'"nvvm.reqntid"="{",".join(map(str, plan.local_size))}"')
        else:
            kernel.attributes.append(
                f'"nvvm.maxntid"="{GPU_GROUPLESS_THREADS if self.is_groupless else GPU_GROUP_SIZE}"'
            )
        if plan.resident_groups:
            kernel.attributes.append(f'"nvvm.minctasm"="{plan.resident_groups}"')
        self.build = Builder(kernel.add_block())
        self.index_type = I64 if self.variant.flags & VariantFlag.WIDE else I32
        self.inputs = {each.input.index: each for each in item.arguments if isinstance(each.input, KernelArgument)}
        self.arguments = [self._add_parameter(index) for index in range(len(self.parameters))]
        self.launch, self.part = (self._add_bytes(ctypes.sizeof(each)) for each in (Launch, GridPart))
        self.shared = Variable("cruller_shared", array_type(I8, 0), None, LOCAL)
        self.shared.alignment = ARENA_ALIGNMENT
        item.module.add(self.shared)

    def _add_bytes(self, size: int, alignment: int = PARAMETER_ALIGNMENT) -> Argument:
        argument = self.kernel.add_argument(POINTER)
        argument.by_value, argument.attributes = array_type(I8, size), [f"align {alignment}"]
        return argument

    def _add_parameter(self, index: int) -> Argument:
        parameter = self.parameters[index]
        if parameter.kind in BUFFERS:
            argument = self.kernel.add_argument(pointer_type(GLOBAL))
            argument.attributes = [f"align {ARENA_ALIGNMENT}"]
            if self.plan.buffers_are_apart and self.plan.uses.unwritten_bits >> index & 1:
                argument.attributes += ["noalias", "readonly"]
            elif "noalias" in self.inputs[index].attributes:
                argument.attributes.append("noalias")
            return argument
        if parameter.kind in (ArgumentKind.VALUE, ArgumentKind.IMAGE):
            type = self.inputs[index].type
            alignment = PARAMETER_ALIGNMENT if type is POINTER else min(type.alignment, PARAMETER_ALIGNMENT)
            return self._add_bytes(parameter.size, alignment)
        return self.kernel.add_argument(int_type(8 * parameter.size))

    def build_body(self) -> None:
        build, plan = self.build, self.plan
        if plan.gpu.overlaps_launches:
            build.call_named("llvm.nvvm.griddepcontrol.wait", VOID)
        threads = [self._thread(dimension) for dimension in range(3)]
        if self.is_groupless:
            self._return_if(build.compare("uge", threads[0], self._thread_count(0)))
        elif plan.gpu.overlaps_launches:
            # Never true. NVIDIA's compiler may lift a read-only load above the wait, but not above a branch.
            self._return_if(build.is_zero(self._field("work_dim", I32)))
        others = {each: self._input(each) for each in self.item.arguments if not isinstance(each.input, GlobalId)}
        for places in itertools.product(*map(range, reversed(self.items))):
            ids: dict[object, Value] = {
                GlobalId(at): self._global_id(threads[at], at, places[2 - at]) for at in range(3)
            }
            values = [others.get(each) or build.resize(ids[each.input], each.type) for each in self.item.arguments]
            build.call(self.item, *values)
        if plan.signals:
            self._signal_end()
        build.ret()

    def _signal_end(self) -> None:
        """No thread waits for another: those of a warp that arrive together are counted together."""
        build, counter = self.build, self._field("counter", pointer_type(GLOBAL))
        self._return_if(build.is_zero(counter))
        build.emit(Op.FENCE, VOID).ordering = f"{DEVICE_SCOPE} acq_rel"
        lanes = build.call_named("llvm.nvvm.activemask", I32)
        build.call_named("llvm.nvvm.bar.warp.sync", VOID, lanes)
        lower_lanes = build.and_(lanes, build.call_named("llvm.nvvm.read.ptx.sreg.lanemask.lt", I32))
        self._return_if(build.compare("ne", lower_lanes, 0))
        count, goal = build.intrinsic("ctpop", lanes), self._field("goal", I32)
        total = build.add(build.atomic("add", counter, count, f"{DEVICE_SCOPE} monotonic"), count)
        self._return_if(build.compare("ne", total, goal))
        build.store(goal, self._field("signal", pointer_type(GLOBAL))).ordering = "monotonic"

    def _return_if(self, condition: Value) -> None:
        with self.build.if_then(condition):
            self.build.ret()

    def _register(self, name: str, dimension: int) -> Value:
        register = self.build.call_named(f"llvm.nvvm.read.ptx.sreg.{name}.{'xyz'[dimension]}", I32)
        size, local = self.variant.global_size[dimension], self.plan.local_size[dimension]
        if name == "ctaid" and size and local:
            register.result_attributes = (f"range(i32 0, {min(size // local, MAX_GRID[dimension])})",)
        return self.build.resize(register, self.index_type)

    def _field(self, name: str, type: Type, dimension: int = 0) -> Value:
        record, layout = (self.part, GridPart) if hasattr(GridPart, name) else (self.launch, Launch)
        return self.build.load(type, self.build.offset(record, getattr(layout, name).offset + 8 * dimension))

    def _start(self, name: str, dimension: int) -> Value:
        """A field of the GridPart, which is zero where the launch cannot be cut along this dimension."""
        size, is_narrow = self.variant.global_size[dimension], self.index_type is I32
        fits = 0 < size <= MAX_GRID[dimension] or (dimension == 0 and is_narrow)
        is_even = self.plan.local_size[dimension] or (self.is_groupless and dimension == 0)
        return integer(self.index_type, 0) if fits and is_even else self._field(name, self.index_type, dimension)

    def _local_size(self, dimension: int) -> Value:
        known = self.plan.local_size[dimension]
        return integer(self.index_type, known) if known else self._register("ntid", dimension)

    def _thread(self, dimension: int) -> Value:
        build = self.build
        first = build.mul(self._register("ctaid", dimension), self._local_size(dimension), "nuw", "nsw")
        within_part = build.add(first, self._register("tid", dimension), "nuw", "nsw")
        return build.add(within_part, self._start("first_thread", dimension), "nuw")

    def _thread_count(self, dimension: int) -> Value:
        if size := self.variant.global_size[dimension]:
            return integer(self.index_type, size // self.items[dimension])
        return self._field("global_size", self.index_type, dimension)

    def _global_id(self, thread: Value, dimension: int, place: int) -> Value:
        build, count = self.build, self.items[dimension]
        if self.plan.are_adjacent:
            index = build.add(build.mul(thread, count, "nuw"), place, "nuw")
        else:
            index = build.add(thread, place * (self.variant.global_size[dimension] // count), "nuw")
        if not self.variant.flags & VariantFlag.NO_OFFSET:
            index = build.add(index, self._field("global_offset", self.index_type, dimension), "nuw")
        return index

    def _input(self, wanted: Argument) -> Value:
        build, type = self.build, wanted.type
        match wanted.input:
            case KernelArgument(index):
                return self._argument(index, type)
            case inputs.LocalVariable(offset):
                return build.offset(self.shared, offset)
            case inputs.ProgramVariable(offset):
                return build.offset(self._field("variables", type), offset)
            case inputs.LocalId(d):
                return build.resize(self._register("tid", d), type)
            case inputs.LocalSize(d):
                return build.resize(self._local_size(d), type)
            case inputs.GroupId(d):
                return build.resize(build.add(self._register("ctaid", d), self._start("first_group", d), "nuw"), type)
            case inputs.Query(d) as query:
                return self._field(_SIZES[query.__class__], type, d)
            case inputs.LaunchField() as field:
                return self._field(field.value, type)
        raise LookupError(f"a GPU has no {wanted.input}")

    def _argument(self, index: int, type: Type) -> Value:
        build, parameter, given = self.build, self.parameters[index], self.arguments[index]
        if parameter.kind is ArgumentKind.LOCAL:
            offset = build.and_(build.resize(given, I32), (1 << 24) - ARENA_ALIGNMENT)
            return build.offset(self.shared, build.resize(offset, I64))
        if not given.by_value:
            return given if parameter.kind in BUFFERS else build.resize(given, type)
        if type is POINTER:
            self.inputs[index].attributes = []
            return given
        return build.load(type, given, min(type.alignment, PARAMETER_ALIGNMENT))

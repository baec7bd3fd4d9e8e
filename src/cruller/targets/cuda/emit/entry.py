"""Builds the PTX kernel: it works out its ids from the hardware's registers, and calls the item function.

@item(ptr %out, i32 %id)    =>    kernel @cruller_entry(ptr %0, Launch, GridPart) {
                                                      call @item(%0, ctaid.x * ntid.x + tid.x) }
"""

import ctypes

from cruller.ir.builder import Builder
from cruller.ir.intrinsics import DEVICE_SCOPE
from cruller.ir.ops import Op
from cruller.ir.types import GLOBAL, I8, I32, I64, LOCAL, POINTER, VOID, Type, array_type, int_type, pointer_type
from cruller.ir.values import Argument, Value, Variable
from cruller.kernel import inputs
from cruller.kernel.inputs import KernelArgument
from cruller.opencl.abi import (
    ARENA_ALIGNMENT,
    ENTRY_SYMBOL,
    GPU_GROUP_SIZE,
    GPU_WIDEST_ACCESS,
    ArgumentKind,
    GridPart,
    Launch,
    VariantFlag,
)
from cruller.passes.forms import Form
from cruller.passes.runner import as_pass
from cruller.targets.cuda.emit.ids import Ids
from cruller.targets.cuda.emit.line_tables import start_lines
from cruller.targets.cuda.gpu import PARAMETER_ALIGNMENT
from cruller.targets.cuda.state import GpuKernel
from cruller.targets.gpu.ids import return_if

BUFFERS = (ArgumentKind.GLOBAL, ArgumentKind.CONSTANT)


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
        self.kernel = kernel = item.module.declare(ENTRY_SYMBOL, VOID, ())
        kernel.convention, kernel.attributes = "ptx_kernel", ["convergent", "nounwind"]
        # With either, NVIDIA's compiler keeps to the registers that the largest group leaves for each thread.
        if all(plan.block):
            kernel.attributes.append(f'"nvvm.reqntid"="{",".join(map(str, plan.block))}"')
        else:
            kernel.attributes.append(f'"nvvm.maxntid"="{plan.block_threads or GPU_GROUP_SIZE}"')
        if plan.schedule.resident:
            kernel.attributes.append(f'"nvvm.minctasm"="{plan.schedule.resident}"')
        self.build = Builder(kernel.add_block())
        self.build.location = start_lines(kernel, item)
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
            argument.attributes = [f"align {GPU_WIDEST_ACCESS}"] if self.variant.flags & VariantFlag.ALIGNED else []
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
        self.ids = Ids(plan, build, self.launch, self.part)
        if plan.facts.can_see_groups and plan.gpu.overlaps_launches:
            # Never true. NVIDIA's compiler may lift a read-only load above the wait, but not above a branch.
            return_if(build, build.is_zero(self.ids.field("work_dim", I32)))
        build.call(self.item, *map(self._input, self.item.arguments))
        if plan.signals:
            self._signal_end()
        build.ret()

    def _signal_end(self) -> None:
        """No thread waits for another: those of a warp that arrive together are counted together."""
        build, field = self.build, self.ids.field
        return_if(build, build.is_zero(counter := field("counter", pointer_type(GLOBAL))))
        lanes = build.call_named("llvm.nvvm.activemask", I32)
        build.call_named("llvm.nvvm.bar.warp.sync", VOID, lanes)
        lower_lanes = build.and_(lanes, build.call_named("llvm.nvvm.read.ptx.sreg.lanemask.lt", I32))
        return_if(build, build.compare("ne", lower_lanes, 0))
        build.emit(Op.FENCE, VOID).ordering = f"{DEVICE_SCOPE} acq_rel"
        count, goal = build.intrinsic("ctpop", lanes), field("goal", I32)
        total = build.add(build.atomic("add", counter, count, f"{DEVICE_SCOPE} monotonic"), count)
        return_if(build, build.compare("ne", total, goal))
        build.emit(Op.FENCE, VOID).ordering = "acq_rel"  # passes all that the others have written on to the host
        build.store(goal, field("signal", pointer_type(GLOBAL))).ordering = "monotonic"

    def _input(self, wanted: Argument) -> Value:
        build, type = self.build, wanted.type
        match wanted.input:
            case KernelArgument(index):
                return self._argument(index, type)
            case inputs.LocalVariable(offset):
                return build.offset(self.shared, offset)
            case inputs.ProgramVariable(offset):
                return build.offset(self.ids.field("variables", type), offset)
            case inputs.Query() as query:
                return self.ids.answer(query, type)
            case inputs.LaunchField() as field:
                return self.ids.field(field.value, type)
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

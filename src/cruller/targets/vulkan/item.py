"""The Vulkan target's passes over the function of one work-item."""

from cruller.analysis.waiting import find_waits
from cruller.builtins.library import RUNTIME, load, source
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import integer, real
from cruller.ir.ops import Op
from cruller.ir.types import FLOAT, I64, POINTER, VOID
from cruller.ir.values import Module, Value
from cruller.opencl.abi import PrintBuffer
from cruller.passes.editing import calls_of
from cruller.passes.forms import Form
from cruller.passes.lower.make_safe import unset_fills
from cruller.passes.portable import FLATTEN
from cruller.passes.runner import as_pass
from cruller.targets.gpu.address_spaces import renumber_address_spaces
from cruller.targets.gpu.approximations import use_approximations
from cruller.targets.vulkan import calls
from cruller.targets.vulkan.state import VulkanKernel

_LEAST_DIVISOR, _MOST_DIVISOR = 2.0**-126, 2.0**126  # between them, Vulkan's division is within 2.5 ulp


@as_pass()
def adapt_calls(kernel: VulkanKernel) -> None:
    """Those of builtins, while they can still be told from what the builtins do."""

    def divide(build: Builder, x: Value, y: Value) -> Value:
        if not kernel.request.relaxed_math:
            size, scale = build.intrinsic("fabs", y), real(FLOAT, 1)
            up = build.select(build.compare("olt", size, _LEAST_DIVISOR), 2.0**24, scale)
            both = build.select(build.compare("ogt", size, _MOST_DIVISOR), 0.25, up)
            x, y = build.mul(x, both), build.mul(y, both)
        return intrinsics.call_intrinsic(build, calls.DIVIDE, FLOAT, x, y)

    def root(build: Builder, x: Value) -> Value:
        return build.call(load(kernel.module, source(RUNTIME), "library.near_sqrt_f32"), x)

    use_approximations(kernel.module, divide, root)
    kernel.relax_exchanges()


@as_pass(requires=Form.LINKED)
def adapt_to_vulkan(kernel: VulkanKernel) -> None:
    module = kernel.module
    kernel.traps = _exit_instead_of_traps(module)
    if not kernel.has_sub_groups:
        _lower_lone_lanes(module)
    module.named_metadata.pop("llvm.dbg.cu", None)  # no Vulkan driver shows lines
    for function in (*module.functions, *module.variables):
        function.metadata = ()
    for instruction in module.instructions():
        instruction.location = None
        instruction.metadata = {kind: node for kind, node in instruction.metadata.items() if kind == "llvm.loop"}
    renumber_address_spaces(module)


def _exit_instead_of_traps(module: Module) -> bool:
    """Vulkan has no trap. The driver fails the launch when it finds the mark."""
    traps = calls_of(module, "llvm.trap")
    for trap in traps:
        build = Builder.before(trap)
        buffer = intrinsics.launch_pointer(build, intrinsics.PRINT_BUFFER)
        build.store(integer(I64, 1), build.offset(buffer, PrintBuffer.has_trapped.offset))
        build.call_named(calls.EXIT, VOID).attributes = ("noreturn", "nounwind", "cold")
        trap.erase()
    return bool(traps)


def _lower_lone_lanes(module: Module) -> None:
    for call in calls_of(module, intrinsics.SUB_GROUP_PREFIX):
        if call.type is VOID:
            call.erase()
        else:
            value = call.arguments[0]
            call.replace_with(Builder.before(call).cast(Op.ZEXT, value, call.type))


def inline_everything(kernel: VulkanKernel) -> None:
    """Vulkan's drivers would do it anyway."""
    for function in kernel.module.functions:
        if function is not kernel.function:
            function.attributes = [word for word in function.attributes if word != "noinline"] + ["alwaysinline"]
            function.linkage = "internal"


@as_pass(when=lambda kernel: kernel.sharing.may_wait)
def keep_waits_whole(kernel: VulkanKernel) -> None:
    """A thread that took a lock in a first round of its own would be held back until the others had left the loop."""
    inline_everything(kernel)
    kernel.run_llvm_to_loops(FLATTEN)
    for wait in find_waits(kernel.function):
        call = Builder.at_start(wait.loop.header).call_named(calls.KEEP, VOID)
        call.attributes = ("convergent", "noduplicate", "nounwind", "memory(inaccessiblemem: readwrite)")


@as_pass(gives=Form.INLINED)
def optimize_item(kernel: VulkanKernel) -> None:
    inline_everything(kernel)
    kernel.run_llvm(["always_inliner", "sroa", "O3"])
    for fill in unset_fills(kernel.module):
        build = Builder.before(fill)
        call = build.call_named(calls.TOUCH, VOID, build.cast(Op.ADDRSPACECAST, fill.operands[0], POINTER))
        call.attributes, call.argument_attributes = ("nounwind", "memory(argmem: write)"), (("captures(none)",),)

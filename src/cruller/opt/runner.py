"""Runs a list of passes, and verifies the module after each."""

from collections.abc import Callable, Sequence

from cruller.ir.dominators import reverse_postorder
from cruller.ir.metadata import Metadata
from cruller.ir.ops import Op
from cruller.ir.values import IRError, Module
from cruller.ir.verifier import verify_module
from cruller.ir.walking import SteadyBlocks
from cruller.opt.blame import blaming
from cruller.opt.definition import PassError, Step
from cruller.opt.helpers import define_helpers
from cruller.opt.llvm_text import verified_bitcode


def run_steps(module: Module, steps: Sequence[Step], after: Callable[[Step, Module], None] | None = None) -> Module:
    for step in steps:
        module = _run_step(module, step)
        if after:
            after(step, module)
    return module


def _run_step(module: Module, step: Step) -> Module:
    definition, kernels = step.definition, _kernels(module)
    block_counts = {function: len(function.blocks) for function in module.functions}
    for function in module.functions:
        function.blocks = SteadyBlocks(function.blocks[:])
    if definition.per_function:
        for function in module.functions:
            if not function.is_declaration:  # the pass may have removed it by now
                with blaming(f"the pass '{definition.name}' failed in '{function.name}'"):
                    definition(function, **step.options)
    else:
        with blaming(f"the pass '{definition.name}' failed"):
            result = definition(module, **step.options)
        module = result if isinstance(result, Module) else module
    try:
        _finish(module)
        verify_module(module)
        for function in module.functions:
            if len(function.blocks) > block_counts.get(function, 0):  # new blocks would all stand at the end
                function.blocks = list(dict.fromkeys([*reverse_postorder(function.entry), *function.blocks]))
        for name, signature in _kernels(module).items():
            if kernels.get(name, signature) is not signature:
                raise IRError(f"in '{name}': a kernel's parameters must stay as its host program knows them")
        verified_bitcode(str(module))  # LLVM has the last word, on its intrinsics above all
    except IRError as error:
        raise PassError(f"error: the pass '{definition.name}' broke the IR\n{error}") from None
    except (AttributeError, TypeError, ValueError, LookupError) as error:
        raise PassError(f"error: the pass '{definition.name}' gave a field a wrong kind of value\n{error}") from None
    return module


def _kernels(module: Module) -> dict[str, object]:
    return {function.name: function.signature for function in module.functions if function.is_kernel}


def _finish(module: Module) -> None:
    """Does the chores that a pass should not have to know of."""
    define_helpers(module)
    for function in module.functions:
        function.blocks = function.blocks[:]
        if subprogram := function.attached("dbg"):
            for call in function.instructions(Op.CALL):
                if not call.location and call.callee and call.callee.attached("dbg"):  # LLVM's inliner needs one
                    call.location = Metadata.of("!DILocation(line: 0, scope: !0)", subprogram)

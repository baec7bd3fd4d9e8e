"""Runs a list of passes, does the chores that a pass should not have to know of, and verifies the module."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from cruller.ir.dominators import reverse_postorder
from cruller.ir.metadata import Metadata
from cruller.ir.ops import CALLS, Op
from cruller.ir.values import Function, Instruction, IRError, Module, Value
from cruller.ir.verifier import verify_module
from cruller.ir.walking import SteadyBlocks
from cruller.opencl.cxx_names import readable_name
from cruller.opt.blame import blaming
from cruller.opt.definition import PassError, Step, module_pass
from cruller.opt.helpers import define_helpers
from cruller.opt.llvm_text import verified_bitcode
from cruller.opt.measuring import define_counters, has_counters
from cruller.opt.strict import is_ours, strictly
from cruller.passes.forms import Form
from cruller.passes.runner import Pass, Runner

# The attributes that LLVM concludes from a function's body, and that its callers inherit.
_INFERRED = (
    *("memory(", "nofree", "nosync", "norecurse", "willreturn", "speculatable", "noreturn", "readonly", "readnone"),
    *("writeonly", "captures(", "initializes(", "returned", "nonnull", "dereferenceable", "range(", "nofpclass("),
)


@dataclass
class _Program:
    """Users' passes promise no form, and are always verified by `_run_step`, which knows whom to blame."""

    module: Module
    forms: Form = Form.NONE

    @property
    def functions(self) -> list[Function]:
        return self.module.functions


def run_steps(module: Module, steps: Sequence[Step], after: Callable[[str, Module], None] | None = None) -> Module:
    """`after` is given the name of each pass that has run."""

    def run(step: Step, program: _Program) -> None:
        program.module = _run_step(program.module, step)

    program = _Program(module)
    Runner(after=after).run([Pass(step.definition.name, partial(run, step)) for step in steps], program)
    if has_counters():  # last, since any pass may add a way out of a kernel
        run(Step(module_pass(define_counters), {}), program)
    return program.module


def _run_step(module: Module, step: Step) -> Module:
    name, kernels, code = step.definition.name, _kernels(module), _code(module)
    block_counts = {function: len(function.blocks) for function in module.functions}
    if made := _apply(module, step):
        return made
    try:
        define_helpers(module)
        verify_module(module)
        for kernel, signature in _kernels(module).items():
            if kernels.get(kernel, signature) is not signature:
                raise IRError(f"in '{kernel}': a kernel's parameters must stay as its host program knows them")
        has_changed = _code(module) != code
        for function in module.functions if has_changed else ():
            _forget_inferences(function)
            _locate_calls(function)
            if len(function.blocks) > block_counts.get(function, 0):  # new blocks would all stand at the end
                function.blocks = list(dict.fromkeys([*reverse_postorder(function.entry), *function.blocks]))
        verified_bitcode(str(module))  # LLVM has the last word, on its intrinsics above all
    except IRError as error:
        raise PassError(f"error: the pass '{name}' broke the IR\n{error}") from None
    except (AttributeError, TypeError, ValueError, LookupError) as error:
        raise PassError(f"error: the pass '{name}' gave a field a wrong kind of value\n{error}") from None
    return module


def _apply(module: Module, step: Step) -> Module | None:
    """Gives the new module that one of LLVM's passes makes."""
    definition, result = step.definition, None
    checking = nullcontext if is_ours(definition.code.__module__) else strictly
    for function in module.functions:
        function.blocks = SteadyBlocks(function.blocks)
    if definition.per_function:
        for function in module.functions:
            if not function.is_declaration:  # the pass may have removed it by now
                with blaming(f"the pass '{definition.name}' failed in '{readable_name(function.name)}'"), checking():
                    definition(function, **step.options)
    else:
        with blaming(f"the pass '{definition.name}' failed"), checking():
            result = definition(module, **step.options)
    for function in module.functions:
        function.blocks = function.blocks[:]
    return result if isinstance(result, Module) and result is not module else None


def _kernels(module: Module) -> dict[str, object]:
    return {function.name: function.signature for function in module.functions if function.is_kernel}


def _code(module: Module) -> list[tuple[Instruction, Op, str, list[Value]]]:
    return [(each, each.op, each.predicate, each.operands[:]) for each in module.instructions()]


def _without_inferences(attributes: Iterable[str]) -> tuple[str, ...]:
    return tuple(word for word in attributes if not word.startswith(_INFERRED))


def _forget_inferences(function: Function) -> None:
    function.attributes = list(_without_inferences(function.attributes))
    function.result_attributes = _without_inferences(function.result_attributes)
    for argument in function.arguments:
        argument.attributes = list(_without_inferences(argument.attributes))
    for call in function.users:
        if call.callee is function:
            call.attributes = _without_inferences(call.attributes)
            call.result_attributes = _without_inferences(call.result_attributes)
            call.argument_attributes = tuple(map(_without_inferences, call.argument_attributes))


def _locate_calls(function: Function) -> None:
    """LLVM's inliner needs a position for each call."""
    if subprogram := function.attached("dbg"):
        for call in function.instructions(*CALLS):
            if not call.location and call.callee and call.callee.attached("dbg"):
                call.location = Metadata.of("!DILocation(line: 0, scope: !0)", subprogram)

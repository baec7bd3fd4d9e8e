"""Defines the builtin functions that a module uses, with LLVM's instructions and those of ir/intrinsics.py."""

import re
from collections.abc import Collection, Sequence

from cruller.builtins import (  # noqa: F401 (they fill RULES)
    collectives,
    common,
    device_enqueue,
    images,
    intel_sub_groups,
    library,
    maths_calls,
    memory,
    non_uniform,
    pipes,
    printf,
)
from cruller.builtins.assembly import lower_empty_assembly
from cruller.builtins.c_library import Routine, call_for_remainders, find_routine
from cruller.builtins.handles import lower_handles
from cruller.builtins.rules import RULES, SIGNED, Call, Rule
from cruller.builtins.terms import Term
from cruller.builtins.traits import Traits
from cruller.builtins.wide_integers import call_wide_routines
from cruller.frontend.blocks import forget_block_functions
from cruller.frontend.errors import BuildError
from cruller.ir.builder import Builder
from cruller.ir.types import VOID, NumberType
from cruller.ir.values import Function, IRError, Module, Value
from cruller.opencl.mangling import Number, Overload, Parameter, Pointer, demangle

_UNMANGLED = ("printf", "__", "cruller.")  # how such names start


def _overload(symbol: str) -> Overload | None:
    overload = Overload(symbol, ()) if symbol.startswith(_UNMANGLED) else demangle(symbol)
    return overload if overload and overload.name in RULES else None


def is_builtin(symbol: str) -> bool:
    return _overload(symbol) is not None or find_routine(symbol) is not None


def link_builtins(module: Module, traits: Traits) -> None:
    """Leaves `llvm.fmuladd` for the target to fuse or not. Raises BuildError."""
    lower_handles(module)
    forget_block_functions(module)
    lower_empty_assembly(module)
    call_for_remainders(module)
    for function in module.declarations:
        if routine := find_routine(function.name):
            _link_routine(function, routine, traits)
        elif overload := _overload(function.name):
            try:
                _link(function, RULES[overload.name], overload, traits)
            except (IRError, TypeError, LookupError, ValueError, AssertionError) as error:
                # A program may declare an overload of its own under a builtin's name, and never define it.
                raise BuildError(f"error: no builtin '{overload.name}' has the type {function.signature}") from error
    if traits.gpu:
        call_wide_routines(module)


def link_runtime(module: Module, names: Collection[str]) -> None:
    """Defines the functions that LLVM's code calls where a CPU lacks an instruction: `fmaf`, `__truncdfhf2`, ..."""
    library.load_runtime(module, names)


def _link_routine(function: Function, routine: Routine, traits: Traits) -> None:
    name = function.name
    if not re.fullmatch(routine.signature, function.signature.text):
        raise BuildError(f"error: the C library's '{name}' does not have the type {function.signature}")
    function.module.rename(function, f"builtin.{name}")  # an intrinsic may not have a body
    _link(function, routine.rule, Overload(name, ()), traits)


def _link(function: Function, rule: Rule, overload: Overload, traits: Traits) -> None:
    result = function.signature.result
    if rule.in_place:
        for site in list(function.users):
            value = _emit(rule, Call(Builder.before(site), *overload, result, traits), site.arguments)
            if value:
                site.replace_uses(value)
            site.erase()
        function.module.remove(function)
        return
    build = Builder(function.add_block())
    build.ret(_emit(rule, Call(build, *overload, result, traits), function.arguments))
    # What clang promises of a declaration, such as that `get_image_width` reads no memory, need not hold of the body.
    function.linkage, function.attributes = "internal", ["alwaysinline", "convergent", "nounwind"]
    function.metadata = ()
    for site in function.users:
        site.attributes = ()


def _is_signed(parameter: Parameter) -> bool:
    number = parameter.pointee if isinstance(parameter, Pointer) else parameter
    return isinstance(number, Number) and number.name in SIGNED


def _emit(rule: Rule, call: Call, arguments: Sequence[Value]) -> Value | None:
    terms = [Term(call.build, value) for value in arguments]
    for term, parameter in zip(terms, call.parameters, strict=False):
        term.signed = _is_signed(parameter)
    if rule.spreads:
        lanes = max(term.type.lanes for term in terms)
        terms = [term.spread(lanes) if isinstance(term.type, NumberType) else term for term in terms]
    result = rule.emit(call, *terms)
    if (VOID if result is None else result.type) is not call.result:
        raise TypeError("the rule gives another type")
    return None if result is None else result.value

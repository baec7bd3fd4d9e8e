"""Functions that a pass brings as source.

While the pass runs they are only declared, so that no walk meets their instructions. Their names carry a digest of
the source, so that they collide with nothing and the same source is added once.
"""

import hashlib
from collections.abc import Iterable
from functools import cache
from weakref import WeakKeyDictionary

from cruller.frontend import bitcode, clang
from cruller.ir.constants import Aggregate, globals_in
from cruller.ir.parser import ModuleSource, parse_module
from cruller.ir.types import ArrayType, array_type
from cruller.ir.values import Function, IRError, Module, Value, Variable
from cruller.opt.c_source import compile_c
from cruller.opt.llvm_text import is_opencl, triple_for

_NAME = "<helper>"
_LISTS = ("llvm.global_ctors", "llvm.global_dtors", "llvm.used", "llvm.compiler.used")
_wanted: WeakKeyDictionary[Module, dict[ModuleSource, str]] = WeakKeyDictionary()


def helper(module: Module, source: str, name: str) -> Function:
    """The function `name` of `source`, which is compiled in the module's own language: C or OpenCL C."""
    compiled, suffix = _compiled(source, "" if is_opencl(module) else triple_for(module))
    if name + suffix not in compiled.defined:
        offered = ", ".join(sorted(each.removesuffix(suffix) for each in compiled.defined)) or "none"
        raise IRError(f"the source defines no function '{name}', or it is static and unused; it has {offered}")
    if compiled not in _wanted.setdefault(module, {}):
        _wanted[module][compiled] = suffix
        make_way(module, [each for each in (*compiled.functions, *compiled.variables) if not each.endswith(suffix)])
    if name + suffix not in module.globals:
        compiled.load(module, [name + suffix], bodies=False)
    return module.function(name + suffix)


@cache
def _compiled(source: str, c_triple: str) -> tuple[ModuleSource, str]:
    suffix = "." + hashlib.sha256(source.encode()).hexdigest()[:8]
    if c_triple:
        content, _ = compile_c(source.encode(), _NAME, c_triple, ["-O2"])
    else:
        content = bitcode.from_text(clang.compile_to_text(source, ["-cl-std=CL3.0"], _NAME))
    module = parse_module(bitcode.promoted_text(content, line_tables=True))
    for value in (*module.functions, *(variable for variable in module.variables if variable.initializer)):
        value.linkage = "internal"
        module.rename(value, value.name + suffix)
    return ModuleSource(str(module)), suffix


def make_way(module: Module, names: Iterable[str]) -> None:
    """Renames what the program declared `static` under a name that now has to mean the C library's."""
    for name in names:
        value = module.globals.get(name)
        if value and "internal" in value.linkage.split() and not (isinstance(value, Function) and value.is_new):
            module.rename(value, f"{name}.static")


def define_helpers(module: Module) -> None:
    """Gives bodies to the helpers that were asked for, and adds their constructors and destructors."""
    for compiled, suffix in _wanted.pop(module, {}).items():
        lists = [name for name in _LISTS if name + suffix in compiled.variables]
        roots = [name for name in compiled.functions if name in compiled.defined and name in module.globals]
        compiled.load(module, [*roots, *(name + suffix for name in lists)])
        for name in lists:
            _append_list(module, name, name + suffix)


def _append_list(module: Module, name: str, addition: str) -> None:
    entries: dict[tuple[Value, ...], Value] = {}
    for each in (name, addition):
        variable = module.globals.pop(each, None)
        if isinstance(variable, Variable) and isinstance(variable.initializer, Aggregate):
            entries |= {tuple(globals_in(entry)): entry for entry in variable.initializer.operands}
            last = variable
    assert isinstance(last.value_type, ArrayType)
    last.value_type = array_type(last.value_type.element, len(entries))
    last.name, last.linkage, last.initializer = name, "appending", Aggregate(last.value_type, entries.values())
    module.add(last)

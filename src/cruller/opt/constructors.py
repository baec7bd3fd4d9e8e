"""Lists a program's constructors and destructors where every linker finds them.

    @llvm.global_ctors = [{ 65535, @f, null }]    =>    @f.entry = global ptr @f, section ".init_array"

llvmlite would write the older sections `.ctors` and `.dtors`, which lld links without a word and never runs.
"""

import re

from cruller.ir.constants import Aggregate, Integer
from cruller.ir.types import POINTER
from cruller.ir.values import Global, Module, Value, Variable

_SECTIONS = {"llvm.global_ctors": ".init_array", "llvm.global_dtors": ".fini_array"}
_NO_PRIORITY = 65535
_COMDAT = re.compile(r" comdat(\([^)]*\))?")


def list_constructors(module: Module) -> None:
    for name, section in _SECTIONS.items():
        listed = module.globals.pop(name, None)
        entries = listed.initializer if isinstance(listed, Variable) else None
        for entry in entries.operands if isinstance(entries, Aggregate) else ():
            if isinstance(entry, Aggregate) and isinstance(function := entry.operands[1], Global):
                priority, _, owner = entry.operands
                assert isinstance(priority, Integer)
                rank = "" if priority.value == _NO_PRIORITY else f".{priority.value:05}"
                variable = Variable(f"{function.name}.entry", POINTER, function)
                variable.suffix, variable.alignment = (
                    f', section "{section}{rank}"{_group_of(owner)}',
                    POINTER.alignment,
                )
                module.add(variable)


def _group_of(owner: Value) -> str:
    """Where several objects define one variable, the linker keeps one, with the entry that initialises it."""
    found = _COMDAT.search(owner.suffix) if isinstance(owner, Global) else None
    return f""", comdat{found[1] or f'($"{owner.name}")'}""" if found else ""

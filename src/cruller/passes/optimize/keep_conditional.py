"""Keeps LLVM from computing a square root before the test that guards it: in vectors one takes long.

call @llvm.sqrt.f32    =>    call @cruller.costly.llvm.sqrt.f32    while LLVM optimises
"""

from cruller.ir.values import Module

_PREFIX = "cruller.costly."


def hide_costly_calls(module: Module) -> bool:
    """Whether there are any."""
    roots = [function for function in module.declarations if function.name.startswith("llvm.sqrt.")]
    for function in roots:
        module.rename(function, _PREFIX + function.name)
        function.attributes = ["nounwind", "willreturn", "nosync", "nofree", "memory(none)"]
    return bool(roots)


def show_costly_calls(module: Module) -> None:
    for function in module.declarations:
        if function.name.startswith(_PREFIX):
            module.rename(function, function.name.removeprefix(_PREFIX))

"""SPIR-V to the same portable, unoptimised LLVM that clang makes of source.

`words` cuts a module into instructions, and `module` hands each to the function that `reader`'s table has for its
opcode. Those functions stand in the other files, by subject.
"""

from collections.abc import Mapping

from cruller.frontend.clang import Translation
from cruller.frontend.options import Options

MAGIC = 0x07230203


def is_spirv(data: bytes) -> bool:
    return data[:4] in (MAGIC.to_bytes(4, "little"), MAGIC.to_bytes(4, "big"))


def translate(il: bytes, options: Options, constants: Mapping[int, bytes] | None = None) -> Translation:
    """Reads a module, with `constants` as the values of its specialisation constants. Raises InputError."""
    from cruller.frontend import bitcode
    from cruller.frontend.spirv.module import read_module

    module, sources = read_module(il, options, constants or {})
    return Translation(bitcode.from_text(str(module)), sources, "", {}, is_from_source=False)

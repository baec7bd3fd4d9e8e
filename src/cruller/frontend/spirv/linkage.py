"""The names of functions and variables, as other programs see them."""

import re
from typing import NamedTuple

from cruller.frontend.spirv.preamble import read_name
from cruller.frontend.spirv.reader import Decoration, Reader
from cruller.frontend.spirv.words import require
from cruller.frontend.unsupported import is_portable_intrinsic
from cruller.ir.metadata import KERNEL_BODY_PREFIX
from cruller.ir.values import Function, Global

_KINDS = {0: "", 1: "external", 2: "weak_odr"}  # Export, Import and LinkOnceODR
_RESERVED = ("llvm.", "cruller.")
_TRANSLATOR_HELPERS = "spirv.llvm_"  # llvm-spirv exports its own copy from every module that needs one
_HARMLESS_NAME = re.compile(r"(?!llvm\.|cruller\.|printf$)[A-Za-z][\w.]*", re.ASCII)


class Linkage(NamedTuple):
    name: str = ""
    kind: str = "internal"

    @property
    def imported(self) -> bool:
        return self.kind == "external"


def check_name(name: str) -> str:
    require(name and not name.startswith(_RESERVED), f"the name {name[:80]!r} cannot be linked")
    return name


def linkage_of(reader: Reader, id: int) -> Linkage:
    words = reader.decoration(Decoration.LINKAGE, id)
    if words is None:
        return Linkage()
    name = read_name(words.text())
    linkage = Linkage(name, reader.choice(_KINDS, "linkage type", words.word()))
    return Linkage() if not linkage.imported and (not name or name.startswith(_TRANSLATOR_HELPERS)) else linkage


def add_global(reader: Reader, value: Global) -> None:
    """Enters the current result under its linked name, or under one of its own until `name_internals`."""
    id = reader.result_id
    name, value.linkage = linkage_of(reader, id)
    if isinstance(value, Function) and value.linkage == "external" and name.startswith("llvm."):
        _add_intrinsic(reader, value, name)
        return
    if value.linkage != "internal" and check_name(name) in reader.entry_points and isinstance(value, Function):
        name = KERNEL_BODY_PREFIX + name  # what source that calls a kernel links with
        if name in reader.linked_names and value.linkage != "external":  # a recent clang has made that itself
            value.linkage = "internal"
    if value.linkage == "internal":
        name, reader.internal[id] = f"cruller.spirv.{id}", value
    require(name not in reader.module.globals, f"two things are linked as {name[:80]!r}")
    value.name = name
    reader.module.globals[name] = value


def _add_intrinsic(reader: Reader, function: Function, name: str) -> None:
    """Intel's compiler imports those of LLVM's intrinsics that SPIR-V has no instruction for."""
    require(is_portable_intrinsic(name), f"the intrinsic {name[:80]!r} is not supported")
    require(name not in reader.module.globals, f"two things are linked as {name[:80]!r}")
    function.name, function.convention, function.attributes = name, "", []
    reader.module.globals[name] = function
    reader.imports_intrinsics = True


def name_internals(reader: Reader) -> None:
    """Gives them their names from the source, for reports, once nothing else can claim those."""
    for id, value in reader.internal.items():
        name = reader.names.get(id, "")
        usable = _HARMLESS_NAME.fullmatch(name) and name not in reader.module.globals and len(name) < 64
        reader.module.rename(value, name if usable else f".{id}")

"""Short IR with the expectation beside the line, after a semicolon.

shapes/      `%x = ... ; shape 4 ?` is what the value gains from item to item, across and down. %x is the id across,
             and %y the id down. `name: ; partial` or `; whole` says whether some items may run a block alone.
rewrites/    A file is named after its pass. `%x = ... ; becomes PATTERN` must match that instruction afterwards,
             with operands that have no name spelled out in brackets. `; gone` means that it no longer exists.
             A function named @f must also give the same result as before.
"""

import re
from pathlib import Path

import numpy as np
import pytest
from native import run_natively

from cruller.analysis.shapes import Shapes
from cruller.analysis.structure import Structure
from cruller.ir.parser import parse_module
from cruller.ir.values import Instruction
from cruller.ir.verifier import verify_module
from cruller.passes.lower.make_safe import make_safe
from cruller.passes.lower.memory_intrinsics import lower_memory_intrinsics
from cruller.passes.lower.narrow_addresses import narrow_addresses
from cruller.passes.lower.scalarize import scalarize
from cruller.passes.lower.unshared import lower_unshared, mark_unshared

FOLDER = Path(__file__).parent
REWRITES = {
    "lower_memory_intrinsics": lower_memory_intrinsics,
    "lower_unshared": lambda function: (mark_unshared(function), lower_unshared(function)),
    "make_safe": lambda function: make_safe(function.module),
    "narrow_addresses": lambda function: narrow_addresses(function, lambda root: root.name != "large"),
    "scalarize": scalarize,
}


def functions_in(folder):
    """Each function is a test, in a module of its own with the file's declarations."""
    for path in sorted((FOLDER / folder).glob("*.ll")):
        text = path.read_text()
        declarations = "".join(re.findall(r"^declare.*\n", text, re.M))
        for match in re.finditer(r"^; ([^\n]+)\n(define.*?^}\n)", text, re.M | re.S):
            yield pytest.param(path.stem, declarations + match[2], id=f"{path.stem}: {match[1]}")


def expectations(text):
    found = re.findall(r"^ *%?(\w+)(?::| =).*; (.+)$", text, re.M)
    assert len(found) == text.count(";")
    return dict(found)


def parse(text):
    return parse_module(re.sub(r" *;.*", "", text)).functions[0]


@pytest.mark.parametrize(("name", "text"), list(functions_in("shapes")))
def test_shapes(name, text):
    function = parse(text)
    ids = {"x": (1, 0), "y": (0, 1)}
    shapes = Shapes(Structure(function), {each: ids[each.name] for each in function.arguments if each.name in ids})
    found = {block.name: "partial" if block in shapes.partial_blocks() else "whole" for block in function.blocks}
    for value in function.instructions():
        found[value.name] = "shape {} {}".format(*shapes[value]).replace("None", "?")
    wanted = expectations(text)
    assert wanted
    assert {name: found[name] for name in wanted} == wanted


def spelled(value, is_operand=False):
    if not isinstance(value, Instruction) or (is_operand and value.name):
        return getattr(value, "text", None) or f"%{value.name}"
    words = [value.op, value.predicate, *value.flags, value.ordering, str(value.type)]
    text = " ".join([*filter(None, words), *(spelled(each, True) for each in value.operands)])
    return f"[{text}]" if is_operand else text


@pytest.mark.parametrize(("name", "text"), list(functions_in("rewrites")))
def test_rewrites(name, text):
    function, wanted = parse(text), expectations(text)
    words = np.random.default_rng(0).integers(0, 1 << 32, 1024, np.uint32)
    before = run_natively(function.module, words) if function.name == "f" else None
    assert wanted or not np.array_equal(before, words)
    REWRITES[name](function)
    verify_module(function.module)
    found = {value.name: value for value in function.instructions()}
    for value, expectation in wanted.items():
        if expectation == "gone":
            assert value not in found
        else:
            assert re.search(expectation.removeprefix("becomes "), spelled(found[value]))
    if before is not None:
        assert np.array_equal(run_natively(function.module, words), before)

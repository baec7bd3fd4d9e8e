"""Follows docs/passes.md as a reader would, and holds its tables against the interface."""

import os
import re
import subprocess
import sys
from pathlib import Path

import cruller.opt
from cruller.ir import type_rules
from cruller.ir.types import array_type, struct_type
from cruller.opt import I32, VOID, Builder, Dominators, Expression, Loops, Module, Position, PostDominators, constant
from cruller.opt.shipped import SHIPPED

PAGE = (Path(__file__).parents[2] / "docs" / "passes.md").read_text()
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def test_each_command_prints_what_the_page_shows(shop, tool):
    tool("cc")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for language, text in BLOCKS:
        if language == "sh":  # test_opt_languages.py has these
            continue
        if language != "console":
            shop.write(text.split()[1], text)
            continue
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
            done = subprocess.run(["sh", "-c", f"({command}) 2>&1"], env=environment, capture_output=True, text=True)
            assert done.stdout == shown, command
    assert Path("crash").exists()


def test_the_page_names_all_that_is_public():
    assert [name for name in cruller.opt.__all__ if not re.search(rf"`@?{name}\b", PAGE)] == []


def test_the_page_has_every_predicate_atomic_operation_and_pass():
    words = [*type_rules._INTEGER_PREDICATES, *type_rules._FLOAT_PREDICATES, *type_rules._INTEGER_UPDATES]
    words += [*type_rules._FLOAT_UPDATES, *SHIPPED.keys() - {"O1", "O2"}]
    assert [word for word in words if f"`{word}`" not in PAGE] == []


def test_all_that_the_page_names_exists():
    function = Module().define("f", VOID, [I32])
    build = Builder(function.entry)
    with build.loop(0, function.arguments[0]) as counter:
        pass
    build.ret()
    values = [function.module, function, function.entry, counter, constant(I32, 1), constant(cruller.opt.FLOAT, 1)]
    values += [Position("", 0, 0, "", None), I32, Dominators(function), Loops(function), *Loops(function), build]
    function.module.triple = "spir64"
    values += [PostDominators(function), cruller.opt.Uniformity(function), cruller.opt.Results(), cruller.opt.POINTER]
    values += [Expression(cruller.opt.Op.GEP, I32, []), array_type(I32, 1), struct_type([I32])]
    rows = re.findall(r"^\| `([A-Z]\w+)` \| (.*) \|$", PAGE.partition("## The interface")[2], re.MULTILINE)
    assert len(rows) > 15
    for kind, text in rows:
        holders = [next((v for v in values if isinstance(v, getattr(cruller.opt, kind))), cruller.opt.Op)]
        holders += [cruller.opt, *[function.signature, function] * (kind in ("Function", "Module"))]
        names = set(re.findall(r"`(\w+)[`(]", text)) - {"None", "is", "with"}
        assert [name for name in names if not any(name in dir(holder) for holder in holders)] == [], kind

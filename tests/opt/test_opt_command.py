"""`cruller opt` as a user meets it: inputs, outputs, options and refusals."""

import codecs
import faulthandler
import os
import random
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

KERNEL = "// größe\nkernel void scale(global int *p, int n) {\n    if (n)\n        p[get_global_id(0)] *= 8;\n}\n"
PROGRAM = "// größe\nint scale(int x) { return x ? x * 8 : 1; }\n"
TEXT = "; größe\ndefine i32 @scale(i32 %x) {\n  %y = mul i32 %x, 8\n  ret i32 %y\n}\n"
SOURCES = {"a.cl": KERNEL, "a.c": PROGRAM, "a.ll": TEXT}
OPTIONS = """
    from __future__ import annotations
    from typing import Literal
    from cruller.opt import module_pass

    @module_pass
    def show(module, need: int, word="a", half_way: float | None = None, loud=False, side: Literal["l", "r"] = "l"):
        '''Print the options.'''
        print(repr((need, word, half_way, loud, side)))
"""


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("latin-1"),
        lambda text: text.rstrip().encode(),
    ],
    ids=["bom", "crlf", "latin-1", "no-newline"],
)
def test_files_as_people_save_them(shop, name, save):
    clean = shop.opt(shop.write(name, SOURCES[name]), "--passes", "dead-code", "--print-after")
    assert "@scale" in clean
    assert shop.opt(shop.write(name, save(SOURCES[name])), "--passes", "dead-code", "--print-after") == clean


@pytest.mark.parametrize("name", [*SOURCES, "a.bc"])
def test_standard_input(shop, name):
    shop.opt(shop.write("a.ll", TEXT), "-o", "a.bc")
    with open(shop.write(name, SOURCES[name]) if name in SOURCES else name, "rb") as file:
        done = shop.cruller("opt", "-", stdin=file)
    assert re.search(r"define .*@scale", done.stdout), done.stderr
    assert ("spir_kernel" in done.stdout) == (name == "a.cl")


@pytest.mark.parametrize("name", ["k.cl", "k.c"])
def test_macros_and_includes(shop, name):
    for folder in ("here", "a b"):
        Path(folder).mkdir()
    shop.write("here/near.h", "#define NEAR 100")
    shop.write("a b/far.h", "#define FAR 20")
    shop.write(f"here/{name}", '#include "near.h"\n#include "far.h"\nint f(void) { return NEAR + FAR + X + Y; }')
    assert "ret i32 127" in shop.opt(f"here/{name}", "-DX=3", "-I", "a b", "--options=-DY=4")


def test_list_and_options(shop):
    shop.write("p.py", OPTIONS)
    assert re.search(r"^show +Print the options.\n +:need=INT \(required\)", shop.opt("--list", "--load", "p.py"), re.M)
    passes = "show:need=1,show:need=-2:word=x=y:half-way=0.5:loud:side=r"
    printed = shop.opt(shop.write("a.ll", TEXT), "--load", "p.py", "--passes", passes, "-o", "/dev/null")
    assert printed == "(1, 'a', None, False, 'l')\n(-2, 'x=y', 0.5, True, 'r')\n"


def test_what_a_pass_prints_stays_out_of_the_output(shop):
    words = shop.write("a.ll", TEXT), "--load", shop.write("p.py", OPTIONS), "--passes", "show:need=1"
    assert shop.attempt(*words) == (0, shop.opt("a.ll"), "(1, 'a', None, False, 'l')\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--passes", "nul-check"], "there is no pass 'nul-check': did you mean 'null-check'?"),
        (["--passes", "null-check:action=stop"], "must be one of skip, trap, return, not 'stop'"),
        (["--passes", "O2:x=1"], "has no option 'x'"),
        (["--load", "p.py"], "name those to run with --passes"),
        (["--load", "p.py", "--passes", "show"], "write show:need=VALUE"),
        (["--load", "p.py", "--passes", "show:need=x"], "must be an integer, not 'x'"),
        (["--load", "absent.py", "--passes", "a"], "absent.py: No such file"),
        (["--load", "empty.py", "--passes", "a"], "empty.py has no pass"),
        (["--load", "a.ll", "--passes", "a"], "SyntaxError"),
        (["--load", "p.py", "--load", "other.py", "--passes", "show"], "both have a pass 'show'"),
        (["-o", "p.py"], "must end in .ll, .bc or .o"),
        (["-o", "absent/out.ll"], "cannot write absent/out.ll"),
        (["--cfg", "g.svg", "--function", "f"], "no function 'f', only scale"),
    ],
)
def test_wrong_flags(shop, words, message):
    for name, text in {
        "a.ll": TEXT,
        "p.py": OPTIONS,
        "other.py": OPTIONS.replace("repr", "str"),
        "empty.py": "",
    }.items():
        shop.write(name, text)
    assert message in shop.refusal("a.ll", *words)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.c", "int f() {\n return x; }", r"a.c:2:9: error: use of undeclared"),
        ("a.cl", "kernel void f() {\n x; }", r"a.cl:2:2: error: use of undeclared"),
        ("a.ll", TEXT.replace("mul", "mult"), r"a.ll:3:8: error: expected instruction"),
        ("a.ll", TEXT.replace("%x, 8", "%y, 8"), r"(?s)a.ll: error: Only PHI.*%y = mul"),
        ("a.ll", TEXT + "\0" + TEXT, r"a.ll:6: error: a zero byte"),
        (
            "a.ll",
            TEXT.replace("  ret", '  call i32 @scale(i32 1) ["x"()]\n  ret'),
            r"a.ll:2: error: .*bundles.* in 'scale'",
        ),
        ("a.ll", "\ndefine void @f() prefix i8 0 {\nret void\n}", r"a.ll:1: error: .*prefix"),
        (
            "a.ll",
            'target triple = "spir64"\ndefine void @f() personality ptr null {\nret void\n}',
            r"a.ll:2: .*personality",
        ),
        ("a.rs", "fn main() {}", r"a.rs: error: .*rustc --emit=llvm-ir"),
        ("a.cc", "int f() {\n throw x; }", r"a.cc:2:8: error: use of undeclared"),
        ("a.ll", "declare void @f(<vscale x 2 x i8>)", r"a.ll:1: error: scalable vectors are not supported"),
        ("a.c", 'void f() {\n asm goto("" :::: out);\n out:; }', r"a.c:2: error: .*'callbr' is not supported in 'f'"),
        ("a.bc", b"BC\xc0\xde", r"a.bc: error: "),
        ("a.bc", b"", r"a.bc: error: "),
        ("a.spv", b"text", r"a.spv: .*SPIR-V"),
    ],
)
def test_a_bad_file_is_refused_and_the_output_kept(shop, name, content, message):
    shop.write("out.ll", "precious")
    assert re.search(message, shop.refusal(shop.write(name, content), "-o", "out.ll"))
    assert Path("out.ll").read_text() == "precious"


def test_damaged_bitcode_is_read_or_refused(shop, monkeypatch):
    def fork_quietly(fork=os.fork):
        if not (child := fork()):
            faulthandler.disable()  # pytest would print each crash
        return child

    monkeypatch.setattr(os, "fork", fork_quietly)
    shop.opt(shop.write("a.c", PROGRAM), "-o", "a.bc")
    intact, generator, statuses = Path("a.bc").read_bytes(), random.Random(5), set()
    for _ in range(40):
        damaged = bytearray(intact)
        damaged[generator.randrange(4, len(damaged))] ^= 1 << generator.randrange(8)
        status, _, errors = shop.attempt(shop.write("b.bc", bytes(damaged)))
        assert status == 0 or re.search(r"b.bc(: error: | is damaged)", errors), errors
        statuses.add(status)
    assert statuses == {0, 1}


def test_diff_and_print_after(shop, examples):
    words = (
        shop.write("a.cl", KERNEL),
        "--load",
        examples / "reduce_strength.py",
        "--passes",
        "reduce-strength,dead-code",
    )
    changed = [line for line in shop.opt(*words, "--diff").splitlines() if line[0] in "+-;"]
    assert [re.sub(r"%[\w.]+", "%", line) for line in changed if "store" not in line] == [
        *("--- before reduce-strength", "+++ after reduce-strength"),
        *("-  % = mul nsw i32 %, 8", "+  % = shl i32 %, 3", "; dead-code changed nothing"),
    ]
    printed = shop.opt(*words, "--print-after")
    assert re.findall(r"; after \S+|shl", printed) == ["; after reduce-strength", "shl", "; after dead-code", "shl"]


def test_the_picture_has_each_block_and_edge(shop, tool):
    tool("dot")
    text = 'define void @"<b>&\\22"(i1 %c) {\nbr i1 %c, label %"<i>", label %z\n"<i>":\nbr label %z\nz:\nret void\n}\n'
    assert shop.opt(shop.write("a.ll", text + TEXT), "--cfg", "g.svg", "--function", '<b>&"') == ""
    root = ElementTree.parse("g.svg").getroot()
    kinds = [element.get("class") for element in root.iter()]
    assert (kinds.count("node"), kinds.count("edge")) == (3, 3)
    assert {'<b>&"', '"<i>":', "true", "false"} <= {text.strip() for text in root.itertext()}

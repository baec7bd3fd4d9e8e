"""C goes through our IR and behaves as before."""

import re
import subprocess
from pathlib import Path

import pytest

FEATURES = Path(__file__).with_name("features.c")
EXPECTED = """\
5 -999 549755813888 t 1.5
21 2.5 -1 24 1
5 9 1 3 1 77
47 6.5 2221 18
42 10
0.333333333333333333 -2 22906492245 9 -inf 1
2 1
"""


def test_the_expected_output_is_what_another_compiler_gives(shop, tool):
    subprocess.run([tool("cc"), "-w", FEATURES, "-lm", "-o", "plain"], check=True)
    assert subprocess.check_output(["./plain"], text=True) == EXPECTED


@pytest.mark.parametrize("options", ["-O0 -g0", "-O0 -g", "-O1", "-O2 -g0", "-O2 -g -ffast-math -fno-finite-math-only"])
def test_c_survives_text_and_bitcode(shop, options):
    shop.opt(FEATURES, f"--options={options}", "-o", "first.ll")
    shop.opt("first.ll", "-o", "second.bc")
    assert shop.execute("second.bc").stdout == EXPECTED


@pytest.mark.parametrize("options", [["-O0"], ["-O0", "-g"], ["-O2"], ["-O2", "-g"]])
def test_bitcode_of_an_older_clang_is_read(shop, tool, options):
    subprocess.run([tool("clang-15"), *options, "-fPIC", "-emit-llvm", "-c", FEATURES, "-o", "old.bc"], check=True)
    assert shop.execute("old.bc", "--passes", "null-check").stdout == EXPECTED


@pytest.mark.parametrize("options", ["-O0 -g", "-O2 -g"])
def test_every_shipped_pass_keeps_the_behaviour(shop, options):
    names = re.findall(r"^\S+", shop.opt("--list"), re.MULTILINE)
    assert {"null-check", "O0", "O3", "scalarize"} <= set(names)
    done = shop.execute(FEATURES, f"--options={options}", "--passes", ",".join(names))
    assert (done.stdout, done.stderr) == (EXPECTED, "")


def test_unknown_attributes_and_metadata_survive(shop):
    shop.write(
        "odd.ll",
        """
        %pair = type { i32, i32 }
        @v = global %pair zeroinitializer, !mine !0 #0
        @second = alias i32, getelementptr (%pair, ptr @v, i32 0, i32 1)
        define "on-result" i32 @"a name"(ptr "on"="argument" %p) "on"="function" !theirs !1 {
          %x = load i32, ptr @second, !odd !1
          %y = call i32 @"a name"(ptr %p) "on"="call"
          ret i32 %x
        }
        attributes #0 = { "on"="variable" }
        !ours = !{!0}
        !0 = !{!"text with !1 in it", ptr @v}
        !1 = distinct !{!1, !0}
        """,
    )
    shop.opt("odd.ll", "-o", "again.ll")
    text = shop.opt("again.ll")
    for kept in ('"on-result"', "!mine", "!theirs", "!odd", "!ours", '!"text with !1 in it", ptr @v', "= alias i32"):
        assert kept in text
    assert set(re.findall(r'"on"="(\w+)"', text)) == {"argument", "function", "call", "variable"}

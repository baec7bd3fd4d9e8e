"""Build options as real clients write them, and source text as people save it."""

import random
import time
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest

from cruller import toolchain
from cruller.frontend import clang
from cruller.frontend.errors import OptionError
from cruller.frontend.options import MAX_OPTION_BYTES, parse_link_options, parse_options


@pytest.mark.parametrize(
    ("options", "expression", "expected"),
    [
        ("-D X", "X", 1),
        ("-DX=4 -UX -D X=5", "X", 5),
        ("-DF(x)=#x", "sizeof F(abc)", 4),
        ("-D F(a,b)=(a)*(b) -DEND=;", "F(2, 3) END", 6),
        ('-D "X=1 + 2" -DY="3 + 4"', "X + Y", 10),
        (r"-DS=\"ab\"", "sizeof S", 3),
        ("-Dformat=1 -Dtype=2 -Dsize=3 -Dcount=4 -DM_PI=5 -Werror", "format + type + size + count", 10),
        ("", "(half)1.5f * (half)2", 3),
        ("-DC='a'", "C", 97),
        ("\t-w\n-DX=$(true)\r\n", "2", 2),
        ("-cl-std=CL1.1", "__OPENCL_C_VERSION__", 110),
        ("-cl-std=CL2.0", "__OPENCL_C_VERSION__", 200),
        ("-cl-std=CL3.0", "__OPENCL_C_VERSION__", 300),
        ("-cl-fast-relaxed-math", "__FAST_RELAXED_MATH__", 1),
        ("-cl-single-precision-constant", "sizeof 1.0", 4),
        ("-cl-nv-verbose -cl-nv-maxrregcount=32 -cl-intel-no-prera-scheduling -O3 -fno-bin-llvmir", "3", 3),
        ("-cl-nv-opt-level 3 -cl-nv-arch sm_50 -DX=3 -cl-nv-maxrregcount 32", "X", 3),
        ("-x cl -xcl -std=c99 -fgnu89-inline -cl-ext=+cl_khr_fp64", "3", 3),
        ("-ffast-math", "__FAST_RELAXED_MATH__", 1),
        ("-Wb,-simplifycfg-sink-common=0 -mcumode -auto-prefetch-level=0 -ffp-contract=off -g0", "3", 3),
        ("-cl-mad-enable -cl-denorms-are-zero -cl-opt-disable -cl-no-signed-zeros -cl-finite-math-only -g", "3", 3),
        (" ".join(f"-D NAME_{index}={index}" for index in range(500)), "NAME_499", 499),
    ],
    ids=lambda each: str(each)[:30],
)
def test_options_take_effect(value, options, expression, expected):
    assert value(expression, options=options) == expected


@pytest.mark.parametrize("spelling", ['-I "{}"', '-I"{}"', "-I '{}'", '"-I{}"', '-isystem "{}"'])
def test_an_include_folder_may_hold_spaces(value, tmp_path, spelling):
    (folder := tmp_path / "a b; é").mkdir()
    (folder / "x.h").write_text("#define X 8")
    assert value("X", "#include <x.h>", spelling.format(folder)) == 8


def test_an_include_folder_that_is_made_while_a_clang_stands_by(tmp_path):
    (tmp_path / "x.h").write_text("kernel void hidden() {}")
    options = parse_options(f"-I {tmp_path / 'new'} -I {tmp_path}")
    clang.expect(options)
    toolchain.stand_by()
    status = Path(f"/proc/{toolchain._standby.pid}/stat")
    while status.read_text().rpartition(")")[2].split()[0] in "RD":  # until it waits for its source
        time.sleep(0.01)
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / "x.h").write_text("kernel void first() {}")
    made = clang.translate(b"#include <x.h>", options)
    assert b"first" in made.bitcode


@pytest.mark.parametrize(
    "options", ["-o {}", "-load {}", "-fplugin={}", "@{}", "-Xclang", "-MF {}", "-mllvm", "-D", '-I "a', "-cl-std=CL9"]
)
def test_other_options_are_refused_and_write_nothing(run, tmp_path, options):
    with pytest.raises(cl.Error) as caught:
        run.build("kernel void k() {}", options.format(tmp_path / "file"))
    assert caught.value.code == cl.status_code.INVALID_BUILD_OPTIONS
    assert caught.value.__notes__[0].startswith("error: ")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", ["-x c++", "-x", "-cl-nv-opt-level"])
def test_another_language_or_a_missing_value_is_refused(options):
    with pytest.raises(OptionError, match=options.split()[0]):
        parse_options(options)


def test_overlong_options_are_refused():
    with pytest.raises(OptionError, match="limit"):
        parse_options("-w " * MAX_OPTION_BYTES)


def test_random_options_give_clang_only_macros_warnings_and_maths():
    pieces = ["-D", "-I", "-U", "-W", "-o", "-cl-", "std=", "CL2.0", "x", "=", " ", " ", '"', "'", "\\", "@", "\n", "é"]
    generator, accepted = random.Random(1), 0
    for _ in range(5000):
        try:
            options = parse_link_options("".join(generator.choices(pieces, k=generator.randrange(8))))
        except OptionError:
            continue
        accepted += bool(options.clang)
        assert all(word.startswith(("-D", "-U", "-W")) and len(word) > 2 for word in options.clang)
    assert accepted > 20


_TEXT = "// café\n#define TWICE(x) \\\n  (2 * (x))\nkernel void k(global int *p) { *p = TWICE(__LINE__); } // end\n"


@pytest.mark.parametrize(
    "saved",
    [
        _TEXT.replace("\n", "\r\n").encode(),
        _TEXT.encode("utf-8-sig"),
        _TEXT.encode("latin-1"),
        _TEXT.rstrip().encode(),
        _TEXT.encode() + b"\0",
    ],
    ids=["CRLF", "BOM", "Latin-1", "no final newline", "final NUL"],
)
def test_source_and_headers_as_people_save_them(run, tmp_path, saved):
    (tmp_path / "saved.h").write_bytes(saved.rstrip(b"\0"))
    for source in (saved, f'#include "{tmp_path}/saved.h"'):
        assert run(source, np.zeros(1, np.int32))[0] == 8


def test_clang_s_own_maths_builtins_give_what_opencl_s_do(run):
    source = """kernel void k(global float *p) {
        float x = p[0];
        p[0] = __builtin_sinf(x), p[1] = __builtin_powf(x, x), p[2] = __builtin_log10(x), p[3] = sin(x);
        p[4] = __builtin_elementwise_exp((float4)x).w;
    }"""
    x = 1.5
    expected = [np.sin(x), x**x, np.log10(x), np.sin(x), np.exp(x)]
    np.testing.assert_allclose(run(source, np.full(5, x, np.float32), size=1), expected, rtol=1e-6)

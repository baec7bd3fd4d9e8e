"""Inline PTX: what a build refuses, what it tells of a kernel, and on a GPU its results."""

import numpy as np
import pytest
from harness.ptx import HOT, compile_for_gpu

from cruller.cli.main import main
from cruller.opencl.abi import CodeFlag, Variant

X = np.random.default_rng(0).integers(0, 1 << 32, 4096, np.uint32)
LANES = X.reshape(-1, 32)
# Each sets `y` from `x`: the statement, the result, and whether it only computes.
CASES = {
    "bytes": ('asm("prmt.b32 %0, %1, 0, 0x0123;" : "=r"(y) : "r"(x));', X.byteswap(), True),
    "an immediate": ('asm volatile("bfe.u32 %0, %1, %2, 8;" : "=r"(y) : "r"(x), "n"(4 + 4));', X >> 8 & 255, True),
    "read and written": ('y = 5; asm("lop3.b32 %0, %0, %1, 9, 0x96;" : "+r"(y) : "r"(x));', X ^ 12, True),
    "two results": (
        'uint low; asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(y) : "l"((ulong)x * 3)); y += low;',
        (X * np.uint64(3) >> 32).astype(np.uint32) + X * 3,
        True,
    ),
    "registers of its own": (
        r'asm("{\n\t.reg .u32 t;\n\tshr.u32 t, %1, 3;\n\txor.b32 %0, t, %1;\n}" : "=r"(y) : "r"(x));',
        X ^ X >> 3,
        True,
    ),
    "reals and halves": (
        'float f; double d; ushort h; asm("cvt.u16.u32 %0, %1;" : "=h"(h) : "r"(x));'
        'asm("cvt.rn.f32.u16 %0, %1;" : "=f"(f) : "h"(h)); asm("cvt.f64.f32 %0, %1;" : "=d"(d) : "f"(f)); y = d;',
        X & 0xFFFF,
        True,
    ),
    "a carry": (
        'asm volatile("add.cc.u32 %0, %1, %1;" : "=r"(y) : "r"(x)); asm volatile("addc.u32 %0, %0, 0;" : "+r"(y));',
        X << 1 | X >> 31,
        False,
    ),
    "the lane": ('asm("mov.u32 %0, %%laneid;" : "=r"(y));', np.arange(4096) % 32, False),
    "a shuffle": (
        'asm volatile("shfl.sync.idx.b32 %0, %1, 5, 0x1f, 0xffffffff;" : "=r"(y) : "r"(x));',
        LANES[:, 5].repeat(32),
        False,
    ),
    "memory": ('asm volatile("st.global.u32 [%0], %1;" :: "l"(in + i), "r"(~x) : "memory"); y = in[i];', ~X, False),
}


def kernel(statement):
    return f"""kernel void k(global uint *out, global uint *in) {{
        uint i = get_global_id(0), x = in[i], y; {statement} out[i] = y; }}"""


@pytest.mark.parametrize("name", CASES)
def test_only_assembly_that_just_computes_leaves_the_groups_open(name):
    statement, _, only_computes = CASES[name]
    (code,) = compile_for_gpu(kernel(statement), Variant(HOT, 0, 0, (64, 1, 1), (1 << 24, 1, 1)))
    assert (bool(code.info.flags & CodeFlag.GROUPLESS), code.info.step[0] > 1) == (only_computes, only_computes)


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("name", CASES)
def test_results(run_each, name):
    assert np.array_equal(run_each(kernel(CASES[name][0]), np.zeros_like(X), X.copy(), local=64), CASES[name][1])


@pytest.mark.usefixtures("gpu")
def test_faulty_assembly_leaves_its_reason_in_the_build_log(run):
    with pytest.raises(Exception, match=r"(?s)OUT_OF_RESOURCES.*frobnicate"):
        run(kernel('asm("frobnicate.b32 %0, %1;" : "=r"(y) : "r"(x));'), np.zeros_like(X), X.copy())


@pytest.mark.parametrize(
    ("statement", "target", "message"),
    [
        ('asm("mov.u32 %0, %1;" : "=r"(y) : "v"(x));', "cuda", "has no constraint 'v'"),
        ('asm("mov.u32 %0, %1;" : "=r"(y) : "r"((ulong)x));', "cuda", "64 bits does not fit the constraint 'r'"),
        ('asm("mov.u32 %0, %1;" : "=h"(y) : "r"(x));', "cuda", "32 bits does not fit the constraint 'h'"),
        ('asm("mov.u32 %0, %1;" : "=r"(y) : "r"((uint2)(1, 2)));', "cuda", "64 bits does not fit"),
        (CASES["bytes"][0].replace("asm", "__asm__"), "cpu", "not supported on this device"),
    ],
)
def test_a_build_refuses(tmp_path, capsys, statement, target, message):
    (tmp_path / "k.cl").write_text(kernel(statement))
    assert main(["compile", f"{tmp_path}/k.cl", "--target", target, "--emit", "asm"]) != 0
    assert "k.cl:2:" in (errors := capsys.readouterr().err) and message in errors


def test_outputs_of_any_kind_may_come_from_headers_and_options(tmp_path):
    (tmp_path / "half.h").write_text('#define HALF(x) asm("mul.f32 %0, %0, 0f3F000000;" : "+f" \\\n (x))')
    source = '#include "half.h"\nkernel void k(global float *p) { float x = *p; HALF(x);'
    source += ' asm("ex2.approx.f32 %0, %0;" : OUT); *p = x; }'
    (code,) = compile_for_gpu(source, options=f"""-I {tmp_path} '-DOUT="+&f"(x)'""")
    assert b"0f3F000000" in code.image and b"ex2.approx" in code.image


def test_nvidias_pragma_unrolls():
    source = """#pragma OPENCL EXTENSION cl_nv_pragma_unroll : enable
    kernel void k(global int *p, int n) {
        #pragma unroll COUNT
        for (int j = 0; j < 600; j++) p[p[j]] = j;
    }"""
    for count in (1, 5, 600):
        (code,) = compile_for_gpu(source.replace("COUNT", str(count)), options="-Werror")
        assert code.image.count(b"st.global") == count

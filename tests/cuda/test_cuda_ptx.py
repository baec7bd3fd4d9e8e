"""What the PTX target makes of a launch's promises, and that ptxas accepts it."""

import re
import struct
from pathlib import Path

import pytest
from harness.ptx import HOT, assemble, compile_for_gpu

from cruller.cli.main import main
from cruller.opencl.abi import CodeFlag, Variant, VariantFlag
from cruller.targets.cuda.emit.signs import with_exact_signs

ROOT = Path(__file__).parents[2]
SCALE = "kernel void k(global float *out, global const float *in) { size_t i = get_global_id(0); out[i] = 2 * in[i]; }"


def ptx_of(text, *arguments, **keywords):
    (code,) = compile_for_gpu(text, *arguments, **keywords)
    return code.image.decode()


def hot(size, local=(0, 0, 0), fixed=0):
    return Variant(HOT, 0, fixed, local, (*size, 1, 1)[:3])


@pytest.mark.parametrize("architecture", ["sm_70", "sm_75", "sm_80", "sm_86", "sm_87", "sm_89", "sm_90", "sm_120"])
def test_each_architecture_takes_its_ptx(architecture):
    ptx = ptx_of(
        Path(__file__).with_name("features.cl").read_text(), options="-cl-std=CL3.0", architecture=architecture
    )
    assert ("griddepcontrol.wait" in ptx) == (architecture in ("sm_90", "sm_120"))


def test_the_command_line_gives_ptx_without_a_gpu(tmp_path):
    (tmp_path / "k.cl").write_text(SCALE)
    assert main(["compile", f"{tmp_path}/k.cl", "--target", "cuda", "--emit", "ptx", "-o", f"{tmp_path}/k.ptx"]) == 0
    assert "registers" in assemble((tmp_path / "k.ptx").read_bytes())


@pytest.mark.parametrize("standard", ["CL1.2", "CL2.0", "CL3.0", "CL3.1", "CLC++", "CLC++2021"])
def test_each_language_builds_with_only_what_a_gpu_offers(tmp_path, standard):
    (tmp_path / "k.cl").write_text(f"#if __opencl_c_pipes || !cl_nv_pragma_unroll\n#error\n#endif\n{SCALE}")
    assert main(["compile", f"{tmp_path}/k.cl", "--emit", "ptx", f"--options=-cl-std={standard}"]) == 0


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("kernel void k(write_only pipe int p) { int x = 1; write_pipe(p, &x); }", "pipes"),
        ("kernel void k(global int *p) { *p = get_kernel_work_group_size(^{}); }", "device-side enqueue"),
        (
            "__attribute__((intel_reqd_sub_group_size(8))) kernel void k(global int *p) { *p = get_sub_group_id(); }",
            "requires sub-groups of 8",
        ),
    ],
)
def test_the_command_line_refuses_what_only_a_cpu_offers(tmp_path, capsys, source, message):
    (tmp_path / "k.cl").write_text(source)
    assert main(["compile", f"{tmp_path}/k.cl", "--emit", "ptx", "--options=-cl-std=CL2.0"]) != 0
    assert message in capsys.readouterr().err


def test_a_kernel_that_prints_ends_its_thread_instead_of_trapping():
    source = "kernel void k(global int *p) { if (!p) { PRINT; __builtin_trap(); } *p = 1; }"
    quiet, printing = (ptx_of(source.replace("PRINT", text)) for text in ("", 'printf("null")'))
    assert "trap;" in quiet
    assert "exit;" in printing and "trap;" not in printing
    assert "registers" in assemble(printing.encode())


def test_only_a_long_list_of_arguments_needs_a_later_driver():
    images = ", ".join(f"read_only image2d_t i{index}" for index in range(128))
    ptx = ptx_of(f"kernel void k({images}, global int *out) {{ *out = get_image_width(i127); }}")
    assert ".version 8.1" in ptx and ".version 7.8" in ptx_of(SCALE)


@pytest.mark.parametrize(("real", "bits", "narrow"), [("double", "ulong", "uint"), ("float", "uint", "uchar")])
def test_no_store_truncates_the_register_of_a_real(real, bits, narrow):
    ptx = ptx_of(f"kernel void k(global {narrow} *out, global {real} *x) {{ *out = as_{bits}(x[0] + x[1]); }}")
    (total,) = re.findall(r"add\.rn\.f\d+\s+(%\w+)", ptx)
    assert re.search(rf"and\.b\d+ %low0, {total}, 0xf+; st\.global\S+\s+\S+ %low0;", ptx)


def test_a_branch_on_unset_memory_keeps_both_its_ways():
    text = "kernel void k(global int *p) { int own[2]; if (own[p[2] & 1] > 3) p[0] = 111; else p[p[1]] = 222; }"
    assert all(number in ptx_of(text) for number in ("111", "222"))


@pytest.mark.parametrize("architecture", ["sm_70", "sm_90"])
def test_line_tables_name_the_source_and_change_no_instruction(architecture):
    text = "float twice(float x) {\n return 2 * x; }\n" + SCALE.replace("2 * in[i]", "\n twice(in[i])")
    plain, located = (ptx_of(text, options=each, architecture=architecture) for each in ("", "-g"))
    assert ".loc\t" not in plain and not re.search(r"\.target.*debug", located)
    lines = {
        each: re.findall(r"\.loc\s+1 (\d+)", located.partition(each)[0])[-1] for each in ("ld.global", "add.rn.f32")
    }
    assert lines == {"ld.global": "4", "add.rn.f32": "2"}
    assert re.findall(r"^\t[a-z@].*", plain, re.MULTILINE) == re.findall(r"^\t[a-z@].*", located, re.MULTILINE)
    assemble(located.encode(), architecture)


@pytest.mark.parametrize("variant", [Variant(), hot((4096, 4096), (16, 16, 1))], ids=["general", "hot"])
def test_every_feature_takes_line_tables(variant):
    source = Path(__file__).with_name("features.cl").read_text()
    assemble(ptx_of(source, variant, options="-g -cl-std=CL3.0", architecture="sm_90").encode(), "sm_90")


def test_only_buffers_that_cannot_change_are_read_past_the_coherent_cache():
    assert "ld.global.nc" not in ptx_of(SCALE)
    assert "ld.global.nc" in ptx_of(SCALE, Variant(VariantFlag.DISJOINT))
    assert "ld.global.nc" not in ptx_of(SCALE.replace("2 * in", "2 * out"), Variant(VariantFlag.DISJOINT))


def test_a_value_is_loaded_again_after_a_barrier():
    text = """kernel void k(global int *restrict p) {
        int before = p[1]; p[get_local_id(0) + 2] = 1; barrier(CLK_GLOBAL_MEM_FENCE); p[0] = before + p[1]; }"""
    before, after = ptx_of(text, hot((64,), (64, 1, 1))).split("bar.sync")
    assert "st.global" in before and "ld.global.b32" in before and "ld.global.b32" in after


def test_no_load_can_be_lifted_above_the_wait_for_the_previous_kernel():
    for text in (SCALE, SCALE.replace("get_global_id", "get_local_id")):
        after_wait = ptx_of(text, hot((64,), (64, 1, 1))).partition("griddepcontrol.wait")[2]
        assert "bra" in after_wait[: after_wait.index("ld.global.nc")]


def test_neighbours_share_wide_accesses_in_a_large_launch():
    (code,) = compile_for_gpu(SCALE, hot((1 << 24,)))
    assert (code.info.step[:], code.info.flags & CodeFlag.GROUPLESS) == ([4, 1, 1], CodeFlag.GROUPLESS)
    assert re.findall(rb"(?:ld|st)\.global\S*", code.image) == [b"ld.global.nc.v4.b32", b"st.global.v4.b32"]


@pytest.mark.parametrize("size", [4096, (1 << 24) + 1])
def test_a_small_or_odd_launch_keeps_one_item_a_thread(size):
    assert compile_for_gpu(SCALE, hot((size,)))[0].info.step[:] == [1, 1, 1]


def test_only_a_launch_that_cannot_fill_the_gpu_frees_registers():
    assert ".minnctapersm 2" in ptx_of(SCALE, hot((132 * 512,)))
    assert ".minnctapersm" not in ptx_of(SCALE, hot((132 * 2048,)))


def test_a_fixed_argument_unrolls_its_loop_into_constant_offsets():
    text = """kernel void k(global float *out, global const float *in, int n) {
        int i = get_global_id(0); float sum = 0; for (int j = 0; j < n; j++) sum += in[i + 100 * j]; out[i] = sum; }"""
    ptx = ptx_of(text, hot((999,), fixed=0b100), arguments=struct.pack("16xi", 5))
    addresses = re.findall(r"ld\.global\.nc\.b32\s+%\w+, \[(%\w+)\+?(\d*)\]", ptx)
    assert addresses == [(addresses[0][0], offset) for offset in ("", "400", "800", "1200", "1600")]


def test_division_and_roots_are_exact_only_when_asked():
    text = "kernel void k(global float2 *p) { p[0] = sqrt(p[1]) / p[2]; }"
    found = [
        set(re.findall(r"(?:div|sqrt)\.\S+", ptx_of(text, options=options)))
        for options in ("", "-cl-fast-relaxed-math", "-cl-fp32-correctly-rounded-divide-sqrt")
    ]
    assert found == [
        {"div.full.f32", "sqrt.approx.f32"},
        {"div.approx.f32", "sqrt.approx.f32"},
        {"div.rn.f32", "sqrt.rn.f32"},
    ]


def test_a_literal_divisor_becomes_a_factor_and_a_fixed_one_stays_unknown():
    ptx = ptx_of(
        "kernel void k(global float *p, int n) { p[0] = p[1] / 3 / n; }",
        hot((1,), fixed=0b10),
        arguments=struct.pack("8xi", 7),
    )
    assert "0f3EAAAAAB" in ptx
    assert re.findall(r"div\.full\.f32\s+%\w+, %\w+, (.)", ptx) == ["%"]


def test_only_written_multiply_adds_are_fused():
    ptx = ptx_of(
        "kernel void k(global float *p) { float t = p[0] * p[1]; p[2] = t + p[3]; p[4] = p[5] * p[6] + p[7]; }"
    )
    assert re.findall(r"\b(?:mul|add|fma)\S*f32", ptx) == ["mul.rn.f32", "add.rn.f32", "fma.rn.f32"]


@pytest.mark.parametrize("path", sorted((ROOT / "benchmarks").rglob("*.cl")), ids=lambda path: path.stem)
def test_the_benchmarks_assemble(path):
    assert compile_for_gpu(path.read_text())


@pytest.mark.parametrize(
    "statement",
    [
        "atomic_fetch_add_explicit(p, 1, memory_order_relaxed, SCOPE)",
        "atomic_store_explicit(p, 1, memory_order_release, SCOPE)",
        "atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, SCOPE)",
    ],
)
@pytest.mark.parametrize("scope", ["sub_group", "work_group", "device"])
def test_items_are_not_regrouped_if_they_order_memory_within_a_group(statement, scope):
    source = f"kernel void k(global atomic_int *p) {{ {statement}; }}"
    (code,) = compile_for_gpu(source, options=f"-cl-std=CL3.0 -DSCOPE=memory_scope_{scope}")
    assert bool(code.info.flags & CodeFlag.GROUPLESS) == (scope == "device")


@pytest.mark.parametrize(("scope", "word"), [("device", "atom.global.add"), ("all_svm_devices", "atom.sys.global.add")])
def test_only_an_atomic_for_the_host_has_the_widest_scope(scope, word):
    source = f"""kernel void k(global atomic_int *p) {{
        atomic_fetch_add_explicit(p, 1, memory_order_relaxed, memory_scope_{scope});
        barrier(CLK_GLOBAL_MEM_FENCE); }}"""
    assert re.findall(r"atom\S*add", ptx_of(source, options="-cl-std=CL3.0")) == [word]


def test_the_signal_of_a_small_kernel_follows_a_fence_for_the_host():
    assert re.findall(r"fence\S+|atom\.|st\.relaxed\S+", ptx_of(SCALE, hot((64,)))) == [
        "fence.acq_rel.gpu;",
        "atom.",
        "fence.acq_rel.sys;",
        "st.relaxed.sys.global.b32",
    ]


def test_large_private_arrays_are_not_multiplied():
    source = """kernel void k(global float *c, global const float *a, global const float *b, int n) {
        int x = get_global_id(0), y = get_global_id(1); float t[4096];
        for (int i = 0; i < n; i++) t[i] = a[y * n + i] * b[i * n + x];
        c[y * n + x] = t[(x ^ y) % n]; }"""
    assert compile_for_gpu(source, hot((2048, 2048)))[0].info.step[:] == [1, 1, 1]


@pytest.mark.parametrize(
    ("result", "is_exact"),
    [("-x", True), ("y > 0 ? fabs(x) : y", True), ("-fabs(x)", True), ("fabs(x) + y", False), ("fabs(x) < y", False)],
)
def test_a_sign_changes_in_integers_unless_only_arithmetic_follows(result, is_exact):
    ptx = ptx_of(f"kernel void k(global float *p) {{ float x = p[0], y = p[1]; p[2] = {result}; p[3] = x * y; }}")
    assert bool(re.search(r"(abs|neg)\.f32", ptx)) != is_exact


@pytest.mark.parametrize("use", ["st.global.b32[%rd1],%r2;", "// add.f32\n st.global.b32 [%rd1], %r2;"])
def test_inline_ptx_may_look_at_a_floats_bits(use):
    assert with_exact_signs(f"\tabs.f32 \t%r2, %r1;\n{use}") == f"\tand.b32 \t%r2, %r1, 0x7fffffff;\n{use}"


@pytest.mark.parametrize("architecture", ["sm_70", "sm_75", "sm_90"])
def test_the_size_of_a_half_does_not_pass_through_a_float(architecture):
    source = (
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k(global half *p) { p[1] = fabs(p[0] * p[2]); }"
    )
    ptx = ptx_of(source, architecture=architecture)
    assert "cvt.f32.f16" not in ptx and "abs.f" not in ptx and "registers" in assemble(ptx.encode())

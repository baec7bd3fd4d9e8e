"""What OpenCL 3.1 asks of a device, apart from the builtin functions, which have their own tests."""

import re

import numpy as np
import pytest
from harness import Local

from cruller.cli.main import main

PROMOTED = (
    "device_uuid extended_bit_ops integer_dot_product spirv_queries subgroup_extended_types subgroup_rotate "
    "subgroup_shuffle subgroup_shuffle_relative suggested_local_work_size"
)


def test_the_device_has_all_that_the_version_requires(device):
    assert device.version.startswith("OpenCL 3.1 ") and device.platform.version.startswith("OpenCL 3.1 ")
    assert {f"cl_khr_{name}" for name in PROMOTED.split()} <= set(device.extensions.split())
    assert {f"SPIR-V_1.{minor}" for minor in range(5)} <= set(device.il_version.split())
    languages = {(each.version >> 22, each.version >> 12 & 1023) for each in device.opencl_c_all_versions}
    assert {(1, 0), (1, 1), (1, 2), (3, 0), (3, 1)} <= languages
    assert device.max_num_sub_groups > 0


@pytest.mark.parametrize(("options", "language"), [("", 120), ("-cl-std=CL3.0", 300), ("-cl-std=CL3.1", 310)])
def test_a_program_keeps_the_language_that_it_asks_for(run, options, language):
    source = "kernel void k(global int *p) { p[0] = __OPENCL_VERSION__; p[1] = __OPENCL_C_VERSION__; }"
    assert run(source, np.zeros(2, np.int32), options=options).tolist() == [310, language]


def test_the_promoted_functions_need_no_pragma(run, sub_group_size):
    if sub_group_size < 4:
        pytest.skip("it reads the fourth item of a sub-group")
    source = """
        kernel void k(global uint *p) {
            uchar x = get_sub_group_local_id();
            uint own = bit_reverse(CL_VERSION_3_1) + dot((uchar4)(1, 2, 3, 4), (uchar4)2);
            uchar others = sub_group_rotate(x, 1) - sub_group_shuffle_down(x, 1) + sub_group_shuffle_xor(x, 3);
            if (get_global_id(0) == 0) *p = own + others;
        }
    """
    assert (
        run(source, np.zeros(32, np.uint32), local=32, options="-cl-std=CL3.1")[0] == int(f"{310:032b}"[::-1], 2) + 23
    )


def test_a_local_argument_may_be_empty(run):
    source = "kernel void k(global int *p, local int *none, local int *one) { *one = 7; *p = *one; }"
    assert run(source, np.zeros(1, np.int32), Local(0), Local(4))[0] == 7


def test_printf_takes_sizes_and_differences(run, capfd):
    source = 'kernel void k(global int *p) { printf("%zu %td %zx\\n", sizeof *p, p - (p + 3), (size_t)1 << 40); }'
    run(source, np.zeros(1, np.int32), options="-cl-std=CL3.1")
    assert capfd.readouterr().out == "4 -3 10000000000\n"


@pytest.mark.cpu_only
@pytest.mark.parametrize("features", ["", "avx512f avx512vl avx512bw avx512dq"])
@pytest.mark.parametrize("type", ["char", "float", "double"])
def test_a_shuffle_is_a_vector_operation(tmp_path, capfd, type, features):
    (path := tmp_path / "k.cl").write_text(
        f"kernel void k(global {type} *p, global uint *from) {{"
        "    size_t i = get_global_id(0); p[i] = sub_group_shuffle(p[i], from[i]); }"
    )
    target = f"--target=x86_64 avx avx2 {features}"
    assert main(["compile", str(path), "--emit=asm", "--options=-cl-std=CL3.1", target]) == 0
    assert re.search(r"vperm(d|ps)", capfd.readouterr().out)

"""The ARM64 driver and its NEON code, under qemu. `pytest --long -k arm64` adds all of tests/kernels."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
from harness.configurations import EMULATED
from harness.host_programs import SCENARIOS
from random_kernels import generate
from random_kernels.trial import first_failure

pytestmark = [pytest.mark.cpu_only, pytest.mark.usefixtures("emulators")]
TYPES = {"char": "i1", "short": "i2", "int": "i4", "long": "i8", "half": "f2", "float": "f4", "double": "f8"}
TYPES |= {f"u{name}": f"u{code[1]}" for name, code in TYPES.items() if code[0] == "i"}
MASKS = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}
ITEMS = 11


def quick_or_long(values, quick):
    return [pytest.param(value, marks=[] if value in quick else pytest.mark.long) for value in values]


@pytest.fixture(params=EMULATED)
def emulated(request, emulators):
    return emulators[request.param]


def test_every_object_and_command(host):
    assert host("scenarios", *SCENARIOS, flavour="arm64") == "printed 1,2 0.5\n" * 2


def test_random_calls_from_many_threads(host):
    assert "commands" in host("sequences", 1, 4, 500, flavour="arm64")


def test_the_hosts_floating_point_mode_stays_apart(host):
    assert host("process", "odd_float_mode", flavour="arm64") == ""


def test_kernels_use_neon(tmp_path):
    (source := tmp_path / "k.cl").write_text("kernel void k(global float *p) { p[get_global_id(0)] *= 3; }")
    command = [sys.executable, "-m", "cruller", "compile", source, "--target", "aarch64 neon", "--emit", "asm"]
    assert any("fmul" in line and ".4s" in line for line in subprocess.check_output(command, text=True).splitlines())


@pytest.mark.parametrize("name", quick_or_long(TYPES, ["uchar", "double"]))
def test_shuffles_of_every_size_pair(emulated, name):
    random, dtype = np.random.default_rng(0), np.dtype(TYPES[name])
    cases = list(itertools.product((1, 2), (2, 4, 8, 16), (2, 4, 8, 16)))
    inputs = random.integers(100, size=(ITEMS, 32)).astype(dtype)
    masks = random.integers(256, size=(ITEMS, 16)).astype(f"u{dtype.itemsize}")
    lines = [
        f"vstore{m}(shuffle{'2' * (count - 1)}({''.join(f'vload{n}({i}, in), ' for i in range(count))}"
        f"vload{m}(0, mask)), 0, out + {16 * place});"
        for place, (count, n, m) in enumerate(cases)
    ]
    source = f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global {name} *out, global {name} *in, global {MASKS[dtype.itemsize]} *mask) {{
        size_t id = get_global_id(0); out += id * {16 * len(cases)}; in += id * 32; mask += id * 16;
        {" ".join(lines)} }}"""
    out = emulated(source, np.zeros((ITEMS, len(cases), 16), dtype), inputs, masks)
    for place, (count, n, m) in enumerate(cases):
        expected = np.take_along_axis(inputs, (masks[:, :m] % (count * n)).astype(int), axis=1)
        assert np.array_equal(out[:, place, :m], expected), (count, n, m)


def test_struct_and_vector_arguments(emulated):
    record = np.zeros((), np.dtype({"names": ["c", "d", "v"], "formats": ["i1", "f8", "4f4"], "offsets": [0, 8, 16]}))
    record[...] = -3, 0.5, (1, 2, 3, 4)
    source = """typedef struct { char c; double d; float4 v; } Record;
    kernel void k(global double *out, char sign, Record r, short3 s, double16 wide, uchar2 pair) {
        int i = get_global_id(0);
        out[i] = sign * r.c + r.d + r.v[i % 4] + s.z + wide[i] + pair.y; }"""
    values = np.int8(-2), record, np.int16([1, 2, -7, 0]).tobytes(), np.arange(16.0).tobytes(), bytes([1, 200])
    assert np.array_equal(emulated(source, np.zeros(16), *values), 199.5 + np.tile([1, 2, 3, 4], 4) + np.arange(16))


def test_atomics(emulated):
    source = """kernel void k(global long *totals, global int *bins) {
        local int count; int i = get_global_id(0);
        if (!get_local_id(0)) count = 0;
        barrier(CLK_LOCAL_MEM_FENCE); atomic_inc(&count); barrier(CLK_LOCAL_MEM_FENCE);
        atom_add(totals, (long)count << 32); atom_max(totals + 1, (long)i); atomic_add(bins + i % 7, i); }"""
    bins, count = np.zeros(7, np.int32), 7 * 1024
    assert emulated(source, np.zeros(2, np.int64), bins, size=count, local=64).tolist() == [count << 38, count - 1]
    assert np.array_equal(bins, np.arange(count).reshape(-1, 7).sum(0))


@pytest.mark.parametrize("name", ["float", "double"])
def test_maths(emulated, name):
    limits = {"sin": 4, "tan": 5, "exp": 3, "log": 3, "sqrt": 3, "cbrt": 2, "tanh": 5, "atan": 5, "floor": 0, "rint": 0}
    x = (10 ** np.random.default_rng(0).uniform(-6, 1.8, 500)).astype(TYPES[name])
    lines = "".join(f"out[{place * len(x)} + i] = {function}(x[i]);" for place, function in enumerate(limits))
    source = f"kernel void k(global {name} *out, global {name} *x) {{ int i = get_global_id(0); {lines} }}"
    results = emulated(source, np.zeros((len(limits), len(x)), x.dtype), x, size=len(x))
    for (function, ulps), result in zip(limits.items(), results, strict=True):
        exact = getattr(np, function.replace("atan", "arctan"))(x.astype(np.longdouble))
        assert np.all(abs(result - exact) <= ulps * np.spacing(abs(result))), function


@pytest.mark.parametrize("seed", quick_or_long(range(5000, 5060), range(5000, 5004)))
def test_a_random_kernel(emulators, seed):
    case = generate(seed).case()
    assert first_failure(case, emulators) is None, case.saved()

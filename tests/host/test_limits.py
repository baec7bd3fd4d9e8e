"""Up to each limit things work. Past it comes a clear refusal, within a cap on the compiler's time and memory."""

import os
import random
import re

import numpy as np
import pyopencl as cl
import pytest
from harness import Local

pytestmark = pytest.mark.cpu_only


def kernel(body, before=""):
    return f"{before}\nkernel void k(global int *p) {{ {body} }}"


def doubling(step, count):
    return "".join(step.format(new=level + 1, old=level) for level in range(count))


EXCESSES = {
    "source": (lambda: kernel("") + " " * (64 << 20), "limit"),
    "includes": (lambda: '#include "itself.h"', "nested too deeply"),
    "parentheses": (lambda: kernel(f"*p = {'(' * 100_000}1{')' * 100_000};"), "nesting"),
    "blocks": (lambda: kernel("{" * 100_000 + "}" * 100_000), "nesting"),
    "operators": (lambda: kernel(f"*p = {'- ' * 1_000_000}*p;"), "nesting|stack"),
    "macros": (lambda: kernel("M40", "#define M0 ++*p;\n" + doubling("#define M{new} M{old} M{old}\n", 40)), "limit"),
    "calls": (  # functions with barriers are always inlined
        lambda: kernel("f40(p);", "void f0(global int *p) { atomic_inc(p); barrier(1); }" + doubling(CALLS, 40)),
        "limit",
    ),
    "constant array": (lambda: kernel("*p = t[*p];", "constant int t[1L << 36] = {1};"), "limit|too large"),
}
CALLS = "void f{new}(global int *p) {{ f{old}(p); f{old}(p); }}"
SLOW = ("macros", "calls")


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.long] * (name in SLOW)) for name in EXCESSES])
def test_a_program_past_a_limit(run, monkeypatch, tmp_path, name):
    monkeypatch.setenv("CRULLER_BUILD_SECONDS", "30")
    monkeypatch.setenv("CRULLER_BUILD_MEGABYTES", "600")
    (tmp_path / "itself.h").write_text('#include "itself.h"\n')
    source, reason = EXCESSES[name]
    program = cl._cl._Program(run.context, source())
    with pytest.raises(cl.Error, match=r"BUILD_PROGRAM_FAILURE|OUT_OF_RESOURCES"):
        program._build(options=f"-I {tmp_path}".encode())
        run(program, np.zeros(1, np.int32))
    log = program.get_build_info(run.queue.device, cl.program_build_info.LOG)
    assert any(word in log for word in reason.split("|")) and len(log) < 2 << 20, log[:2000]
    assert run(kernel("*p = 1;"), np.zeros(1, np.int32))[0] == 1


def test_deep_nesting_within_the_limit(run, tmp_path):
    for level in range(150):
        (tmp_path / f"{level}.h").write_text(f'#include "{level + 1}.h"\n' if level < 149 else "#define ONE 1\n")
    body = f"{'if (p[1]) {' * 250} *p = {'(' * 250}ONE{' + p[1])' * 250}; {'}' * 250}"
    assert run(kernel(body, '#include "0.h"'), np.int32([0, 2]), size=1, options=f"-I {tmp_path}")[0] == 501


def test_local_memory(run, device):
    source = """kernel void k(global int *p, local int *l, int last) {
        l[last] = 7; barrier(CLK_LOCAL_MEM_FENCE); *p = l[last - *p]; }"""
    program, limit = run.build(source), device.local_mem_size
    assert run(program, np.zeros(1, np.int32), Local(limit), np.int32(limit // 4 - 1))[0] == 7
    for size in (limit + 1, 2**64 - 1):
        with pytest.raises(cl.Error, match="OUT_OF_RESOURCES"):
            run(program, np.zeros(1, np.int32), Local(size), np.int32(0))
    with pytest.raises(cl.Error, match=r"OUT_OF_RESOURCES|BUILD_PROGRAM_FAILURE"):
        run(kernel("local int l[1L << 34]; l[*p] = 1; barrier(1); *p = l[p[1]];"), np.zeros(2, np.int32))


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 20))])
def test_random_printf_formats_with_random_arguments(run, capfdbinary, seed):
    """What each prints is undefined. It must build, run, and leave the next call alone."""
    generator = random.Random(seed)
    pieces = ["%"] * 12 + [
        *"dsscxfgpnaS*$.-#0 7",
        "v4",
        "v3",
        "v5",
        "hl",
        "ll",
        "hh",
        "L",
        "99999999999",
        r"\377",
        r"\000",
    ]
    values = ["*p", "1.5f", '"text"', "(float4)(*p)", "(uchar3)(1)", "-1L", "(constant char *)0", "(double16)(2)"]
    calls = [
        f'printf("{"".join(generator.choices(pieces, k=8))}"'
        f"{''.join(f', {each}' for each in generator.choices(values, k=generator.randrange(4)))});"
        f'printf("<{index}>");'
        for index in range(60)
    ]
    run(kernel("".join(calls)), np.ones(1, np.int32), options="-w")
    assert list(map(int, re.findall(rb"<(\d+)>", capfdbinary.readouterr().out))) == list(range(60))


def test_a_buffer_over_4_gib(context, queue, device, run):
    size = (4 << 30) + 4096
    if device.max_mem_alloc_size < size:
        pytest.skip("too little memory")
    buffer, seen = cl.Buffer(context, 0, size), np.zeros(64, np.uint8)  # only the pages that are touched exist
    for start in (0, 4 << 30):
        cl.enqueue_fill_buffer(queue, buffer, np.uint8(1 + (start > 0)), start, 64)
    (entry,) = run.build("kernel void k(global uchar *p) { p[get_global_id(0)] += 5; }").all_kernels()
    entry.set_args(buffer)
    cl.enqueue_nd_range_kernel(queue, entry, (32,), None, (4 << 30,))
    for start, expected in ((0, [1] * 64), (4 << 30, [7] * 32 + [2] * 32)):
        cl.enqueue_copy(queue, seen, buffer, src_offset=start)
        assert seen.tolist() == expected


@pytest.mark.long
def test_tens_of_thousands_of_live_programs_and_kernels(run):
    descriptors, kept = len(os.listdir("/proc/self/fd")), []
    for index in range(40_000):
        kept.append(run.build(kernel(f"*p = {index % 20};")))
        assert run(kept[-1], np.zeros(1, np.int32))[0] == index % 20
    assert len(os.listdir("/proc/self/fd")) <= descriptors + 8

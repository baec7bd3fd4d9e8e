"""`explain --list-schedules`, and `--schedule` with what it lists or with what a kernel cannot have."""

import pytest
from harness.targets import AVX2, AVX512, CUDA

pytestmark = pytest.mark.cpu_only
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
LOCKED = "for (bool done = 0; !done;) if (!atomic_xchg(lock, 1)) { *out += 1; atomic_xchg(lock, 0); done = 1; }"
LINE = "--global-size 4096 --local-size 64"
# A body, and the launch of its hot variant.
KERNELS = {
    "plain": ("out[j * 256 + i] = in[max(i - 1, 0)];", "--global-size 256,64"),
    "barriers": (f"local float t[64]; t[l] = in[i]; {BARRIER} out[i] = t[63 - l];", LINE),
    "sub-groups": ("out[i] = sub_group_reduce_add(in[i]);", LINE),
    "lock-step": (
        f"volatile local float t[64]; t[l] = in[i]; {BARRIER}"
        "if (l < 32) { t[l] += t[l + 32]; t[l] += t[l + 16]; } if (l == 0) out[i] = t[0];",
        LINE,
    ),
    "private array": ("float a[20]; for (int c = 0; c < n; c++) a[c] = in[i + c]; out[i] = a[i % n];", LINE),
    "own vectors": (
        "float16 x = vload16(i, in); for (int c = 0; c < n; c++) x = x * x + 1; vstore16(x, i, out);",
        "--global-size 4096",
    ),
    "groups of one": ("out[get_group_id(0)] = in[l];", "--global-size 64 --local-size 1"),
    "a lock": (LOCKED, LINE),
    "a lock and a barrier": (f"{LOCKED} {BARRIER} out[i + 1] = in[i];", LINE),
}


def source_of(name):
    return f"""#define l get_local_id(0)
    kernel void k(global float *out, global const float *in, volatile global int *lock, int n) {{
        int i = get_global_id(0), j = get_global_id(1);
        {KERNELS[name][0]}
    }}"""


def options_of(name, target, is_hot):
    return f"--options=-cl-std=CL3.0 --target '{target}' {KERNELS[name][1] if is_hot else ''}"


@pytest.mark.parametrize("target", [AVX2, CUDA, pytest.param(AVX512, marks=pytest.mark.long)])
@pytest.mark.parametrize("is_hot", [False, True], ids=["general", "hot"])
@pytest.mark.parametrize("name", KERNELS)
def test_every_candidate_is_followed_and_the_first_is_the_default(cruller, name, is_hot, target):
    source, options = source_of(name), options_of(name, target, is_hot)
    lines = cruller(f"explain --list-schedules {options}", source).output.splitlines()
    assert len(lines) == len(set(lines)) >= 1
    codes = [cruller(f"compile --emit ir {options}", source, "--schedule", line).output for line in lines]
    assert codes[0] == cruller(f"compile --emit ir {options}", source).output
    for line in lines:
        assert f"\nschedule: {line}\n" in cruller(f"explain {options}", source, "--schedule", line).output
    if target != CUDA:
        assert f"\nschedule: {lines[0]}\n" in cruller(f"explain {options}", source).output


@pytest.mark.parametrize(
    ("name", "target", "asked"),
    [
        *(("plain", AVX2, text) for text in ("width=4", "width=1", "dimension=1", "tiles=2x2", "steps=speculate")),
        ("barriers", AVX2, "tiles=items,2x1"),
        ("own vectors", AVX2, "dimension=0"),
        ("own vectors", AVX2, "width=4"),
        ("groups of one", AVX2, "width=4"),
        ("a lock and a barrier", AVX2, "width=4"),
        *(("plain", CUDA, text) for text in ("items=2", "adjacent=1", "adjacent=0", "resident=3")),
    ],
)
def test_candidates_keep_what_is_asked_for(cruller, name, target, asked):
    command = f"explain --list-schedules {options_of(name, target, is_hot=True)}"
    lines = cruller(command, source_of(name), "--schedule", asked).output.splitlines()
    assert lines and [line for line in lines if asked not in line.split()] == []


def test_the_candidates_vary_every_part(cruller):
    listed = cruller(f"explain --list-schedules {options_of('plain', AVX2, is_hot=True)}", source_of("plain")).output
    words = set(listed.split())
    assert {"width=1", "width=4", "width=8", "dimension=0", "dimension=1", "steps=all", "without=speculate"} <= words
    assert sum(word.startswith("tiles=") for word in words) > 1
    assert "without=defer-atomics" not in words


@pytest.mark.parametrize("command", ["compile --emit ir", "explain", "explain --list-schedules"])
@pytest.mark.parametrize(
    ("name", "target", "asked", "reason"),
    [
        ("plain", AVX2, "width=64 tiles=3x3", "a tile has at most 512 work-items"),
        ("plain", AVX2, "width=1 tiles=2x1", "its width is 1"),
        ("sub-groups", AVX2, "width=4", "its width is 16, as that is the size of its sub-groups"),
        ("sub-groups", AVX2, "dimension=1", "its lanes lie along dimension 0"),
        ("lock-step", AVX2, "tiles=items", "its work-items run in vectors, as it relies on lock-step"),
        ("a lock and a barrier", AVX2, "tiles=2x1", "may wait for each other"),
        ("sub-groups", CUDA, "items=2", "each thread runs one work-item, as its work-items deal with each other"),
        ("lock-step", CUDA, "adjacent=1", "each thread runs one work-item, as its work-items deal with each other"),
        ("barriers", CUDA, "rows=2", "its size is no multiple of so many items"),
        ("barriers", CUDA, "block=32x1", "it can see its groups"),
        ("plain", CUDA, "items=1 adjacent=1", "its parts contradict each other"),
    ],
)
def test_a_schedule_that_a_kernel_cannot_have_is_refused(cruller, command, name, target, asked, reason):
    printed = cruller(f"{command} {options_of(name, target, True)}", source_of(name), "--schedule", asked, status=1)
    assert not printed.output and "the kernel 'k' cannot have this schedule" in printed.errors
    assert reason in printed.errors


def test_a_setting_is_followed_as_far_as_it_can_be(cruller, monkeypatch):
    monkeypatch.setenv("CRULLER_SCHEDULE", "width=4 steps=speculate")
    explained = cruller(f"explain {options_of('sub-groups', AVX2, False)}", source_of("sub-groups")).output
    assert "schedule: width=16 dimension=0 tiles=1x1 steps=speculate\n" in explained


def test_a_list_is_of_one_kernel(cruller):
    source = "kernel void first() {} kernel void second() {}"
    assert "needs --kernel, with one of first, second" in cruller("explain --list-schedules", source, status=1).errors
    assert cruller("explain --list-schedules --kernel second", source).output.startswith("width=")

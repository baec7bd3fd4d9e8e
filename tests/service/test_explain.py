"""`cruller explain`. A comment `// WORDS` in a kernel is what must be said of its line."""

import json
import os
import re
import subprocess
import sys
from collections import Counter

import pytest

from cruller.interface.jobs.shares import give_shares
from cruller.kernel.lines import Line, Lines
from cruller.profiler.measured import Measured

pytestmark = pytest.mark.cpu_only
AVX2 = ("--target", "x86_64 intel avx avx2 fma")


@pytest.fixture
def explain(tmp_path):
    def call(source, *words, status=0):
        (tmp_path / "k.cl").write_bytes(source if isinstance(source, bytes) else source.encode())
        command = [sys.executable, "-m", "cruller", "explain", "k.cl", *AVX2, *words]
        environment = {name: text for name, text in os.environ.items() if name != "CRULLER_VECTOR_WIDTH"}
        outcome = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert outcome.returncode == status and "Traceback" not in outcome.stderr, outcome
        return outcome.stdout + outcome.stderr

    return call


def check_lines(source, output):
    said = {}
    for number, behaviour, remark in re.findall(r"^[ \d%]{4} *(\d*) (\w*) *\|(?:   \^ (.*))?", output, re.MULTILINE):
        if number:
            current = said[int(number)] = [behaviour]
        else:
            current.append(remark)
    wanted = {at: line.partition("// ")[2] for at, line in enumerate(source.splitlines(), 1) if "// " in line}
    assert wanted
    for number, words in wanted.items():
        expected = words.split("; ")
        assert len(said[number]) == len(expected), (number, said[number])
        assert all(any(each.startswith(start) for each in said[number]) for start in expected), (number, said[number])


def test_each_line_gets_its_behaviour_its_accesses_and_its_hints(explain):
    source = """
kernel void k(global float *out, global const float *in, global const int *at, global int *count, int n, long m) {
    int i = get_global_id(0);
    float scale = in[n] * 3;           // uniform; read of 'in': one address
    float x = in[i] * scale;           // varying; read of 'in': contiguous
    x += in[3 * i];                    // varying; read of 'in': strided; hint: an array for each field
    x += in[i * n];                    // varying; read of 'in': gathered; hint: store the array transposed
    int j = at[n - i];                 // varying; read of 'at': contiguous, backwards
    x += in[j];                        // varying; read of 'in': gathered
    x *= 0.1;                          // varying; hint: a constant makes this double
    x += j / m;                        // varying; hint: 64-bit division
    while (x > 1)                      // divergent; loop: a vector goes on
        atomic_add(count + j, x /= 2); // divergent; atomic on 'count': one item at a time; hint: gather the result
    out[i] = x;                        // varying; write to 'out': contiguous
}"""
    output = explain(source)
    assert "kernel 'k': width 8 along dimension 0, as this CPU's vectors hold 8" in output
    check_lines(source, output)


def test_what_crosses_a_barrier_is_not_blamed_on_a_line(explain):
    source = """
kernel void k(global int *out, local int *shared) {
    int id = get_local_id(0), own = out[id];
    shared[id] = own;                  // varying; write to 'shared': contiguous
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < 4)                        // divergent
        out[id] = own + shared[5];     // divergent; read of 'shared': one address; write to 'out': contiguous
}"""
    output = explain(source)
    check_lines(source, output)
    assert "private" not in output


def test_printf_is_not_blamed_for_its_buffer(explain):
    output = explain('kernel void k(int n) { for (int i = 0; i < n; i++) printf("%d", (int)get_global_id(0)); }')
    assert "printf" in output and "^" not in output


def test_a_launch_shows_the_hot_variant(explain):
    source = """
kernel void k(global int *out, int n) {
    out[get_global_id(0) * n + get_global_id(1)] = n;
}"""
    assert "write to 'out': scattered" in explain(source) and "try swapping" in explain(source)
    hot = explain(source, "--global-size", "512,512", "--argument", "n=512")
    assert "along dimension 1" in hot and "write to 'out': contiguous" in hot and "hint" not in hot


def test_a_lock_is_given_as_the_reason_for_width_one(explain):
    source = "kernel void k(global int *p) { while (atomic_cmpxchg(p, 0, 1)); p[1]++; atomic_xchg(p, 0); }"
    assert "width 1, as its work-items may wait for each other" in explain(source)


@pytest.mark.parametrize(
    ("type", "body", "plan"),
    [
        ("float16", "p[i] += q[i];", "width 1, as the kernel's own vector types"),
        ("uchar16", "p[i] = add_sat(p[i], q[i]);", "width 1, as the kernel's own vector types"),
        ("float8", "p[i] = exp(q[i]);", "width 8"),
        ("float4", "float s = 0; for (int j = 0; j < n; j++) s += distance(q[j], q[i]); p[i] = s;", "width 8"),
    ],
)
def test_wide_vector_types_stay_whole_where_they_are_only_moved_and_combined(explain, type, body, plan):
    source = f"kernel void k(global {type} *p, global {type} *q, int n) {{ int i = get_global_id(0); {body} }}"
    assert plan in explain(source)


PARTICLES = """
typedef struct { float3 place, speed; float mass; int id; } Particle;
kernel void move(global Particle *p, float step) {
    int i = get_global_id(0);
    float3 speed = p[i].speed;                    // varying; read of 'p': one item; hint: an array for each field
    p[i].place += speed * step;
}
kernel void pairs(global const Particle *p, global float *out, global const int *start) {
    int i = get_global_id(0), end = start[i + 1];
    float3 own = p[i].place;                      // varying; read of 'p'; hint: an array for each field
    float sum = 0;
    for (int j = start[i]; j < end; j++) {
        float3 other = p[j].place; // divergent; read of 'p'; hint: an array for; hint: each work-item walks
        sum += exp(length(own - other));
    }
    out[i] = sum;
}"""


def shares(output):
    return {int(line): int(share) for share, line in re.findall(r"^ *(\d+)% +(\d+) \w+ +\|", output, re.MULTILINE)}


def test_a_kernel_at_width_one_gets_its_listing_and_an_array_of_structs_its_hints(explain):
    output = explain(PARTICLES)
    assert "kernel 'move': width 1" in output and "transposed" not in output
    check_lines(PARTICLES, output)


def test_a_typedef_of_a_number_is_no_struct(explain):
    source = """
typedef float real; typedef uint2 pair; typedef struct { float x, rest[99]; } record;
kernel void k(global real *a, global pair *b, global record *c, global uint2 *d, global float *out) {
    int i = get_global_id(0);
    float x = a[i * 100];  // varying; read of 'a'; hint: store the array transposed
    x += b[i * 100].x;     // varying; read of 'b'; hint: store the array transposed
    x += c[i].x;           // varying; read of 'c'; hint: an array for each field
    x += d[i * 100].x;     // varying; read of 'd'; hint: store the array transposed
    out[i] = x;
}"""
    check_lines(source, explain(source))


@pytest.mark.parametrize("unit", [1, 10**400], ids=["small", "huge"])
def test_samples_go_to_the_right_one_of_files_that_share_a_name(unit):
    lines = Lines(Line, {(file, 1): Line() for file in ("k.cl", "./a/k.cl", "./b/k.cl")})
    samples = Counter({("<source>", 1): 1, ("/else/a/k.cl", 1): 2, ("/else/b/k.cl", 1): 5})
    give_shares(lines, {"k": Counter()}, Measured(Counter(k=unit), {"k": samples}), "k.cl")
    assert [8 * line.share for line in lines.values()] == [1, 2, 5]


def test_shares_are_estimated_and_order_the_hints(explain):
    output = explain(PARTICLES, "--kernel", "pairs")
    found = shares(output)
    assert "is estimated" in output and abs(sum(found.values()) - 100) <= 3
    assert max(found, key=found.get) == 14 and found[13] > found.get(10, 0)
    assert re.findall(r"k\.cl:(\d+): ", output) == ["13", "13", "10"]


def test_a_timeline_gives_the_kernels_their_shares(explain, tmp_path):
    launches = [("move", 700, {}), ("move", 500, {"waiting for code, us": 300}), ("pairs", 100, {}), ("other", 999, {})]
    events = [{"cat": "kernel", "name": name, "dur": time, "args": details} for name, time, details in launches]
    (tmp_path / "run.json").write_text(json.dumps({"traceEvents": [{"ph": "M"}, *events]}))
    output = explain(PARTICLES, "--profile", "run.json")
    assert abs(sum(share for line, share in shares(output).items() if line < 8) - 90) <= 1
    assert "share of the time is measured" in output and re.findall(r"k\.cl:(\d+): ", output)[0] in ("5", "6")
    assert "no time for 'k'" in explain("kernel void k(global int *p) { *p = 1; }", "--profile", "run.json", status=1)


@pytest.mark.parametrize("content", [b"", b"[1]", b'{"traceEvents": [{"cat": "kernel"}]}', b"\xff\xfe\x01", None])
def test_a_file_that_is_no_profile_is_refused(explain, tmp_path, content):
    if content is not None:
        (tmp_path / "run").write_bytes(content)
    reason = "cannot read 'run'" if content is None else "comes neither from"
    assert reason in explain(PARTICLES, "--profile", "run", status=1)


@pytest.mark.long
def test_samples_of_perf_give_the_lines_their_shares(explain, tool, tmp_path):
    """No estimate can know that the second loop is the long one."""
    source = """kernel void k(global float *p, global const int *rounds) {
    float x = p[get_global_id(0)];
    for (int r = 0; r < rounds[0]; r++) x = exp(sin(x));
    for (int r = 0; r < rounds[1]; r++) x = x * 0.5f + 1;
    p[get_global_id(0)] = x;
}"""
    script = f"""import numpy as np, pyopencl as cl; from harness import Runner, find_device
run = Runner(cl.CommandQueue(cl.Context([find_device()])), {{"CRULLER_TIER": "general"}})
run({source!r}, np.zeros(4096, np.float32), np.int32([1, 1 << 19]), options="-g")"""
    record = [tool("perf"), "record", "-o", tmp_path / "perf.data", sys.executable, "-c", script]
    subprocess.run(record, cwd=os.path.dirname(os.path.dirname(__file__)), check=True, capture_output=True)
    estimated, output = shares(explain(source)), explain(source, "--profile", "perf.data")
    assert estimated[3] > estimated[4] and shares(output)[4] > 90 and "kernels' time is measured" in output


def test_text_is_shown_as_saved_and_never_reaches_the_terminal_raw(explain):
    source = b"\xef\xbb\xbfkernel void k(global int *p) { /* caf\xe9 \x1b[2J */\r\n  p[get_global_id(0)] = 1; }"
    output = explain(source)
    assert "| kernel void k(global int *p) { /* caf\xe9 \\x1b[2J */\n" in output
    assert "100%     2 varying   |   p[get_global_id(0)] = 1; }\n" in output


@pytest.mark.parametrize(
    ("words", "status", "reason"),
    [
        (("--global-size", "0"), 2, "is not one to three sizes"),
        (("--global-size", "10", "--local-size", "4"), 1, "must divide"),
        (("--local-size", "128,128"), 1, "at most 8192"),
        (("--argument", "p=1"), 1, "no kernel has an integer argument 'p'"),
        (("--argument", "n"), 2, "is not a name, '=' and an integer"),
        (("--list-schedules", "--profile", "run.json"), 1, "--list-schedules prints none"),
        (("--kernel", "other"), 1, "has no kernel 'other'"),
    ],
)
def test_bad_arguments_are_refused_with_the_reason(explain, words, status, reason):
    assert reason in explain("kernel void k(global int *p, int n) { *p = n; }", *words, status=status)


def test_a_gpu_tells_of_coalescing_banks_and_divergence(explain):
    source = """
kernel void k(global float *out, global const float *in, global int *at, int n) {
    local float square[32][32], padded[32][33];
    int x = get_global_id(0), y = get_global_id(1), lx = get_local_id(0), ly = get_local_id(1);
    float v = in[y * n + x];     // varying; read of 'in': coalesced
    v += in[y];                  // varying; read of 'in': one address
    v += in[2 * x];              // varying; read of 'in': not coalesced: a warp moves 8 sectors, where 4; hint: let
    v += in[at[x]];              // varying; read of 'at': coalesced; read of 'in': the data decide
    square[ly][lx] = v;          // varying; write to local memory: no bank conflict
    padded[ly][lx] = v;          // varying; write to local memory: no bank conflict
    barrier(CLK_LOCAL_MEM_FENCE);
    v += square[lx][ly];         // varying; read of local memory: 32-way bank conflict; hint: add one element
    v += padded[lx][ly];         // varying; read of local memory: no bank conflict
    v += square[0][lx / 2];      // varying; read of local memory: no bank conflict
    v += padded[0][lx * n];      // varying; read of local memory: bank conflict of up to 32 ways; hint: add one
    if (y < n)                   // uniform
        out[x * n + y] = v;      // varying; write to 'out': not coalesced: a warp moves 32; hint: let
    if (v > 0)                   // divergent; branch: a warp runs each way
        atomic_inc(at);          // divergent; atomic on 'at': up to 32 work-items; hint: combine
}"""
    check_lines(source, explain(source, "--target", "cuda", "--local-size", "32,8"))


def test_a_gpu_guesses_nothing_of_an_image(explain):
    source = "kernel void k(write_only image2d_t o) { write_imagef(o, (int2)(get_global_id(0), 1), 1); }"
    assert "coalesced" not in explain(source, "--target", "cuda")


def test_a_warp_of_a_narrow_group_spans_rows(explain):
    source = """
kernel void k(global float *out, global const float *in) {
    int x = get_global_id(0), y = get_global_id(1);
    float v = in[y * 4096];      // varying; read of 'in': 2 addresses for a warp
    out[y * 4096 + x] = v;       // varying; write to 'out': coalesced
}"""
    source = source.replace("    float v", "    barrier(CLK_GLOBAL_MEM_FENCE);\n    float v")
    check_lines(source, explain(source, "--target", "cuda", "--local-size", "16,16"))


def test_a_gpu_tells_of_registers_and_private_memory(explain):
    source = """kernel void k(global float *p, int n) {
        float kept[COUNT];
        _Pragma("unroll") for (int i = 0; i < COUNT; i++) kept[i] = p[i * n + get_global_id(0)];
        for (int j = 0; j < n; j++) _Pragma("unroll") for (int i = 0; i < COUNT; i++) kept[i] *= kept[INDEX];
        _Pragma("unroll") for (int i = 0; i < COUNT; i++) p[i * n + get_global_id(0)] = kept[i]; }"""

    def told(count, index="(i + 1) % COUNT"):
        return explain(source.replace("INDEX", index).replace("COUNT", str(count)), "--target", "cuda")

    few, many = told(2), told(128)
    assert int(re.search(r"about (\d+) registers", few)[1]) < 32 and "most registers" not in few
    assert int(re.search(r"about (\d+) registers", many)[1]) > 128 and "hint: this may need more registers" in many
    assert "private memory" not in many and "64 bytes of private memory" in told(16, "j % COUNT")


def test_a_faulty_program_gives_its_build_log(explain):
    assert "k.cl:1:19: error" in explain("kernel void k() { nothing; }", status=1)

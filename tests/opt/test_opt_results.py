"""Counters and records come back from running programs, and show that the analyses of kernels are right."""

import os
import random
import signal
import subprocess
import sys
from collections import Counter

import pytest

from cruller.opt.application import make_settings
from cruller.opt.shipped import SHIPPED
from cruller.pass_results import read_results

pytestmark = pytest.mark.cpu_only

# Each argument is the global and the local size of a launch. They all go to queues of their own.
APPLICATION = """
    import sys
    from pathlib import Path
    import numpy as np, pyopencl as cl

    context = cl.create_some_context(interactive=False)
    kernel = cl.Program(context, Path("k.cl").read_text()).build().k
    launches = [(cl.CommandQueue(context), *eval(sizes)) for sizes in sys.argv[1:]]
    numbers = np.arange(1 << 16, dtype=np.int32)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numbers) for _ in launches]
    for launch, buffer in zip(launches, buffers):
        kernel(*launch, buffer, np.int32(5))
    for launch, buffer in zip(launches, buffers):
        cl.enqueue_copy(launch[0], numbers, buffer)
    print(numbers @ np.arange(1 << 16))
"""
WATCH = """
    from cruller.opt import *

    @module_pass
    def watch(module):
        for store in module.instructions(Op.STORE):
            build, value = Builder.before(store), store.operands[0]
            count(build, "stores", store.position.line)
            if value.type is I32:
                count(build, "sum", '100% "é"', 0.5, None, amount=value)
                count(build, "negative", amount=build.compare("slt", value, 0))
            else:
                record(build, "real", "%s", value, build.is_zero(value))
"""


def launch(shop, kernel, words, *sizes):
    shop.write("k.cl", kernel)
    done = shop.cruller("run", *words, "--", sys.executable, shop.write("application.py", APPLICATION), *sizes)
    assert done.returncode == 0, done.stderr
    return done


def results_of(shop, code, name, *command):
    """As a caller in Python gets them."""
    os.mkdir("results")
    settings = make_settings([shop.write("p.py", code)], name, "results")
    done = shop.cruller("run", "--", *command, env=os.environ | settings)
    assert done.returncode == 0, done.stderr
    return read_results("results")


def results_of_kernel(shop, code, name, kernel, *sizes):
    shop.write("k.cl", kernel)
    return results_of(shop, code, name, sys.executable, shop.write("application.py", APPLICATION), *sizes)


def test_counters_are_exact_among_launches_that_overlap(shop):
    kernel = """
        kernel void other(global int *p) {
            p[get_global_id(0)] = -3; }
        kernel void k(global int *p, int n) {
            if (get_global_id(0) % 4 == 0) { other(p); return; }
            for (int i = 0; i < n; i++) p[get_global_id(0)] = i;
            if (get_global_id(0) == 1) ((global float *)p)[1] = -1 / (n - 5.f);
        }
    """
    sizes = [60000, 4, 1000, 20000]
    results = results_of_kernel(shop, WATCH, "watch", kernel, *(f"({size},),None" for size in sizes))
    quarter = sum(sizes) // 4
    assert results.counters == {
        "stores": {2: quarter, 5: 15 * quarter, 6: 4},
        "sum": {('100% "é"', 0.5, None): 27 * quarter},
        "negative": {(): quarter},
    }
    assert results.records == {"real": [("%s", float("-inf"), 0)] * 4}
    assert results.is_complete


def test_a_c_program_counts_in_its_threads_children_and_destructors(shop):
    source = """
        #include <pthread.h>
        #include <sys/wait.h>
        #include <unistd.h>
        _Thread_local volatile int cell; volatile double real;
        void *work(void *none) { for (int i = 0; i < 100000; i++) cell = -1; return none; }
        __attribute__((destructor)) void last(void) { real = 0; }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, 0, work, 0), work(0), pthread_join(thread, 0);
            if (fork()) wait(0); else cell = 7;
        }
    """
    done = shop.execute(shop.write("a.c", source), "--load", shop.write("p.py", WATCH), "--passes=sroa,watch,O2")
    assert "need `cruller run" in done.stderr
    results = results_of(shop, WATCH, "watch", "./program")
    assert results.counters["stores"] == {5: 200000, 6: 2, 10: 1}
    assert results.records["real"] == [("%s", 0.0, 1)] * 2
    assert (len(results.launches), results.is_complete) == (2, True)
    shown = shop.cruller("run", "--load=p.py", "--passes=watch", "--", "./program")
    assert {"stores 5: 200000", "negative: 200000", "real: 2 records"} <= set(shown.stderr.splitlines())


def test_a_program_that_is_killed_still_gets_its_report(shop):
    code = WATCH + "\n    @watch.at_end\n    def show(results): print(results.records['real'])\n"
    source = "volatile double real; int main(void) { real = 2.5; __builtin_abort(); }"
    words = "--load", shop.write("p.py", code), "--passes=sroa,watch"
    shop.execute(shop.write("a.c", source), *words)
    done = shop.cruller("run", *words, "--", "./program")
    assert (done.returncode, done.stdout) == (-signal.SIGABRT, "")
    assert "counters or records are missing" in done.stderr and "[('%s', 2.5, 0)]" in done.stderr


@pytest.mark.parametrize("ending", ["abort()", "_exit(0)", 'execl("/bin/true", "true", NULL)'])
def test_a_program_that_loses_its_counters_is_incomplete(shop, ending):
    source = f"#include <stdlib.h>\n#include <unistd.h>\nvolatile int cell; int main(void) {{ cell = 1; {ending}; }}"
    shop.execute(shop.write("a.c", source), "--load", shop.write("p.py", WATCH), "--passes=sroa,watch")
    os.mkdir("results")
    subprocess.run(["./program"], env=os.environ | make_settings(["p.py"], "watch", "results"), timeout=60)
    assert not read_results("results").is_complete


def test_a_launch_that_traps_misses_its_counters(shop):
    shop.write("k.cl", "kernel void k(global int *p, int n) { *p = 1; if (n) __builtin_trap(); }")
    words = "--load", shop.write("p.py", WATCH), "--passes=watch"
    done = shop.cruller("run", *words, "--", sys.executable, shop.write("application.py", APPLICATION), "(1,),None")
    assert "counters or records are missing" in done.stderr


def test_results_stay_out_of_a_file_that_takes_their_descriptor(shop):
    source = """
        #include <fcntl.h>
        #include <unistd.h>
        volatile double real;
        int main(void) {
            for (int file = 3; file < 64; file++) close(file);
            creat("own", 0600), real = 1;
        }
    """
    shop.execute(shop.write("a.c", source), "--load", shop.write("p.py", WATCH), "--passes=sroa,watch")
    results = results_of(shop, WATCH, "watch", "./program")
    assert os.path.getsize("own") == 0
    assert (results.records["real"], results.counters["stores"], results.is_complete) == ([("%s", 1, 0)], {6: 1}, True)


@pytest.mark.parametrize(
    ("reporter", "message"),
    [
        ("show(results): 1 / 0", "the pass 'watch' failed at the program's end"),
        ("show(): pass", "must take one argument"),
    ],
)
def test_a_faulty_reporter_is_blamed(shop, reporter, message):
    shop.write("p.py", f"{WATCH}\n    @watch.at_end\n    def {reporter}\n")
    done = shop.cruller("run", "--load=p.py", "--passes=watch", "--", "true")
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr


@pytest.mark.long
def test_records_that_find_no_room_are_missed(shop):
    code = WATCH.replace('"real", "%s"', '"real", "x" * 4000')
    kernel = "kernel void k(global float *p, int n) { for (int i = 0; i < n; i++) p[get_global_id(0)] = i; }"
    results = results_of_kernel(shop, code, "watch", kernel, "(16000,),None")
    assert not results.is_complete and 60000 < len(results.records["real"]) < 80000


def test_damaged_results_are_incomplete(tmp_path):
    (tmp_path / "kernels-1").write_bytes(b'[0,"n",2]\n[0]\n7\n\xff\n[1,"r",{}]\n[3]\n[0,"n",3]\n[1,"r",1')
    results = read_results(tmp_path)
    assert (results.counters["n"][()], results.records["r"], results.is_complete) == (5, [], False)


def test_the_profiler_finds_the_faults_of_a_transposition(shop, examples):
    kernel = """
        kernel void k(global int *p, int n) {
            local int tile[32][32], padded[32][33];
            int x = get_local_id(0), y = get_local_id(1);
            int value = p[32 * y + x];
            tile[x][y] = value;
            padded[x][y] = value;
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int i = 0; i < 2; i++) value += tile[y][0] + padded[y][x];
            p[1024 + 32 * x + y] = value;
        }
    """
    words = f"--load={examples}/gpu_accesses.py", "--passes=gpu-accesses:warps=0"
    report = launch(shop, kernel, words, "(32,32),(32,32)", "(32,32),(32,32)").stderr
    assert [line.partition(":")[2] for line in report.splitlines()] == [
        "4: 0 of 64 requests uncoalesced, 256 sectors where 256 would do",
        "5: 64 of 64 requests with bank conflicts, 2048 turns where 64 would do",
        "6: 0 of 64 requests with bank conflicts, 64 turns where 64 would do",
        "8: 0 of 256 requests with bank conflicts, 256 turns where 256 would do",
        "9: 64 of 64 requests uncoalesced, 2048 sectors where 256 would do",
    ]


def test_the_profiler_follows_generic_pointers_and_vector_builtins(shop, examples):
    kernel = """
        void put(generic int *p) { *p = 1; }
        kernel void k(global int *p, int n) {
            local int shared[64];
            int x = get_local_id(0), own;
            put(p + 8 * x), put(shared + 2 * x), put(&own);
            int3 three = vload3(x, p);
            vstore4(three.xyzz, 2 * x, p + 1024);
        }
    """
    shop.write("k.cl", kernel)
    application = shop.write("application.py", APPLICATION.replace("build()", "build('-cl-std=CL3.0')"))
    words = f"--load={examples}/gpu_accesses.py", "--passes=gpu-accesses"
    report = shop.cruller("run", *words, "--", sys.executable, application, "(32,),(32,)").stderr
    assert [line.partition(":")[2] for line in report.splitlines()] == [
        "1: 1 of 1 requests uncoalesced, 32 sectors where 4 would do",
        "1: 1 of 1 requests with bank conflicts, 2 turns where 1 would do",
        "6: 0 of 1 requests uncoalesced, 12 sectors where 12 would do",
        "7: 1 of 1 requests uncoalesced, 32 sectors where 16 would do",
    ]


def test_every_pass_keeps_a_kernels_behaviour(shop, examples):
    kernel = """
        int twice(int x) { return 2 * x; }
        kernel void k(global int *p, int n) {
            local int shared[64];
            volatile int id = get_local_id(0);
            int own[4] = {1, 2, 3, 4}, total = 0;
            for (int i = 0; i < n; i++) {
                shared[id] = twice(p[get_global_id(0)]) + i;
                barrier(CLK_LOCAL_MEM_FENCE);
                total += shared[63 - id] + own[(id + i) % 4]++;
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            p[get_global_id(0)] = total;
        }
    """
    expected = launch(shop, kernel, [], "(256,),(64,)").stdout
    loaded = [f"--load={examples / name}.py" for name in ("hoist_invariants", "unroll_loops")]
    passes = ",".join(["hoist-invariants", "unroll-loops", *SHIPPED])
    assert launch(shop, kernel, [*loaded, f"--passes={passes}"], "(256,),(64,)").stdout == expected
    assert "select" in shop.opt("k.cl", "--passes=select-elements")
    assert "volatile" not in shop.opt("k.cl", "--passes=plain-copies")


STRIDES = """
    from cruller.opt import *

    @function_pass
    def strides(function):
        shapes = Uniformity(function)
        for store in function.instructions(Op.STORE):
            value = store.operands[0]
            print(shapes.stride(value), shapes.stride(value, 1), end=' ')
            print(shapes.is_uniform(value), shapes.is_divergent(store.block))
"""


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("*p = n * get_group_id(0) + p[n] + (int)sqrt(n + 1.f);", "0 0 True False"),
        ("*p = 3 * x - (y << 2) + n;", "3 -4 False False"),
        ("*p = y * n + x;", "1 None False False"),
        ("*(global long *)p = (long)&p[2 * x];", "8 0 False False"),
        ("*p = (uchar)x;", "None 0 False False"),
        ("*p = get_local_id(n);", "None None False False"),
        ("*p = atomic_inc(p);", "None None False False"),
        ("if (x) *p = n;", "0 0 True True"),
        ("for (int i = x; n--; i += 64) *p = i;", "1 0 False False"),
        ("int i = 0; while (i < x) i++; *p = i;", "None 0 False False"),
        ("int i = 0; while (i != x) if (++i == n) return; *p = i + 1;", "None 0 False True"),
        ("for (;;) { int i = 0; do if (p[++i]) return; while (i < x); *p = i; }", "None 0 False True"),
        ("for (int i = 0; i < n; i++) if (i != x) *p = i;", "0 0 True True"),
        ("*(global long *)p = (((long)x << 32) + y) & 0xffffffff;", "0 1 False False"),
        ("*(global long *)p = (((long)x << 32) + y) << 32 >> 30;", "0 4 False False"),
        ("int v = n; if (y > 2) v = p[1]; *p = v;", "0 None False False"),
    ],
)
def test_the_strides_of_a_stored_value(shop, statement, expected):
    kernel = f"kernel void k(global int *p, int n) {{ int x = get_global_id(0), y = get_local_id(1); {statement} }}"
    words = "--load", shop.write("p.py", STRIDES), "--passes=strides", "-o", "k.ll"
    assert shop.opt(shop.write("k.cl", kernel), *words) == expected + "\n"


CLAIMS = """
    from cruller.opt import *

    @module_pass
    def claims(module):
        (kernel,) = module.functions
        shapes, loops = Uniformity(kernel), Loops(kernel)
        for site, each in enumerate(kernel.instructions()):
            strides = shapes.stride(each, 0), shapes.stride(each, 1)
            if each.type is I32 and not loops.depth(each.block) and strides != (None, None):
                build = Builder.after(each)
                place = build.call(helper(module, "int place(void) { return get_local_linear_id(); }", "place"))
                record(build, "value", site, *strides, place, each)
"""


def random_kernel(seed):
    choose, lines = random.Random(seed), []
    names = ["x", "y", "n", "3"]
    for number in range(40):
        a, b, c = choose.choices(names, k=3)
        v = f"v{number}"
        forms = [f"{a} + {b}", f"{a} - {b}", f"5 * {a}", f"{a} << 2", f"{a} * {b}", f"{a} & 5", f"p[{a} & 7]", f"~{a}"]
        endings = ["", "", "", f"if ({b} & 2) {v} = {c};", f"for (uint i = 0; i < ({b} & 3); i++) {v} += {c};"]
        lines.append(f"uint {v} = {choose.choice(forms)}; {choose.choice(endings)}")
        names = [*names[:4], *names[4:][-3:], v]
    head = "kernel void k(global uint *p, uint n) { uint x = get_global_id(0), y = get_local_id(1);"
    return "\n".join([head, *lines, "}"])


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 12))])
def test_the_strides_of_random_kernels_are_those_that_they_have(shop, seed):
    rows = results_of_kernel(shop, CLAIMS, "claims", random_kernel(seed), "(8,8),(8,8)").records["value"]
    values, compared = {(site, place): value for site, _, _, place, value in rows}, Counter()
    for site, across, down, place, value in rows:
        for stride, neighbour in ((across, place + 1 if place % 8 < 7 else None), (down, place + 8)):
            if stride is not None and (site, neighbour) in values:
                assert (values[site, neighbour] - value - stride) % 2**32 == 0
                compared[bool(stride)] += 1
    assert compared[True] and compared[False]

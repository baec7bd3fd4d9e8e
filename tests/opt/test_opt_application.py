"""Passes inside a program that knows nothing of them."""

import os
import re
import signal
import sys

import pytest
from harness import CONFIGURATIONS
from harness.spirv import CLANG, TRANSLATOR, compile_spirv

pytestmark = pytest.mark.cpu_only

APPLICATION = r"""
    import sys
    from pathlib import Path
    import numpy as np, pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices())
    queue, device = cl.CommandQueue(context), context.devices[0]
    SOURCE = Path("k.cl").read_text()

    def make(way):
        if way == "binary":
            return cl._cl._Program(context, [device], [Path("k.bin").read_bytes()])
        if way == "spirv":
            return cl._cl._create_program_with_il(context, Path("k.spv").read_bytes())
        return cl._cl._Program(context, SOURCE)

    for way in sys.argv[1:]:
        if way.endswith(".py"):
            Path(way).replace(way.removeprefix("next_"))
            continue
        program = make(way)
        try:
            if way == "link":
                program.compile(b"")
                program = cl._cl._Program.link(context, [program], b"")
            else:
                program._build(b"")
        except cl.Error as error:
            print("failed", error.code, program.get_build_info(device, cl.program_build_info.LOG))
            continue
        Path("k.bin").write_bytes(program.get_info(cl.program_info.BINARIES)[0])
        numbers = np.arange(64, dtype=np.int32)
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numbers)
        kernel = cl.Kernel(program, "k")
        kernel.set_arg(0, buffer)
        kernel.set_arg(1, None)
        cl.enqueue_nd_range_kernel(queue, kernel, (64,), (32,))
        cl.enqueue_copy(queue, numbers, buffer)
        print(way, numbers[3], numbers.sum())
"""
DOUBLE = "kernel void k(global int *p, global int *nothing) {\n    p[get_global_id(0)] *= 2;\n}"
OFFSET = """
    from cruller.opt import Builder, Op, function_pass
    from amount import AMOUNT

    @function_pass
    def offset(function):
        for store in function.instructions(Op.STORE):
            store.set_operand(0, Builder.before(store).add(store.operands[0], AMOUNT))
"""


def application(shop, kernel, words, *ways, **settings):
    shop.write("k.cl", kernel)
    command = sys.executable, "-W", "ignore", shop.write("application.py", APPLICATION), *ways
    done = shop.cruller("run", *words, "--", *command, env=os.environ | settings)
    assert done.returncode == 0, done.stderr
    return done


def test_every_way_to_build_gets_the_passes_once(shop, tool):
    tool(CLANG), tool(TRANSLATOR)
    shop.write("k.spv", compile_spirv(DOUBLE))
    shop.write("amount.py", "AMOUNT = 1")
    words = "--load", shop.write("my pass's.py", OFFSET), "--passes", "offset"
    ways = "source", "binary", "binary", "link", "spirv"
    assert application(shop, DOUBLE, [], "source").stdout == "source 6 4032\n"
    assert application(shop, DOUBLE, words, *ways).stdout == "".join(f"{way} 7 4096\n" for way in ways)
    assert application(shop, DOUBLE, [], "binary", "source").stdout == "binary 6 4032\nsource 6 4032\n"


def test_an_edit_is_seen_by_the_next_build(shop):
    shop.write("amount.py", "AMOUNT = 1")
    shop.write("next_amount.py", "AMOUNT = 2")
    shop.write("next_p.py", OFFSET.replace(".add(", ".sub("))
    words = "--load", shop.write("p.py", OFFSET), "--passes", "offset"
    done = application(shop, DOUBLE, words, "source", "next_amount.py", "source", "next_p.py", "source")
    assert done.stdout.split()[1::3] == ["7", "8", "4"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("raise ValueError('no')", "line 3, in bad\n    def bad(function): raise ValueError"),
        ("function.entry.terminator.erase()", "has no terminator"),
        ("[0 for _ in iter(int, 1)]", "iter(int, 1)]\n"),
        ("sum(itertools.repeat(0))", "limit of 2 s"),
        ("os._exit(0)", "ended"),
        ("os.abort()", "signal 6"),
    ],
    ids=["raises", "breaks", "hangs", "hangs-in-c", "exits", "crashes"],
)
def test_a_bad_pass_fails_the_build_and_no_more(shop, body, message):
    text = "from cruller.opt import *; import itertools, os\n@function_pass\ndef bad(function): {}\n"
    shop.write("next_p.py", text.format("print('mended')"))
    words = "--load", shop.write("p.py", text.format(body)), "--passes", "bad"
    settings = {"CRULLER_BUILD_SECONDS": "2"} if "hang" in os.environ["PYTEST_CURRENT_TEST"] else {}
    ways = ["source"] if settings else ["source", "next_p.py", "source"]
    done = application(shop, DOUBLE, words, *ways, **settings)
    assert done.stdout.startswith("failed -11 ")
    assert message in done.stdout and message in done.stderr
    if not settings:
        assert done.stdout.endswith("source 6 4032\n") and done.stderr.endswith("mended\n")


def test_a_wrong_name_is_refused_before_the_program_starts(shop):
    done = shop.cruller("run", "--passes", "nul-check", "--", "echo", "started")
    assert (done.returncode, done.stdout) == (1, "")
    assert "did you mean 'null-check'" in done.stderr


@pytest.mark.parametrize(("action", "output"), [("skip", "source 100 2113\n"), ("return", "source 3 2016\n")])
def test_null_check(shop, action, output):
    kernel = """
        kernel void k(global int *p, global int *nothing) {
            int i = get_global_id(0);
            global int *q = i == 3 ? nothing : p;
            p[i] = q[i] + 100 * (i == 3);
        }
    """
    done = application(shop, kernel, ["--passes", f"null-check:action={action}"], "source")
    assert (done.stdout, done.stderr) == (output, "<source>:4: null load in 'k'\n")


def test_null_check_of_builtins(shop):
    kernel = """
        kernel void k(global int *p, global int *nothing) {
            if (get_global_id(0) != 3) return;
            vstore2(vload2(0, p) + vload2(1, nothing) + 10, 1, p);
            atomic_inc(nothing);
        }
    """
    done = application(shop, kernel, ["--passes", "null-check"], "source")
    assert done.stdout == "source 11 2032\n"
    assert done.stderr == "<source>:3: null load in 'k'\n<source>:4: null store in 'k'\n"


def test_a_trap_in_a_kernel_ends_the_application(shop):
    shop.write("k.cl", DOUBLE.replace("*= 2", "= *nothing"))
    command = sys.executable, shop.write("application.py", APPLICATION), "source"
    done = shop.cruller("run", "--passes", "null-check:action=trap", "--", *command)
    assert -done.returncode in (signal.SIGILL, signal.SIGTRAP), done.stderr
    from_the_kernel = {line for line in done.stderr.splitlines() if not line.startswith("cruller: ")}
    assert from_the_kernel == {"<source>:2: null load in 'k'"}


@pytest.mark.parametrize("settings", [{}, *(CONFIGURATIONS[name] for name in ("general", "width1", "hot"))], ids=str)
def test_a_trap_keeps_all_that_was_printed_while_other_threads_print(shop, settings):
    kernel = r"""
        kernel void k(global int *p, global int *nothing) {
            int i = get_global_id(0);
            for (int n = 0; n < 2000; n++) printf("%d %s\n", i, "whole");
            if (i == 40) printf("last words\n"), __builtin_trap();
            p[i] = i;
        }
    """
    shop.write("k.cl", kernel)
    command = sys.executable, shop.write("application.py", APPLICATION), "source"
    done = shop.cruller("run", "--", *command, env=os.environ | settings | {"CRULLER_THREADS": "2"})
    assert -done.returncode in (signal.SIGILL, signal.SIGTRAP), done.stderr
    lines = done.stdout.splitlines()
    assert (lines.count("40 whole"), lines.count("last words")) == (2000, 1)
    assert set(lines) <= {"last words", *(f"{i} whole" for i in range(64))}


def test_a_trap_that_is_not_reached_changes_nothing(shop):
    done = application(shop, DOUBLE, ["--passes", "null-check:action=trap"], "source")
    assert (done.stdout, done.stderr) == ("source 6 4032\n", "")


@pytest.mark.parametrize("passes", ["O2", "O3,scalarize,dead-code"])
def test_llvms_pipelines_respect_barriers(shop, passes):
    kernel = """
        kernel void k(global int *restrict p, global int *nothing) {
            local int first;
            int i = get_global_id(0), old = p[i];
            if (i % 32 == 0) first = 5;
            p[i] = -old;
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            int other = p[i ^ 1];
            barrier(CLK_GLOBAL_MEM_FENCE);
            p[i] = other * first;
        }
    """
    assert application(shop, kernel, ["--passes", passes], "source").stdout == "source -10 -10080\n"


def test_the_example_counts_each_launch(shop, examples):
    kernel = DOUBLE.replace("\n}", "\n    if (get_global_id(0) < 5)\n        p[get_global_id(0)] = 0;\n}")
    done = application(shop, kernel, ["--load", examples / "count_accesses.py", "--passes", "count-accesses"], "source")
    assert done.stdout == "source 0 4012\n"
    assert done.stderr == "<source>:2: 64 loads, 64 stores\n<source>:4: 0 loads, 5 stores\n"


@pytest.mark.parametrize("passes", ["null-check", "count-accesses", "reduce-strength,O2"])
def test_the_result_is_still_vectorised(shop, examples, passes):
    loads = [word for path in sorted(examples.glob("*.py")) for word in ("--load", path)]
    done = application(shop, DOUBLE, [*loads, "--passes", passes], "source", CRULLER_LOG="1", CRULLER_TIER="general")
    assert done.stdout == "source 6 4032\n"
    assert int(re.search(r"kernel 'k': width (\d+)", done.stderr)[1]) >= 4

"""`cruller debug`, with gdb's commands on standard input."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest
from harness.spirv import CLANG, TRANSLATOR, compile_spirv

pytestmark = pytest.mark.cpu_only

HEADER = """\
typedef struct { float3 pos; float mass; int id; } Particle;
inline float weight(Particle p, float scale) {
    float w = p.mass * scale;
    return w + OFFSET;
}
"""
KERNEL = """\
#include "types.h"
constant int table[3] = {10, 20, 30};
global int counter = 7;
kernel void sum(global const Particle *ps, global float4 *out, local float *scratch, float scale) {
    local int tile[2][4];
    int i = get_global_id(0), l = get_local_id(0);
    Particle p = ps[i];
    float4 v = (float4)(p.pos, table[l % 3]);
    scratch[l] = weight(p, scale);
    tile[l / 4][l % 4] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    float total = 0;
    for (int j = 0; j < 8; j++)
        total += scratch[j];
    out[i] = v + total + counter;
}
"""
PRELUDE = """\
import sys, numpy as np, pyopencl as cl
context = cl.create_some_context(False); queue = cl.CommandQueue(context)
def buffer(array): return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array)
def read(buffer, type="i4"):
    cl.enqueue_copy(queue, array := np.empty(buffer.size // 4, type), buffer)
    return array
def run(source, size, local, *arguments, options="-cl-std=CL2.0"):
    cl.Program(context, source).build(options).all_kernels()[0](queue, size, local, *arguments)
"""
PARTICLES = """
    source = "#define OFFSET 1\\n" + open("k.cl").read()
    program = cl.Program(context, source).build("-I inc -cl-std=CL2.0")
    ps, out = buffer(np.arange(8 * 64, dtype="f4")), buffer(np.zeros(4 * 64, "f4"))
    kernel = program.sum
    for scale in (2, 3):
        kernel(queue, (64,), (8,), ps, out, cl.LocalMemory(32), np.float32(scale))
    print("result", read(out, "f4")[40:44])
"""
RESULT = "result [2399. 2400. 2401. 2349.]"


@pytest.fixture
def debug(tmp_path, tool):
    """Gives what was printed, and checks the exit status. A command is a line, or follows a semicolon."""
    tool("gdb")
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc/types.h").write_text(HEADER)
    (tmp_path / "k.cl").write_text(KERNEL)

    def run(script, options, commands="", status=0, prefix=()):
        (tmp_path / "app.py").write_text(PRELUDE + textwrap.dedent(script))
        words = [sys.executable, "-m", "cruller", "debug", *options.split(), "--", *prefix, sys.executable, "app.py"]
        text = commands.replace("; ", "\n") + "\n"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(words, input=text, text=True, cwd=tmp_path, timeout=300, **pipes)
        assert done.returncode == status, done.stdout
        assert "Python Exception" not in done.stdout and "warning:" not in done.stdout, done.stdout
        return done.stdout

    return run


def values(output):
    return re.findall(r"\$\d+ = (.*)", output)


def lines_shown(output):
    return [int(number) for number in re.findall(r"^(?:\(gdb\) )*(\d+)\t", output, re.MULTILINE)]


def test_an_item_is_stepped_through_and_its_values_are_shown(debug):
    output = debug(
        PARTICLES,
        "--kernel sum --item 10",
        "next; next; next; print v; print v.zx; print p.mass; step; backtrace; finish; next; next; next; info locals; "
        "print scratch[0]@2; print table; print counter; print ps[i + 1].pos; print $local_id; continue",
    )
    assert lines_shown(output) == [6, 7, 8, 9, 3, 9, 10, 11, 12]
    assert values(output) == [
        *("{80, 81, 82, 30}", "{82, 80}", "84", "169", "{137, 153}"),
        *("{10, 20, 30}", "7", "{88, 89, 90}", "{2, 0, 0}"),
    ]
    assert re.search(r"#0  weight .* at types.h:3\n#1 .* sum\s+\([^#]* at k.cl:9\n\(gdb\)", output)
    assert "tile = {{8, 9, 10, 11}, {12, 13, 14, 15}}\ni = 10\n" in output
    assert "[work-item (10, 0, 0), local id (2, 0, 0), group (1, 0, 0)]" in output
    assert RESULT in output


def test_breakpoints_and_watchpoints_stay_with_the_item(debug):
    output = debug(
        PARTICLES,
        "--kernel sum --item 13",
        "break 14 if j == 2 && (i > 0 || l && 0); continue; print i; print total; watch total; continue; delete 2; "
        "continue; print i; print scale; delete; continue",
    )
    assert values(output) == ["13", "290", "13", "3"]
    assert "Old value = 290\nNew value = 459" in output and RESULT in output


def test_item_switches_within_the_group_and_leaves_the_other_where_it_is(debug):
    output = debug(
        PARTICLES,
        "--kernel sum --item 10 --launch 2",
        "next; next; item 15; next; print i; item 10; print i; item; item 16; item x; print scale; "
        "watch -l scratch[0]; continue; print i; delete; item any; break 15; continue; continue; item 8",
    )
    assert lines_shown(output)[:6] == [6, 7, 8, 6, 7, 8]
    assert values(output) == ["15", "10", "3", "8"]
    assert "This group has the work-items from (8, 0, 0) to (15, 0, 0)" in output and "Give one to three" in output
    assert output.count("hit Breakpoint 2") == 2 and "That work-item has ended" in output
    assert "result" not in output  # the end of the commands ends the program


def test_a_binary_brings_its_source_and_variables_without_any_file(debug, tmp_path):
    words = ["compile", "k.cl", "-DOFFSET=1", "-Iinc", "--options=-cl-std=CL2.0"]
    subprocess.run([sys.executable, "-m", "cruller", *words], cwd=tmp_path, check=True)
    (tmp_path / "k.cl").unlink()
    (tmp_path / "inc/types.h").write_text("changed")
    script = re.sub(
        r"source = .*\n.*",
        'program = cl.Program(context, context.devices, [open("k.bin", "rb").read()]).build()',
        PARTICLES,
    )
    output = debug(script, "--kernel sum --item 1", "break weight; continue; next; print w; up; delete; continue")
    assert values(output) == ["24"]
    assert "return w + OFFSET;" in output and "scratch[l] = weight(p, scale);" in output and RESULT in output


def test_a_binary_of_the_first_format_has_its_lines(debug):
    sample = Path(__file__).parents[1] / "service/samples/version1.bin"
    script = f"""
        program = cl.Program(context, context.devices, [open({str(sample)!r}, "rb").read()]).build()
        program.all_kernels()[0](queue, (4,), None, data := buffer(np.arange(4, dtype="f4") ** 2), np.float32(10))
        print(read(data, "f4"))
    """
    name = re.search(r"kernel void (\w+)", sample.with_name("sample.cl").read_text())[1]
    output = debug(script, f"--kernel {name} --item 3", "next; continue")
    assert len(lines_shown(output)) == 2 and "[ 1. 12. 23. 34.]" in output


def test_linked_units_from_strings_are_shown(debug):
    script = """
        units = [cl.Program(context, text).compile(options) for text, options in (
            ("int twice(int x) {\\n  return FACTOR * x;\\n}", ["-DFACTOR=2"]),
            ("int twice(int);\\nkernel void k(global int *p) {\\n  p[get_global_id(1)] = twice(21);\\n}", []))]
        cl.link_program(context, units).k(queue, (1, 3), None, out := buffer(np.zeros(8, "i4")), global_offset=(0, 4))
        print(read(out))
    """
    output = debug(script, "--kernel k --item 0,5", "step; print x; continue", prefix=["sh", "-c", '"$@"; true', "sh"])
    assert "return FACTOR * x;" in output and values(output) == ["21"] and "[ 0  0  0  0 42 42 42  0]" in output


def test_a_source_keeps_its_own_numbers_and_names_while_its_files_are_shown(debug, tmp_path):
    (tmp_path / "NOTICE").write_text("Copyright (c) The Example Authors.\nAll rights reserved.\n")
    (tmp_path / "inc/name.h").write_text("constant int letters = sizeof(__FILE__);\n")
    (tmp_path / "body.cl").write_text("out[0] = __LINE__;\nout[1] = sizeof(__FILE__);\n")
    script = r"""
        head = "/*\n" + open("NOTICE").read() + "*/\n#include <name.h>\nkernel void k(global int *out) {\nint a = 5;\n"
        source = head + open("body.cl").read() + "out[2] = letters;\n}"
        run(source, (1,), None, out := buffer(np.zeros(3, "i4")), options="-I inc")
        print("result", *read(out))
    """
    output = debug(script, "--kernel k", "next; print a; frame; next; next; continue")
    assert lines_shown(output) == [7, 1, 1, 2, 10] and "at body.cl:1" in output and values(output) == ["5"]
    assert f"result 8 {len('<source>') + 1} {len('inc/name.h') + 1}" in output


@pytest.mark.parametrize(
    ("header", "change", "result", "has_variables"),
    [
        ("late.h", "open('inc/late.h', 'w').close()", 2, True),
        ("types.h", "pass", 1, True),
        ("types.h", "os.remove('inc/types.h')", 1, False),
    ],
)
def test_has_include_keeps_its_answer(debug, header, change, result, has_variables):
    script = f"""
        import os
        program = cl.Program(context, '''kernel void k(global int *out) {{
            #if __has_include("{header}")
            *out = 1;
            #else
            *out = 2;
            #endif
        }}''').build("-I inc")
        {change}
        program.k(queue, (1,), None, out := buffer(np.zeros(1, "i4")))
        print("result", *read(out))
    """
    output = debug(script, "--kernel k", "continue")
    assert f"result {result}" in output and ("k (out=0x" in output) == has_variables


def test_cxx_methods_have_their_names(debug):
    script = """
        run('''struct Sum { int total; int add(int x) {
            return total += x; } };
        kernel void k(global int *out) { Sum sum{1}; *out = sum.add(2); }''',
            (1,), None, buffer(np.zeros(1, "i4")), options="-cl-std=CLC++")
        queue.finish()
    """
    output = debug(script, "--kernel k", "break Sum::add; continue; print x; continue")
    assert "Sum::add (" in output and "_Z" not in output and values(output) == ["2"]


def test_functions_of_spirv_have_their_names(debug, tmp_path, tool):
    tool(CLANG), tool(TRANSLATOR)
    source = "int twice(int x) {\n return 2 * x;\n}\nkernel void k(global int *out) {\n *out = twice(*out);\n}"
    (tmp_path / "k.spv").write_bytes(compile_spirv(source))
    script = """
        cl.Program(context, open("k.spv", "rb").read()).build().k(queue, (1,), None, buffer(np.ones(1, "i4"))).wait()
    """
    output = debug(script, "--kernel k", "break twice; continue; backtrace; continue")
    assert re.search(r"#0 .*twice \(\).*\n#1 .* k \(\)", output) and "function." not in output


COOPERATION = {
    "sub_groups": "int x = sub_group_scan_inclusive_add(i); if (i % 3) x += popcount(sub_group_ballot(i & 1).x); "
    "else x -= sub_group_non_uniform_reduce_max(i); out[i] = x + sub_group_shuffle_xor(x, 5);",
    "collectives": "local int t[40]; event_t e = async_work_group_copy(t, out + 128, 40, 0); wait_group_events(1, &e); "
    "out[i] = work_group_reduce_add(i) + t[l] + work_group_broadcast(i, 7);",
    "lock": "while (atomic_cmpxchg(out + 200, 0, 1)) {} out[201] += i; atomic_xchg(out + 200, 0);",
    "waits_for_a_later_item": "local atomic_int go; if (!l) atomic_store(&go, 0); barrier(CLK_LOCAL_MEM_FENCE); "
    "if (l == 39) atomic_store(&go, i); while (!atomic_load(&go)) {} out[i] = atomic_load(&go);",
    "lock_step": "volatile local int t[80]; t[l] = i; barrier(CLK_LOCAL_MEM_FENCE); "
    "if (l < 32) for (int s = 1; s < 32; s *= 2) if (l >= s) t[l] += t[l - s]; out[i] = t[l];",
    "generic": "local int t; int own; int *p = l % 3 ? l % 2 ? (int *)&t : &own : (int *)out; "
    "out[i] = !!to_local(p) + 2 * !!to_private(p) + 4 * !!to_global(p);",
    "maths": "out[i] = as_int(sin(i * 0.37f) * pow(1.1f, i) + rsqrt(i + 1.0f)) + 100 / (i - 45); "
    'if (i == 45) printf("at %d\\\\n", i);',
}


@pytest.mark.parametrize("name", COOPERATION)
def test_the_debugged_group_gives_the_same_results(debug, tmp_path, name):
    script = f"""
        run('''kernel void k(global int *out) {{
            int i = get_global_id(0), l = get_local_id(0);
            {COOPERATION[name]}
        }}''', (120,), (40,), out := buffer(np.arange(256, dtype="i4") % 200))
        print("result", *read(out))
    """
    output = debug(script, "--kernel k --item 45", "next; print i; continue")
    command = [sys.executable, "-m", "cruller", "run", "--", sys.executable, "app.py"]
    expected = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert values(output) == ["45"] and expected in output


FAULTS = {
    "out-of-bounds": ("for (int j = 0; j < 9; j++)\\n out[i + 9000 * (i == 700 && j == 6)] += 1;", "700", "6"),
    "race": ("int j = 1;\\n out[i == 900 ? 3 : i] = i + 1;", r"(3|900)", "1"),
    "uninitialized": ("int j = 2, x; if (i != 77) x = 1;\\n if (x) out[i] += 1;", "77", "2"),
    "barrier-divergence": (
        "int j = 3; if (i != 99)\\n barrier(CLK_LOCAL_MEM_FENCE);",
        r"(9[6-9]|1[01]\d|12[0-7])",
        "3",
    ),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_on_finding_stops_in_the_faulty_item(debug, kind):
    body, item, j = FAULTS[kind]
    script = f"""
        out = buffer(np.zeros(1024, "i4"))
        run("kernel void good(global int *out) {{ out[get_global_id(0)] = 5; }}", (1024,), (32,), out)
        run("kernel void bad(global int *out) {{ int i = get_global_id(0);\\n {body} }}", (1024,), (32,), out)
        print("result", read(out)[20])
    """
    output = debug(script, "--on-finding", "print i; print j; backtrace; continue; continue", status=1)
    assert re.fullmatch(item, values(output)[0]) and values(output)[1] == j
    assert f"[{kind}]" in output.partition("[work-item")[0] and "#1" not in output
    assert lines_shown(output) == [3] * (2 if kind == "out-of-bounds" else 1)  # the read, and the write
    # The launch that is repeated has its effect once.
    assert f"result {dict(zip(FAULTS, (14, 21, 6, 5), strict=True))[kind]}" in output


def launching(body, launches=1, size=64):
    """A script whose kernel has the lines of `body` from line 2 on. Its buffer holds 1024 zeros."""
    source = "\n".join(["kernel void k(global int *out) { int i = get_global_id(0);", *body, "}"])
    return f"""
        out = buffer(np.zeros(1024, "i4"))
        kernel = cl.Program(context, {source!r}).build().k
        for _ in range({launches}):
            kernel(queue, ({size},), (8,), out)
        print("result", read(out)[0])
    """


TWO_FAULTS = ["int a = out[i == 3 ? 5000 : i];", "if (i == 3) out[7000] = a;"]


def test_each_error_of_a_launch_has_its_stop(debug):
    output = debug(launching(TWO_FAULTS), "--on-finding", "continue; continue", status=1)
    assert lines_shown(output) == [2, 3] and "result 0" in output


def test_a_suppressed_fault_has_no_stop(debug, tmp_path):
    (tmp_path / "known.toml").write_text('version = 1\n[[suppress]]\nkind = "out-of-bounds"\nline = 2\n')
    output = debug(launching(TWO_FAULTS), "--on-finding --suppressions known.toml", "continue", status=1)
    assert lines_shown(output) == [3] and "1 suppressed" in output


def test_a_fault_of_an_earlier_launch_has_no_second_stop(debug):
    body = [TWO_FAULTS[0], "if (out[i]++ && i == 3) out[7000] = a;"]
    assert lines_shown(debug(launching(body, launches=2), "--on-finding", "continue; continue", status=1)) == [2, 3]


def test_a_finding_is_found_again_in_a_file_that_starts_further_down(debug, tmp_path):
    (tmp_path / "part.cl").write_text("\n".join(TWO_FAULTS))
    output = debug(launching(["", "", *TWO_FAULTS]), "--on-finding", "continue; continue", status=1)
    assert lines_shown(output) == [1, 2] and "at part.cl:2" in output


def test_a_race_stops_in_an_item_that_the_report_names(debug):
    output = debug(launching(["out[100] = i;"]), "--on-finding", "print i", status=1)
    assert values(output)[0] in re.findall(r"work-item \((\d+)", output.partition("[work-item")[0])


def test_a_fault_that_depends_on_the_order_of_atomics_stops_in_the_item_that_has_it(debug):
    script = launching(["int slot = atomic_inc(out);", "out[1 + slot] = i;"], size=1024)
    assert values(debug(script, "--on-finding --checks bounds", "print slot", status=1)) == ["1023"]


def test_an_endless_loop_of_faults_stops_in_its_item(debug):
    script = launching(["for (int j = 1020; out[j] != 7; j++) {}"], size=8)
    output = debug(script, "--on-finding", "print j; continue", status=1)
    assert values(output) == ["1024"] and "debugger_hook" not in output and "[checker-failure]" in output


def test_leaving_at_a_finding_gives_the_summary_and_fails(debug):
    output = debug(launching(TWO_FAULTS), "--on-finding", "quit", status=1)
    assert "cruller check: 2 errors" in output and "result" not in output and "SIGKILL" not in output


@pytest.mark.parametrize("prefix", [(), ("sh", "-c", '"$@"; exit $?', "sh")], ids=["alone", "in_a_shell"])
@pytest.mark.parametrize("commands", ["continue", "detach"])
def test_the_status_is_the_programs(debug, commands, prefix):
    script = launching(["out[i] = 1;"]) + "    sys.exit(5)"
    assert "result 1" in debug(script, "--kernel k", commands, status=5, prefix=prefix)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_gdb_at_its_prompt(tmp_path, tool, number):
    tool("gdb")
    script = PRELUDE + textwrap.dedent(launching(["out[i] = 1;"]))
    words = [sys.executable, "-m", "cruller", "debug", "--kernel=k", "--", sys.executable, "-c", script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        tempfile.TemporaryDirectory() as folder,  # a socket's path must be short
        subprocess.Popen(words, cwd=tmp_path, env=os.environ | {"TMPDIR": folder}, text=True, **pipes) as session,
    ):
        assert any("[work-item" in line for line in session.stdout)
        session.send_signal(number)
        assert session.wait(300) == 128 + number
        assert "result" not in session.stdout.read() and not list(Path(folder).glob("cruller-*"))


def test_other_items_do_not_keep_trapping_at_a_breakpoint(debug):
    script = launching(["for (int j = 0; j < 10; j++)", "out[i] += j;"], launches=2)
    counting = (
        "python traps, ask = [], InItem.lets_stop; "
        "python InItem.lets_stop = lambda *arguments: traps.append(ask(*arguments)) or traps[-1]"
    )
    commands = "break 3 if j == 3; continue; print i; continue; print i; print out[i]; continue"
    output = debug(script, "--kernel k --item 2", f"{counting}; {commands}; python print('others', traps.count(False))")
    assert values(output) == ["2", "2", "48"] and "others 2\n" in output


def test_a_breakpoint_that_others_pass_first_still_stops_in_the_item(debug):
    body = ["if (i != 2) out[i] = 1;", "for (int j = 0; j < 3; j++) {", "if (j || i != 2)", "out[i] += j;"]
    script = launching([*body, "barrier(CLK_GLOBAL_MEM_FENCE); }"])
    output = debug(script, "--kernel k --item 2", "break 5; continue; print j; continue; print j; print i; continue")
    assert values(output) == ["1", "2", "2"] and "result 4" in output


def test_advance_stays_with_the_item_up_to_its_end(debug):
    barrier = "barrier(CLK_LOCAL_MEM_FENCE);"
    script = launching([barrier, "if (i != 3)", "out[i] = 1;", barrier, "out[i] += 1;"])
    output = debug(script, "--kernel k --item 3", "advance nowhere; advance 3; print i; advance 4; print $global_id")
    assert values(output) == ["3", "{3, 0, 0}"] and lines_shown(output) == [1, 3]
    assert '"nowhere" not defined' in output and "The work-item has ended" in output


def test_the_programs_children_are_not_announced(debug):
    script = launching(["out[i] = 1;"]) + "    import subprocess; subprocess.run('true')"
    assert "Detaching" not in debug(script, "--kernel k", "continue")


def test_a_crash_before_any_stop_is_explained(debug):
    output = debug(launching(["out[1L << 44] = 1;"]), "--kernel other", status=128 + signal.SIGSEGV)
    assert "was ended by SIGSEGV while kernel 'k' was running" in output


def test_a_status_is_not_called_a_signal(debug):
    output = debug(launching([]), "--kernel other", status=139, prefix=["sh", "-c", '"$@"; exit 139', "sh"])
    assert "exited with status 139 (a shell's for SIGSEGV)" in output and "was ended" not in output


def test_on_finding_stops_in_the_host_for_what_is_no_items(debug):
    script = """
        out = buffer(np.zeros(64, "i4"))
        mapped, _ = cl.enqueue_map_buffer(queue, out, cl.map_flags.READ, 0, (64,), "i4")
        mapped[3] = 1
        mapped.base.release(queue)
    """
    output = debug(script, "--on-finding", "backtrace; continue", status=1)
    assert "[mapped]" in output.partition("(gdb)")[0] and "clEnqueueUnmapMemObject" in output


def test_on_finding_lets_a_right_program_run(debug):
    output = debug(PARTICLES, "--on-finding")
    assert RESULT in output and "no findings" in output and "(gdb)" not in output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--kernel total", "no kernel 'total' was launched, only 'sum'"),
        ("--kernel sum --item 0,1", "no launch had work-item (0, 1, 0): the last one's were (0, 0, 0) to (63, 0, 0)"),
        ("--kernel sum --launch 3", "only 2 of the kernel's launches had work-item (0, 0, 0)"),
        ("--item 3", "name a kernel with --kernel"),
        ("--kernel sum --gdb no-such-gdb", "'no-such-gdb' is not installed"),
    ],
)
def test_what_cannot_be_shown_is_explained(debug, options, message):
    assert message in debug(PARTICLES, options, status=1)


def test_an_editor_can_attach(debug, tmp_path, tool):
    (tmp_path / "app.py").write_text(PRELUDE + textwrap.dedent(PARTICLES))
    words = [
        sys.executable,
        "-m",
        "cruller",
        "debug",
        "--wait",
        "--kernel=sum",
        "--item=9",
        "--",
        sys.executable,
        "app.py",
    ]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as waiting:
        process = re.search(r"process (\d+)", waiting.stderr.readline())[1]
        commands = [waiting.stderr.readline().strip() for _ in range(3)]
        options = [f"-ex={each}" for each in (f"attach {process}", *commands, "next", "print i", "detach")]
        shown = subprocess.run([tool("gdb"), "-batch", *options], capture_output=True, text=True, timeout=300)
        assert values(shown.stdout) == ["9"], shown.stderr
        assert RESULT in waiting.stdout.read() and waiting.wait() == 0

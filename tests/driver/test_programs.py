"""A program's life: building, compiling, linking and their queries."""

import ctypes
import re
import shutil
import subprocess

import numpy as np
import pyopencl as cl
import pytest
from raw_api import CL

COUNTER = "global int count = START; kernel void next(global int *out) { *out = count++; }"


def source_program(context, text):
    return cl._cl._Program(context, text)


def build_info(program, name):
    return program.get_build_info(program.get_info(CL.PROGRAM_DEVICES)[0], getattr(CL, f"PROGRAM_{name}"))


def test_strings_are_joined_with_or_without_their_lengths(api, context, run):
    parts = [b"kernel void f(global int *p)IGNORED", b"{ *p =\0\0", b" 5; }"]
    assert api.CreateProgramWithSource(context, 3, parts, [28, 8, 0]) == "SUCCESS"
    program = cl._cl._Program.from_int_ptr(api.made, retain=False)
    assert program.get_info(CL.PROGRAM_SOURCE) == "kernel void f(global int *p){ *p = 5; }"
    program._build(options=b"")
    assert run(program, np.zeros(1, np.int32)) == 5


def test_each_build_replaces_the_last_and_starts_its_variables_afresh(api, context, run):
    program = source_program(context, COUNTER)
    assert build_info(program, "BUILD_STATUS") == CL.BUILD_NONE
    for start in (5, 5, 70):
        program._build(options=f"-cl-std=CL3.0 -DSTART={start}".encode())
        assert [run(program, np.zeros(1, np.int32))[0] for _ in range(2)] == [start, start + 1]
    assert build_info(program, "BUILD_OPTIONS") == "-cl-std=CL3.0 -DSTART=70"
    assert build_info(program, "BUILD_GLOBAL_VARIABLE_TOTAL_SIZE") >= 4

    assert api.BuildProgram(program, 0, None, b"-cl-std=CL3.0", None, None) == "BUILD_PROGRAM_FAILURE"
    assert build_info(program, "BUILD_STATUS") == CL.BUILD_ERROR
    assert "START" in build_info(program, "BUILD_LOG")
    assert api.CreateKernel(program, b"next") == "INVALID_PROGRAM_EXECUTABLE"


def test_a_launch_that_waits_keeps_its_code_through_a_rebuild(context, queue, run):
    program, gate = run.build("kernel void f(global int *p) { *p = N; }", "-DN=1"), cl.UserEvent(context)
    result, kernel = np.zeros(1, np.int32), cl.Kernel(program, "f")
    kernel.set_arg(0, buffer := cl.Buffer(context, 0, 4))
    cl.enqueue_nd_range_kernel(queue, kernel, (1,), None, wait_for=[gate])
    del kernel
    program._build(options=b"-DN=2")
    gate.set_status(CL.COMPLETE)
    cl.enqueue_copy(queue, result, buffer)
    assert (result[0], run(program, result.copy())[0]) == (1, 2)


@pytest.mark.parametrize("source, status", [("kernel void f(void) {}", CL.BUILD_SUCCESS), ("?", CL.BUILD_ERROR)])
def test_a_callback_sees_the_finished_build(api, context, source, status):
    program, seen = source_program(context, source), []
    signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)
    callback = signature(lambda handle, data: seen.append((handle, data, build_info(program, "BUILD_STATUS"))))
    api.BuildProgram(program, 0, None, None, callback, 9)
    assert seen == [(program.int_ptr, 9, status)]


def test_objects_libraries_and_executables_all_survive_as_binaries(api, context, device, run):
    def reloaded(program, kind):
        copy = cl._cl._Program(context, [device], program.get_info(CL.PROGRAM_BINARIES))
        assert build_info(copy, "BINARY_TYPE") == getattr(CL, f"PROGRAM_BINARY_TYPE_{kind}")
        return copy

    def linked(programs, options=None):
        assert api.LinkProgram(context, 0, None, options, len(programs), programs, None, None) == "SUCCESS"
        return cl._cl._Program.from_int_ptr(api.made, retain=False)

    header = source_program(context, "int twice(int x);")
    main = source_program(context, '#include "a/twice.h"\nkernel void f(global int *p) { *p = twice(*p); }')
    helper = source_program(context, "int twice(int x) { return 2 * x; }")
    for program in (main, helper):
        assert api.CompileProgram(program, 0, None, None, 1, [header], [b"a/twice.h"], None, None) == "SUCCESS"
    library = reloaded(linked([helper], b"-create-library"), "LIBRARY")
    executable = reloaded(linked([reloaded(main, "COMPILED_OBJECT"), library]), "EXECUTABLE")
    assert run(executable, np.array([21], np.int32), kernel="f") == 42

    assert api.LinkProgram(context, 0, None, None, 1, [main], None, None) == "LINK_PROGRAM_FAILURE"
    assert "twice" in build_info(cl._cl._Program.from_int_ptr(api.made, retain=False), "BUILD_LOG")


def test_kernels_are_listed_and_described(context, device, run):
    source = """kernel void first(void) {}
        kernel __attribute__((reqd_work_group_size(8, 2, 1))) void second(constant float4 *in, local int *extra) {
            local int own[64];
            own[get_local_id(0)] = in->x;
            barrier(CLK_LOCAL_MEM_FENCE);
            *extra = own[3];
        }"""
    program = run.build(source, "-cl-kernel-arg-info")
    assert program.get_info(CL.PROGRAM_KERNEL_NAMES) == "first;second"
    kernel = cl.Kernel(program, "second")
    kernel.set_arg(1, cl.LocalMemory(100))
    assert kernel.get_work_group_info(CL.KERNEL_LOCAL_MEM_SIZE, device) == 356
    assert kernel.get_work_group_info(CL.KERNEL_COMPILE_WORK_GROUP_SIZE, device) == [8, 2, 1]
    queries = (CL.KERNEL_ARG_NAME, CL.KERNEL_ARG_TYPE_NAME, CL.KERNEL_ARG_ADDRESS_QUALIFIER)
    assert [kernel.get_arg_info(0, query) for query in queries] == ["in", "float4*", CL.KERNEL_ARG_ADDRESS_CONSTANT]


@pytest.mark.cpu_only
@pytest.mark.parametrize("options, place", [("", "wild"), ("-g", "at <source>:2")])
def test_a_debugger_names_the_kernel(script, tool, options, place):
    source = "kernel void wild(global int *p) {\n p[get_global_id(0)] = 1; }"
    text = f"run({source!r}, None, size=64, options={options!r})"
    output = script(text, (tool("gdb"), "-nx", "-batch", "-ex", "run", "-ex", "backtrace", "--args")).stdout
    assert "SIGSEGV" in output
    assert place in output


@pytest.mark.cpu_only
def test_a_backtrace_leads_through_the_calls_of_quick_code(script, tool):
    source = f"""void inner(global int *p) {{ int own[99]; {"own[p[0]] += p[own[p[1]]];" * 60} *p = own[*p]; }}
        void outer(global int *p) {{ int own[99]; {"inner(p); own[p[0]] += p[own[p[1]]];" * 60} *p = own[*p]; }}
        kernel void wild(global int *p) {{ outer(p); outer(p + 1); outer(p + 2); }}"""
    debugger = (tool("gdb"), "-nx", "-batch", "-ex", "run", "-ex", "backtrace", "--args")
    text = f"run({source!r}, None, size=1)"
    output = script(text, debugger, CRULLER_TIER="quick").stdout
    assert re.search(r"#0 .*inner.*\n#1 .*outer.*\n#2 .*wild.*\n#3 .*cruller_entry", output)


@pytest.mark.cpu_only
def test_a_debugger_breaks_in_a_kernel_and_goes_on(script, tool):
    text = """
        for number in range(3):
            print("result", run(f"kernel void k{number}(global int *p) {{ ++*p; }}", np.zeros(1, np.int32))[0])
    """
    commands = ["set breakpoint pending on", "break kernel.k1", "run", "backtrace", "delete", "continue"]
    options = [word for command in commands for word in ("-ex", command)]
    done = script(text, (tool("gdb"), "-nx", "-batch", *options, "--args"), CRULLER_TIER="general")
    assert re.search(r"#0 .*kernel\.k1", done.stdout) and "BFD" not in done.stderr
    assert done.stdout.count("result 1") == 3 and "exited normally" in done.stdout


@pytest.mark.cpu_only
def test_a_profiler_names_the_kernel(script, tmp_path):
    perf, samples = shutil.which("perf"), tmp_path / "perf.data"
    record = (perf, "record", "--no-buildid-cache", "-e", "cpu-clock:u", "-o", samples)
    if not perf or subprocess.run([*record, "true"], capture_output=True).returncode:
        pytest.skip("needs perf, and the right to use it")
    source = "kernel void busy(global uint *p) { for (uint i = 0; i < 1 << 26; i++) *p = *p * *p + i; }"
    script(f"run({source!r}, np.zeros(1, np.uint32))", record)
    assert "kernel.busy" in subprocess.check_output([perf, "report", "--stdio", "-i", samples], text=True)


@pytest.mark.cpu_only
@pytest.mark.parametrize("filling", ["b''", "bytes(path.stat().st_size)"])
def test_loaded_kernels_outlive_the_contents_of_the_cache(script, tmp_path, filling):
    text = f"""
        from pathlib import Path
        source = "constant int steps[] = {{3, 5, 9, 2}}; kernel void k(global int *p) {{ *p += steps[*p % 4]; }}"
        (kernel,) = run.build(source).all_kernels()
        result = np.zeros(1, np.int32)
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=result)
        kernel(queue, (1,), None, buffer).wait()
        mappings = Path("/proc/self/maps").read_text().splitlines()
        assert {{line.split()[1] for line in mappings if {str(tmp_path / "cache")!r} in line}} == {{"---p"}}
        for path in Path({str(tmp_path / "cache")!r}).iterdir():
            path.write_bytes({filling})
        kernel(queue, (1,), None, buffer)
        cl.enqueue_copy(queue, result, buffer)
        print(result)
    """
    assert script(text, CRULLER_CACHE_DIR=str(tmp_path / "cache")).stdout == "[5]\n"


@pytest.mark.cpu_only
def test_a_cache_file_may_be_emptied_while_it_is_being_loaded(script, tmp_path):
    """Another thread keeps emptying and restoring the kernel's entry, and the kernel is loaded again and again."""
    text = f"""
        import os, threading, time
        from pathlib import Path

        def load_and_run():
            program = cl.Program(context, "kernel void k(global int *p) {{ ++*p; }}").build()
            cl.Kernel(program, "k")(queue, (1,), None, buffer).wait()

        def meddle():
            while True:
                with open(os.open(entry, os.O_WRONLY | os.O_TRUNC), "wb") as file:
                    file.write(contents)
                time.sleep(0.0003)

        result = np.zeros(1, np.int32)
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=result)
        load_and_run()
        (entry,) = (path for path in Path({str(tmp_path / "cache")!r}).iterdir() if path.read_bytes()[1:4] == b"ELF")
        contents = entry.read_bytes()
        threading.Thread(target=meddle, daemon=True).start()
        for _ in range(99):
            load_and_run()
        cl.enqueue_copy(queue, result, buffer)
        print(result)
    """
    assert script(text, CRULLER_CACHE_DIR=str(tmp_path / "cache"), CRULLER_TIER="general").stdout == "[100]\n"


@pytest.mark.cpu_only
def test_a_new_cache_file_is_not_taken_for_a_loaded_one_that_was_removed(script, tmp_path):
    """dlopen knows files by their inode numbers, which file systems use again."""
    text = f"""
        from pathlib import Path
        programs = []
        for number in range(6):
            programs.append(run.build(f"kernel void k(global int *p) {{{{ *p = {{number}}; }}}}"))
            assert run(programs[-1], np.full(1, -1, np.int32)) == number
            for path in Path({str(tmp_path / "cache")!r}).glob("*.entry"):
                path.unlink()
    """
    script(text, CRULLER_CACHE_DIR=str(tmp_path / "cache"))

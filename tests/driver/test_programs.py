"""A program's life: building, compiling, linking and their queries."""

import ctypes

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

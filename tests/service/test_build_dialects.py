"""Source that was written for other compilers: looser than OpenCL C 1.2, or with its own use for a builtin's name."""

import numpy as np
import pyopencl as cl
import pytest

OVERLOADABLE = "__attribute__((overloadable))"
PAIR = "typedef struct { float r; } Pair;"


def log_of(run, program):
    return program.get_build_info(run.queue.device, cl.program_build_info.LOG)


def failure(run, source, options=""):
    with pytest.raises(cl.Error) as caught:
        run.build(source, options)
    return caught.value.__notes__[0]


@pytest.mark.parametrize(
    ("before", "expression"),
    [
        ("int get(int *p) { return *p + 3; }", "get(p)"),
        ("", "*(char *)p + 3"),
        ("const int three = 3;", "three"),
        ("static const int table[2] = {3, 4};", "table[*p]"),
        ("int f(int i) { static const int table[2] = {3, 4}; return table[i]; }", "f(*p)"),
        ("", "atomic_load_explicit((global atomic_int *)p, memory_order_relaxed) + 3"),
    ],
)
def test_what_needs_3_0_builds_where_no_version_is_named(value, before, expression):
    assert value(expression, before) == 3


def test_the_log_says_why_a_program_became_3_0(run):
    source = "kernel void k() {}\nconst int three = 3;"
    assert "<source>:2:11: warning: compiled as with -cl-std=CL3.0" in log_of(run, run.build(source))
    assert not log_of(run, run.build(source, "-w"))
    for options in ("-cl-std=CL1.2", "-Werror"):
        assert "<source>:2:11: error: program scope variable" in failure(run, source, options)


def test_a_slip_in_such_a_program_is_its_only_error(run):
    log = failure(run, "const int three = 3;\nkernel void k() { slip = 1; }")
    assert log.count("error:") == 1 and "'slip'" in log


@pytest.mark.parametrize(
    ("before", "expression", "expected"),
    [
        (f"{PAIR} {OVERLOADABLE} Pair sqrt(Pair c) {{ c.r = sqrt(c.r); return c; }}", "sqrt((Pair){49}).r", 7),
        # The builtin must win over a conversion to the program's overload.
        (f"int {OVERLOADABLE} fabs(int x) {{ return 100; }}", "fabs(-2.f) + fabs(2) + fabs((float2)-4).y", 106),
        (f"static {OVERLOADABLE} float floor(float x) {{ return 100; }}", "floor(2.5f) + floor(2.5)", 102),
        (f"{OVERLOADABLE} int floor(float x) {{ return 100; }}", "floor(2.5f) + floor(2.5)", 102),
        (f"{PAIR} {OVERLOADABLE} void fract(Pair);", "({ float4 w; fract((float4)2.5f, &w); w.z; })", 2),
        (f"{PAIR} {OVERLOADABLE} void vload2(Pair);", "({ uchar a[] = {1, 200}; vload2(0, a).y; })", 200),
        ("typedef enum { memory_order_relaxed, memory_order_other } memory_order;", "memory_order_other", 1),
        ("long atomic_add(volatile global long *p, long x) { return 9; }", "atomic_add((global long *)p, 1L)", 9),
        ("int atomic_add(global float *p, float x) { return 9; }", "atomic_add((global float *)p, 1.f)", 9),
        ("", "({ int atomic_inc = 9; atomic_inc; })", 9),
    ],
    ids=lambda each: str(each)[-40:],
)
def test_own_names_stand_beside_the_builtins(value, before, expression, expected):
    assert value(expression, before, "-cl-std=CL1.2") == expected


def test_an_atomic_function_of_3_0_may_be_overloaded(value):
    before = f"{PAIR} {OVERLOADABLE} int atomic_load(Pair c) {{ return c.r; }}"
    assert value("atomic_load((global atomic_uint *)p) + atomic_load((Pair){4})", before, "-cl-std=CL3.0") == 4


def test_a_header_may_overload_a_builtin(value, tmp_path):
    (tmp_path / "pair.h").write_text(f"{PAIR} {OVERLOADABLE} Pair max(Pair a, Pair b) {{ return a; }}")
    assert value("max((Pair){1}, (Pair){2}).r + max(10, 20)", f'#include "{tmp_path}/pair.h"') == 21


def test_a_macro_may_replace_an_atomic_function(value):
    assert value("atomic_add(1, 2) + atomic_inc", options="-Datomic_add(a,b)=a+b -Datomic_inc=4") == 7


@pytest.mark.parametrize("space", ["global", "local"])
@pytest.mark.parametrize(("type", "dtype"), [("long", np.int64), ("ulong", np.uint64)])
def test_atomic_functions_take_64_bits(run_each, space, type, dtype):
    big, items = 1 << 40, 32
    source = f"""kernel void k(global {type} *global_slots) {{
        local {type} local_slots[11];
        {space} {type} *s = {space}_slots;
        {type} id = get_local_id(0), bit = 1L << 32 << id;
        if (id < 11) s[id] = global_slots[id];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        atomic_add(s, 1), atomic_sub(s + 1, id << 32), atomic_inc(s + 2), atomic_dec(s + 3), atomic_xchg(s + 4, 7);
        atomic_min(s + 5, -id), atomic_max(s + 6, -id), atomic_cmpxchg(s + 7, {big}, 3 * {big});
        atomic_and(s + 8, ~bit), atomic_or(s + 9, bit), atomic_xor(s + 10, bit);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (id < 11) global_slots[id] = s[id];
    }}"""
    slots = np.array([2**32 - 1, big, 2**32 - 1, big, *[big] * 7], dtype)
    least, most = (1 - items, big) if type == "long" else (0, -1)
    expected = [2**32 + 31, big - (496 << 32), 2**32 + 31, big - items, 7, least, most, 3 * big, 0, -(2**32)]
    found = run_each(source, slots, size=items, local=items)
    assert list(found.view(np.int64)) == [*expected, -(2**32) - big]


def link(run, *sources):
    units = [cl._cl._Program(run.context, source) for source in sources]
    for unit in units:
        unit.compile(b"", None, [])
    return cl._cl._Program.link(run.context, units, b"")


INCREMENT = "int f(int i) { return i + 1; }"
CALLER = "kernel void k(global int *p) { *p = f(4); }"


@pytest.mark.parametrize(
    "sources",
    [
        (f"extern inline {INCREMENT}", f"int f(int); {CALLER}"),
        (f"int f(int); {CALLER}", f"extern inline {INCREMENT}"),
        (f"extern inline {INCREMENT}", f"inline {INCREMENT} {CALLER}"),
        (f"inline {INCREMENT}", f"int f(int); {CALLER}"),
        (INCREMENT, f"extern inline {INCREMENT} {CALLER}"),
        # Only the unit with `four` becomes 3.0, in which a plain pointer is generic.
        (
            "int *next(int *p) { return p + 1; }",
            "const int four = 4; int *next(int *);"
            f"int f(int i) {{ int a[] = {{0, four + 1}}; return *next(a); }} {CALLER}",
        ),
        (
            "const int four = 4; void fill(int *p) { *p = four + 1; }",
            f"void fill(int *); int f(int i) {{ fill(&i); return i; }} {CALLER}",
        ),
    ],
    ids=range(7),
)
def test_units_link(run, sources):
    assert run(link(run, *sources), np.zeros(1, np.int32))[0] == 5


def test_a_declaration_that_differs_from_its_definition_fails_the_link(run):
    with pytest.raises(cl.Error, match="LINK_PROGRAM_FAILURE"):
        link(run, INCREMENT, f"float f(float); {CALLER}")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ato\\\nmic_inc", ""),
        ("JOIN(ato, mic_inc)", "-DJOIN(a,b)=a##b"),
        ("NAME", "-DNAME=atomic_inc"),
        ("NAME", "-include {header}"),
        ('\n#include "{header}"\nNAME', ""),
    ],
)
def test_atomic_functions_take_64_bits_however_they_are_spelled(run, tmp_path, name, options):
    (header := tmp_path / "name.h").write_text("#define NAME atomic_inc\n")
    source = f"kernel void k(global long *p) {{ {name.format(header=header)}(p); }}"
    assert run(source, np.array([1 << 40]), options=options.format(header=header))[0] == (1 << 40) + 1


@pytest.mark.parametrize(
    ("before", "expression"),
    [
        ("typedef struct { int size; } queue_t;", "(queue_t){3}.size"),
        ("typedef int ndrange_t;", "(ndrange_t)3"),
        ("enum { CL_QUEUED = 1, CLK_SUCCESS };", "CL_QUEUED + CLK_SUCCESS"),
        ("int read_pipe(int x) { return x + 1; }", "read_pipe(2)"),
    ],
)
def test_the_names_of_pipes_and_device_queues_are_free_where_those_are_not_used(run, before, expression):
    source = f"{before} kernel void k(global int *p) {{ *p = {expression}; }}"
    assert run(source, np.zeros(1, np.int32), options="-cl-std=CL3.0") == [3]

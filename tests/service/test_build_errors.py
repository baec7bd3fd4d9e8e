"""Each fault of a program fails its build, and the log says where."""

import pyopencl as cl
import pytest


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("kernel void k() {\n  x = 1;\n}", "<source>:2:3: error: use of undeclared identifier 'x'\n    2 |   x = 1;"),
        ("int f(int);\nkernel void k(global int *p) { *p = f(1); }", "<source>:2:37: error: the function 'f' is"),
        ("__attribute__((overloadable)) int sin(int *);\nkernel void k() { sin((int *)0); }", "'sin' is declared"),
        ("extern constant int c;\nkernel void k(global int *p) { *p = c; }", ":2:37: error: the variable 'c'"),
        ("int f(int x) { return x ? f(x - 1) : 0; }\nkernel void k() { f(2); }", "recursion: 'f' calls 'f'"),
        ("void g(); void f() { g(); } void g() { f(); } kernel void k() { f(); }", "'f' calls 'g' calls 'f'"),
        ("kernel void k() { k(); }", "recursion: 'k' calls 'k'"),
        ('kernel void k() { __asm__("nop"); }', "inline assembly"),
        ('kernel void k() {\n__asm__ goto("" :::: end); end:; }', ":2:1: error: 'asm goto' is not supported"),
        ('kernel void k() {}\n__asm__("nop");', "<source>:2: error: assembly outside functions"),
        ('void f() {}\nvoid g() __attribute__((alias("f")));', "<source>:2: error: the attribute 'alias'"),
        ("kernel void k(global int *p) {\n*p = *(int *)__builtin_alloca(*p); }", ":2:14: error: '__builtin_alloca'"),
        ("kernel void k(global long *p) {\n*p = (long)__builtin_malloc(4); }", ":2:12: error: the function 'malloc'"),
        ("kernel void k(global int *p) {\n*p = __builtin_flt_rounds(); }", ":2:6: error: 'llvm.get.rounding' needs"),
        ('int f() __asm("llvm.amdgcn.x");\nkernel void k() { f(); }', ":2:19: error: this needs the intrinsic"),
        ("int cbrtf(int);\nkernel void k() { cbrtf(1); }", ":2:19: error: the function 'cbrtf' is declared"),
        ("kernel void k(global __bf16 *p) {\n*p *= *p; }", ":2:7: error: '__bf16' is not supported"),
        ("kernel void k(global long long *p) {\n__sync_fetch_and_add(p, 1); }", ":2:1: error: atomic operations have"),
        (
            "struct __attribute__((packed)) S { char c; int a; };\n"
            "kernel void k(global struct S *p) { __atomic_fetch_add(&p->a, 1, 5); }",
            ":2:37: error: an atomic operation on 4 bytes needs an address that is a multiple of 4",
        ),
        (
            "kernel void k(global long *p) {\n*p = *(__attribute__((address_space(7))) int *)*p; }",
            ":2:7: error: only OpenCL C's own address spaces",
        ),
        ("kernel void k() {\n  event_t e[2] = {0, 0};\n}", "<source>:2: note: clang crashes on a 0 in the initialiser"),
        ("#include <missing.h>", "'missing.h' file not found"),
        ("kernel void k() { " + "(" * 2000, "nesting level exceeded"),
        ("#pragma clang __debug crash", "error: clang"),
    ],
    ids=lambda each: each[:25],
)
def test_a_fault_fails_the_build_and_the_next_one_works(run, value, capfd, source, message):
    with pytest.raises(cl.Error) as caught:
        run.build(source)
    assert caught.value.code == cl.status_code.BUILD_PROGRAM_FAILURE
    assert message in caught.value.__notes__[0]
    assert value("5") == 5
    assert capfd.readouterr() == ("", "")


def test_what_no_kernel_reaches_may_be_undefined(value):
    assert value("1", "int f(int); int unused(int x) { return f(x) + unused(x); }") == 1


def test_hints_change_no_result(value):
    hinted = """int hinted(global int *p) {
        event_t events[2] = {};
        global int *aligned = __builtin_assume_aligned(p, 16);
        __attribute__((annotate("when"))) ulong start = __builtin_readcyclecounter();
        __builtin_assume(*aligned >= 0);
        return __builtin_expect(*aligned, 1) ? 5 : __builtin_expect(*aligned + 7, 3);
    }"""
    assert value("hinted(p)", hinted) == 7


def test_warnings_reach_the_log_cold_and_cached(run, device, cache):
    for _ in range(2):
        log = run.build("#warning look\nkernel void k() {}").get_build_info(device, cl.program_build_info.LOG)
        assert "<source>:1:2: warning: look" in log
    with pytest.raises(cl.Error):
        run.build("#warning look\nkernel void k() {}", "-Werror")

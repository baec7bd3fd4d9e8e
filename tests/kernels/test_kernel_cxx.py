"""C++ for OpenCL."""

import numpy as np
import pytest

STANDARDS = ["-cl-std=CLC++", "-cl-std=CLC++2021"]


@pytest.mark.parametrize("options", STANDARDS)
def test_templates_classes_and_lambdas(run_each, options):
    source = """template <typename T, int N> struct Sum {
        T parts[N] = {};
        Sum &operator+=(T x) { parts[(int)x % N] += x; return *this; }
        template <typename F> T fold(F f) const { T all = 0; for (T each : parts) all = f(all, each); return all; }
    };
    namespace shapes { struct Base { int tag; Base(int tag) : tag(tag) {} }; struct Box : Base { using Base::Base; }; }
    struct Guard { global float *p; ~Guard() { *p += 0.5f; } };
    kernel void k(global float *out) {
        auto i = get_global_id(0);
        Guard guard{out + i};
        Sum<float, 3> sum;
        for (int j = 0; j < i; j++) sum += j;
        constexpr int scale = 2;
        out[i] = sum.fold([&](float a, float b) { return mad(b, scale, a); }) + shapes::Box(i).tag;
    }"""
    i = np.arange(40)
    assert np.array_equal(run_each(source, np.zeros(40, np.float32), options=options), i * (i - 1) + i + 0.5)


@pytest.mark.parametrize("options", STANDARDS)
def test_variables_are_constructed_once_and_in_order(run, options):
    source = """global int counter = 10;
    struct Ticket { int number; Ticket() : number(counter++) {} ~Ticket() { number = -1; } };
    Ticket first, others[2];
    kernel void k(global int *out) { out[0] = first.number, out[1] = others[1].number, out[2] = counter++; }"""
    program = run.build(source, options)
    assert [run(program, np.zeros(3, np.int32), size=1).tolist() for _ in "ab"] == [[10, 12, 13], [10, 12, 14]]


def test_const_variables_are_constructed(run_each):
    source = """int seven() { return 7; }
    struct Box { int value; Box(int value) : value(value) {} };
    const Box box(seven());
    const int twice = 2 * seven();
    kernel void k(global int *out) { *out = box.value + twice; }"""
    assert run_each(source, np.zeros(1, np.int32), options=STANDARDS[1]) == [21]


def test_an_overload_does_not_hide_the_builtins(run):
    source = """struct Pair { float2 v; };
    float dot(Pair a, Pair b) { return dot(a.v, b.v); }
    template <typename T> T sqrt(T a, T b) { return sqrt(a * b); }
    kernel void k(global float *out) { *out = sqrt(dot(Pair{{1, 2}}, Pair{{3, 3}}), 4.f); }"""
    assert run(source, np.zeros(1, np.float32), options=STANDARDS[1]) == [6]


def test_what_the_language_predefines(run):
    source = """template <typename T> int size(T *p) {
        typename __remove_address_space<T>::type own = *p;
        return sizeof own;
    }
    kernel void k(global atomic_int *out, global short *in) {
        global int *none = NULL;
        atomic_store(out, __OPENCL_CPP_VERSION__ + size(in) + !none);
        if (none) printf("%d", 1);
    }"""
    assert run(source, np.zeros(1, np.int32), np.zeros(1, np.int16), options=STANDARDS[1]) == [202103]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "struct S; float sin(S *); kernel void k(global float *p) { *p = sin((S *)0); }",
            "declared but never defined",
        ),
        (
            "template <int N> int f(int x) { return x ? f<N>(x - 1) : N; }"
            "kernel void k(global int *p) { *p = f<1>(*p); }",
            r"'int f<1>\(int\)' calls",
        ),
        ("int f(int x) { return x ? 2 * f(x - 1) : 1; } int made = f(3); kernel void k() {}", "not allow recursion"),
    ],
)
def test_faults_are_found_in_the_build(run, source, message):
    with pytest.raises(Exception, match=message):
        run.build(source, STANDARDS[1])

"""`null-check`, and the example passes, on C that then runs."""

import re
import signal

import pytest

PROGRAM = """
    #include <stdio.h>
    #include <string.h>
    int getpid(void); struct record { long first, rest[700]; };
    __attribute__((noinline)) double get(double *p, int i) { return p[i] + 0.5; }
    __attribute__((noinline)) int put(struct record *r) { r->rest[699] = 1; return getpid() ? 7 : 8; }
    __attribute__((noinline)) void copy(struct record *to, struct record *from) { *to = *from; }
    __attribute__((noinline)) int bump(int *p) { return __atomic_add_fetch(p, 2, __ATOMIC_SEQ_CST); }
    __attribute__((noinline)) void clear(char *p, size_t n) { memset(p, 0, n); }
    void *volatile nothing;
    volatile size_t none;
    int main(void) {
        setbuf(stdout, 0);
        double x[] = {1, 2};
        struct record r = {5};
        printf("%g %d\\n", get(x, 1), put(&r));
        printf("%g\\n", get(nothing, 1000));
        printf("%d\\n", put(nothing));
        copy(nothing, &r);
        copy(&r, nothing);
        clear(nothing, none);
        printf("%ld %d\\n", r.first, bump(nothing));
    }
"""
REPORTS = [(4, "load", "get"), (5, "store", "put"), (6, "store", "copy"), (6, "load", "copy"), (7, "store", "bump")]
LINES = [f"100%s.c:{line}: null {kind} in '{function}'" for line, kind, function in REPORTS]


@pytest.mark.parametrize("options", ["-O0", "-O2 -g"])
@pytest.mark.parametrize(
    ("passes", "status", "output", "reports"),
    [
        ("null-check", 0, "2.5 7\n0.5\n7\n0 2\n", LINES),
        ("null-check,O2", 0, "2.5 7\n0.5\n7\n0 2\n", LINES),
        ("null-check:action=return", 0, "2.5 7\n0\n0\n5 0\n", LINES),
        ("null-check:action=trap", "trap", "2.5 7\n", LINES[:1]),
    ],
)
def test_null_accesses(shop, options, passes, status, output, reports):
    done = shop.execute(shop.write("100%s.c", PROGRAM), f"--options={options}", "--passes", passes)
    assert done.returncode in ((-signal.SIGILL, -signal.SIGTRAP) if status == "trap" else (status,))
    assert (done.stdout, done.stderr.splitlines()) == (output, reports)


@pytest.mark.parametrize(("passes", "count"), [("null-check", 3), ("sroa,null-check", 2000)])
def test_pointers_that_have_moved_from_null(shop, passes, count):
    source = f"""
        struct pair {{ int first, second; }} *volatile nothing;
        int sum(int *p, int n) {{ int total = 1; while (n--) total += *p++; return total; }}
        int main(void) {{ return sum(&nothing->second, {count}); }}
    """
    done = shop.execute(shop.write("a.c", source), "--passes", passes)
    assert (done.returncode, done.stderr) == (1, "a.c:2: null load in 'sum'\n" * count)


def test_without_lines_and_beside_the_programs_own_names(shop):
    source = (
        "static int stderr = 3;\nstatic int fprintf(int *p) { return *p + stderr; }\nint main() { return fprintf(0); }"
    )
    done = shop.execute(shop.write("a.c", source), "--options=-g0 -fno-builtin", "--passes", "null-check")
    assert (done.returncode, done.stderr) == (3, "null load in 'fprintf'\n")


def test_what_llvm_inferred_before_the_pass_is_not_trusted_after_it(shop):
    source = """
        __attribute__((noinline)) int get(int *p) { return *p; }
        int *volatile nothing;
        int main(void) { int sum = 0, *p = nothing; for (int i = 0; i < 3; i++) sum += get(p); return sum; }
    """
    done = shop.execute(shop.write("a.c", source), "--passes", "O1,null-check,O2")
    assert (done.returncode, set(done.stderr.splitlines())) == (0, {"a.c:1: null load in 'get'"})
    assert "memory(" in shop.opt("a.c", "--passes", "O1,dead-blocks")
    assert "memory(" not in shop.opt("a.c", "--passes", "O1,null-check")


def test_checks_that_cannot_fail_are_left_out(shop):
    source = """
        struct big { int a[9]; } g;
        _Thread_local int t;
        extern int weak __attribute__((weak));
        struct big safe(struct big value, int i) {
            int a[4] = {0}, b[4] = {1};
            for (int *p = i ? a : b, n = 0; n < 4; n++) *p++ = g.a[i] + t;
            value.a[i] = a[i];
            return value;
        }
        int unsafe(int *p, int i) { return weak + *(i ? &i : p); }
    """
    text = shop.opt(shop.write("a.c", source), "--passes", "sroa,null-check")
    assert text.count(", 4096") == 2
    assert set(re.findall(r"null \w+ in '(\w+)'", text)) == {"unsafe"}


SUM = """
    #include <stdio.h>
    int numbers[10];
    __attribute__((destructor)) static void last(void) { puts("own destructor"); }
    unsigned count(unsigned x) { return x * 8 + 4 * x + x / 16 + x % 32 + x * 3 + (int)-x / 4; }
    int main(void) {
        for (int i = 0; i < 10; i++)
            numbers[i] = i;
        for (int i = 1; i < 10; i++)
            numbers[i] += numbers[i - 1];
        printf("%u\\n", count(numbers[9]));
    }
"""
SUM_OUTPUT = f"{45 * 15 + 2 + 13 - 11}\nown destructor\n"


def test_the_example_that_counts(shop, examples):
    words = "--load", examples / "count_operations.py", "--passes", "count-operations:top=1", "-o", "/dev/null"
    text = "define void @f(i1 %c) {\nbr label %a\na:\nfreeze i1 %c\nbr i1 %c, label %a, label %b\nb:\nret void\n}"
    assert shop.opt(shop.write("a.ll", text), *words) == "f: 4 instructions, 2 in loops; 2 br\n"


def test_the_example_that_rewrites_arithmetic(shop, examples):
    words = shop.write("a.c", SUM), "--load", examples / "reduce_strength.py", "--passes", "reduce-strength"
    assert re.findall(r"= (mul|.div|.rem|shl|lshr|and) ", shop.opt(*words)) == [
        "shl",
        "shl",
        "lshr",
        "and",
        "mul",
        "sdiv",
    ]
    assert shop.execute(*words).stdout == SUM_OUTPUT


@pytest.mark.parametrize("after", ["", ",O2"])
def test_the_example_that_counts_at_run_time(shop, examples, after):
    words = "--load", examples / "count_accesses.py", "--passes", f"sroa,count-accesses{after}"
    done = shop.execute(shop.write("a.c", SUM), *words)
    assert done.stdout == SUM_OUTPUT
    assert done.stderr == "a.c:7: 0 loads, 10 stores\na.c:9: 18 loads, 9 stores\na.c:10: 1 loads, 0 stores\n"

"""What printf writes."""

import numpy as np
import pytest

CASES = {
    '"plain %% text"': "plain % text",
    '"%d %i %u %x %#o", -1, 2, -1, -1, 8': "-1 2 4294967295 ffffffff 010",
    '"%hhd %hhu %hd %ld %lx %zu", 200, -1, 40000, LONG_MIN, -1L, (size_t)7': (
        "-56 255 -25536 -9223372036854775808 ffffffffffffffff 7"
    ),
    '"[%5d] [%-5d] [%+.3d] [%05d]", 1, 2, 3, -4': "[    1] [2    ] [+003] [-0004]",
    '"%f %.2e %G %a", 1.5f, 1234.5, 1e-10, 0.5': "1.500000 1.23e+03 1E-10 0x1p-1",
    '"%f %F", INFINITY, NAN': "inf NAN",
    '"%c%c [%5s] [%.2s] [%s] %s %d", 65, 256 + 66, "ab", "xyz", "", "eight ch", 9': "AB [   ab] [xy] [] eight ch 9",
    '"%2.2v4hlf", (float4)(1, 2, 3, 4)': "1.00,2.00,3.00,4.00",
    '"%#v3hhx %v2hd %v2lu", (uchar3)(250, 251, 252), (short2)(-1, 2), (ulong2)(-1, 0)': (
        "0xfa,0xfb,0xfc -1,2 18446744073709551615,0"
    ),
    '"%v2lg", (double2)(0.5, 2)': "0.5,2",
    # Slips that C leaves undefined.
    '"%d %f", get_global_id(0) + 5, 3': "5 3.000000",
    '"%s %d %n %q 100%", 1': "%s %d %n %q 100%",
}


def test_conversions(run, capfd):
    calls = "".join(f'printf({arguments}); printf("\\n");' for arguments in CASES)
    run(f"kernel void k() {{ {calls} }}", size=1, options="-w")
    assert capfd.readouterr().out.splitlines() == list(CASES.values())


def test_formats_and_strings_that_are_chosen_as_the_kernel_runs(run, capfd):
    source = r"""void say(constant char *format, int i) { printf(format, i, i % 3 ? "no" : "a multiple of three"); }
    kernel void k() { int i = get_global_id(0); if (i != 4) say(i & 1 ? "odd %d %s\n" : "even %d %s\n", i); }"""
    run(source, size=40, options="-w")
    wanted = [
        f"{'odd' if i % 2 else 'even'} {i} {'no' if i % 3 else 'a multiple of three'}" for i in range(40) if i != 4
    ]
    assert sorted(capfd.readouterr().out.splitlines()) == sorted(wanted)


@pytest.mark.cpu_only
def test_a_full_buffer_drops_whole_calls_and_says_so(run, capfd):
    source = f'kernel void k(global int *status) {{ status[get_global_id(0)] = printf("{"x" * 999}\\n"); }}'
    status = run(source, np.ones(40_000, np.int32))
    assert set(status) == {0, -1}
    assert capfd.readouterr().out == ("x" * 999 + "\n") * (status == 0).sum()

"""`cruller.compile` and `cruller.explain`."""

import subprocess
import sys

import pytest

import cruller

pytestmark = pytest.mark.cpu_only
GATHER = """kernel void gather(global float *out, global const float *in, int n) {
    int i = get_global_id(0);
    out[i] = in[i * n];
}
kernel void other(global int *p) { *p = VALUE; }
"""


def test_programs_and_kernels_of_pyopencl_are_taken(script):
    script("""
        text = cruller.explain(SOURCE)
        assert text.lines[1].behaviour == "varying" and text.kernels[0].name == "put"
        assert all(cruller.explain(each) == text for each in (program, kernel, cl.Program(context, SOURCE)))
        two = cl.Program(context, SOURCE + "kernel void other(global int *p) { *p = N; }").build("-DN=1234567")
        code = cruller.compile(two.other, "ir")
        assert "1234567" in code and "kernel 'put'" not in code
        again = cl.Program(context, context.devices, [cruller.compile(SOURCE)]).build()
        again.put(queue, (64,), None, out, np.int32(0))
        assert (read(out) == 7).all()
    """)


@pytest.mark.parametrize("function", ["explain", "compile"])
def test_a_result_prints_as_its_command_does(tmp_path, function):
    (path := tmp_path / "k.cl").write_text(GATHER)
    words = ["-DVALUE=1", "--kernel=gather", "--global-size=1024", "--argument=n=3"]
    named = {"options": "-DVALUE=1", "kernel": "gather", "global_size": 1024, "arguments": {"n": 3}}
    if function == "compile":
        words, named = [*words, "--emit=asm"], named | {"emit": "asm"}
    printed = subprocess.check_output([sys.executable, "-m", "cruller", function, path, *words], text=True)
    result = getattr(cruller, function)(path, **named)
    assert printed.rstrip() == str(result).rstrip() == repr(result).rstrip() and "gather" in printed


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"source": GATHER}, cruller.BuildError, "<source>:5:41: error: use of undeclared identifier 'VALUE'"),
        ({"source": "", "emit": "wasm"}, cruller.UsageError, "cannot emit 'wasm'"),
        ({"source": "", "emit": "ir", "kernel": "k"}, cruller.UsageError, "has no kernel 'k'"),
        ({"source": "", "kernel": "k"}, cruller.UsageError, "a binary holds every kernel"),
        ({"source": "", "emit": "ir", "global_size": (4, 0)}, cruller.UsageError, "one to three sizes"),
        ({"source": 7}, TypeError, "is not text"),
    ],
)
def test_an_error_names_its_cause(arguments, error, words):
    with pytest.raises(error, match=words):
        cruller.compile(**arguments)


def test_warnings_reach_pythons_own_stderr(capsys):
    cruller.compile("#warning look\nkernel void k() {}")
    assert "warning: look" in capsys.readouterr().err


def test_the_package_lists_its_names_and_still_imports_its_parts():
    code = "from cruller import *; from cruller import opt; import cruller; print(check.__name__, *dir(cruller))"
    first, *names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert first == "check" and "explain" in names

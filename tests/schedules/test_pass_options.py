"""`cruller compile` with `--time-passes`, `--print-after` and `--skip`."""

import re

import pytest
from harness.targets import AVX2, CUDA

from cruller.ir.parser import parse_module
from cruller.ir.verifier import verify_module
from cruller.service.targets import read_target

pytestmark = pytest.mark.cpu_only
SOURCE = "kernel void k(global float *p) { p[get_global_id(0)] *= 2; }"
HOT = f"compile --emit ir --global-size 4096 --target '{AVX2}'"


def times(errors):
    return {name: float(time) for time, name in re.findall(r"^ *([\d.]+) ms +\d+%  (\S+)$", errors, re.MULTILINE)}


def listings(errors):
    _, *parts = re.split(r"^; after (\S+), for kernel 'k'\n", errors, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


@pytest.mark.parametrize("target", [AVX2, CUDA])
def test_the_passes_that_ran_are_timed_and_printed_in_their_order(cruller, target):
    command, names = f"compile --emit asm --target '{target}'", [each.name for each in read_target(target)[0].PIPELINE]
    plain, timed, printed = (
        cruller(f"{command} {more}", SOURCE) for more in ("", "--time-passes", "--print-after all")
    )
    assert plain.output == timed.output == printed.output and not plain.errors
    rows, texts = times(timed.errors), listings(printed.errors)
    assert rows.pop("total") == pytest.approx(sum(rows.values()), abs=0.01 * len(rows))
    assert {"parse", "link-builtins", "llvm-generate", names[-1]} <= rows.keys()
    assert list(texts) == [name for name in rows if name in names] == [name for name in names if name in rows]
    for text in texts.values():
        verify_module(parse_module(text))


def test_each_kernel_has_its_own_times_also_beside_a_binary(cruller, tmp_path):
    errors = cruller("compile --time-passes", f"{SOURCE} kernel void other() {{}}").errors
    assert re.findall(r"kernel '\w+'|total", errors) == ["kernel 'k'", "total", "kernel 'other'", "total"]
    assert (tmp_path / "k.bin").stat().st_size


def test_only_the_named_passes_are_printed(cruller):
    texts = listings(cruller(f"{HOT} --print-after emit-groups --print-after scalarize", SOURCE).errors)
    assert {name: "<8 x float>" in text for name, text in texts.items()} == {"scalarize": False, "emit-groups": True}


def test_a_pass_that_does_not_run_is_named(cruller):
    errors = cruller(f"{HOT} --print-after emulate-sub-groups", SOURCE).errors
    assert errors == "; emulate-sub-groups does not run for kernel 'k'\n"


def test_skipped_passes_do_not_run(cruller):
    ran, left = (
        times(cruller(f"{HOT} --time-passes {more}", SOURCE).errors).keys()
        for more in ("", "--skip speculate --skip keep-roots-conditional")
    )
    assert ran ^ left == {"speculate", "keep-roots-conditional"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{HOT} --print-after nothing", "--print-after cannot take 'nothing', only find-sharing, "),
        (f"{HOT} --skip scalarize", "--skip cannot take 'scalarize', only merge-groups, keep-roots-conditional, "),
        (f"{HOT} --skip all", "--skip cannot take 'all'"),
        (f"{HOT} --skip coarsen", "--skip cannot take 'coarsen'"),
        ("compile --emit ptx --skip speculate", "only narrow-addresses, coarsen, share-addresses, free-reg"),
        ("compile --emit ptx --global-size 64 --skip coarsen --schedule items=2", "cannot have this schedule"),
        ("compile --emit ptx --skip free-registers --schedule resident=2", "cannot have this schedule"),
        ("compile --skip speculate", "a binary holds no machine code"),
        ("compile --schedule width=4", "a binary holds no machine code"),
        (f"{HOT} --schedule width=5", "in the schedule, 'width=5' is none of"),
        ("explain --schedule width=5", "in the schedule, 'width=5' is none of"),
    ],
)
def test_a_wrong_option_is_refused(cruller, command, message):
    printed = cruller(command, SOURCE, status=1)
    assert message in printed.errors and not printed.output

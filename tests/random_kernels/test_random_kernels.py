"""Random kernels against the model, and the kernels that once failed."""

from pathlib import Path

import numpy as np
import pytest
from harness.configurations import USUAL

from random_kernels import FEATURES, Case, generate, shrink
from random_kernels import operations as op
from random_kernels.datatypes import INT, UINT
from random_kernels.program import Buffer, LocalArray, Program
from random_kernels.runtime import Undefined
from random_kernels.schedules import VARIANTS, named_worker, scheduled_names
from random_kernels.synchronising import Synchronising
from random_kernels.syntax import Action, Control, Declaration, Function
from random_kernels.trial import failed_under, first_failure, saved_failure

REGRESSIONS = sorted(Path(__file__).with_name("regressions").glob("*.cl"))
FEW_COPIES = ["few-quick", "few-general", "few-hot"]


@pytest.fixture(scope="module")
def on_cpu(device):
    return device.platform.name == "Cruller"


def check(case, workers, names):
    failure = first_failure(case, {name: named_worker(workers, name) for name in names})
    assert failure is None, f"{': '.join(failure)}\n{case.saved()}"


@pytest.mark.parametrize("seed", range(36))
def test_a_random_kernel(seed, workers, on_cpu, sub_group_size):
    case = generate(seed, sub_group_size=sub_group_size).case()
    check(case, workers, [*USUAL, "mixed", f"width{(1, 4, 8, 16)[seed % 4]}"] if on_cpu else ["general", "hot"])


@pytest.mark.long
@pytest.mark.cpu_only
@pytest.mark.parametrize("seed", range(1000, 1300))
def test_a_random_kernel_in_every_configuration(seed, workers):
    check(generate(seed).case(), workers, workers)


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.needs("progress")
def test_a_kernel_that_locks_and_waits(seed, workers, on_cpu):
    check(Synchronising(seed), workers, [*USUAL, "mixed", *["width1"] * (seed % 2)] if on_cpu else VARIANTS)


@pytest.mark.long
@pytest.mark.cpu_only
@pytest.mark.parametrize("seed", range(1000, 1060))
def test_a_kernel_that_locks_and_waits_in_every_configuration(seed, workers):
    check(Synchronising(seed), workers, workers)


def quick_and_long(quick, long):
    return [*quick, *(pytest.param(seed, marks=pytest.mark.long) for seed in long)]


@pytest.mark.cpu_only
@pytest.mark.parametrize("seed", quick_and_long(range(100, 110), range(2000, 2050)))
def test_a_random_kernel_under_random_schedules(seed, workers):
    hot = "avx2" if seed % 2 and "avx2" in workers else "hot"  # with AVX-512, masks are never widened
    check(generate(seed).case(), workers, scheduled_names(seed, ["general", hot]))


@pytest.mark.cpu_only
@pytest.mark.parametrize("seed", quick_and_long(range(103, 107), range(2000, 2012)))
def test_a_kernel_that_locks_and_waits_under_random_schedules(seed, workers):
    check(Synchronising(seed), workers, scheduled_names(seed, VARIANTS))


@pytest.mark.cpu_only
@pytest.mark.parametrize("seed", range(200, 210))
def test_a_random_kernel_that_keeps_its_calls_and_cuts_its_joins(seed, workers):
    check(generate(seed, focus=["call"]).case(), workers, FEW_COPIES)


@pytest.mark.cpu_only
@pytest.mark.parametrize("seed", range(300, 310))
def test_a_random_kernel_that_streams_and_prefetches(seed, workers):
    check(generate(seed).case(), workers, ["large"])


@pytest.mark.cpu_only
@pytest.mark.parametrize("seed", range(200, 204))
def test_a_kernel_that_locks_and_waits_with_its_joins_cut(seed, workers):
    check(Synchronising(seed), workers, FEW_COPIES)


@pytest.mark.cpu_only
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_schedule_reaches_the_compiler_for_one_kernel_and_is_kept_with_a_failure(variant, workers):
    case, name = program_of(WRITE_OWN, BARRIER, READ_NEXT).case(), f"{variant} width=3"
    with pytest.raises(AssertionError, match=f"(?s)^{name}: .*in the schedule, 'width=3'"):
        check(case, workers, [name])
    check(case, workers, [variant])
    assert failed_under(saved_failure(case, name, "error: why")) == [name]


@pytest.mark.parametrize("seed", range(24))
def test_a_protocol_notices_a_wrong_value(seed):
    case = Synchronising(seed)
    assert " is wrong" in case.mismatch({"out": np.full((len(case.protocols), *case.keys.shape), -7)})


@pytest.mark.cpu_only
@pytest.mark.parametrize("path", REGRESSIONS, ids=lambda path: path.stem)
def test_a_kernel_that_once_failed(path, workers):
    text = path.read_text()
    check(Case.load(text), workers, ["width1", *(failed_under(text) or ["hot"])])


RESULT, TILE = Buffer("result", UINT), LocalArray("tile", UINT, 4, is_argument=False)
ID = op.cast(op.query("local_id", 0), INT)
BARRIER = Action("barrier(CLK_LOCAL_MEM_FENCE)", "yield 'work_group', 'barrier', 1, ['local'], None")
WRITE_OWN = op.element(TILE, ID).store(ID)
READ_NEXT = op.element(RESULT, ID).store(op.element(TILE, op.chain(ID, "+", 1, "%", 4)).load())


def program_of(*body):
    kernel = Function("kernel_under_test", (Declaration("unset", "int unset;"),), body)
    return Program((kernel,), (RESULT, TILE), (4,), (4,), None, "", 16)


def test_the_model_gives_a_known_result():
    assert program_of(WRITE_OWN, BARRIER, READ_NEXT).case().expected["result"].tolist() == [1, 2, 3, 0]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ((WRITE_OWN, BARRIER, READ_NEXT, WRITE_OWN), "race"),
        ((op.element(RESULT, op.literal(0)).store(ID),), "race"),
        ((READ_NEXT,), "unset"),
        ((op.element(RESULT, ID).store(op.named("unset", INT)),), "unset"),
        ((op.when(ID, [BARRIER]),), "different places"),
        ((op.element(TILE, op.binary(ID, "+", 1)).store(0),), "outside"),
        ((op.element(RESULT, ID).store(op.binary(ID, "+", INT.high)),), "outside"),
        ((op.element(RESULT, ID).store(op.binary(op.literal(1), "/", ID)),), "division"),
        ((Control("label", detail="top"), Control("goto", detail="top")), "no end"),
    ],
)
def test_the_model_refuses_what_is_undefined(body, reason):
    with pytest.raises(Undefined, match=reason):
        program_of(*body).case()


def test_a_seed_always_gives_the_same_kernel():
    assert generate(3).case().saved() == generate(3).case().saved() != generate(4).case().saved()


def test_a_wrong_result_is_noticed_after_saving_and_loading():
    case = generate(1, FEATURES - {"loose"}).case()
    loaded = Case.load(case.saved())
    assert loaded.mismatch(case.expected) is None
    case.expected["result"][-1] ^= 1
    assert loaded.mismatch(case.expected) == "result is wrong"


def test_shrinking_keeps_the_failure_and_little_else():
    program = next(each for each in map(generate, range(99)) if "switch" in each.case().source)
    small = shrink(program, lambda case: "switch" in case.source).case().source
    assert "switch" in small
    assert len(small) < 500 < len(program.case().source)

"""A schedule's text, and its part in the cache's key."""

import random

import numpy as np
import pytest
from random_kernels.schedules import random_schedule

from cruller.frontend.errors import BuildError
from cruller.targets.cpu.schedule import schedule as cpu
from cruller.targets.gpu import schedule as gpu

pytestmark = pytest.mark.cpu_only


def random_gpu_schedule(source):
    parts = *[gpu.ITEM_COUNTS] * 3, range(2), range(gpu.MOST_RESIDENT + 1), gpu.UNROLLINGS, ("any", "64x4", "1x1")
    return gpu.Schedule(*(source.choice([None, *values]) for values in parts))


@pytest.mark.parametrize(("target", "make"), [(cpu, random_schedule), (gpu, random_gpu_schedule)], ids=["cpu", "gpu"])
def test_a_schedule_is_read_back_from_its_words_in_any_order(target, make):
    source = random.Random(0)
    for schedule in (make(source) for _ in range(1000)):
        words = str(schedule).split()
        source.shuffle(words)
        assert "\n" not in str(schedule)
        assert {target.read_schedule(text) for text in (str(schedule), " \t".join(words))} == {schedule}


@pytest.mark.parametrize(
    ("text", "shortest"),
    [
        ("", ""),
        ("tiles=2x1,items,items", "tiles=2x1,items"),
        ("without=none", "steps=all"),
        ("without=all", "steps=none"),
        ("steps=cache-hints,speculate,speculate", "steps=speculate,cache-hints"),
        ("steps=cache-hints,speculate without=speculate", "steps=cache-hints"),
        ("steps=all without=speculate", "without=speculate"),
    ],
)
def test_equal_schedules_have_one_text(text, shortest):
    assert str(cpu.read_schedule(text)) == shortest


def test_the_last_tile_serves_all_further_regions():
    assert list(map(cpu.read_schedule("tiles=items,2x3").tile_of, range(3))) == [None, (2, 3), (2, 3)]


@pytest.mark.parametrize(
    ("target", "text", "reason"),
    [
        (cpu, "fast", "'fast' is not NAME=VALUE with one of the names width, dimension, tiles, steps, without"),
        (cpu, "width=", "'width=' is not NAME=VALUE"),
        (cpu, "items=2", "'items=2' is not NAME=VALUE"),
        (cpu, "width=4 width=8", "'width=8' names the width a second time"),
        (cpu, "width=3", "'width=3' is none of 1, 2, 4, 8, 16, 32, 64"),
        (cpu, "width=٤", "is none of 1, 2"),
        (cpu, "dimension=-1", "'dimension=-1' is none of 0, 1, 2"),
        (cpu, "tiles=0x1", "'0x1' is no tile: write 'items', or COLUMNSxROWS up to 32 each"),
        (cpu, "tiles=1x33", "'1x33' is no tile"),
        (cpu, "tiles=2x2,", "'' is no tile"),
        (cpu, "tiles=" + "9" * 5000, f"'{'9' * 40}' is no tile"),
        (cpu, "steps=speculate,all", "'all' is none of the steps merge-groups, "),
        (cpu, "without=scalarize", "'scalarize' is none of the steps"),
        (gpu, "width=4", "'width=4' is not NAME=VALUE with one of the names items, rows, layers, adjacent"),
        (gpu, "block=48x2", "'block=48x2' is neither 'any' nor two powers of two"),
        (gpu, "items=3", "'items=3' is none of 1, 2, 4, 8"),
        (gpu, "adjacent=2", "'adjacent=2' is none of 0, 1"),
        (gpu, "resident=17", "'resident=17' is none of 0, 1, 2"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_text_is_refused_with_the_word_and_the_reason(target, text, reason):
    with pytest.raises(BuildError, match=r"^error: in the schedule, ") as refusal:
        target.read_schedule(text)
    assert reason in str(refusal.value)


def test_each_schedule_has_its_own_code_in_the_cache(run, tmp_path, monkeypatch):
    monkeypatch.setenv("CRULLER_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("CRULLER_TIER", "general")

    def entries_after(schedule):
        monkeypatch.setenv("CRULLER_SCHEDULE", schedule)
        out = run("kernel void k(global int *p) { p[get_global_id(0)] = get_global_id(0); }", np.zeros(99, np.int32))
        assert out.tolist() == list(range(99))
        return {(path, path.stat().st_ino) for path in tmp_path.glob("*.entry")}

    def libraries(entries):
        contents = (path.read_bytes() for path, _ in entries)
        return {content[content.index(b"\x7fELF") :] for content in contents if b"\x7fELF" in content}

    first, both = entries_after("width=4 tiles=1x1"), entries_after("width=4 tiles=2x1")
    assert first < both and (len(libraries(first)), len(libraries(both))) == (1, 2)
    assert entries_after("width=4 tiles=1x1") == entries_after("width=4 tiles=2x1") == both

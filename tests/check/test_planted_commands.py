"""Random commands in three queues, against a model that knows every order and every byte."""

import random
from itertools import combinations
from typing import NamedTuple

import pytest
from check_hosts import PRELUDE_LINES, check_script

pytestmark = pytest.mark.cpu_only
SETUP = """\
program = build('''kernel void put(global int *p) { p[get_global_id(0)] = 1; }
    kernel void get(global int *p) { if (p[get_global_id(0)] == 7) printf(""); }''', "-w")
put, get, q = program.put, program.get, [queue, cl.CommandQueue(context), cl.CommandQueue(context, properties=1)]
"""
OUT_OF_ORDER = 2
CALLS = {
    "put": "put({queue}, ({size},), None, a, global_offset=({start},), wait_for=[{waits}])",
    "get": "get({queue}, ({size},), None, a, global_offset=({start},), wait_for=[{waits}])",
    "fill": "cl.enqueue_fill_buffer({queue}, a, np.int32(2), 4 * {start}, 4 * {size}, wait_for=[{waits}])",
    "copy": "cl.enqueue_copy({queue}, ints({size}), a, byte_count=4 * {size}, src_offset=4 * {start}, "
    "wait_for=[{waits}])",
}


class Command(NamedTuple):
    line: int
    queue: int
    elements: set
    writes: bool
    after: set  # lines


def plant(rng, lines):
    """Adds one program's lines. Gives the pairs of those that clash."""
    commands, awaited = [], set()
    lines.append("a = ints(16)")
    for _ in range(6):
        name, queue, start, size = rng.choice(list(CALLS)), rng.randrange(3), rng.randrange(12), rng.randint(1, 4)
        waits = rng.sample(commands, min(len(commands), rng.choice([0, 0, 1, 2])))
        earlier = waits + [each for each in commands if each.queue == queue != OUT_OF_ORDER]
        after = awaited.union(*(each.after | {each.line} for each in earlier))
        events = ", ".join(f"e{each.line}" for each in waits)
        lines.append(
            f"e{len(lines)} = " + CALLS[name].format(queue=f"q[{queue}]", start=start, size=size, waits=events)
        )
        commands.append(Command(len(lines) - 1, queue, set(range(start, start + size)), name in ("put", "fill"), after))
        if rng.random() < 0.25:
            chosen = rng.choice(commands)
            ended = rng.choice([[chosen], [each for each in commands if each.queue == chosen.queue]])
            lines.append(f"q[{chosen.queue}].finish()" if ended[1:] else f"e{chosen.line}.wait()")
            awaited = awaited.union(*(each.after | {each.line} for each in ended))
    lines.append("[each.finish() for each in q]")
    return {
        frozenset({first.line, second.line})
        for first, second in combinations(commands, 2)
        if first.elements & second.elements and (first.writes or second.writes) and first.line not in second.after
    }


def test_each_program_with_unordered_commands_is_reported_and_no_others(tmp_path):
    lines = SETUP.splitlines()
    programs = [plant(random.Random(seed), lines) for seed in range(150)]
    found = set()
    for each in check_script(tmp_path, "\n".join(lines)).errors:
        places = each["host"], each["notes"][0].partition(", and no")[0]
        found.add(frozenset(int(place.rpartition(":")[2]) - PRELUDE_LINES - 1 for place in places))
    assert found <= set().union(*programs)
    # Of launches that follow each other, only the latest at each byte is remembered.
    assert all(found & pairs for pairs in programs if pairs)
    assert 30 < sum(map(bool, programs)) < 120

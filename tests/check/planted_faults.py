"""Seeded kernels that are correct, faults to plant in them, and a model that says which of those take effect.

A kernel is a list of steps, one a line. The model runs it step by step for all items, and knows every byte.
"""

import random
from collections import defaultdict
from dataclasses import dataclass, replace

GROUPS = 3
TYPES = {1: "uchar", 2: "ushort", 4: "uint"}
SPACES = {"a": "local", "b": "local", "g": "global", "p": "private"}
FENCES = {"local": "CLK_LOCAL_MEM_FENCE", "global": "CLK_GLOBAL_MEM_FENCE"}
PRIVATE_WORDS = 4


@dataclass(frozen=True)
class Step:
    action: str  # "read", "write", "atomic", "barrier", "reset", "test" or "nothing"
    memory: str = ""  # or a barrier's space
    width: int = 4
    index: str = ""  # means the same in C and in Python, of `l`, the local id, and `first`, the group's first id
    condition: str = "1"

    def __str__(self):
        if self.action in ("read", "write", "atomic"):
            place = f"(({SPACES[self.memory]} {TYPES[self.width]} *){self.memory})[{self.index}]"
            forms = {"read": f"sum += {place};", "write": f"{place} = sum + l;", "atomic": f"atomic_inc(&{place});"}
            return f"if ({self.condition}) {forms[self.action]}"
        forms = {"reset": "sum = 0;", "test": "if (sum == 12345678) out[first + l] = 1;", "nothing": ""}
        return f"barrier({FENCES[self.memory]});" if self.action == "barrier" else forms[self.action]


@dataclass(frozen=True)
class Kernel:
    items: int  # in a group
    steps: tuple[Step, ...]

    def source(self, name):
        """Step N stands in line N + 2."""
        head = f"kernel void {name}(global uint *out, global uint *g) {{ local uint a[{self.items}], b[{self.items}];"
        head += f" uint sum, p[{PRIVATE_WORDS}]; int l = get_local_id(0), first = get_global_id(0) - l;"
        return "\n".join([head, *map(str, self.steps), "}"])

    def with_step(self, at, step):
        return replace(self, steps=(*self.steps[:at], step, *self.steps[at + 1 :]))


class Model:
    """`faults` has each step's own as (kind, step), and `races` has pairs of steps."""

    def __init__(self, kernel):
        self.faults, self.races, self._items = set(), set(), kernel.items
        self._set, self._history, self._phases = set(), defaultdict(list), dict.fromkeys(FENCES, 0)
        everyone = [(group, item) for group in range(GROUPS) for item in range(kernel.items)]
        self._unset = {actor: {0, 1, 2, 3} for actor in everyone}  # bytes of `sum`
        self._set = {("g", None, at) for at in range(4 * GROUPS * kernel.items)}
        for number, step in enumerate(kernel.steps):
            if step.action == "barrier":
                self._phases[step.memory] += 1
            for actor in everyone:
                if step.action == "reset":
                    self._unset[actor] = set()
                elif step.action == "test" and self._unset[actor]:
                    self.faults.add(("uninitialized", number))
                elif step.index:
                    self._access(number, step, actor)

    def _access(self, number, step, actor):
        names, space = {"l": actor[1], "first": actor[0] * self._items}, SPACES[step.memory]
        if not eval(step.condition, names):
            return
        start = eval(step.index, names) * step.width
        if not 0 <= start < 4 * {"global": GROUPS * self._items, "local": self._items, "private": PRIVATE_WORDS}[space]:
            self.faults.add(("out-of-bounds", number))
            return
        for at in range(step.width):
            byte = step.memory, {"global": None, "local": actor[0], "private": actor}[space], start + at
            if step.action == "read" and byte not in self._set:
                self._unset[actor].add(at)
            elif step.action == "write":
                (self._set.discard if at in self._unset[actor] else self._set.add)(byte)
            phase = self._phases.get(space)
            for other_number, action, other, other_phase in self._history[byte]:
                is_concurrent = other != actor and (other[0] != actor[0] or other_phase == phase)
                if is_concurrent and (action != step.action or action == "write"):
                    self.races.add((other_number, number))
            self._history[byte].append((number, step.action, actor, phase))


def _random_access(rng, items):
    memory, action = rng.choice("aabbggp"), rng.choice(["read", "read", "write", "write", "atomic"])
    action = "read" if (memory, action) == ("p", "atomic") else action
    width = 4 if action == "atomic" else rng.choice([1, 2, 4, 4, 4])
    count, parts = PRIVATE_WORDS if memory == "p" else items, 4 // width
    index = rng.choice(["l", f"(l + {rng.randrange(count)})", f"({items - 1} - l)", "(l * 7)", "(l >> 1)", "3"])
    index = f"{'first + ' * (memory == 'g')}{index} % {count}"
    index = rng.choice(
        [f"({index}) * {parts} + {rng.randrange(parts)}", f"first * {parts - 1} * {int(memory == 'g')} + {index}"]
    )
    return Step(action, memory, width, index, rng.choice(["1", "1", "l % 3 != 1", "l < 5", f"l == {items - 1}"]))


def correct_kernel(rng, length=8):
    items = rng.choice([8, 16, 24, 40])
    steps = [Step("reset"), Step("write", "a", 4, "l"), Step("write", "b", 4, "l")]
    steps += [Step("write", "p", 4, str(word)) for word in range(PRIVATE_WORDS)]
    wanted = len(steps) + length
    while len(steps) < wanted:
        access = _random_access(rng, items)
        barrier = Step("barrier", "global" if access.memory == "g" else "local")
        for more in ([barrier] * (rng.random() < 0.1) + [access], [barrier, access]):
            model = Model(Kernel(items, (*steps, *more)))
            if not model.races and not model.faults:
                steps += more
                break
    return Kernel(items, (*steps, Step("test")))


def mutants(rng, kernel):
    """A dropped barrier, a shifted index and a dropped initialiser, each with its step."""
    steps = list(enumerate(kernel.steps))
    barriers = [at for at, step in steps if step.action == "barrier"]
    for at in [*rng.sample(barriers, bool(barriers)), rng.randrange(3 + PRIVATE_WORDS)]:
        yield at, kernel.with_step(at, Step("nothing"))
    at, step = rng.choice([(at, step) for at, step in steps if step.index])
    yield at, kernel.with_step(at, replace(step, index=f"{step.index} + {rng.choice([-1, 1, 2, 16, 100000])}"))


def trials(seeds):
    for seed in seeds:
        rng = random.Random(seed)
        kernel = correct_kernel(rng)
        for number, (at, variant) in enumerate([(None, kernel), *mutants(rng, kernel)]):
            yield f"seed{seed}_{number}", at, variant

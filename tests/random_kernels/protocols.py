"""Ways in which items lock, wait and share work, each with a check that holds for any order of the items.

A protocol leaves a value in its item's variable, which the kernel stores at its end, often after barriers.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.testing import assert_array_equal

IDLE = -1  # the value of an item that takes no part
WARP = 32
ACQUIRE = "memory_order_acquire, memory_scope_device"
RELEASE = "memory_order_release, memory_scope_device"
FENCE = "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"

# In these, P is a pointer to an `int`, A is the same as an `atomic_int`, and V as a `volatile int`.
READS = ("atomic_add(P, 0)", "atomic_or(P, 0)", "atomic_cmpxchg(P, 0, 0)", f"atomic_load_explicit(A, {ACQUIRE})", "*V")
WRITES = ("atomic_xchg(P, X);", f"atomic_store_explicit(A, X, {RELEASE});", "*V = X;")
# Whether an attempt has failed, and the release.
LOCKS = (
    ("atomic_xchg(P, 1)", "atomic_xchg(P, 0);"),
    ("atomic_cmpxchg(P, 0, 1 + l) != 0", "atomic_xchg(P, 0);"),
    ("*V || atomic_xchg(P, 1)", "atomic_xchg(P, 0);"),
    ("atomic_or(P, 4) & 4", "atomic_and(P, ~4);"),
    ("atomic_inc(P) > 0 && (atomic_dec(P), 1)", "atomic_dec(P);"),
    ("(seen = atomic_add(P, 0), atomic_cmpxchg(P, seen, seen | 1) != seen || seen & 1)", "atomic_inc(P);"),
    (f"atomic_exchange_explicit(A, 1, {ACQUIRE})", f"atomic_store_explicit(A, 0, {RELEASE});"),
    ("(seen = 0, !atomic_compare_exchange_weak(A, &seen, 1))", "atomic_store(A, 0);"),
)
SPINS = (
    "while (FAILS) {} BODY",
    "for (int done = 0; !done;) if (!(FAILS)) { BODY done = 1; }",
    "for (;;) { if (FAILS) continue; BODY break; }",
    "LABEL: if (FAILS) goto LABEL; BODY",
    "for (uint tries = 0; tries < UINT_MAX; tries++) if (!(FAILS)) { BODY break; }",
    "while (FAILS) for (int n = 0; n < (key & 3); n++) noise = noise * 5 + n; BODY",
)


@dataclass
class Protocol:
    text: str  # it sets MINE
    check: Callable  # takes the items' values, a row for each group


class Protocols:
    """`keys` has each item's `key`, a row for each group. Shared cells start as zeros."""

    def __init__(self, random, keys, units):
        self.random, self.keys, self.units = random, keys, units
        self.groups, self.size = keys.shape
        self.cells = {"local": 0, "global": 0}
        self.has_volatile_locals = random.random() < 0.3

    def any(self):
        makers = [self.lock] * 3 + [self.chain] * 2 + [self.ticket_lock, self.two_locks, self.tickets, self.work_list]
        makers += [self.minimum, self.float_sum, self.group_chain, self.sub_group_sum, self.semaphore]
        makers += [self.global_barrier] * (self.groups <= self.units)
        makers += [self.lock_step_scan] * 3 * self.has_volatile_locals
        return self.random.choice(makers)()

    def _space(self):
        return self.random.choice(["local", "global"])

    def _cells(self, space, count):
        """The first of so many new cells, as a pointer."""
        start, self.cells[space] = self.cells[space], self.cells[space] + count
        return f"({space}_cells + {start})"

    def _at(self, templates, space, pointer, value=""):
        """One of the templates, for that cell."""
        usable = [each for each in templates if space == "global" or self.has_volatile_locals or "*V" not in str(each)]
        chosen = self.random.choice(usable)
        names = {"(P": f"({pointer}", "(A": f"(({space} atomic_int *)({pointer})", "X": value}
        names["*V"] = f"*(volatile {space} int *)({pointer})"

        def fill(text):
            for name, meaning in names.items():
                text = text.replace(name, meaning)
            return text

        return fill(chosen) if isinstance(chosen, str) else [fill(each) for each in chosen]

    def _some(self):
        """A condition, and the items for which it holds."""
        every, lanes = np.ones(self.keys.shape, bool), np.arange(self.size)
        choices = [("1", every), ("key % 3", self.keys % 3 > 0), ("l % 5 == 0", every & (lanes % 5 == 0))]
        return self.random.choice(choices)

    def _bins(self):
        """An expression, its number of values, and its value for each item."""
        count = self.random.choice([1, 2, 7])
        text = self.random.choice([f"key % {count}", f"keys[i] % {count}"])
        return ("0" if count == 1 else text), count, self.keys % count

    def _numbered(self, space, takes_part, bins):
        """Checks that those who share a counter have each taken another number."""
        counters = bins + (bins.max() + 1) * np.arange(self.groups)[:, None] * (space == "local")

        def check(values):
            assert (values[~takes_part] == IDLE).all()
            for counter in np.unique(counters):
                taken = values[takes_part & (counters == counter)]
                assert_array_equal(np.sort(taken), np.arange(len(taken)))

        return check

    def _counting(self, space, count, index):
        counter = f"{self._cells(space, count)}[{index}]"
        return f"{FENCE} MINE = {counter}; {counter} = MINE + 1; {FENCE}"

    def lock(self):
        space, (condition, takes_part), (index, count, bins) = self._space(), self._some(), self._bins()
        fails, release = self._at(LOCKS, space, f"{self._cells(space, count)} + {index}")
        guarded = "local" if space == "local" else self._space()
        spin = self.random.choice(SPINS).replace("LABEL", f"again{sum(self.cells.values())}").replace("FAILS", fails)
        text = spin.replace("BODY", f"{self._counting(guarded, count, index)} {release}")
        return Protocol(f"if ({condition}) {{ {text} }}", self._numbered(guarded, takes_part, bins))

    def semaphore(self):
        """The attempt comes last in its loop."""
        space, (condition, takes_part) = self._space(), self._some()
        cell = self._cells(space, 1)
        wait = f"for (seen = atomic_inc({cell}); seen > 0; seen = atomic_inc({cell})) atomic_dec({cell});"
        text = f"if ({condition}) {{ {wait} {self._counting(space, 1, '0')} atomic_dec({cell}); }}"
        return Protocol(text, self._numbered(space, takes_part, self.keys * 0))

    def ticket_lock(self):
        space, (condition, takes_part), (index, count, bins) = self._space(), self._some(), self._bins()
        issued, served = (f"{self._cells(space, count)} + {index}" for _ in range(2))
        wait = f"int ticket = atomic_inc({issued}); while ({self._at(READS, space, served)} != ticket) {{}}"
        text = f"if ({condition}) {{ {wait} {self._counting(space, count, index)} atomic_inc({served}); }}"
        return Protocol(text, self._numbered(space, takes_part, bins))

    def two_locks(self):
        """Neighbours take them in opposite orders, and give the first back if the second is held."""
        space, (condition, takes_part) = self._space(), self._some()
        pair = self._cells(space, 2)
        first, second = f"{pair} + (l & 1)", f"{pair} + (~l & 1)"
        text = f"""if ({condition}) {{
            for (;;) {{
                while (atomic_xchg({first}, 1)) {{}}
                if (!atomic_xchg({second}, 1)) break;
                atomic_xchg({first}, 0);
            }}
            {self._counting(space, 1, "0")} atomic_xchg({second}, 0); atomic_xchg({first}, 0);
        }}"""
        return Protocol(text, self._numbered(space, takes_part, self.keys * 0))

    def tickets(self):
        space, (condition, takes_part), (index, count, bins) = self._space(), self._some(), self._bins()
        text = f"if ({condition}) MINE = atomic_inc({self._cells(space, count)} + {index});"
        return Protocol(text, self._numbered(space, takes_part, bins))

    def work_list(self):
        space, jobs = self._space(), self.random.choice([5, 100, 1000])
        head = self._cells(space, 1)
        loop = self.random.choice(
            [
                f"for (int job; (job = atomic_inc({head})) < {jobs};) MINE += job;",
                f"for (int job; (job = atomic_add({head}, one)) < {jobs};) MINE += job;",
                f"while ({self._at(READS, space, head)} < {jobs}) {{"
                f" int job = atomic_inc({head}); MINE += job < {jobs} ? job : 0; }}",
            ]
        )
        axis = 1 if space == "local" else None
        return Protocol(f"MINE = 0; {loop}", lambda values: assert_array_equal(values.sum(axis), sum(range(jobs))))

    def chain(self):
        """Each item waits for the one before it, in some order."""
        space, size = self._space(), self.size
        step = self.random.choice([1, size - 1, *(each for each in (7, 17) if np.gcd(each, size) == 1)])
        flags = self._cells(space, size) if space == "local" else f"{self._cells(space, self.keys.size)} + g * {size}"
        read = self._at(READS, space, f"{flags} + (l + {size - step % size}) % {size}")
        write = self._at(WRITES, space, f"{flags} + l", "MINE")
        order, expected = np.arange(size) * step % size, np.empty_like(self.keys)
        expected[:, order] = (self.keys[:, order] + 1).cumsum(1)
        text = f"MINE = 0; if (l) while (!(MINE = {read})) {{}} MINE += key + 1; {write}"
        return Protocol(text, lambda values: assert_array_equal(values, expected))

    def group_chain(self):
        """One item, or all, wait for the group before theirs."""
        flags, last = self._cells("global", self.groups), self.size - 1
        who = self.random.choice(["1", f"l == {last}"])
        wait = f"MINE = 0; if (g) while (!(MINE = {self._at(READS, 'global', f'{flags} + g - 1')})) {{}}"
        write = self._at(WRITES, "global", f"{flags} + g", "MINE + key + 1")
        before = (self.keys[:, last] + 1).cumsum() - self.keys[:, last] - 1
        expected = np.where((np.arange(self.size) == last) | (who == "1"), before[:, None], IDLE)
        text = f"if ({who}) {{ {wait} }} if (l == {last}) {{ {write} }}"
        return Protocol(text, lambda values: assert_array_equal(values, expected))

    def global_barrier(self):
        arrived, total, shared = self._cells("global", 1), self._cells("global", 1), self._cells("local", 1)
        read = self._at(READS, "global", arrived)
        wait = self.random.choice(
            [
                f"if (!l) while ({read} < {self.groups}) {{}} {BARRIER}",
                f"do {{ {BARRIER} if (!l) *{shared} = {read}; {BARRIER} }} while (*{shared} < {self.groups});",
            ]
        )
        text = (
            f"atomic_add({total}, key); {BARRIER} if (!l) atomic_inc({arrived}); {wait} MINE = atomic_or({total}, 0);"
        )
        return Protocol(text, lambda values: assert_array_equal(values, self.keys.sum()))

    def minimum(self):
        """Each item keeps what it saw before it lowered the minimum. Only the lowest saw a value that it went below."""
        best = self._cells("local", 1)
        read, own = self._at(READS[3:], "local", best), f"-1 - key * {self.size} - l"
        text = f"""seen = {read}; if ({own} < seen) atomic_min({best}, {own}); {BARRIER}
            MINE = {read} != seen && {read} == {own}; {BARRIER}"""
        scores = self.keys * self.size + np.arange(self.size)
        return Protocol(text, lambda values: assert_array_equal(values, scores == scores.max(1, keepdims=True)))

    def float_sum(self):
        space, (index, count, bins) = self._space(), self._bins()
        cell = f"{self._cells(space, count)} + {index}"
        text = f"""do seen = {self._at(READS, space, cell)};
            while (atomic_cmpxchg({cell}, seen, as_int(as_float(seen) + 1)) != seen);
            MINE = as_float(seen);"""
        return Protocol(text, self._numbered(space, np.ones(self.keys.shape, bool), bins))

    def sub_group_sum(self):
        """Its items may arrive from waits, at different times."""
        return Protocol(
            "MINE = sub_group_reduce_add(l) - get_sub_group_size() * (2 * l - 2 * get_sub_group_local_id()"
            " + get_sub_group_size() - 1) / 2 + key;",
            lambda values: assert_array_equal(values, self.keys),
        )

    def lock_step_scan(self):
        cells = f"((volatile local int *){self._cells('local', self.size)})"
        step = f"if (l % {WARP} >= D) {cells}[l] += {cells}[l - D];"
        steps = self.random.choice(
            [
                " ".join(step.replace("D", str(1 << power)) for power in range(5)),
                f"for (int d = one; d < {WARP}; d *= 2) {step.replace('D', 'd')}",
            ]
        )
        expected = np.hstack([self.keys[:, at : at + WARP].cumsum(1) for at in range(0, self.size, WARP)])
        text = f"{BARRIER} {cells}[l] = key; {steps} MINE = {cells}[l];"
        return Protocol(text, lambda values: assert_array_equal(values, expected))

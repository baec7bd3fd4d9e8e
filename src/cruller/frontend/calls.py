"""What each function and variable of a module names, read from its text."""

from collections.abc import Iterable
from functools import cache

from cruller.ir.constants import Aggregate, Integer
from cruller.ir.parser import ModuleSource
from cruller.ir.values import Variable

CONSTRUCTORS = "llvm.global_ctors"


def constructors_of(source: ModuleSource) -> list[str]:
    """The functions that give C++'s variables their first values, in the order in which they must run."""
    if CONSTRUCTORS not in source.variables:
        return []
    table = source.module([CONSTRUCTORS], bodies=False).globals[CONSTRUCTORS]
    assert isinstance(table, Variable) and isinstance(table.initializer, Aggregate)
    entries = (each.operands for each in table.initializer.operands if isinstance(each, Aggregate))
    ranked = [(rank.value, function.name) for rank, function, _ in entries if isinstance(rank, Integer)]
    return [name for _, name in sorted(ranked, key=lambda each: each[0])]


class CallGraph:
    def __init__(self, source: ModuleSource) -> None:
        self.references = cache(lambda name: sorted(source.references(name)))
        constructors = constructors_of(source)  # clang makes them kernels
        self.kernels = [
            name
            for name, (start, end) in source.functions.items()
            if name in source.defined
            and name not in constructors
            and " spir_kernel " in source.text[start : source.text.index("@", start, end)]
        ]

    def reached(self, roots: Iterable[str]) -> dict[str, str | None]:
        """The roots and all that they lead to, each with one that names it."""
        users: dict[str, str | None] = dict.fromkeys(roots)
        pending = list(users)
        while pending:
            user = pending.pop()
            for name in self.references(user):
                if name not in users:
                    users[name] = user
                    pending.append(name)
        return users

    def cycle(self, roots: Iterable[str], among: set[str]) -> list[str]:
        """Functions of which each calls the next, and the last the first. Empty if there are none."""
        finished: set[str] = set()
        for root in roots:
            path = {root: iter(self.references(root))}
            while path:
                callee = next(path[next(reversed(path))], None)
                if callee is None:
                    finished.add(path.popitem()[0])
                elif callee in path:
                    return list(path)[list(path).index(callee) :]
                elif callee in among and callee not in finished:
                    path[callee] = iter(self.references(callee))
        return []

"""What each function and variable of a module names, read from its text."""

from collections.abc import Iterable
from functools import cache

from cruller.ir.parser import ModuleSource


class CallGraph:
    def __init__(self, source: ModuleSource) -> None:
        self.references = cache(lambda name: sorted(source.references(name)))
        self.kernels = [
            name
            for name, (start, end) in source.functions.items()
            if name in source.defined and " spir_kernel " in source.text[start : source.text.index("@", start, end)]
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

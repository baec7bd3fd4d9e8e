"""Runs a flat list of passes. It can verify the IR after each, and time, print or skip it."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, Protocol, TypeVar

from cruller.ir.values import Function, IRError, Module
from cruller.ir.verifier import verify_module
from cruller.passes.forms import Form, faults_of_form
from cruller.records import dataclass, field


class Unit(Protocol):
    """What a list of passes works on."""

    forms: Form

    @property
    def module(self) -> Module: ...

    @property
    def functions(self) -> list[Function]:
        """Those that `forms` speaks of."""


U = TypeVar("U", bound=Unit, contravariant=True)
Run = Callable[[U], bool | None]  # False tells that nothing has changed


@dataclass(frozen=True)
class Pass(Generic[U]):
    """It keeps every form that it does not say that it `breaks`."""

    name: str
    run: Run[U]
    requires: Form = Form.NONE
    gives: Form = Form.NONE
    breaks: Form = Form.NONE
    when: Callable[[U], object] = lambda unit: True
    is_optional: bool = False  # the code is right without it


def as_pass(
    requires: Form = Form.NONE,
    gives: Form = Form.NONE,
    breaks: Form = Form.NONE,
    when: Callable[[Any], object] = lambda unit: True,
    is_optional: bool = False,
) -> Callable[[Run[U]], Pass[U]]:
    """Makes a pass of a function, under its name with hyphens."""
    return lambda run: Pass(run.__name__.replace("_", "-"), run, requires, gives, breaks, when, is_optional)


class BrokenIR(IRError):
    """A pass has left IR that breaks a rule."""


@dataclass
class Runner:
    verifies: bool = False
    skipped: frozenset[str] = frozenset()  # of the optional passes
    after: Callable[[str, Module], None] | None = None  # is given the name of each pass that has run
    seconds: Counter[str] = field(default_factory=Counter)  # by pass, in the order in which they first ran
    changers: set[str] = field(default_factory=set)  # the passes that have changed something

    def run(self, passes: Iterable[Pass[U]], unit: U) -> None:
        for each in passes:
            if not (each.is_optional and each.name in self.skipped) and each.when(unit):
                self._run(each, unit)

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        """Also for the steps that take or give something other than our IR."""
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start  # type: ignore[assignment]

    def _run(self, chosen: Pass[U], unit: U) -> None:
        assert chosen.requires in unit.forms, f"the pass '{chosen.name}' requires {chosen.requires & ~unit.forms}"
        with self.timing(chosen.name):
            has_changed = chosen.run(unit) is not False
        if has_changed:
            self.changers.add(chosen.name)
            unit.forms &= ~chosen.breaks
        unit.forms |= chosen.gives
        if self.verifies:
            _verify(chosen.name, unit)
        if self.after:
            self.after(chosen.name, unit.module)


def _verify(name: str, unit: Unit) -> None:
    try:
        verify_module(unit.module)
        for function in unit.functions:
            for fault in faults_of_form(function, unit.forms):
                raise IRError(f"in '{function.name}': {fault}")
    except IRError as error:
        raise BrokenIR(f"the pass '{name}' broke the IR\n{error}") from None

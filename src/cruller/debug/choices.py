"""Answers the driver's questions: which kernels and launches are of interest, and in which item to stop."""

import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import Any

from cruller.check.report.findings import FAILURE, Finding
from cruller.check.report.session import Session
from cruller.check.report.text import format_finding, harmless
from cruller.opencl.cxx_names import readable_name
from cruller.opencl.debugging import DebugReply, DebugRequest, Question

_MOST_NAMED = 10  # kernels, in a message
# Those of a site's facts that tell the faults at one place apart. Others depend on how the code was optimised.
_TELLING_FACTS, _TELLING_KEYS = ("access", "message", "meeting"), ("alignment", "image", "use")


def say(text: str) -> None:
    print(f"cruller debug: {text}", file=sys.stderr, flush=True)


class Choice(ABC):
    """`kernel` is a name as the program or C++ spells it, or None for any."""

    def __init__(self, kernel: str | None) -> None:
        self._kernel, self._names = kernel, dict[str, None]()

    def answer(self, request: DebugRequest, text: str) -> DebugReply:
        if request.question == Question.FAILURE:
            say("the work-item cannot be shown: " + "\n".join(map(harmless, text.splitlines())))
            return DebugReply()
        name = readable_name(text)
        if request.question == Question.KERNEL:
            self._names[name] = None
            return DebugReply(self._kernel in (None, text, name))
        return self._choose(request, name)

    @abstractmethod
    def _choose(self, request: DebugRequest, kernel: str) -> DebugReply: ...

    def why_no_stop(self) -> str | None:
        """Once the program has ended without one. None if that is no mistake."""
        if not self._names:
            return "the program launched no kernel on Cruller's CPU device"
        names = ", ".join(f"'{harmless(name)}'" for name in list(self._names)[:_MOST_NAMED])
        is_known = self._kernel is None or readable_name(self._kernel) in self._names
        return None if is_known else f"no kernel '{harmless(self._kernel or '')}' was launched, only {names}"


class ItemChoice(Choice):
    def __init__(self, kernel: str, item: tuple[int, ...], launch: int) -> None:
        super().__init__(kernel)
        self._item, self._wanted, self._launches, self._range = item, launch, 0, ""

    def _choose(self, request: DebugRequest, kernel: str) -> DebugReply:
        spans = [
            range(start, start + size) for start, size in zip(request.global_offset, request.global_size, strict=True)
        ]
        self._range = f"{tuple(span[0] for span in spans)} to {tuple(span[-1] for span in spans)}"
        if request.question != Question.LAUNCH or not all(map(range.__contains__, spans, self._item)):
            return DebugReply()
        self._launches += 1
        return DebugReply(self._launches >= self._wanted, self._launches == self._wanted, 0, self._item, self._item)

    def why_no_stop(self) -> str | None:
        if self._launches:
            return f"only {self._launches} of the kernel's launches had work-item {self._item}"
        return super().why_no_stop() or f"no launch had work-item {self._item}: the last one's were {self._range}"


class FindingChoice(Choice):
    def __init__(self, kernel: str | None, session: Session) -> None:
        super().__init__(kernel)
        self._session, self._shown = session, set[Hashable]()
        self._repeated: list[Finding] = []

    def answer(self, request: DebugRequest, text: str) -> DebugReply:
        if request.question != Question.SITE:
            return super().answer(request, text)
        sites = map(json.loads, text.splitlines())
        return DebugReply(_fault_at(sites) == _fault_at(self._repeated[request.finding].sites))

    def _choose(self, request: DebugRequest, kernel: str) -> DebugReply:
        errors = [each for each in self._session.outcome(with_leaks=False).findings if each.is_error]
        in_item = request.question == Question.FINDING
        fresh = [each for each in errors if each.key not in self._shown and self._suits(each, kernel, in_item)]
        if request.question == Question.LAUNCH or not fresh:
            return DebugReply()
        # The driver asks again after each repeat of a launch, but the host's findings share one stop.
        for each in fresh[:1] if in_item else fresh:
            self._shown.add(each.key)
            print(f"\n{format_finding(each)}\n", file=sys.stderr, flush=True)
        if not in_item:
            return DebugReply(True)
        self._repeated.append(first := fresh[0])
        item = first.work_item or ()
        return DebugReply(True, False, len(self._repeated) - 1, item, first.other_item or item)

    def _suits(self, finding: Finding, kernel: str, in_item: bool) -> bool:
        if in_item:
            return finding.is_in_item and finding.kernel == kernel
        if finding.kind == FAILURE:
            return False
        return not finding.is_in_item and (not self._kernel or finding.kernel == readable_name(self._kernel))


def _fault_at(sites: Iterable[dict[str, Any]]) -> set[Hashable]:
    """What is the same for one fault in every variant of a kernel, whichever of two sites comes first."""
    return {
        (
            *((place["line"], place["column"]) for place in site["places"][:1]),
            *map(site.get, _TELLING_FACTS),
            *(key in site for key in _TELLING_KEYS),
        )
        for site in sites
        if "places" in site and site.get("meeting") != "end"
    }

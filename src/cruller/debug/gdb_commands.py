"""Runs inside gdb, in its own Python: keeps stops with one work-item, and adds the command `item`.

It imports nothing of Cruller. `start` is told where the driver's `Stage` lies.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterable, Iterator
from typing import Any

import gdb

_WORD = struct.Struct("<Q")
_CONDITION = "$in_item"
_PF_EXITING, _FLAGS_FIELD = 4, 6  # of /proc/PID/stat, counted from after the name
_FOR_CODE = (gdb.BP_BREAKPOINT, gdb.BP_HARDWARE_BREAKPOINT)


_INNERMOST = re.compile(r"\(([^()]*)\)")
_CONJUNCTION = re.compile(r"(?<![^|?:,])(?!\|)(?:(?!\|\|)[^?:,])+")
_PUT_ASIDE = re.compile(r"\0(\d+)\0")


def without_and(expression: str) -> str:
    """`a && b` as `!(!(a) || !(b))`. Some versions of gdb give the opposite of `&&` in OpenCL C."""

    def rewrite(match: re.Match[str]) -> str:
        terms = match[0].split("&&")
        return f"!({' || '.join(f'!({term})' for term in terms)})" if terms[1:] else match[0]

    done: list[str] = []

    def put_aside(match: re.Match[str]) -> str:
        done.append(_CONJUNCTION.sub(rewrite, match[1]))
        return f"\0{len(done) - 1}\0"

    text = f"({expression})"
    while _INNERMOST.search(text):
        text = _INNERMOST.sub(put_aside, text)
    while _PUT_ASIDE.search(text):
        text = _PUT_ASIDE.sub(lambda match: f"({done[int(match[1])]})", text)
    return text[1:-1]


def _gets_and_wrong() -> bool:
    return "0" in gdb.execute("with language opencl -- output 1 && 1", to_string=True)


def _is_ending(process: int) -> bool:
    """If it ends before gdb has resumed all of its threads, gdb reports an error and no exit."""
    try:
        with open(f"/proc/{process}/stat", "rb") as file:
            return bool(int(file.read().rpartition(b")")[2].split()[_FLAGS_FIELD]) & _PF_EXITING)
    except OSError:
        return True


class Stage:
    def __init__(self, facts: dict[str, Any]) -> None:
        self.facts = facts

    def __getitem__(self, name: str) -> int:
        return self.vector(name, 1)[0]

    def __setitem__(self, name: str, value: int) -> None:
        gdb.selected_inferior().write_memory(self.facts["stage"] + self.facts["fields"][name], _WORD.pack(value))

    def vector(self, name: str, count: int = 3) -> tuple[int, ...]:
        data = gdb.selected_inferior().read_memory(self.facts["stage"] + self.facts["fields"][name], count * _WORD.size)
        return tuple(number for (number,) in _WORD.iter_unpack(bytes(data)))

    def is_in_an_item(self) -> bool:
        """Whether the selected thread is running one."""
        if not gdb.selected_thread():
            return False
        return 0 <= int(gdb.newest_frame().read_register("sp")) - self["stacks"] < self["stack_bytes"]

    def describe(self) -> str:
        ids, local, group = (self.vector(name) for name in ("global_id", "local_id", "group_id"))
        return f"work-item {ids}, local id {local}, group {group}"


class InItem(gdb.Function):  # type: ignore[misc]
    """False while another work-item than the chosen one runs. Breakpoints get it as a condition, with their number."""

    def __init__(self, stage: Stage) -> None:
        super().__init__("in_item")
        self.stage, self.is_for_any = stage, False
        self.muted: list[gdb.Breakpoint] = []

    def invoke(self, number: Any = 0) -> bool:
        return self.lets_stop(each for each in gdb.breakpoints() if each.number == int(number))

    def lets_stop(self, breakpoints: Iterable[gdb.Breakpoint]) -> bool:
        """If not, they are disabled until the chosen item runs again: each trap takes about a millisecond."""
        if self.is_for_any or self.stage["running"] == self.stage["chosen"] or not self.stage.is_in_an_item():
            return True
        for each in breakpoints:
            if each.enabled:
                each.enabled, self.stage["is_muted"] = False, True
                self.muted.append(each)
        return False

    def unmute(self) -> None:
        while self.muted:
            if (each := self.muted.pop()).is_valid():
                each.enabled = True


class Goal(gdb.Breakpoint):  # type: ignore[misc]
    """Where `advance` is to stop."""

    def __init__(self, location: str, in_item: InItem) -> None:
        super().__init__(location, internal=True)
        self.in_item, self.silent, self.is_reached = in_item, True, False

    def stop(self) -> bool:
        self.is_reached = self.in_item.lets_stop([self])
        return self.is_reached


class Advance(gdb.Command):  # type: ignore[misc]
    """Continue until the chosen work-item reaches the given location, or the current function returns."""

    def __init__(self, stage: Stage, in_item: InItem) -> None:
        super().__init__("advance", gdb.COMMAND_RUNNING, gdb.COMPLETE_LOCATION)  # gdb's own stops in any item
        self.stage, self.in_item = stage, in_item

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not argument:
            raise gdb.GdbError("Argument required (a location).")
        try:
            gdb.decode_line(argument)
            goal = Goal(argument, self.in_item)
            try:
                # `until` heeds a location only in the current frame, so with this one it waits for the return.
                gdb.execute(f"until *{self.stage.facts['hook']:#x}")
            finally:
                goal.delete()
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None
        if goal.is_reached:
            gdb.execute("frame")


class Item(gdb.Command):  # type: ignore[misc]
    """Show the work-item's ids, or switch to another of its group.

    item              shows the ids
    item X[,Y[,Z]]    runs the work-item with these global ids to its next line, and stays with that one
    item any          lets breakpoints stop in every work-item of the group, until the next switch
    """

    def __init__(self, stage: Stage, in_item: InItem) -> None:
        super().__init__("item", gdb.COMMAND_RUNNING)
        self.stage, self.in_item = stage, in_item

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        stage = self.stage
        if argument == "any":
            self.in_item.is_for_any = True
        elif not stage.is_in_an_item():
            raise gdb.GdbError("No work-item is running here.")
        elif not argument:
            print(stage.describe())
        else:
            self._switch(self._index(argument))

    def _index(self, argument: str) -> int:
        stage, words = self.stage, argument.replace(",", " ").split()
        if len(words) > 3 or not all(word.isdecimal() for word in words):
            raise gdb.GdbError("Give one to three global ids, as in `item 5,2`.")
        first = [own - local for own, local in zip(stage.vector("global_id"), stage.vector("local_id"))]  # noqa: B905
        wanted, sizes, index = [*map(int, words), *first[len(words) :]], stage.vector("local_size"), 0
        for axis in (2, 1, 0):
            if not 0 <= wanted[axis] - first[axis] < sizes[axis]:
                last = tuple(first[d] + sizes[d] - 1 for d in range(3))
                raise gdb.GdbError(f"This group has the work-items from {tuple(first)} to {last}.")
            index = index * sizes[axis] + wanted[axis] - first[axis]
        return index

    def _switch(self, index: int) -> None:
        stage, self.in_item.is_for_any = self.stage, False
        if bytes(gdb.selected_inferior().read_memory(stage["states"] + index, 1))[0] == stage.facts["ended"]:
            raise gdb.GdbError("That work-item has ended.")
        if index == stage["running"]:
            return print(stage.describe())
        stage["chosen"], stage["announces"] = index, True
        gdb.execute("continue")


class Hook(gdb.Breakpoint):  # type: ignore[misc]
    """The driver calls it just before the place at which it wants a stop."""

    def __init__(self, stage: Stage, in_item: InItem) -> None:
        super().__init__(f"*{stage.facts['hook']:#x}", internal=True)
        self.stage, self.in_item, self.silent, self.has_fired = stage, in_item, True, False

    def stop(self) -> bool:
        self.in_item.unmute()
        if self.stage["unmutes"]:
            return False
        self.has_fired = True
        if address := self.stage["stop_at"]:
            gdb.Breakpoint(f"*{address:#x}", internal=True, temporary=True).silent = True
        return not address


class OwnFrames:
    """Below a kernel's frame there is only the driver."""

    name, priority, enabled = "cruller", 100, True

    def __init__(self, stage: Stage) -> None:
        self.stage = stage

    def filter(self, frames: Iterator[Any]) -> Iterator[Any]:
        if not self.stage.is_in_an_item():
            return frames
        return (each for each in frames if self._is_users(each.inferior_frame()))

    def _is_users(self, frame: Any) -> bool:
        """A kernel is called by a stub of its own name."""
        symtab, inner = frame.find_sal().symtab, frame.newer()
        is_in_kernel = symtab and (not symtab.producer or "clang" in symtab.producer)  # SPIR-V names none
        return not inner or bool(is_in_kernel and frame.name() != inner.name())


class Attach(gdb.Command):  # type: ignore[misc]
    """Attach to the process with this id, and run to the work-item. Without an id, gdb must be attached already."""

    def __init__(self, stage: Stage) -> None:
        super().__init__("cruller-attach", gdb.COMMAND_RUNNING)
        self.stage, self.hook, self.process, self.shown = stage, None, 0, ""
        self.in_item = InItem(stage)
        self.commands = Item(stage, self.in_item), Advance(stage, self.in_item)
        gdb.events.cont.connect(self._restrict_breakpoints)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            try:
                gdb.execute(f"with suppress-cli-notifications on -- attach {argument}", to_string=True)
            except gdb.error as error:
                print(f"cruller debug: gdb cannot attach to the program: {error}")
                gdb.execute("quit 1")
        self.process, self.hook = gdb.selected_inferior().pid, Hook(self.stage, self.in_item)  # type: ignore[assignment]
        self.stage["is_attached"] = True
        gdb.events.stop.connect(self._on_stop)
        gdb.events.exited.connect(self._on_exit)
        if argument:
            gdb.events.gdb_exiting.connect(self._end_program)
            gdb.execute("continue")

    def _restrict_breakpoints(self, _: object) -> None:
        for each in gdb.breakpoints():
            if each.visible and each.type in _FOR_CODE and _CONDITION not in (each.condition or ""):
                each.condition = f"{_CONDITION}({each.number}) ? !!({without_and(each.condition or '1')}) : 0"

    def _on_stop(self, _: object) -> None:
        stage, hook = self.stage, self.hook
        assert hook
        self.in_item.unmute()
        if stage.is_in_an_item():
            stage["chosen"], stage["announces"] = stage["running"], False
            for name in ("global_id", "local_id", "group_id"):
                gdb.set_convenience_variable(name, gdb.parse_and_eval(f"{{{', '.join(map(str, stage.vector(name)))}}}"))
            if hook.has_fired or stage.describe() != self.shown:
                print(f"[{stage.describe()}]")
            self.shown = stage.describe()
            if gdb.newest_frame().name() == stage.facts["entry"]:
                print("[The work-item has ended. `item X` switches to another, and `continue` lets the program go on.]")
        if hook.has_fired:
            gdb.execute("frame")
        hook.has_fired = False

    def _on_exit(self, _: object) -> None:
        """Also after `detach`."""
        if self.process:
            self._release()

    def _release(self) -> None:
        """Has `cruller debug` wait for the program's own end."""
        open(self.stage.facts["mark"], "w").close()
        self.process = 0

    def _end_program(self, _: object) -> None:
        if self.process and _is_ending(self.process):
            self._release()
        elif self.process:
            self.process = 0
            gdb.execute("kill")


def start(facts: dict[str, Any]) -> None:
    stage = Stage(facts)
    Attach(stage)
    if _gets_and_wrong():
        print("cruller debug: in `print`, this gdb gives the opposite of `&&`. Breakpoints' conditions are right.")
    gdb.frame_filters[OwnFrames.name] = OwnFrames(stage)
    for setting in ("confirm off", "filename-display basename", "breakpoint pending on"):
        gdb.execute(f"set {setting}")

"""Puts into words what the driver has found by itself: in calls, in launches' arguments, and between commands."""

import struct
from collections.abc import Callable

from cruller.checker.report.findings import FAILURE, WARNING, Finding
from cruller.checker.report.native_places import readable_place
from cruller.checker.report.words import at, counted, signed, with_article
from cruller.opencl.checking import Entry, EntryKind, Mark
from cruller.opencl.cxx_names import readable_name

_VERBS = {Mark.READ: "reads", Mark.WRITE: "writes", Mark.UPDATE: "updates"}
_LIMITS = {
    "CL_DEVICE_MAX_WORK_GROUP_SIZE": "has groups of {use} work-items",
    "CL_DEVICE_LOCAL_MEM_SIZE": "uses {use} bytes of local memory",
    "CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE": "has {use} bytes of constant memory in '{argument}'",
}


def explain_host(entry: Entry, texts: list[str]) -> Finding:
    return _EXPLAINERS[entry.kind](entry, *texts)


def _api_error(entry: Entry, call: str, host: str, error: str, reason: str, *_: str) -> Finding:
    message = f"{call} gives {error}"
    return Finding("api-error", message, host=readable_place(host), notes=reason.splitlines(), severity=WARNING)


def _use_after_release(entry: Entry, call: str, host: str, kind: str, created: str, released: str, *_: str) -> Finding:
    message = f"{call} is given {with_article(kind)} that was released"
    notes = [f"{at('created', created)}, {at('released', released)}"]
    return Finding("use-after-release", message, host=readable_place(host), notes=notes)


def _leak(entry: Entry, kind: str, host: str, *_: str) -> Finding:
    size, numbers = (f" of {counted(entry.bytes, 'byte')}", {"bytes": entry.bytes}) if entry.bytes else ("", {})
    message = f"{with_article(kind)}{size} that is created here is never released"
    return Finding("leak", message, host=readable_place(host), numbers=numbers, severity=WARNING)


def _failure(entry: Entry, reason: str, host: str, *_: str) -> Finding:
    return Finding(FAILURE, reason, host=readable_place(host))


def _is_kernel(command: str) -> bool:
    return not command.startswith("clEnqueue") and " " not in command


def _actor(command: str) -> str:
    return f"kernel '{readable_name(command)}'" if _is_kernel(command) else command


def _clash(kind: str, entry: Entry, texts: tuple[str, ...], rest: str) -> Finding:
    """The message goes on with `rest` after what the later command does."""
    command, argument, host, _, _, _, created, *_ = texts
    memory = f"'{argument}'" if argument else "a buffer" if entry.bytes else "the host's memory"
    finding = Finding(kind, f"{_actor(command)} {_VERBS[entry.details[1]]} {memory}{rest}", host=readable_place(host))
    finding.kernel, finding.name = readable_name(command) if _is_kernel(command) else None, argument or None
    if entry.bytes:
        finding.numbers = {"offset": entry.details[0], "bytes": entry.bytes}
        finding.notes.append(
            f"byte {entry.details[0]} of a buffer of {counted(entry.bytes, 'byte')}, {at('created', created)}"
        )
    return finding


def _unordered(entry: Entry, *texts: str) -> Finding:
    other, host = _actor(texts[3]), texts[5]
    finding = _clash(
        "unordered", entry, texts, f", and is not ordered with {other}, which {_VERBS[entry.details[2]]} it"
    )
    finding.other_message = f"{other} is {at('enqueued', host)}, and no queue, event or wait of the host orders the two"
    return finding


def _mapped(entry: Entry, *texts: str) -> Finding:
    purpose = "reading" if entry.details[2] == Mark.READ else "writing"
    finding = _clash("mapped", entry, texts, f" while it is mapped for {purpose}")
    finding.other_message = f"it is {at('mapped', texts[5])}"
    return finding


def _restrict(entry: Entry, *texts: str) -> Finding:
    rest = f" and {_VERBS[entry.details[2]]} the same bytes through '{texts[4]}', against a `restrict`"
    return _clash("restrict", entry, texts, rest)


def _host_change(entry: Entry, call: str, host: str, seen: str, *_: str) -> Finding:
    if not call:
        message, notes = "the host writes through this mapping, which is for reading", [f"it is {at('unmapped', seen)}"]
        return Finding("mapped", message, host=readable_place(host), notes=notes, numbers={"bytes": entry.bytes})
    role = "destination" if entry.details[0] else "source"
    message = f"the host changes or frees the {role} of this non-blocking {call} before it has waited for it"
    notes = [f"the change is {at('noticed', seen)}"] * bool(seen)
    return Finding("unordered", message, host=readable_place(host), notes=notes, numbers={"bytes": entry.bytes})


def _of_launch(kind: str, kernel: str, host: str, argument: str, rest: str, *notes: str) -> Finding:
    name = readable_name(kernel)
    finding = Finding(kind, f"kernel '{name}' {rest}", host=readable_place(host), kernel=name, name=argument or None)
    finding.notes, finding.severity = list(notes), WARNING
    return finding


def _never_written(entry: Entry, kernel: str, argument: str, host: str, created: str, reader: str, *_: str) -> Finding:
    written, count, items = entry.details
    rest = f"writes only {written} of the {count} elements of '{argument}' that the host reads"
    note = (
        f"its range of {counted(items, 'work-item')} may be too small: nothing has written the other {count - written}"
    )
    return _of_launch(
        "uninitialized", kernel, host, argument, rest, note, f"{at('created', created)}, {at('read', reader)}"
    )


def _limit(entry: Entry, kernel: str, host: str, limit: str, argument: str, *_: str) -> Finding:
    rest = (
        f"{_LIMITS[limit].format(use=entry.details[0], argument=argument)}, and GPUs allow at most {entry.details[1]}"
    )
    return _of_launch("portability", kernel, host, argument, rest, f"the program has not asked for {limit}")


def _argument(entry: Entry, kernel: str, host: str, argument: str, type: str, *_: str) -> Finding:
    number = signed(entry.details[0])
    (taken,) = (
        struct.unpack("f", struct.pack("i", number))
        if type == "float"
        else struct.unpack("d", struct.pack("q", number))
    )
    rest = f"seems to be given the integer {number} for the {type} '{argument}', and takes it as {taken:.2g}"
    return _of_launch("argument-type", kernel, host, argument, rest)


_EXPLAINERS: dict[int, Callable[..., Finding]] = {
    EntryKind.API_ERROR: _api_error,
    EntryKind.USE_AFTER_RELEASE: _use_after_release,
    EntryKind.ALIVE: _leak,
    EntryKind.FAILURE: _failure,
    EntryKind.UNORDERED: _unordered,
    EntryKind.MAPPED: _mapped,
    EntryKind.RESTRICT: _restrict,
    EntryKind.HOST_CHANGE: _host_change,
    EntryKind.NEVER_WRITTEN: _never_written,
    EntryKind.LIMIT: _limit,
    EntryKind.ARGUMENT: _argument,
}

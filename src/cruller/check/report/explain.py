"""Puts a journal's records into words."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from cruller.check.report.findings import Finding, Place
from cruller.check.report.host_findings import explain_host
from cruller.check.report.journal import Record
from cruller.check.report.native_places import readable_place
from cruller.check.report.programs import Programs
from cruller.check.report.words import at, counted, signed
from cruller.opencl.checking import ENTRY_NULL, Entry, EntryKind
from cruller.opencl.constants import CONSTANTS

Facts = dict[str, Any]

_NUMBER_TYPE = re.compile(r"(?:unsigned |u)?(char|short|half|int|float|long|double)(2|3|4|8|16)?")
_LANES = re.compile(r" __attribute__\(\(ext_vector_type\((\d+)\)\)\)")
_BYTES = {"char": 1, "short": 2, "half": 2, "int": 4, "float": 4, "long": 8, "double": 8}
_HOLDERS = {"BUFFER": "a buffer", "LOCAL_ARGUMENT": "local memory"}
_NOBODY = (1 << 64) - 1


def explain(records: Iterable[Record], programs: Programs) -> Iterator[Finding]:
    for entry, texts, journal in records:
        if entry.kind in (EntryKind.KERNEL, EntryKind.UNSET_RESULT):
            finding = _KernelRecord(entry, texts, programs).explain()
        else:
            finding = explain_host(entry, texts)
        finding.count, finding.launches_in = entry.count, Counter({journal.name: entry.launches})
        if entry.cause:
            finding.cause = journal.name, entry.cause
        yield finding


class _KernelRecord:
    def __init__(self, entry: Entry, texts: list[str], programs: Programs) -> None:
        self.entry, self.texts, self.programs = entry, texts, programs
        self.site, self.other, self.segment = (json.loads(text or "{}") for text in texts[:3])
        self.finding = Finding("", "", self._places(self.site), readable_place(texts[3]), self.site["kernel"])
        self.finding.work_item, self.finding.name = tuple(entry.item), self.segment.get("name") or None

    def _places(self, site: Facts) -> tuple[Place, ...]:
        return tuple(self.programs.place(each, self.texts[5], self.texts[3]) for each in site.get("places", ()))

    def explain(self) -> Finding:
        site, finding = self.site, self.finding
        finding.is_in_item, finding.sites = self.entry.kind == EntryKind.KERNEL, (site, self.other)
        if self.entry.kind == EntryKind.UNSET_RESULT:
            finding.kind, finding.message = "uninitialized", self._unset_result()
        elif "use" in site:
            finding.kind, finding.message = "uninitialized", f"{site['use']} depends on a value that was never set"
        elif "message" in site:
            finding.kind, finding.message = site["kind"], site["message"]
        elif "meeting" in site:
            finding.kind, finding.message = "barrier-divergence", self._divergence()
        elif "image" in site:
            finding.kind, finding.message = "out-of-bounds", self._image()
        elif "alignment" in site:
            finding.kind, finding.message = self._access()
        else:
            finding.kind, finding.message = "race", self._race()
        if finding.kind == "uninitialized":
            self._name_cause(json.loads(self.texts[6] or "{}"), *self.texts[7:9])
        return finding

    def _name_cause(self, segment: Facts, created: str, program: str) -> None:
        finding, name, kind = self.finding, segment.get("name"), segment.get("kind")
        if declared := segment.get("declared"):
            finding.origin = self.programs.place(declared, program, self.texts[3])
            finding.origin_message = f"the value comes from '{declared['name']}', which is declared here"
            finding.cause = program, finding.origin
        elif kind == "BUFFER":
            buffer = f"the buffer '{name}'" if name else "a buffer"
            finding.origin_message = (
                f"the value comes from bytes of {buffer} that nothing has written, {at('created', created)}"
            )
        elif kind in ("LOCAL_ARGUMENT", "LOCAL_VARIABLE"):
            finding.origin_message = f"the value comes from the local memory '{name}'"
            finding.cause = program, finding.kernel, name
        elif kind == "PRIVATE":
            known = {"retval": "a function that ends without `return`"}.get(name or "", name and f"'{name}'")
            finding.origin_message = f"the value comes from {known or 'a private variable'}"

    @property
    def _name(self) -> str:
        if self.finding.name:
            return f"'{self.finding.name}'"
        return "an allocation" if self.segment["kind"] == "BUFFER" else f"a {self.segment['space']} variable"

    def _element(self) -> tuple[str, int]:
        if number := _NUMBER_TYPE.fullmatch(_LANES.sub(r"\1", self.segment.get("type", ""))):
            lanes = int(number[2] or 1)
            return number[0], _BYTES[number[1]] * (4 if lanes == 3 else lanes)
        return "element", self.segment.get("element_size", 0)

    def _locate(self, offset: int) -> None:
        """Notes where in its segment an access lies."""
        segment, size, (element, width) = self.segment, self.entry.bytes, self._element()
        holder = _HOLDERS.get(segment["kind"]) or f"a {segment['space']} {'array' if width else 'variable'}"
        self.finding.numbers |= {"offset": offset, "bytes": size}
        if width and not offset % width and not size % width:
            self.finding.numbers["index"] = offset // width
            note = f"element {offset // width} of {holder} of {counted(size // width, element)}"
        elif element == "element" and width:
            self.finding.numbers["index"] = offset // width
            note = f"byte {offset % width} of element {offset // width} of {holder} of {counted(size, 'byte')}"
        else:
            note = f"byte {offset} of {holder} of {counted(size, 'byte')}"
        self.finding.notes.append(note + f", {at('created', self.texts[4])}" * bool(self.texts[4]))
        if element == "element" and width and "type" in segment and not 0 <= offset < size:
            rest = f", and {counted(size % width, 'byte')} are left over" * bool(size % width)
            self.finding.notes.append(f"sizeof({segment['type']}) is {width} on the device: {size // width} fit{rest}")

    def _access(self) -> tuple[str, str]:
        entry, site, finding = self.entry, self.site, self.finding
        offset, size = signed(entry.details[1]), entry.details[2]
        what, finding.numbers["size"] = f"{site['access']} of {counted(size, 'byte')}", size
        if entry.flags & ENTRY_NULL:
            finding.notes += [f"the argument {self._name} is null"] if finding.name else []
            return "null-pointer", f"{what} through a null pointer"
        if self.segment["kind"] == "NOWHERE" or (self.segment["kind"] == "BUFFER" and not entry.bytes):
            if finding.name:
                finding.notes.append(f"the argument {self._name} is not in any allocation of SVM or USM")
                finding.notes.append("it was freed, or is the host's own memory: the checker has no system SVM")
            return "out-of-bounds", f"{what} through a pointer to no memory that the kernel may use"
        if length := site.get("row_length"):
            index = offset // (site["member_size"] // length)
            finding.numbers |= {"offset": offset, "index": index, "bytes": site["member_size"]}
            finding.notes.append(f"element {index} of a row of {length}")
            return "out-of-bounds", f"{what} outside its row of {self._name}"
        if "member" in site:
            member = f"the member '{site['member']}'" if site["member"] else "an array"
            finding.numbers |= {"offset": offset, "bytes": site["member_size"]}
            finding.notes.append(f"byte {offset} of an array of {counted(site['member_size'], 'byte')}")
            return "out-of-bounds", f"{what} outside {member} of {self._name}"
        self._locate(offset)
        if not 0 <= offset <= entry.bytes - size:
            return "out-of-bounds", f"{what} outside {self._name}"
        if site["writes"] and self.segment.get("space") == "constant":
            return "access-mode", f"{what} to {self._name}, which is constant"
        for does, flag, word in (("writes", "CL_MEM_READ_ONLY", "to"), ("reads", "CL_MEM_WRITE_ONLY", "from")):
            if site[does] and entry.flags & int(CONSTANTS[flag]):
                return "access-mode", f"{what} {word} {self._name}, which is {flag}"
        if not offset % site["alignment"]:
            finding.notes.append("the host's pointer for CL_MEM_USE_HOST_PTR is not aligned so")
        return "misaligned", f"{what} in {self._name} is not aligned to {site['alignment']} bytes"

    def _image(self) -> str:
        axes = self.entry.details[: self.site["axes"]]
        place, extent = ", ".join(str(signed(each, 32)) for each in axes), " x ".join(str(each >> 32) for each in axes)
        self.finding.name = self.site["image"] or None
        self.finding.notes.append(f"pixel ({place}) of an image of {extent}")
        return f"{self.site['access']} outside {f'the image {self._name}' if self.finding.name else 'an image'}"

    def _race(self) -> str:
        entry, site, other, finding = self.entry, self.site, self.other, self.finding
        ids = tuple(entry.other_item)
        finding.other_item = None if _NOBODY in ids else ids
        actor = "the group" if _NOBODY in ids else f"work-item {ids}"
        if entry.details[1]:
            actor += " of another group"
        elif entry.details[2]:
            fence = "CLK_LOCAL_MEM_FENCE" if self.segment.get("space") == "local" else "CLK_GLOBAL_MEM_FENCE"
            actor += f", with no barrier({fence}) between"
        finding.other = next(iter(self._places(other)), None)
        finding.other_message = f"the {other.get('access', 'other access')} by {actor}"
        finding.numbers["size"] = site["size"]
        self._locate(signed(entry.details[0]))
        rival = f"another work-item's {other.get('access', 'access')}"
        if "asynchronous" in rival:
            rival = f"an {other['access']}"
        return f"{site['access']} of {counted(site['size'], 'byte')} in {self._name} races with {rival}"

    def _divergence(self) -> str:
        site, other, finding = self.site, self.other, self.finding
        if site["meeting"] == "end":
            finding.places = self._places(other)
            finding.notes.append("this work-item ends without reaching it")
            site = other
        elif other["meeting"] == "end":
            finding.notes.append("this work-item reaches it, while others of its group end")
        elif site == other:
            return f"the work-items of a group give this {site['meeting']} different arguments"
        else:
            finding.other = next(iter(self._places(other)), None)
            finding.other_message = f"others reach this {other['meeting']} instead"
        return f"only some work-items of a group reach this {site['meeting']}"

    def _unset_result(self) -> str:
        self._locate(self.entry.details[0])
        self.finding.notes.append(at("the host reads it", self.texts[9]))
        return f"a value that was never set is stored in {self._name}, and the host reads it"

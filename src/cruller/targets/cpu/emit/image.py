"""A shared library's file: its sections, their addresses, and the headers that describe them.

The first segment has the headers, the loader's tables, constants and code. The second has what the loader writes to.
"""

from cruller.targets.cpu.emit import elf

WORD = 8
_CODE, _DATA = elf.SHF_ALLOC | elf.SHF_EXECINSTR, elf.SHF_ALLOC | elf.SHF_WRITE
_SEGMENTS = 5
# In the file's order: the name, the type, the flags, the least alignment, an entry's size and the linked section.
_SECTIONS = (
    (".hash", elf.SHT_HASH, elf.SHF_ALLOC, WORD, 4, ".dynsym"),
    (".dynsym", elf.SHT_DYNSYM, elf.SHF_ALLOC, WORD, elf.SYMBOL.size, ".dynstr"),
    (".dynstr", elf.SHT_STRTAB, elf.SHF_ALLOC, 1, 0, ""),
    (".rela.dyn", elf.SHT_RELA, elf.SHF_ALLOC, WORD, elf.RELOCATION.size, ".dynsym"),
    (".rodata", elf.SHT_PROGBITS, elf.SHF_ALLOC, 1, 0, ""),
    (".eh_frame_hdr", elf.SHT_PROGBITS, elf.SHF_ALLOC, 4, 0, ""),
    (".eh_frame", elf.SHT_PROGBITS, elf.SHF_ALLOC, WORD, 0, ""),
    (".text", elf.SHT_PROGBITS, _CODE, 1, 0, ""),
    (".plt", elf.SHT_PROGBITS, _CODE, 16, 0, ""),
    (".dynamic", elf.SHT_DYNAMIC, _DATA, WORD, elf.DYNAMIC_ENTRY.size, ".dynstr"),
    (".got", elf.SHT_PROGBITS, _DATA, WORD, WORD, ""),
    (".data", elf.SHT_PROGBITS, _DATA, 1, 0, ""),
    (".bss", elf.SHT_NOBITS, _DATA, 1, 0, ""),
    (".symtab", elf.SHT_SYMTAB, 0, WORD, elf.SYMBOL.size, ".strtab"),
    (".strtab", elf.SHT_STRTAB, 0, 1, 0, ""),
    (".shstrtab", elf.SHT_STRTAB, 0, 1, 0, ""),
)


class Section:
    def __init__(self, name: str, type: int, flags: int, alignment: int, entry_size: int, link: str) -> None:
        self.name, self.type, self.flags, self.alignment = name, type, flags, alignment
        self.entry_size, self.link = entry_size, link
        self.data, self.size, self.is_used = bytearray(), 0, False
        self.info = self.index = self.offset = self.address = 0

    def reserve(self, size: int, alignment: int = 1) -> int:
        """Adds zeros, and returns where they start."""
        start = self.size + -self.size % alignment
        if self.type != elf.SHT_NOBITS:
            self.data += bytes(start + size - self.size)
        self.size, self.alignment, self.is_used = start + size, max(self.alignment, alignment), True
        return start

    def add(self, data: bytes | memoryview, alignment: int = 1) -> int:
        start = self.reserve(0, alignment)
        self.data += data
        self.size = len(self.data)
        return start


class Image(dict[str, Section]):
    """The sections by name. Those to which nothing is added are left out of the file."""

    def __init__(self, machine: int, page: int) -> None:
        super().__init__({row[0]: Section(*row) for row in _SECTIONS})
        self._machine, self._page = machine, page

    def __missing__(self, name: str) -> Section:
        """Any other section is for debuggers."""
        section = self[name] = Section(name, elf.SHT_PROGBITS, 0, 1, 0, "")
        return section

    def lay_out(self) -> None:
        """Gives each section its index, offset and address. From here on, no loaded section's size may change."""
        self[".shstrtab"].add(b"\0")
        self._used = [section for section in self.values() if section.is_used]
        self._alignment = max(self._page, *(section.alignment for section in self._used))
        # Two pages leave a gap between the segments, by which a loaded library keeps its file: see cached_library.c.
        shift = max(2 * self._page, self._alignment)
        end = elf.HEADER.size + _SEGMENTS * elf.SEGMENT.size
        for index, section in enumerate(self._used, 1):
            section.index = index
            if section.flags & elf.SHF_ALLOC:
                section.offset = end + -end % section.alignment
                section.address = section.offset + (shift if section.flags & elf.SHF_WRITE else 0)
                end = section.offset + section.size

    def file(self) -> bytes:
        names = [self[".shstrtab"].add(section.name.encode() + b"\0") for section in self._used]
        file, headers = bytearray(), [bytes(elf.SECTION.size)]
        for name, each in zip(names, self._used, strict=True):
            if not each.flags & elf.SHF_ALLOC:
                each.offset = len(file) + -len(file) % each.alignment
            file += bytes(each.offset - len(file))
            file += each.data
            link = self[each.link].index if each.link else 0
            place = each.address, each.offset, each.size
            headers.append(
                elf.SECTION.pack(name, each.type, each.flags, *place, link, each.info, each.alignment, each.entry_size)
            )
        file += bytes(-len(file) % WORD)
        kind = elf.IDENTIFICATION, elf.ET_DYN, self._machine, elf.EV_CURRENT
        sizes = elf.HEADER.size, elf.SEGMENT.size, _SEGMENTS, elf.SECTION.size, len(headers)
        start = elf.HEADER.pack(*kind, 0, elf.HEADER.size, len(file), 0, *sizes, self[".shstrtab"].index)
        start += self._segments()
        file[: len(start)] = start
        return b"".join([file, *headers])

    def _segments(self) -> bytes:
        dynamic, frames = self[".dynamic"], self[".eh_frame_hdr"]
        code_end = max(each.offset + each.size for each in self._used if each.flags & _DATA == elf.SHF_ALLOC)
        written = [each for each in self._used if each.flags & elf.SHF_WRITE]
        stored = max(each.offset + each.size for each in written if each.type != elf.SHT_NOBITS) - dynamic.offset
        loaded = written[-1].offset + written[-1].size - dynamic.offset
        data_start, frames_start = ((each.offset, each.address, each.address) for each in (dynamic, frames))
        segments = (
            (elf.PT_LOAD, elf.PF_R | elf.PF_X, 0, 0, 0, code_end, code_end, self._alignment),
            (elf.PT_LOAD, elf.PF_R | elf.PF_W, *data_start, stored, loaded, self._alignment),
            (elf.PT_DYNAMIC, elf.PF_R | elf.PF_W, *data_start, dynamic.size, dynamic.size, dynamic.alignment),
            (elf.PT_GNU_EH_FRAME, elf.PF_R, *frames_start, frames.size, frames.size, frames.alignment),
            (elf.PT_GNU_STACK, elf.PF_R | elf.PF_W, 0, 0, 0, 0, 0, 0),
        )
        return b"".join([elf.SEGMENT.pack(*segment) for segment in segments])

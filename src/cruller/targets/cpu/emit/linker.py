"""Links LLVM's position-independent objects into a shared library. Starting lld takes longer than most quick builds.

The library exports the first object's global symbols, and imports the functions that no object defines. Every other
reference is bound here, so the host's names cannot replace the library's. Sections are joined whole: nothing is
merged, dropped or relaxed.
"""

import struct
from collections.abc import Sequence

from cruller.targets.cpu.emit import elf
from cruller.targets.cpu.emit.elf import LinkError, ObjectFile
from cruller.targets.cpu.emit.image import WORD, Image, Section
from cruller.targets.cpu.emit.relocations import ARCHITECTURES, OFFSET, POINTER, SLOT, Patch

_Place = tuple[Section, int]  # a section of the library, and an offset in it

_LOADED_TYPES = (elf.SHT_PROGBITS, elf.SHT_NOBITS, elf.SHT_X86_64_UNWIND)
# A record of .eh_frame: the length of its rest, 0 unless it describes a function, and the distance to that function.
_FRAME = struct.Struct("<IIi")
_FRAME_LENGTH_BYTES, _FRAME_FUNCTION_AT = 4, 8
# .eh_frame_hdr: its version and the encodings of what follows, the distance to .eh_frame, and the number of rows.
_FRAME_INDEX, _FRAME_ROW = struct.Struct("<4siI"), struct.Struct("<ii")
_FRAME_INDEX_FORMAT = b"\x01\x1b\x03\x3b"


def link(objects: Sequence[ObjectFile]) -> bytes:
    """Raises LinkError."""
    return _Linker(objects).link()


class _Linker:
    def __init__(self, objects: Sequence[ObjectFile]) -> None:
        self.objects, self.architecture = objects, ARCHITECTURES[objects[0].machine]
        self.image = Image(objects[0].machine, self.architecture.largest_page)
        self.imports: dict[str, int] = {}  # the offset of each one's slot
        self.slots: dict[_Place, _Place] = {}  # by the place whose address they hold
        # Each has a place, a target and an addend. The loader fills in the pointers, and we the patches.
        self.pointers: list[tuple[_Place, _Place, int]] = []
        self.patches: list[tuple[_Place, _Place, int, Patch]] = []

    def link(self) -> bytes:
        sections = [self._add_sections(each) for each in self.objects]
        symbols = self._place_symbols(sections)
        for each in zip(self.objects, sections, symbols, strict=True):
            self._read_relocations(*each)
        frames = self._reserve_frame_index()
        names = self._reserve_loaders_tables()
        self.image[".symtab"].reserve(elf.SYMBOL.size)
        self.image[".strtab"].reserve(1)

        self.image.lay_out()
        for (section, at), (target, offset), addend, patch in self.patches:
            patch(section.data, at, target.address + offset + addend, section.address + at)
        self._write_frame_index(frames)
        self._write_dynamic_symbols(names, symbols[0])
        self._write_loaders_tables()
        self._write_symbols(symbols)
        return self.image.file()

    def _add_sections(self, file: ObjectFile) -> dict[int, _Place]:
        """Where those that the library keeps have gone, by their index."""
        places = {}
        for index, (_, type, flags, _, _, size, _, _, alignment, _) in enumerate(file.sections):
            if name := _destination(file.section_name(index), type, flags):
                section = self.image[name]
                # Padding between the frames' records would be read as their end.
                alignment = 1 if name == ".eh_frame" else alignment or 1
                if type == elf.SHT_NOBITS:
                    places[index] = section, section.reserve(size, alignment)
                else:
                    places[index] = section, section.add(file.contents(index), alignment)
        return places

    def _place_symbols(self, sections: Sequence[dict[int, _Place]]) -> list[dict[int, _Place]]:
        """For each object, by the symbol's index. An imported function's place is that of its stub."""
        symbols, known = list[dict[int, _Place]](), dict[str, _Place]()
        for file, kept in zip(self.objects, sections, strict=True):
            places = {
                index: (start[0], start[1] + value)
                for index, (_, _, _, section, value, _) in enumerate(file.symbols)
                if (start := kept.get(section))
            }
            symbols.append(places)
            for name, index in file.defined.items():
                if name in known or index not in places:
                    raise LinkError(f"'{name}' is defined {'twice' if name in known else 'outside any section'}")
                known[name] = places[index]
        for file, places in zip(self.objects, symbols, strict=True):
            for name, index in file.undefined.items():
                if name not in known:
                    known[name] = self._add_stub(name)
                places[index] = known[name]
        return symbols

    def _add_stub(self, name: str) -> _Place:
        stubs, table = self.image[".plt"], self.image[".got"]
        start, self.imports[name] = stubs.add(self.architecture.stub), table.reserve(WORD)
        for at, patch, addend in self.architecture.stub_patches:
            self.patches.append(((stubs, start + at), (table, self.imports[name]), addend, patch))
        return stubs, start

    def _slot(self, target: _Place) -> _Place:
        if target not in self.slots:
            self.slots[target] = self.image[".got"], self.image[".got"].reserve(WORD)
            self.pointers.append((self.slots[target], target, 0))
        return self.slots[target]

    def _read_relocations(self, file: ObjectFile, sections: dict[int, _Place], symbols: dict[int, _Place]) -> None:
        known = self.architecture.relocations
        for index, (_, section_type, _, _, _, _, _, subject, _, _) in enumerate(file.sections):
            if section_type != elf.SHT_RELA or subject not in sections:
                continue
            section, start = sections[subject]
            for at, type, symbol, addend in elf.RELOCATION.iter_unpack(file.contents(index)):
                if type not in known or symbol not in symbols:
                    fault = "has a symbol outside any section" if type in known else "is not supported"
                    raise LinkError(f"a relocation of type {type} in {file.section_name(subject)} {fault}")
                (kind, patch), place, target = known[type], (section, start + at), symbols[symbol]
                if kind not in (POINTER, OFFSET) or not section.flags & elf.SHF_ALLOC:
                    self.patches.append((place, self._slot(target) if kind == SLOT else target, addend, patch))
                elif kind == POINTER and section.flags & elf.SHF_WRITE:
                    self.pointers.append((place, target, addend))
                else:
                    raise LinkError(f"{file.section_name(subject)} is not position-independent")

    def _reserve_frame_index(self) -> list[int]:
        """Ends .eh_frame, and returns where its functions' records are."""
        frames, records, at = self.image[".eh_frame"], [], 0
        while at < frames.size:
            length, describes_function, _ = _FRAME.unpack_from(frames.data, at)
            if describes_function:
                records.append(at)
            at += _FRAME_LENGTH_BYTES + length
        frames.reserve(_FRAME_LENGTH_BYTES)
        self.image[".eh_frame_hdr"].reserve(_FRAME_INDEX.size + len(records) * _FRAME_ROW.size)
        return records

    def _write_frame_index(self, records: Sequence[int]) -> None:
        """An unwinder searches it by address."""
        frames, index = self.image[".eh_frame"], self.image[".eh_frame_hdr"]
        start = frames.address - index.address
        rows = sorted(
            (start + at + _FRAME_FUNCTION_AT + _FRAME.unpack_from(frames.data, at)[2], start + at) for at in records
        )
        head = _FRAME_INDEX.pack(_FRAME_INDEX_FORMAT, start - len(_FRAME_INDEX_FORMAT), len(rows))
        index.data[:] = head + b"".join([_FRAME_ROW.pack(*row) for row in rows])

    def _reserve_loaders_tables(self) -> dict[str, int]:
        """Returns the dynamic symbols' names in their order, imports first, with their offsets."""
        image, names = self.image, {}
        image[".dynstr"].reserve(1)
        for name in (*self.imports, *self.objects[0].defined):
            names[name] = image[".dynstr"].add(name.encode(errors="surrogateescape") + b"\0")
        count = len(names) + 1
        image[".dynsym"].reserve(count * elf.SYMBOL.size)
        # A kernel has four symbols at most, so there is one bucket. Its chain leads from the last symbol to the first.
        image[".hash"].add(struct.pack(f"<{4 + len(names)}I", 1, count, count - 1, 0, *range(len(names))))
        if relocations := len(self.imports) + len(self.pointers):
            image[".rela.dyn"].reserve(relocations * elf.RELOCATION.size)
        image[".dynamic"].reserve(len(self._dynamic_entries()) * elf.DYNAMIC_ENTRY.size)
        return names

    def _write_dynamic_symbols(self, names: dict[str, int], places: dict[int, _Place]) -> None:
        table, file = self.image[".dynsym"], self.objects[0]
        table.info = 1  # the number of local symbols
        for number, (name, at) in enumerate(names.items(), 1):
            if name in self.imports:
                fields = elf.FIRST_GLOBAL_INFO, 0, elf.SHN_UNDEF, 0, 0
            else:
                _, info, visibility, _, _, size = file.symbols[file.defined[name]]
                section, offset = places[file.defined[name]]
                fields = info, visibility, section.index, section.address + offset, size
            elf.SYMBOL.pack_into(table.data, number * elf.SYMBOL.size, at, *fields)

    def _write_loaders_tables(self) -> None:
        image, pack, relative = self.image, elf.RELOCATION.pack, self.architecture.relative
        relocations = [
            pack(section.address + at, relative, 0, target.address + offset + addend)
            for (section, at), (target, offset), addend in self.pointers
        ]
        for symbol, slot in enumerate(self.imports.values(), 1):
            relocations.append(pack(image[".got"].address + slot, self.architecture.imported, symbol, 0))
        image[".rela.dyn"].data[:] = b"".join(relocations)
        image[".dynamic"].data[:] = b"".join([elf.DYNAMIC_ENTRY.pack(*entry) for entry in self._dynamic_entries()])

    def _dynamic_entries(self) -> list[tuple[int, int]]:
        image, table = self.image, self.image[".rela.dyn"]
        relocations = (elf.DT_RELA, table.address), (elf.DT_RELASZ, table.size), (elf.DT_RELAENT, elf.RELOCATION.size)
        return [
            (elf.DT_HASH, image[".hash"].address),
            (elf.DT_SYMTAB, image[".dynsym"].address),
            (elf.DT_SYMENT, elf.SYMBOL.size),
            (elf.DT_STRTAB, image[".dynstr"].address),
            (elf.DT_STRSZ, image[".dynstr"].size),
            *(relocations if table.size else ()),
            (elf.DT_NULL, 0),
        ]

    def _write_symbols(self, symbols: Sequence[dict[int, _Place]]) -> None:
        """For debuggers and profilers. The local ones have to come first."""
        local, shared = list[bytes](), list[bytes]()
        for file, places in zip(self.objects, symbols, strict=True):
            names = self.image[".strtab"].add(file.strings)
            for index, (name, info, visibility, home, _, size) in enumerate(file.symbols):
                if home != elf.SHN_UNDEF and info != elf.STT_SECTION and index in places:
                    section, offset = places[index]
                    record = elf.SYMBOL.pack(
                        names + name, info, visibility, section.index, section.address + offset, size
                    )
                    (local if info < elf.FIRST_GLOBAL_INFO else shared).append(record)
        self.image[".symtab"].add(b"".join(local + shared))
        self.image[".symtab"].info = 1 + len(local)


def _destination(name: str, type: int, flags: int) -> str | None:
    """The library's section for one of an object's. None for what only a linker would read."""
    if not flags & elf.SHF_ALLOC or type == elf.SHT_NOTE:
        return name if name.startswith(".debug_") else None
    if flags & elf.SHF_TLS or type not in _LOADED_TYPES:
        raise LinkError(f"the section {name} is not supported")
    if name == ".eh_frame":
        return name
    if flags & elf.SHF_WRITE:
        return ".bss" if type == elf.SHT_NOBITS else ".data"
    return ".text" if flags & elf.SHF_EXECINSTR else ".rodata"

"""The records of 64-bit little-endian ELF, and a reader of relocatable objects."""

from struct import Struct

# identification, type, machine, version, entry, where segments' and sections' headers are, flags, own size,
# size and count of segments' headers, the same of sections', the section that has their names
HEADER = Struct("<16sHHIQQQIHHHHHH")
SEGMENT = Struct("<IIQQQQQQ")  # type, flags, offset, address twice, size in the file, size in memory, alignment
SECTION = Struct("<IIQQQQIIQQ")  # name, type, flags, address, offset, size, link, info, alignment, size of an entry
SYMBOL = Struct("<IBBHQQ")  # name, binding and type, visibility, section, value, size
RELOCATION = Struct("<QIIq")  # place, type, symbol, addend
DYNAMIC_ENTRY = Struct("<qQ")  # tag, value

IDENTIFICATION = b"\x7fELF\2\1\1"
ET_DYN, EV_CURRENT = 3, 1
EM_X86_64, EM_AARCH64 = 62, 183
PT_LOAD, PT_DYNAMIC, PT_GNU_EH_FRAME, PT_GNU_STACK = 1, 2, 0x6474E550, 0x6474E551
PF_X, PF_W, PF_R = 1, 2, 4
SHT_PROGBITS, SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_HASH, SHT_DYNAMIC, SHT_NOTE, SHT_NOBITS = range(1, 9)
SHT_DYNSYM, SHT_X86_64_UNWIND = 11, 0x70000001
SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR, SHF_TLS = 1, 2, 4, 0x400
SHN_UNDEF = 0
FIRST_GLOBAL_INFO = 1 << 4  # a symbol's binding stands above its type, and that of a local one is 0
STT_SECTION = 3
DT_NULL, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_RELA, DT_RELASZ, DT_RELAENT, DT_STRSZ, DT_SYMENT = 0, *range(4, 12)


class LinkError(Exception):
    """An object has something that the linker does not support, or cannot resolve."""


class ObjectFile:
    """Its sections' headers and its symbols are tuples, as in `SECTION` and `SYMBOL`."""

    def __init__(self, data: bytes) -> None:
        _, _, self.machine, _, _, _, start, _, _, _, _, _, count, names = HEADER.unpack_from(data)
        self._data = memoryview(data)
        self.sections = list(SECTION.iter_unpack(self._data[start : start + count * SECTION.size]))
        self._section_names = bytes(self.contents(names))
        table, strings = next((index, each[6]) for index, each in enumerate(self.sections) if each[1] == SHT_SYMTAB)
        self.symbols, self.strings = list(SYMBOL.iter_unpack(self.contents(table))), bytes(self.contents(strings))
        # The names that other objects can see or have to supply, each with the index of its symbol.
        self.defined: dict[str, int] = {}
        self.undefined: dict[str, int] = {}
        for index, (name, info, _, section, _, _) in enumerate(self.symbols):
            if info >= FIRST_GLOBAL_INFO:
                (self.undefined if section == SHN_UNDEF else self.defined)[_string(self.strings, name)] = index

    def contents(self, section: int) -> memoryview:
        offset, size = self.sections[section][4:6]
        return self._data[offset : offset + size]

    def section_name(self, section: int) -> str:
        return _string(self._section_names, self.sections[section][0])


def _string(table: bytes, start: int) -> str:
    return table[start : table.index(0, start)].decode(errors="surrogateescape")

"""What the linker knows of each architecture: the relocations of position-independent code in the small code model."""

from collections.abc import Callable
from struct import Struct

from cruller.targets.cpu.emit.elf import EM_AARCH64, EM_X86_64, LinkError

# Writes a target's address into the data at an offset. The last number is the address of that place.
Patch = Callable[[bytearray, int, int, int], None]

# What a relocation refers to.
NEARBY = 0  # the symbol, in a way that holds wherever the library is loaded
SLOT = 1  # a slot of the global offset table that has the symbol's address
POINTER = 2  # the symbol's whole address, which the loader has to correct
OFFSET = 3  # the symbol's place in a section that is not loaded

_U32, _I32, _I64 = Struct("<I"), Struct("<i"), Struct("<q")
_PAGE_BITS = 12  # for ARM64's `adrp`, whatever the system's pages are


def _check_range(number: int, bits: int) -> None:
    if not -(1 << bits - 1) <= number < 1 << bits - 1:
        raise LinkError(f"the code is too large: {number} does not fit a relocation's {bits} bits")


def _absolute_32(data: bytearray, at: int, target: int, place: int) -> None:
    _U32.pack_into(data, at, target)


def _absolute_64(data: bytearray, at: int, target: int, place: int) -> None:
    _I64.pack_into(data, at, target)


def _distance_32(data: bytearray, at: int, target: int, place: int) -> None:
    _check_range(target - place, 32)
    _I32.pack_into(data, at, target - place)


def _distance_64(data: bytearray, at: int, target: int, place: int) -> None:
    _I64.pack_into(data, at, target - place)


def _set_bits(data: bytearray, at: int, bits: int) -> None:
    _U32.pack_into(data, at, _U32.unpack_from(data, at)[0] | bits)


def _instructions_away(bits: int, position: int) -> Patch:
    def patch(data: bytearray, at: int, target: int, place: int) -> None:
        _check_range(distance := target - place >> 2, bits)
        _set_bits(data, at, distance % (1 << bits) << position)

    return patch


def _bytes_away(data: bytearray, at: int, target: int, place: int) -> None:
    """`adr` has the lowest two bits of its operand apart from the other 19."""
    _check_range(distance := target - place, 21)
    _set_bits(data, at, distance % 4 << 29 | (distance >> 2) % (1 << 19) << 5)


def _pages_away(data: bytearray, at: int, target: int, place: int) -> None:
    _bytes_away(data, at, target >> _PAGE_BITS, place >> _PAGE_BITS)


def _within_page(unit: int) -> Patch:
    def patch(data: bytearray, at: int, target: int, place: int) -> None:
        if target % unit:
            raise LinkError(f"an access of {unit} bytes is to the unaligned address {target:#x}")
        _set_bits(data, at, target % (1 << _PAGE_BITS) // unit << 10)

    return patch


class Architecture:
    largest_page: int
    relocations: dict[int, tuple[int, Patch]]
    # The types of the loader's relocations: for an address in the library, and for an imported function's.
    relative: int
    imported: int
    # Code that jumps through a slot, and its relocations: the offset, the patch and the addend of each.
    stub: bytes
    stub_patches: tuple[tuple[int, Patch, int], ...]


class _X86(Architecture):
    largest_page = 4096
    relocations = {  # noqa: RUF012
        1: (POINTER, _absolute_64),  # R_X86_64_64
        2: (NEARBY, _distance_32),  # PC32
        4: (NEARBY, _distance_32),  # PLT32
        9: (SLOT, _distance_32),  # GOTPCREL
        10: (OFFSET, _absolute_32),  # 32
        24: (NEARBY, _distance_64),  # PC64
        41: (SLOT, _distance_32),  # GOTPCRELX
        42: (SLOT, _distance_32),  # REX_GOTPCRELX
    }
    relative, imported = 8, 6  # RELATIVE, GLOB_DAT
    stub = bytes.fromhex("ff2500000000 cccc")  # jmp *slot(%rip)
    stub_patches = ((2, _distance_32, -4),)


class _Arm64(Architecture):
    largest_page = 65536
    relocations = {  # noqa: RUF012
        257: (POINTER, _absolute_64),  # R_AARCH64_ABS64
        258: (OFFSET, _absolute_32),  # ABS32
        260: (NEARBY, _distance_64),  # PREL64
        261: (NEARBY, _distance_32),  # PREL32
        273: (NEARBY, _instructions_away(19, 5)),  # LD_PREL_LO19
        274: (NEARBY, _bytes_away),  # ADR_PREL_LO21
        275: (NEARBY, _pages_away),  # ADR_PREL_PG_HI21
        277: (NEARBY, _within_page(1)),  # ADD_ABS_LO12_NC
        278: (NEARBY, _within_page(1)),  # LDST8_ABS_LO12_NC
        279: (NEARBY, _instructions_away(14, 5)),  # TSTBR14
        280: (NEARBY, _instructions_away(19, 5)),  # CONDBR19
        282: (NEARBY, _instructions_away(26, 0)),  # JUMP26
        283: (NEARBY, _instructions_away(26, 0)),  # CALL26
        284: (NEARBY, _within_page(2)),  # LDST16_ABS_LO12_NC
        285: (NEARBY, _within_page(4)),  # LDST32_ABS_LO12_NC
        286: (NEARBY, _within_page(8)),  # LDST64_ABS_LO12_NC
        299: (NEARBY, _within_page(16)),  # LDST128_ABS_LO12_NC
        311: (SLOT, _pages_away),  # ADR_GOT_PAGE
        312: (SLOT, _within_page(8)),  # LD64_GOT_LO12_NC
        314: (NEARBY, _distance_32),  # PLT32
        315: (SLOT, _distance_32),  # GOTPCREL32
    }
    relative, imported = 1027, 1025  # RELATIVE, GLOB_DAT
    stub = bytes.fromhex("10000090 110240f9 20021fd6")  # adrp x16, slot; ldr x17, [x16, slot]; br x17
    stub_patches = ((0, _pages_away, 0), (4, _within_page(8), 0))


ARCHITECTURES = {EM_X86_64: _X86(), EM_AARCH64: _Arm64()}

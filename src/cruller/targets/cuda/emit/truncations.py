"""Spells out each truncation that LLVM leaves to a store.

    st.global.b32 [%rd3], %rd7;    =>    { .reg .b64 %low0; and.b64 %low0, %rd7, 0xffffffff;
                                           st.global.b32 [%rd3], %low0; }

LLVM's registers have no types. Where one holds the result of floating-point arithmetic, NVIDIA's compiler (CUDA 12.9
and 13.0) takes a narrower store of it for a conversion to an integer. Such stores arise during instruction selection,
from any `double` in a packed struct for instance, so this works on the PTX.
"""

import re

_STORE = re.compile(r"^\t(st\.\S*[bsu](8|16|32)\s+\[[^\]]*\], )([^;]*);", re.MULTILINE)
_REGISTER = re.compile(r"%(rs|rd|r)\d+")
_REGISTER_BITS = {"rs": 16, "r": 32, "rd": 64}


def spell_out_truncations(ptx: str) -> str:
    return _STORE.sub(_mask_sources, ptx)


def _mask_sources(store: re.Match[str]) -> str:
    head, stored_bits, sources = store[1], int(store[2]), store[3]
    masks: list[str] = []

    def masked(register: re.Match[str]) -> str:
        bits, name = _REGISTER_BITS[register[1]], f"%low{len(masks)}"
        if bits <= stored_bits:
            return register[0]
        masks.append(f".reg .b{bits} {name}; and.b{bits} {name}, {register[0]}, {(1 << stored_bits) - 1:#x}; ")
        return name

    sources = _REGISTER.sub(masked, sources)
    return f"\t{{ {''.join(masks)}{head}{sources}; }}" if masks else store[0]

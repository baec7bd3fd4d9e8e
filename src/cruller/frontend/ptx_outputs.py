"""Gets the outputs of inline PTX past clang, which does not know NVIDIA's letters for registers in the portable layout.

    asm("..." : "=f"(x))    =>    asm("..." : "=fr"(x))

To clang the `r` allows a register. The GPU's target takes it away again.
"""

import re

REFUSAL = "invalid output constraint"
_OUTPUT = rb'(?:(?<="[=+][hlfd])|(?<="[=+]&[hlfd]))(?="[\s\\]*\()'


def with_registers_allowed(source: bytes) -> bytes:
    return re.sub(_OUTPUT, b"r", source) if b'"=' in source or b'"+' in source else source

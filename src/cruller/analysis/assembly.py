"""What can be told of inline assembly, which only a GPU takes."""

import re

from cruller.ir.constants import Constant
from cruller.ir.ops import Op
from cruller.ir.values import Instruction

# PTX's instructions that only compute, and leave nothing behind such as a carry.
_ARITHMETIC = frozenset(
    """abs add and bfe bfi bfind bmsk brev clz cnot copysign cos cvt div dp2a dp4a ex2 fma fns lg2 lop3 mad mad24 max
    min mov mul mul24 neg not or popc prmt rcp rem rsqrt sad selp set setp shf shl shr sin slct sqrt sub szext tanh
    testp vabsdiff vadd vmad vmax vmin vset vshl vshr vsub xor""".split()  # noqa: SIM905
)
_SPACE = r"(?:\s|\\0[9AD])"
_NAMED_REGISTER = re.compile(r"%[a-z]")


def assembly_of(instruction: Instruction) -> tuple[str, list[str]] | None:
    """Its text, with LLVM's escapes, and its constraints. None for any other instruction."""
    callee = instruction.operands[-1] if instruction.op is Op.CALL else None
    if not (isinstance(callee, Constant) and callee.text.startswith("asm ")):
        return None
    _, text, _, constraints, _ = callee.text.split('"')
    return text, constraints.split(",") if constraints else []


def is_blank(text: str) -> bool:
    return not re.sub(_SPACE, "", text)


def is_opaque_assembly(instruction: Instruction) -> bool:
    """Whether it may do more than compute: reach memory, ask where its thread lies, or meet other threads."""
    if not (found := assembly_of(instruction)) or is_blank(found[0]):
        return False
    text, constraints = found
    statements = (re.sub(rf"{_SPACE}|[{{}}]", " ", each).split() for each in text.split(";"))
    operations = [words[0].split(".") for words in statements if words]
    is_scoped = text.lstrip().startswith("{")  # or else a copy would declare its registers a second time
    computes = all(
        (parts[0] in _ARITHMETIC and "cc" not in parts) or (is_scoped and parts[:2] == ["", "reg"])
        for parts in operations
    )
    return not computes or "~{memory}" in constraints or bool(_NAMED_REGISTER.search(text))

"""A kernel as the host sees it."""

from dataclasses import dataclass

from cruller.opencl.abi import ArgumentKind


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: ArgumentKind
    offset: int  # in the argument block
    size: int  # in the argument block
    type_name: str
    access: str  # "read_only", "write_only", "read_write" or "none"
    qualifiers: tuple[str, ...]  # of "const", "restrict" and "volatile"


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: tuple[Parameter, ...]
    argument_bytes: int
    required_size: tuple[int, int, int] | None
    attributes: str  # as CL_KERNEL_ATTRIBUTES spells them
    local_bytes: int  # its own `local` variables
    private_bytes: int
    uniform_groups: bool  # the local size must divide the global size

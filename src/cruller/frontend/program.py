"""From OpenCL C to what a target takes, in one call, with no cache and no driver."""

from cruller.frontend import bitcode, clang
from cruller.frontend.blocks import with_block_kernels
from cruller.frontend.options import parse_options
from cruller.frontend.signature import Signature, read_signatures
from cruller.ir.parser import ModuleSource


def load(
    text: str | bytes, options: str = "", line_tables: bool = False, name: str = clang.SOURCE_NAME
) -> tuple[ModuleSource, dict[str, Signature]]:
    """The module after SROA, and its kernels by name. Raises BuildError for what clang finds."""
    data = text.encode() if isinstance(text, str) else text
    translation = clang.translate(data, parse_options(options), name=name)
    source = ModuleSource(bitcode.promoted_text(with_block_kernels(translation.bitcode), line_tables))
    return source, read_signatures(source)

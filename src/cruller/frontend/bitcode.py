"""What LLVM does to portable modules before Python reads them: SROA and printing."""

from functools import cache

from cruller.frontend.errors import InputError
from cruller.libllvm import Machine, Module, process_triple


@cache
def _any_machine() -> Machine:
    """A pass builder needs a target, though the passes here ask it nothing."""
    return Machine(process_triple(), "", "", 2, "default")


def corrupt(error: RuntimeError) -> InputError:
    return InputError(f"error: the program's bitcode is corrupt: {error}")


def _parsed(bitcode: bytes) -> Module:
    try:
        return Module(bitcode)
    except RuntimeError as error:
        raise corrupt(error) from None


def _text_after(module: Module, *passes: str) -> str:
    with module:
        for name in passes:
            module.run_pass(_any_machine(), name)
        return str(module)


def plain_text(bitcode: bytes) -> str:
    """The module as clang made it, with its line tables."""
    return _text_after(_parsed(bitcode))


def promoted_text(bitcode: bytes, line_tables: bool = False) -> str:
    """The module after SROA alone. Without line tables, it also lacks the names of all that is internal."""
    return _text_after(_parsed(bitcode), *(["sroa"] if line_tables else ["strip_symbols", "sroa"]))


def inlined_text(bitcode: bytes) -> str:
    """The module with its `alwaysinline` functions inlined, and nothing else done."""
    with _parsed(bitcode) as module:
        module.run_pipeline(_any_machine(), level=0)
        return str(module)


def folded_text(text: str) -> str:
    """The module with its operations on constants worked out."""
    return _text_after(_parsed(from_text(text)), "instruction_combine")


def from_text(text: str) -> bytes:
    with Module(text) as module:
        return module.as_bitcode()


def first_fault(text: str) -> str:
    """What LLVM's verifier says of a module, or nothing."""
    try:
        with Module(text) as module:
            module.verify()
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0]
    return ""

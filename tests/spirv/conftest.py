import pytest
from harness.both_tiers import run  # noqa: F401
from harness.spirv import ASSEMBLER, CLANG, TRANSLATOR


@pytest.fixture(scope="session", autouse=True)
def producers(tool):
    return [tool(name) for name in (CLANG, TRANSLATOR, ASSEMBLER)]

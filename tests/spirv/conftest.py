import pytest
from harness.spirv import ASSEMBLER, CLANG, TRANSLATOR


@pytest.fixture(scope="session", autouse=True)
def producers(tool):
    return [tool(name) for name in (CLANG, TRANSLATOR, ASSEMBLER)]

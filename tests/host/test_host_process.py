"""The shipped driver leaves its host's process as it was, and works in an odd one. The cases are in c/process.c."""

import re

import pytest
from harness.host_programs import SOURCES

pytestmark = pytest.mark.cpu_only
CASES = re.findall(r"CASE\((?!name)(\w+)\)", (SOURCES / "process.c").read_text())


@pytest.mark.parametrize("case", CASES)
def test_process(host, case, empty_cache):
    assert host("process", case, settings=empty_cache, timeout=300) == ""

"""The check of the API, from a host in C."""

import re
import subprocess
from pathlib import Path

import pytest
from check_hosts import check

pytestmark = pytest.mark.cpu_only
SOURCE = Path(__file__).with_name("misuse.c")


def test_each_misuse_is_found_on_its_line(tool, tmp_path):
    tool("addr2line")
    subprocess.run([tool("gcc"), "-g", SOURCE, "-lOpenCL", "-o", tmp_path / "misuse"], check=True)
    checked = check([tmp_path / "misuse"])
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    expected = {(f"{SOURCE}:{at}", note[1]) for at, line in lines if (note := re.search(r"; /\* (\S+) \*/", line))}
    assert {(each["host"], each["kind"]) for each in checked.findings} == expected, checked.report
    assert checked.findings[0]["notes"] == [f"created at {SOURCE}:19, released at {SOURCE}:21"]
    assert [each["bytes"] for each in checked.findings if each["kind"] == "leak"] == [None, 4096, 100]
    assert checked.status == 1

"""In a notebook, a place in the host's code is in a cell, and not in the temporary file that stands for it."""

import re
import sys
from collections.abc import Iterable

from cruller.checker.report.findings import Finding

_FILE_OF_PLACE = re.compile(r"\S+(?=:\d)")


def name_cells(findings: Iterable[Finding]) -> None:
    if not (shell := "IPython" in sys.modules and sys.modules["IPython"].get_ipython()):
        return

    def named(text: str) -> str:
        return _FILE_OF_PLACE.sub(lambda file: (shell.compile.format_code_name(file[0]) or file.group(0, 0))[1], text)

    for each in findings:
        each.host, each.other_message, each.origin_message, *each.notes = map(
            named, (each.host, each.other_message, each.origin_message, *each.notes)
        )

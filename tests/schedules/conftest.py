"""The `cruller` command within the test's own process, which saves its start for each of hundreds of calls."""

import os
import shlex
from typing import NamedTuple

import pytest

from cruller.cli.main import main
from cruller.interface import compiling
from cruller.interface.apart import perform


class Printed(NamedTuple):
    output: str
    errors: str


@pytest.fixture
def cruller(tmp_path, monkeypatch, capfd):
    """`cruller("compile --emit ir", source, "--target", "cuda")`: the source is the command's file."""
    monkeypatch.chdir(tmp_path)
    for name in os.environ.keys() & {"CRULLER_SCHEDULE", "CRULLER_VECTOR_WIDTH"}:
        monkeypatch.delenv(name)
    monkeypatch.setattr(compiling, "apart", perform)

    def call(command, source, *words, status=0):
        (tmp_path / "k.cl").write_text(source)
        ended = main([*shlex.split(command), "k.cl", *words])
        printed = Printed(*capfd.readouterr())
        assert ended == status, (command, words, printed.errors)
        return printed

    return call

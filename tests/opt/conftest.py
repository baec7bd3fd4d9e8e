import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from cruller import toolchain
from cruller.cli.main import main


class Workshop:
    """A folder in which `cruller opt` runs. It runs in this process, where it forks for the work."""

    def __init__(self, capfd, tool):
        self.capfd, self.tool = capfd, tool

    def write(self, name, text):
        Path(name).write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        return name

    def attempt(self, *words):
        self.capfd.readouterr()
        status = main(["opt", *map(str, words)])
        return (status, *self.capfd.readouterr())

    def opt(self, *words):
        status, output, errors = self.attempt(*words)
        assert status == 0, errors
        return output

    def refusal(self, *words):
        status, output, errors = self.attempt(*words)
        assert (status, output) == (1, "")
        assert "Traceback" not in errors and str(Path(toolchain.__file__).parent) not in errors
        return errors

    def execute(self, *words, linker="cc", libraries=()):
        """Runs the program that `cruller opt` makes of these words."""
        self.opt(*words, "-o", "program.o")
        subprocess.run([self.tool(linker), "program.o", *libraries, "-lm", "-o", "program"], check=True)
        return subprocess.run(["./program"], capture_output=True, text=True, timeout=60)

    def cruller(self, *words, **options):
        command = [Path(sys.executable).with_name("cruller"), *words]
        return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


@pytest.fixture
def shop(tmp_path, monkeypatch, capfd, tool):
    monkeypatch.chdir(tmp_path)
    return Workshop(capfd, tool)


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[2] / "examples" / "passes"

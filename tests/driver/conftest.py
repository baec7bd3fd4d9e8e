import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from raw_api import RawApi


@pytest.fixture(scope="session")
def api(device):
    return RawApi(device.platform)


@pytest.fixture
def script(tmp_path):
    """`script(text, CRULLER_THREADS="3")` runs Python that has `cl`, `np`, `context`, `queue` and `run`."""

    def run_script(text, prefix=(), status=0, **settings):
        path = tmp_path / "script.py"
        path.write_text(
            f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r})\n"
            "import numpy as np, pyopencl as cl\n"
            "from harness import Runner, find_device\n"
            "context = cl.Context([find_device()]); queue = cl.CommandQueue(context); run = Runner(queue)\n"
            + textwrap.dedent(text)
        )
        command = [*prefix, sys.executable, path]
        result = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, timeout=600)
        assert result.returncode == status, result.stderr
        return result

    return run_script

"""A temporary folder that a forked child leaves alone."""

import os
import shutil
import tempfile
from pathlib import Path


class ScratchFolder:
    def __init__(self, prefix: str) -> None:
        self.path, self._owner = Path(tempfile.mkdtemp(prefix=prefix)), os.getpid()

    def close(self) -> None:
        if os.getpid() == self._owner:
            shutil.rmtree(self.path, ignore_errors=True)

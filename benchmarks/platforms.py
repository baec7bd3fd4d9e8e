"""A platform under measurement. Each runs in a process of its own, so that none disturbs or takes down another."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from job import FOLDER

LIST_PLATFORMS = """
import pyopencl as cl, sys
for platform in cl.get_platforms():
    if any(device.type & getattr(cl.device_type, sys.argv[1]) for device in platform.get_devices()):
        print(platform.name)
"""


@dataclass
class Platform:
    label: str
    prefix: list[str]
    name: str  # OpenCL's name for it; empty for the first in sight
    device_type: str
    cache: str
    cores: int | None = None  # how many it may use; by default all
    process: subprocess.Popen | None = None

    def _start(self, prefix, script, cache):
        def limit_cores():
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: self.cores])

        command = [*prefix, sys.executable, FOLDER / script, cache, self.device_type, self.name]
        # NumPy's own threads would spin beside the kernels after each reference product.
        settings = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=settings, preexec_fn=limit_cores)

    def ask(self, *request):
        """The worker's answer, or None where it failed or died."""
        if self.process is None:
            self.process = self._start(self.prefix, "worker.py", self.cache)
        with contextlib.suppress(BrokenPipeError):  # reading the reply reports the death
            print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline() or '{"error": "the process ended"}')
        if "error" in reply:
            print(f"{self.label}: {' '.join(map(str, request))}: {reply['error']}", file=sys.stderr)
            self.close()
        return reply.get("value")

    def first_result(self, cache):
        """What first_result.py reports, with `total` from the start of its process. Empty where it failed."""
        start = time.perf_counter()  # on Linux, all processes share this clock
        # An installed platform needs no prefix here, and the time would include that command's own start.
        process = self._start([] if self.name else self.prefix, "first_result.py", cache)
        output, _ = process.communicate()
        if process.returncode:
            return {}
        report = json.loads(output.splitlines()[-1])
        return report | {"total": report["end"] - start}

    def time_program(self, command, cache):
        """What time_process.py reports. Empty where the program failed."""
        timed = [sys.executable, FOLDER / "time_process.py", cache, *command, self.device_type, self.name]
        done = subprocess.run([*self.prefix, *timed], stdout=subprocess.PIPE, text=True)
        return {} if done.returncode else json.loads(done.stdout.splitlines()[-1])

    def close(self):
        if self.process:
            self.process.communicate()
        self.process = None


def named_platforms(specifications, device_type, cache):
    pairs = [text.split("=", 1) for text in specifications]
    return [
        Platform(label, shlex.split(prefix), "", device_type, f"{cache}/{index}")
        for index, (label, prefix) in enumerate(pairs)
    ]


def installed_platforms(device_type, cache):
    """Cruller comes first. It runs under `cruller run`, so that clients of the system's loader see it too."""
    listing = subprocess.run([sys.executable, "-c", LIST_PLATFORMS, device_type], stdout=subprocess.PIPE, text=True)
    names = sorted(set(listing.stdout.splitlines()), key=lambda name: (not name.startswith("Cruller"), name))
    cruller_run = [str(Path(sys.executable).with_name("cruller")), "run", "--"]
    return [
        Platform(name, cruller_run if name.startswith("Cruller") else [], name, device_type, f"{cache}/{index}")
        for index, name in enumerate(names)
    ]

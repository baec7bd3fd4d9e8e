"""time_process.py CACHE COMMAND...: runs it with its caches in that folder, and prints its wall and CPU seconds.

It runs inside a platform's prefix, whose own start is no part of a program's time. The CPU seconds include those of
processes that the program leaves behind, such as Cruller's compiler, up to their end.
"""

import ctypes
import json
import os
import resource
import subprocess
import sys
import time
from contextlib import suppress

CACHES = ("XDG_CACHE_HOME", "CRULLER_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH")
PR_SET_CHILD_SUBREAPER = 36
ORPHAN_SECONDS = 10


def reap_orphans():
    deadline = time.monotonic() + ORPHAN_SECONDS
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.01)


def main(cache, *command):
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("cannot adopt the program's orphans")
    settings = os.environ | {name: os.path.join(cache, name) for name in CACHES}
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    status = subprocess.run(command, env=settings, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode
    wall = time.perf_counter() - start
    reap_orphans()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(json.dumps({"wall": wall, "cpu": after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime}))
    return int(status != 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

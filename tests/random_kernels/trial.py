"""Tries one kernel under several configurations."""

import re

from harness import WorkerError
from harness.configurations import SAME_BITS

from random_kernels.shrink import shrink


def first_failure(case, workers):
    """The name of a configuration and what went wrong under it, or None."""
    peer = None
    for name, worker in workers.items():
        try:
            buffers = case.run(worker)
        except WorkerError as error:
            return name, str(error).strip()
        if mismatch := case.mismatch(buffers, peer if name in SAME_BITS else None):
            return name, mismatch
        peer = peer or (buffers if name in SAME_BITS else None)
    return None


def symptom(message):
    """What must stay the same while a failure shrinks, lest it turn into another."""
    if " is wrong" in message:
        return "loose" if message.startswith("loose") else "wrong"
    return re.sub(r"[%@][\w.]+|\d+", "", message.splitlines()[-1])[:40]


def shrunk(program, workers, name, message):
    needed = [next(iter(workers)), name] if symptom(message) == "loose" else [name]

    def fails(case):
        failure = first_failure(case, {each: workers[each] for each in needed})
        return failure is not None and symptom(failure[1]) == symptom(message)

    return shrink(program, fails).case()

"""Tries one kernel under several configurations."""

import re

from harness import CONFIGURATIONS, WorkerError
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
        has_same_bits = name.split()[0] in SAME_BITS  # a schedule may follow
        if mismatch := case.mismatch(buffers, peer if has_same_bits else None):
            return name, mismatch
        peer = peer or (buffers if has_same_bits else None)
    return None


def saved_failure(case, name, message):
    return f"// {name}: {message.splitlines()[-1]}\n{case.saved()}"


def failed_under(text):
    """The name that `saved_failure` wrote, in a list. That is empty if there is none that this CPU can run."""
    name = text.removeprefix("// ").partition(":")[0]
    return [name] if name.partition(" ")[0] in CONFIGURATIONS else []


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

"""Runs random kernels under several configurations, against the model and against each other.

python -m random_kernels 0:1000                  a range of seeds
python -m random_kernels 17 --shrink found/      also writes each failure, shrunk, into that folder
python -m random_kernels found/17.cl             one of those files again
python -m random_kernels 0:1000 --synchronising  kernels that lock and wait
python -m random_kernels 0:1000 --schedules 2    under random schedules
python -m random_kernels 17 --print              only shows the kernel
"""

import argparse
import os
import random
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from harness import CONFIGURATIONS, Worker
from harness.configurations import STRICT, USUAL

from random_kernels import FEATURES, Case, generate
from random_kernels.plan import WEIGHTS
from random_kernels.schedules import VARIANTS, named_worker, scheduled_names
from random_kernels.synchronising import Synchronising
from random_kernels.trial import failed_under, first_failure, saved_failure, shrunk


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kernels", nargs="+", metavar="SEED|FIRST:END|FILE")
    parser.add_argument("--configurations", help=f"'all', or of {', '.join(CONFIGURATIONS)}")
    parser.add_argument("--each", type=int, metavar="N", help="give each kernel only N of the configurations")
    parser.add_argument("--schedules", type=int, metavar="N", help="run under N random schedules in each configuration")
    parser.add_argument("--without", default="", help=f"features to leave out, of {', '.join(sorted(FEATURES))}")
    parser.add_argument("--focus", nargs="+", default=[], choices=WEIGHTS["statement"], help="statements to favour")
    parser.add_argument("--options", default="", help="more build options, as in --options=-g")
    parser.add_argument("--platform", default="Cruller")
    parser.add_argument("--sub-group-size", type=int, default=16)
    parser.add_argument("--timeout", type=float, default=120, help="seconds for one build and launch")
    parser.add_argument("--shrink", type=Path, metavar="FOLDER")
    parser.add_argument("--synchronising", action="store_true", help="make kernels that lock and wait instead")
    parser.add_argument("--print", action="store_true")
    return parser.parse_args()


def kernels_of(options):
    """A label, a case, and its program unless it comes from a file."""
    for text in options.kernels:
        if match := re.fullmatch(r"(\d+)(?::(\d+))?", text):
            for seed in range(int(match[1]), int(match[2] or int(match[1]) + 1)):
                if options.synchronising:
                    yield seed, Synchronising(seed, options.options), None
                    continue
                features = FEATURES - set(options.without.split(","))
                program = generate(seed, features, options.sub_group_size, options.focus)
                program = replace(program, options=f"{program.options} {options.options}".strip())
                yield seed, program.case(), program
        else:
            yield text, Case.load(Path(text).read_text()), None


def names_for(label, options):
    """The configurations of one kernel, with their schedules. A file also gets the one under which it failed."""
    names = list(VARIANTS if options.schedules else (*USUAL, "mixed"))
    if options.configurations:
        names = list(CONFIGURATIONS) if options.configurations == "all" else options.configurations.split(",")
    if options.each:
        names = random.Random(label).sample(names, options.each)
    if options.schedules:
        names = scheduled_names(label, names, options.schedules)
    return names if isinstance(label, int) else [*names, *failed_under(Path(label).read_text())]


def main(options, cache):
    os.environ.update(STRICT, CRULLER_TEST_PLATFORM=options.platform, CRULLER_CACHE_DIR=cache)
    workers = {name: Worker(settings, options.timeout) for name, settings in CONFIGURATIONS.items()}
    count = failures = 0
    for label, case, program in kernels_of(options):
        count += 1
        if count % 100 == 0:
            print(f"{count} kernels so far", file=sys.stderr)
        chosen = {name: named_worker(workers, name) for name in names_for(label, options)}
        if options.print:
            print(case.saved())
        elif failure := first_failure(case, chosen):
            failures += 1
            print(f"{label}: {failure[0]}: {failure[1]}", flush=True)
            if options.shrink and program:
                options.shrink.mkdir(parents=True, exist_ok=True)
                (options.shrink / f"{label}.cl").write_text(saved_failure(shrunk(program, chosen, *failure), *failure))
    for worker in workers.values():
        worker.close()
    print(f"{failures} of {count} kernels failed", file=sys.stderr)
    return int(failures > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="cruller-random-") as folder:
        sys.exit(main(parse_options(), folder))

"""Runs random kernels under several configurations, against the model and against each other.

python -m random_kernels 0:1000                  a range of seeds
python -m random_kernels 17 --shrink found/      also writes each failure, shrunk, into that folder
python -m random_kernels found/17.cl             one of those files again
python -m random_kernels 0:1000 --synchronising  kernels that lock and wait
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
from harness.configurations import QUICK, STRICT

from random_kernels import FEATURES, Case, generate
from random_kernels.plan import WEIGHTS
from random_kernels.synchronising import Synchronising
from random_kernels.trial import first_failure, shrunk


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kernels", nargs="+", metavar="SEED|FIRST:END|FILE")
    parser.add_argument("--configurations", default=",".join(QUICK), help=f"'all', or of {', '.join(CONFIGURATIONS)}")
    parser.add_argument("--each", type=int, metavar="N", help="give each kernel only N of the configurations")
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


def main(options, cache):
    os.environ.update(STRICT, CRULLER_TEST_PLATFORM=options.platform, CRULLER_CACHE_DIR=cache)
    names = CONFIGURATIONS if options.configurations == "all" else options.configurations.split(",")
    workers = {name: Worker(CONFIGURATIONS[name], options.timeout) for name in names}
    count = failures = 0
    for label, case, program in kernels_of(options):
        count += 1
        if count % 100 == 0:
            print(f"{count} kernels so far", file=sys.stderr)
        chosen = dict(random.Random(label).sample(list(workers.items()), options.each)) if options.each else workers
        if options.print:
            print(case.saved())
        elif failure := first_failure(case, chosen):
            failures += 1
            print(f"{label}: {failure[0]}: {failure[1]}", flush=True)
            if options.shrink and program:
                options.shrink.mkdir(parents=True, exist_ok=True)
                text = shrunk(program, chosen, *failure).saved()
                (options.shrink / f"{label}.cl").write_text(f"// {failure[0]}: {failure[1].splitlines()[-1]}\n{text}")
    for worker in workers.values():
        worker.close()
    print(f"{failures} of {count} kernels failed", file=sys.stderr)
    return int(failures > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="cruller-random-") as folder:
        sys.exit(main(parse_options(), folder))

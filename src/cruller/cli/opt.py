"""`cruller opt FILE --load PASS.py --passes a,b -o OUT`"""

import argparse
import difflib
import os
import sys

from cruller.cli.errors import CommandError
from cruller.cli.files import read_file, write_file
from cruller.cli.isolation import isolated
from cruller.cli.passes import add_pass_arguments, named_passes
from cruller.cli.source import add_compiler_arguments, compiler_words
from cruller.ir.values import Module
from cruller.opt import graph, llvm_text
from cruller.opt.definition import read_steps
from cruller.opt.display import Display
from cruller.opt.inputs import LANGUAGES, language_of, read_input
from cruller.opt.loading import known_passes
from cruller.opt.runner import run_steps

_FORMATS = ("", ".ll", ".bc", ".o")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help=".cl, .c, .cpp, .ll, .bc or .spv; - for standard input")
    add_pass_arguments(parser)
    parser.add_argument(
        "-o", dest="output", metavar="OUT", help=".ll, .bc, or unless for kernels .o; default: standard output"
    )
    add_compiler_arguments(
        parser, "build options for OpenCL C, or clang's flags for C and C++, like --options='-O2 -g'"
    )
    parser.add_argument("--language", choices=LANGUAGES, help="what FILE is, where that is not plain")
    parser.add_argument("--list", action="store_true", help="name the passes and their options")
    parser.add_argument("--print-after", action="store_true", help="show the code after each pass")
    parser.add_argument("--diff", action="store_true", help="show what each pass changed")
    parser.add_argument("--cfg", metavar="OUT", help="draw the control flow after the passes, as .svg or .dot")
    parser.add_argument("--function", metavar="NAME", help="show and draw only this function")


def run(arguments: argparse.Namespace) -> int:
    if arguments.list:
        print(isolated(lambda: _listing(arguments.load), "loading the passes"))
        return 0
    if not arguments.file:
        raise CommandError("name a file to read, or - for standard input")
    if os.path.splitext(arguments.output or "")[1] not in _FORMATS:
        raise CommandError(f"the output's name must end in .ll, .bc or .o, unlike {arguments.output}")
    if os.path.splitext(arguments.cfg or "")[1] not in ("", ".svg", ".dot"):
        raise CommandError(f"the picture's name must end in .svg or .dot, unlike {arguments.cfg}")
    content = read_file(arguments.file)
    if language_of(content, arguments.file) == "bc":
        isolated(lambda: llvm_text.try_reading(content), f"{arguments.file} is damaged: LLVM's reader")
    for path, made in isolated(lambda: _outputs(arguments, content), f"the work on {arguments.file}"):
        write_file(path, made)
    return 0


def _listing(paths: list[str]) -> str:
    passes, lines = known_passes(paths), []
    width = max(map(len, passes))
    for name, each in passes.items():
        lines.append(f"{name:{width}}  {each.summary}".rstrip())
        lines += [f"{'':{width}}    :{option}" for option in each.options.values()]
    return "\n".join(lines)


def _outputs(arguments: argparse.Namespace, content: bytes) -> list[tuple[str, bytes]]:
    watches = arguments.print_after or arguments.diff
    output = arguments.output or ("" if watches or arguments.cfg else "-")
    if "-" in (output, arguments.cfg):
        sys.stdout = sys.stderr  # what passes print must not end up in the output
    steps = read_steps(named_passes(arguments), known_passes(arguments.load))
    name = "<stdin>" if arguments.file == "-" else arguments.file
    module = read_input(content, name, arguments.language or language_of(content, name), compiler_words(arguments))
    if arguments.function not in (None, *(names := [function.name for function in module.functions])):
        raise CommandError(f"{name} defines no function '{arguments.function}', only {', '.join(names[:20])}")
    module = run_steps(module, steps, _Watcher(arguments, module).show if watches else None)
    outputs = [(output, _encoded(module, os.path.splitext(output)[1]))] if output else []
    if arguments.cfg:
        drawn = [function for function in module.functions if arguments.function in (None, function.name)]
        draw = graph.as_dot if arguments.cfg.endswith(".dot") else graph.as_svg
        outputs.append((arguments.cfg, draw(drawn)))
    return outputs


def _encoded(module: Module, extension: str) -> bytes:
    if extension != ".o":
        return llvm_text.verified_bitcode(str(module)) if extension == ".bc" else str(module).encode()
    if llvm_text.is_opencl(module):
        raise CommandError("kernels cannot become an object file: `cruller compile` makes their code")
    return llvm_text.object_code(module)


class _Watcher:
    def __init__(self, arguments: argparse.Namespace, module: Module) -> None:
        self.arguments, self.display = arguments, Display()
        self.lines = self.display.lines(module, arguments.function)

    def show(self, name: str, module: Module) -> None:
        before, self.lines = self.lines, self.display.lines(module, self.arguments.function)
        if self.arguments.print_after:
            print(f"; after {name}", *self.lines, sep="\n")
        if self.arguments.diff:
            changes = list(difflib.unified_diff(before, self.lines, f"before {name}", f"after {name}", lineterm=""))
            print(*changes or [f"; {name} changed nothing"], sep="\n")
        sys.stdout.flush()

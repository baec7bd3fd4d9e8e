"""Picks the command. Only its own file is imported."""

import argparse
import os
import sys
from collections.abc import Container, Sequence
from importlib import import_module

from cruller import __version__
from cruller.cli.errors import CommandError
from cruller.frontend.errors import BuildError
from cruller.interface.errors import UsageError

COMMANDS = {
    "run": "run a program with Cruller as its only OpenCL",
    "register": "list Cruller for every program of the system or of a conda environment",
    "unregister": "undo `register`",
    "doctor": "show what is installed and where, and test it",
    "compile": "compile a file to a program binary, or show its code",
    "cache": "show, clear or fill the cache of compiled programs",
    "explain": "show, line by line, how a CPU or a GPU runs a file's kernels",
    "profile": "run a program, and show its time by kernel, transfer and build",
    "check": "run a program, and report faults in its kernels and its use of OpenCL",
    "debug": "run a program, and step through one work-item of a kernel in gdb",
    "opt": "run passes on a file",
    "completion": "print the script with which a shell completes these commands",
}


def make_parser(wanted: Container[str]) -> argparse.ArgumentParser:
    """Only the wanted commands get their options."""
    parser = argparse.ArgumentParser(prog="cruller", description="OpenCL that installs with pip.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"cruller {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        if name in wanted:
            module = import_module(f"cruller.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(_run=module.run)
    return parser


def main(words: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    arguments = make_parser(words[:1]).parse_args(words or ["--help"])
    try:
        status: int = arguments._run(arguments)
        sys.stdout.flush()
        return status
    except BuildError as error:
        print(str(error).rstrip(), file=sys.stderr)
    except CommandError as error:
        print(f"cruller: error: {error}", file=sys.stderr)
        return error.status
    except UsageError as error:
        print(f"cruller: error: {error}", file=sys.stderr)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more at exit
    except OSError as error:
        print(f"cruller: error: {f'{error.filename}: {error.strerror}' if error.filename else error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1

"""`cruller completion SHELL`"""

import argparse

import shtab

from cruller.cli.main import COMMANDS, make_parser

_OF_FILES = ("FILE", "OUT", "PASS.py")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)


def run(arguments: argparse.Namespace) -> int:
    _mark_paths(parser := make_parser(COMMANDS))
    print(shtab.complete(parser, arguments.shell))
    return 0


def _mark_paths(parser: argparse.ArgumentParser) -> None:
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                _mark_paths(command)
        elif action.metavar == "FOLDER":
            vars(action)["complete"] = shtab.DIRECTORY
        elif action.metavar in _OF_FILES or action.nargs == argparse.REMAINDER:
            vars(action)["complete"] = shtab.FILE

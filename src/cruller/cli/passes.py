"""The flags that name passes, for `opt` and for the commands that start a program."""

import argparse

from cruller.cli.errors import CommandError


def add_pass_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--load", action="append", default=[], metavar="PASS.py", help="a file of passes; may repeat")
    parser.add_argument(
        "--passes", action="append", default=[], metavar="A,B", help="passes to run in order, each NAME[:OPTION=VALUE]"
    )


def named_passes(arguments: argparse.Namespace) -> str:
    if arguments.load and not arguments.passes:
        raise CommandError("--load only makes passes known: name those to run with --passes")
    return ",".join(arguments.passes)


def pass_settings(arguments: argparse.Namespace) -> dict[str, str]:
    """What a program's environment needs, so that the passes are applied to all that it builds."""
    if not (passes := named_passes(arguments)):
        return {}
    from cruller.cli.isolation import isolated
    from cruller.opt.application import make_setting

    return {"CRULLER_PASSES": isolated(lambda: make_setting(arguments.load, passes), "loading the passes")}

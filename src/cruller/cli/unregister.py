"""`cruller unregister`"""

import argparse
import os

from cruller.cli.register import add_arguments, registration

__all__ = ["add_arguments", "run"]


def run(arguments: argparse.Namespace) -> int:
    path = registration(arguments, "Use sudo.")
    if os.path.lexists(path):
        path.unlink()
        print(f"removed {path}")
    else:
        print(f"there is no {path}")
    return 0

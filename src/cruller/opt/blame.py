"""Turns what a user's code raises into a message that shows the user's lines, and none of ours."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import cruller
from cruller.frontend.errors import BuildError
from cruller.ir.values import IRError
from cruller.opt.definition import PassError

_OUR_FILES = (os.path.dirname(cruller.__file__) + os.sep, contextmanager.__code__.co_filename, "<frozen ")
_MOST_FRAMES = 20


class OutOfTime(BaseException):
    """Not an Exception, so that a pass's own `except Exception` lets it through."""


@contextmanager
def blaming(subject: str) -> Iterator[None]:
    """`subject` starts the message: "the pass 'a' failed in 'f'"."""
    try:
        yield
    except (Exception, SystemExit, OutOfTime) as error:
        frames = [
            each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(_OUR_FILES)
        ]
        lines = traceback.format_list(frames[-_MOST_FRAMES:])
        if isinstance(error, IRError | BuildError | OutOfTime):
            lines.append(str(error))
        else:
            lines += traceback.format_exception_only(error)
        raise PassError(f"error: {subject}\n{''.join(lines).rstrip()}") from None

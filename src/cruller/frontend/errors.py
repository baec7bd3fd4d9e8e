"""Why a build can fail. An error's text is the build log."""


class BuildError(Exception):
    """A fault in the user's program, or a limit that it passes."""


class OptionError(BuildError):
    """A build option that is unknown or malformed."""


class InputError(BuildError):
    """A program binary or an IL module that is corrupt, foreign or of the wrong type."""

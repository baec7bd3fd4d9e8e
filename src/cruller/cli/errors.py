"""How a command fails."""


class CommandError(Exception):
    """Its text is shown after "cruller: error: ", and the exit status is 1."""

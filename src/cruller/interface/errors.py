"""How a function of the interface refuses its arguments."""


class UsageError(ValueError):
    """An argument that cannot be right, or that does not suit the program."""

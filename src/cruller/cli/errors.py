"""How a command fails."""


class CommandError(Exception):
    """Its text is shown after "cruller: error: "."""

    def __init__(self, text: str, status: int = 1) -> None:
        super().__init__(text)
        self.status = status

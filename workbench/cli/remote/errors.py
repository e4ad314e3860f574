"""How a command that talks to a server gives up."""


class RemoteError(Exception):
    """A request to the server failed. `status` is the server's, or 0 if it never answered."""

    def __init__(self, message: str, status: int = 0, answer: object = None) -> None:
        super().__init__(message)
        self.status = status
        self.answer = answer

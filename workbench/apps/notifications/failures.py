"""How a try at a delivery fails."""

# From the first byte to the last, however slowly the other side drips.
DEADLINE_SECONDS = 10


class Undelivered(Exception):
    """Its text is shown to owners. `wait` is the seconds that the receiver asked for."""

    def __init__(self, message: str, *, may_pass: bool, wait: float | None = None) -> None:
        super().__init__(message)
        self.may_pass, self.wait = may_pass, wait

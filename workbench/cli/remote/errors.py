"""How a command that talks to a server gives up."""

from collections.abc import Iterator
from contextlib import contextmanager

from workbench.cli.output import fail, stop_on_problems
from workbench.core.model.problems import ProblemsError


class RemoteError(Exception):
    """A request to the server failed. `status` is the server's, or 0 if it never answered."""

    def __init__(self, message: str, status: int = 0, answer: object = None) -> None:
        super().__init__(message)
        self.status = status
        self.answer = answer


@contextmanager
def failing_clearly(as_json: bool) -> Iterator[None]:
    try:
        yield
    except RemoteError as error:
        fail(str(error), as_json)
    except ProblemsError as error:
        stop_on_problems(error.problems, as_json)
    except OSError as error:
        fail(f"Cannot use {error.filename}: {error.strerror}.", as_json)

"""Where a user's agent is started, and the processes that wait for their next conversation."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from workbench.core.model.effects import CannotRun
from workbench.core.model.project import Files

if TYPE_CHECKING:
    from workbench.adapters.agent_process import AgentProcess
    from workbench.adapters.gateway.traffic import Traffic
    from workbench.adapters.line_process import LineProcess

P = TypeVar("P", bound="LineProcess")


class Pool(Generic[P]):
    """Idle processes, by their connection or their command."""

    def __init__(self) -> None:
        self._idle: dict[str, list[P]] = defaultdict(list)
        self._lock = threading.Lock()
        self._first: dict[str, str | None] = {}  # why a connection's first start failed

    def take(self, connection: str) -> P | None:
        try:
            return self._idle[connection].pop()
        except IndexError:
            return None

    def keep(self, connection: str, process: P) -> None:
        self._idle[connection].append(process)

    @contextmanager
    def starting(self, connection: str) -> Iterator[None]:
        """The first starts alone. If it fails, so do the rest, without the wait."""
        with self._lock:
            if connection not in self._first:
                try:
                    yield
                except CannotRun as fault:
                    self._first[connection] = str(fault)
                    raise
                self._first[connection] = None
                return
        if reason := self._first[connection]:
            raise CannotRun(reason)
        yield

    def close(self) -> None:
        for connection in list(self._idle):
            while process := self.take(connection):
                process.close()


class Launch(NamedTuple):
    """What starting an agent takes. `folder` is the assistant's among `files`, and `root` the
    project's on this machine. `traffic` is there if its connection names a `model`."""

    files: Files
    folder: str
    root: Path | None
    pool: "Pool[AgentProcess]"
    traffic: "Traffic | None"

    def located(self, written: str) -> Path:
        return located(self.root, written)


def located(root: Path | None, written: str) -> Path:
    """A path of a connection's. Links are kept, since a virtualenv's Python is one."""
    path = Path(os.path.expanduser(written))  # noqa: PTH111 - Path raises for an unknown user
    if root is None and not path.is_absolute():
        raise CannotRun(
            f"This project has no folder here. Give the whole path of {written}, or have an owner "
            "run casewright upload on the server's machine."
        )
    return Path(os.path.normpath((root or Path()) / path))

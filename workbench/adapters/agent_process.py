"""A user's agent as a running process that speaks JSON lines."""

import selectors
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from workbench.adapters.endpoints import Endpoint
from workbench.adapters.isolation import Isolated, Scratch, scratch_folder
from workbench.adapters.line_process import LineProcess
from workbench.core.assistants.agents import ends_turn
from workbench.core.language.values import Context, Value
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Usage
from workbench.core.model.project import is_code_in, stored_folder

_NEXT_LINE_SECONDS = 0.05


class TimedOut(CannotRun):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"The agent timed out: its turn took over {seconds:g} s.")
        self.seconds = seconds


class AgentProcess(LineProcess):
    """It starts in the connection's `path`, or else in a copy of the assistant's folder, and may
    use the network. With a `model` it has a gateway, which lives as long as it does."""

    noun = "The agent"

    def __init__(
        self, endpoint: Endpoint, command: Sequence[str], variables: Mapping[str, str] = {}
    ) -> None:
        self.timeout = endpoint.timeout
        self.name = endpoint.name
        self._gateway = None
        place = endpoint.place
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder(place.files, place.folder, {}))
            variables = {**variables, **endpoint.settings.get("env", {})}
            if place.traffic:
                from workbench.adapters.gateway.server import Gateway

                self._gateway = Gateway()
                stack.callback(self._gateway.close)
                variables = {**variables, **self._gateway.variables}
            folder = _code_folder(endpoint, scratch)
            start = partial(
                Isolated,
                scratch.resolve(command, folder),
                folder=folder,
                home=scratch.home,
                variables=variables,
                stdin=subprocess.PIPE,
                network=True,
                confined=False,
                hidden=endpoint.outgoing.policy.hidden,
            )
            super().__init__(start, stack, endpoint.masked)
        self.attach(None)

    def attach(self, endpoint: Endpoint | None) -> None:
        """Gives it to a conversation. In between it holds nothing that keeps a World alive."""
        self._traffic = endpoint.place.traffic if endpoint else None
        if self._gateway:
            self._gateway.traffic = self._traffic

    def spent(self) -> Usage | None:
        return self._traffic.spent() if self._traffic else None

    def answered(self) -> list[Value]:
        return list(self._traffic.answered) if self._traffic else []

    def send(self, line: Context, seconds: float | None = None) -> None:
        if seconds or "message" in line or time.monotonic() > self._deadline:
            self._allow(seconds or self.timeout)
        self._write(line)

    def receive(self) -> Context:
        text = self._filled_line()
        self._check()
        line = self._parsed(text)
        if (traffic := self._traffic) is None:
            return line
        # A request that it did not wait for is still this turn's to count, record or fail by.
        if ends_turn(line) and not traffic.settle(self._deadline - time.monotonic()):
            raise TimedOut(self._allowed)
        self._check()
        usage = line.get("usage")
        if isinstance(usage, dict) and any(usage.values()) and not traffic.requests:
            raise CannotRun(
                f"The agent asked a model, but not through the gateway to {traffic.connection}. "
                "Have its client read OPENAI_BASE_URL or ANTHROPIC_BASE_URL, as it does by "
                f'default, or remove "model" from the connection {self.name}.'
            )
        return line

    def _timed_out(self) -> CannotRun:
        return TimedOut(self._allowed)

    def _check(self) -> None:
        if self._traffic and self._traffic.fault:
            raise self._traffic.fault

    def ahead(self) -> list[Context]:
        assert self._process.stdout
        with selectors.DefaultSelector() as selector:
            selector.register(self._process.stdout, selectors.EVENT_READ, self._stdout)
            while time.monotonic() < self._deadline:
                ready = selector.select(_NEXT_LINE_SECONDS)
                if not (ready and self._move(ready[0][0])):
                    break
        lines = bytes(self._stdout).split(b"\n")[:-1]
        return [self._parsed(line) for line in lines if line.lstrip().startswith(b"{")]


def _code_folder(endpoint: Endpoint, scratch: Scratch) -> Path:
    if not (written := endpoint.settings.get("path")):
        return scratch.own
    files, stored = endpoint.place.files, stored_folder(written)
    # A server runs the files that it has stored and sealed, whatever the project's folder holds.
    if stored is not None and not endpoint.outgoing.policy.personal:
        code = {
            path.removeprefix(stored): files[path] for path in files if is_code_in(stored, path)
        }
        if not code:
            raise CannotRun(
                f"The project has no files in {written}. Upload them, or mend the path."
            )
        return scratch.lay_out(code)
    if not (folder := endpoint.place.located(written)).is_dir():
        raise CannotRun(
            f"The connection {endpoint.name} has the path {written}, but there is no folder "
            f"{folder}. A path starts from the project's folder."
        )
    return folder

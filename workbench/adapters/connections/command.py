"""A `command` connection: one process for each conversation, speaking JSON lines."""

import os
import selectors
import subprocess
import time
from contextlib import ExitStack

from workbench.adapters.endpoints import Endpoint
from workbench.adapters.isolation import Isolated, find_program, scratch_folder
from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json, to_json
from workbench.core.language.values import Context
from workbench.core.model.effects import CannotRun
from workbench.core.model.project import Files

MAX_LINE_BYTES = 10 * 1024 * 1024
_KEPT_OF_STDERR = 4000
_NEXT_LINE_SECONDS = 0.05


class Agent:
    """A user's agent as a running process. It starts in a copy of the assistant's folder, and may
    use the network to reach its model."""

    def __init__(self, endpoint: Endpoint, files: Files, folder: str) -> None:
        self.timeout = endpoint.timeout
        self.mask = endpoint.masked
        self._deadline = 0.0
        self._unsent = b""
        self._stdout, self._stderr = bytearray(), bytearray()
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder(files, folder, {}))
            child = Isolated(
                scratch.resolve(endpoint.settings["command"]),
                folder=scratch.own,
                home=scratch.home,
                variables=endpoint.settings.get("env", {}),
                stdin=subprocess.PIPE,
                network=True,
                confined=False,
                hidden=endpoint.outgoing.policy.hidden,
            )
            self._process = stack.enter_context(child.process)
            stack.callback(child.end)
            self._child = child
            self._cleanup = stack.pop_all()

    def close(self) -> None:
        self._cleanup.close()

    def send(self, line: Context) -> None:
        """Written while `receive` waits, so that an agent that never reads cannot block us."""
        if "message" in line or time.monotonic() > self._deadline:
            self._deadline = time.monotonic() + self.timeout
        self._unsent += to_json(line) + b"\n"

    def receive(self) -> Context:
        while not (text := self._line()).strip():
            pass
        return self._parsed(text)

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

    def _parsed(self, text: bytes) -> Context:
        try:
            line = from_json(text)
        except BadValue:
            line = None
        if not isinstance(line, dict):
            said = self.mask(text.decode(errors="replace"))[:200]
            raise CannotRun(
                f"The agent wrote a line that is not a JSON object: {said!r}. Print logs to stderr."
            )
        masked: Context = self.mask(line)
        return masked

    def _line(self) -> bytes:
        stdin, stdout, stderr = self._process.stdin, self._process.stdout, self._process.stderr
        assert stdin and stdout and stderr  # noqa: PT018
        os.set_blocking(stdin.fileno(), False)
        with selectors.DefaultSelector() as selector:
            selector.register(stdout, selectors.EVENT_READ, self._stdout)
            selector.register(stderr, selectors.EVENT_READ, self._stderr)
            if self._unsent:
                selector.register(stdin, selectors.EVENT_WRITE)
            while b"\n" not in self._stdout:
                if time.monotonic() > self._deadline:
                    raise CannotRun(f"The agent timed out: its turn took over {self.timeout:g} s.")
                has_exited = self._child.has_exited()
                ready = selector.select(0.05)
                for key, _ in ready:
                    if not self._move(key):
                        selector.unregister(key.fileobj)
                if has_exited and not ready:
                    if not self._stdout.strip():
                        raise self._gone()
                    self._stdout += b"\n"
        line, _, self._stdout[:] = bytes(self._stdout).partition(b"\n")
        return line

    def _move(self, key: selectors.SelectorKey) -> bool:
        """Whether the pipe still needs watching."""
        if key.data is None:
            try:
                self._unsent = self._unsent[os.write(key.fd, self._unsent[:4096]) :]
            except BrokenPipeError:
                self._unsent = b""
            return bool(self._unsent)
        chunk = os.read(key.fd, 65536)
        key.data.extend(chunk)
        del self._stderr[:-_KEPT_OF_STDERR]
        if len(self._stdout) > MAX_LINE_BYTES:
            raise CannotRun(
                f"The agent wrote a line over the limit of {MAX_LINE_BYTES // 2**20} MB."
            )
        return bool(chunk)

    def _gone(self) -> CannotRun:
        said = self.mask(self._stderr.decode(errors="replace")).strip()[-400:]
        return CannotRun(
            f"The agent exited with code {self._child.end()} before it replied. {said}".strip()
        )


open = Agent


def check(endpoint: Endpoint) -> str:
    program = endpoint.settings["command"][0]
    found_at = program if program.startswith("./") else find_program(program)
    return f"The command would start {found_at}. It was not run."

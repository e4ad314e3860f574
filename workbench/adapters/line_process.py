"""A user's program as a running process that speaks JSON lines."""

import os
import selectors
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from workbench.adapters.isolation import Isolated
from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json, to_json
from workbench.core.language.values import Context
from workbench.core.model.effects import CannotRun

MAX_LINE_BYTES = 10 * 1024 * 1024
_KEPT_OF_STDERR, _SHOWN_OF_STDERR = 4000, 2000
_STARTERS: dict[int, ThreadPoolExecutor] = {}  # by process, since a fork keeps no thread


def _starter() -> ThreadPoolExecutor:
    """Bubblewrap dies with the thread that started it, and these outlive their case's thread."""
    return _STARTERS.setdefault(os.getpid(), ThreadPoolExecutor(1, "agent-starter"))


class LineProcess:
    """It takes over the `stack`, and unwinds it when it is closed. `noun` opens its messages."""

    noun: str

    def __init__(
        self, start: Callable[[], Isolated], stack: ExitStack, mask: Callable[[Any], Any]
    ) -> None:
        child = _starter().submit(start).result()
        self.mask = mask
        self._allowed = self._deadline = 0.0
        self._unsent = bytearray()
        self._stdout, self._stderr = bytearray(), bytearray()
        self._process = stack.enter_context(child.process)
        stack.callback(child.end)
        self._child = child
        self._cleanup = stack.pop_all()

    def close(self) -> None:
        self._cleanup.close()

    def _check(self) -> None:
        """Raises CannotRun if the wait for a line should end."""

    def _timed_out(self) -> CannotRun:
        raise NotImplementedError

    def _allow(self, seconds: float) -> None:
        self._allowed, self._deadline = seconds, time.monotonic() + seconds

    def _write(self, line: Context) -> None:
        """Written while `_line` waits, so that a program that never reads cannot block us."""
        self._unsent += to_json(line) + b"\n"

    def _parsed(self, text: bytes) -> Context:
        try:
            line = from_json(text)
        except BadValue:
            line = None
        if not isinstance(line, dict):
            said = self.mask(text.decode(errors="replace"))[:200]
            raise CannotRun(
                f"{self.noun} wrote a line that is not a JSON object: {said!r}. "
                "Print logs to stderr."
            )
        masked: Context = self.mask(line)
        return masked

    def _filled_line(self) -> bytes:
        while not (text := self._line()).strip():
            pass
        return text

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
                self._check()
                if time.monotonic() > self._deadline:
                    raise self._timed_out()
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
                del self._unsent[: os.write(key.fd, self._unsent[:65536])]
            except BrokenPipeError:
                self._unsent.clear()
            return bool(self._unsent)
        chunk = os.read(key.fd, 65536)
        key.data.extend(chunk)
        del self._stderr[:-_KEPT_OF_STDERR]
        if len(self._stdout) > MAX_LINE_BYTES:
            raise CannotRun(
                f"{self.noun} wrote a line over the limit of {MAX_LINE_BYTES // 2**20} MB."
            )
        return bool(chunk)

    def _gone(self) -> CannotRun:
        self._check()
        said = self.mask(self._stderr.decode(errors="replace")).strip()[-_SHOWN_OF_STDERR:]
        ending = f"{self.noun} exited with code {self._child.end()} before it replied."
        return CannotRun("\n\n".join(filter(None, (ending, said))))

"""The calls that models have asked for, each until it is made or known to be turned down."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from ...host import Host, Wanted

# Nothing tells us that a graph's own code has passed over a call, so the next waits this long.
_SECONDS_FOR_EARLIER = 2.0


@dataclass(eq=False)
class Attempt:
    """`earlier` are the calls before it in the same message."""

    id: str | None
    wanted: Wanted
    earlier: Sequence["Attempt"]
    number: int = field(default_factory=count().__next__)
    is_refused: bool = False
    has_begun: bool = False
    passed: threading.Event = field(default_factory=threading.Event)


class Attempts:
    """Any thread may use it."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.open: list[Attempt] = []
        self._turned_down: dict[Attempt, str] = {}
        self._interrupted: list[tuple[Wanted, str | None]] = []
        self._lock = threading.RLock()

    def begin_turn(self) -> None:
        self._interrupted.clear()

    def asked(self, calls: Iterable[dict[str, Any]], known: Iterable[str]) -> None:
        batch: list[Attempt] = []
        for call in calls:
            batch.append(Attempt(call.get("id"), Wanted(call["name"], call["args"]), tuple(batch)))
            if call["name"] not in known:
                batch[-1].passed.set()
        with self._lock:
            self.open += batch

    def take(self, wanted: Wanted, id: str | None = None) -> Attempt:
        """The model's call that this one answers. A node may also use a tool unasked."""
        with self._lock:
            named = [each for each in self.open if each.wanted.call == wanted.call]
            fitting = [e for e in named if id and e.id == id] or named
            found = next(
                (e for e in fitting if e.wanted == wanted), fitting[0] if fitting else None
            )
            if found is None:
                return Attempt(id, wanted, ())
            self.open.remove(found)
            found.has_begun = True
            return found

    @contextmanager
    def in_order(self, attempt: Attempt) -> Iterator[None]:
        for each in attempt.earlier:
            if not each.passed.wait(_SECONDS_FOR_EARLIER) and each.has_begun:
                each.passed.wait()
            each.passed.set()
        try:
            yield
        finally:
            attempt.passed.set()

    def delegate(self, wanted: Wanted, id: str | None, fault: str | None) -> bool:
        """Notes a call whose body is to run, and says whether the user allows that."""
        if (wanted, id) in self._interrupted:
            self._interrupted.remove((wanted, id))
            return True
        with self.in_order(attempt := self.take(wanted, id)):
            if fault is not None:
                self.turned_down(attempt, fault)
            elif not attempt.is_refused:
                self.host.delegated(wanted)
        return not attempt.is_refused

    @contextmanager
    def resumable(self, wanted: Wanted, id: str | None) -> Iterator[None]:
        """A body that is interrupted starts again, and is still one call."""
        try:
            yield
        except Exception as fault:
            if type(fault).__name__ == "GraphInterrupt":
                self._interrupted.append((wanted, id))
            raise

    def turned_down(self, attempt: Attempt, reason: str) -> None:
        """It is told with the step's other results, since threads end in any order."""
        with self._lock:
            self._turned_down[attempt] = reason

    def answered(self, messages: Iterable[Any]) -> None:
        """A call that has a result, and never came to us, was turned down with those words.

        Some servers use an id again, in a later step or for another agent.
        """
        results: dict[str | None, Any] = {}
        for message in messages:
            if getattr(message, "type", "") == "tool":
                results[message.tool_call_id] = message
            for call in getattr(message, "tool_calls", ()):
                results.pop(call.get("id"), None)
        with self._lock:
            found = ((each, results[each.id]) for each in self.open if each.id in results)
            self._stop({e: str(m.text) for e, m in found if m.name in (None, e.wanted.call)})

    def close(self, reason: str) -> None:
        with self._lock:
            self._stop(dict.fromkeys(self.open, reason))

    def _stop(self, reasons: dict[Attempt, str]) -> None:
        self.open = [each for each in self.open if each not in reasons]
        reasons, self._turned_down = reasons | self._turned_down, {}
        for each in sorted(reasons, key=lambda each: each.number):
            each.passed.set()
            if not each.is_refused:  # the host has noted its own refusal
                self.host.stopped(each.wanted, reasons[each])

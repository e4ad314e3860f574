"""Casewright, as the agent's process sees it: JSON lines on what were its standard streams."""

import asyncio
import json
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple, NoReturn

Line = dict[str, Any]


class ToolFailed(Exception):
    """The sandbox answered a call with an error, which the model is to be told."""


class Wanted(NamedTuple):
    """A call that a model asked for. `inputs` is JSON data."""

    call: str
    inputs: dict[str, Any]


class Host:
    """Any thread may use it. `delegates` are the only tools whose bodies run."""

    def __init__(self, delegates: Sequence[str]) -> None:
        self.delegates = frozenset(delegates)
        self.is_in_turn = False
        # What the turn has said before it waits, which is all of it if no answer comes.
        self.so_far: Callable[[], Line] = dict
        self._lock = threading.Lock()
        self._ids = count(1)
        self._waiting: dict[int, Future[Line]] = {}
        self._stopped: list[Line] = []
        # What the agent prints goes to stderr, and what it reads is empty.
        self._reader, self._writer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    async def call(self, name: str, inputs: dict[str, Any]) -> Any:
        """What the tool would have returned, as JSON data. Raises ToolFailed."""
        return _returned(await asyncio.wrap_future(self._ask({"call": name, "inputs": inputs})))

    def call_sync(self, name: str, inputs: dict[str, Any]) -> Any:
        return _returned(self._ask({"call": name, "inputs": inputs}).result())

    async def approve(self, calls: Sequence[Wanted], held: Sequence[Wanted] = ()) -> list[bool]:
        """A decision on each call. `held` need none, but cannot run until those are made.

        If the case gives no decision, the turn is over and this is cancelled.
        """
        line = {"approve": [c._asdict() for c in calls], "held": [c._asdict() for c in held]}
        return list((await asyncio.wrap_future(self._ask(line | self.so_far())))["approved"])

    async def question(self, key: str, prompt: str, held: Sequence[Wanted] = ()) -> Any:
        """The user's answer. If the case gives none, the turn is over and this is cancelled."""
        line = {"ask": key, "prompt": prompt, "held": [c._asdict() for c in held]}
        return (await asyncio.wrap_future(self._ask(line | self.so_far())))["answer"]

    def stopped(self, wanted: Wanted, reason: str) -> None:
        """Notes a call that the framework itself turned down. It counts as an attempt."""
        with self._lock:
            self._stopped.append({**wanted._asdict(), "error": reason})

    def delegated(self, wanted: Wanted) -> None:
        """Notes a call that is about to run: one of the `delegates`, or the framework's handoff."""
        with self._lock:
            self._stopped.append({**wanted._asdict(), "error": None})

    def refuse(self, reason: str, traceback: str = "") -> NoReturn:
        """Makes the case an error and ends the process, so that no handler can swallow it."""
        try:
            self.write({"error": reason, "traceback": traceback})
        finally:
            os._exit(1)

    def write(self, line: Line) -> None:
        with self._lock:
            stopped, self._stopped = self._stopped, []
            text = json.dumps({**line, "stopped": stopped} if stopped else line, default=str)
            self._writer.write(text.encode() + b"\n")
            self._writer.flush()

    def forget(self) -> None:
        """A conversation's calls are numbered from one, whichever process takes it."""
        self._ids, self._stopped = count(1), []
        self._waiting.clear()
        self.is_in_turn = False

    def listen(self, on_order: Callable[[Line], object]) -> NoReturn:
        """Hands each answer to whoever waits for it, and every other line to `on_order`."""
        for text in self._reader:
            line = json.loads(text)
            if "id" not in line:
                on_order(line)
            elif waiting := self._waiting.pop(line["id"], None):
                with suppress(InvalidStateError):  # it was cancelled
                    waiting.set_result(line)
        os._exit(0)

    def _ask(self, line: Line) -> "Future[Line]":
        if not self.is_in_turn:
            self.refuse(
                f"The agent used {line.get('call', 'a tool')} outside a turn. If its module runs "
                'it on import, put that under `if __name__ == "__main__":`.'
            )
        answer: Future[Line] = Future()
        number = next(self._ids)
        self._waiting[number] = answer
        self.write({**line, "id": number})
        return answer


def _returned(answer: Line) -> Any:
    if answer.get("error") is not None:
        raise ToolFailed(answer["error"])
    outputs = answer["outputs"] or {}
    return outputs["returns"] if outputs.keys() == {"returns"} else outputs

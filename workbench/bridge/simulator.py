"""`casewright_simulator`: shows a Python simulator its case's records as dicts.

It is copied onto the script's path, so it imports nothing but the standard library.
"""

from __future__ import annotations

import json
import os
import sys
import traceback
from collections.abc import Callable, Iterator, MutableMapping
from typing import Any

__all__ = ["Refused", "serve"]

# What the script prints must not be taken for an answer.
_ANSWERS = os.fdopen(os.dup(1), "w", encoding="utf-8")
os.dup2(2, 1)


class Refused(Exception):
    """The tool's own error. The model is told its text, and nothing is written."""


def _say(line: dict[str, Any]) -> None:
    _ANSWERS.write(json.dumps(line, allow_nan=False) + "\n")
    _ANSWERS.flush()


def _ask(**question: Any) -> Any:
    _say(question)
    return json.loads(sys.stdin.buffer.readline())


def _has(value: Any, key: str, wanted: Any) -> bool:
    if isinstance(value, dict) and key in value:
        return bool(value[key] == wanted)
    first, dot, rest = key.partition(".")
    if isinstance(value, list):
        return _has({str(at): item for at, item in enumerate(value)}, key, wanted)
    if dot and isinstance(value, dict):
        return _has(value.get(first), rest, wanted)
    return wanted is None


class Collection(MutableMapping[Any, Any]):
    """Records by id, fetched when they are first used. A change to one of them is a write."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._held: dict[str, Any] = {}  # None for a record that is not there
        self._fetched: dict[str, str] = {}
        self._all: list[str] | None = None

    def _hold(self, id_: str, record: Any) -> None:
        self._held[id_], self._fetched[id_] = record, json.dumps(record)

    def __getitem__(self, id_: Any) -> Any:
        if (key := str(id_)) not in self._held:
            self._hold(key, _ask(get=self._name, id=key)["record"])
        if self._held[key] is None:
            raise KeyError(id_)
        return self._held[key]

    def __setitem__(self, id_: Any, record: Any) -> None:
        if not isinstance(record, dict):
            raise TypeError(f"A record is a dict, but this is {record!r}.")
        self._held[str(id_)] = record

    def __delitem__(self, id_: Any) -> None:
        self[id_]
        self._held[str(id_)] = None

    def __iter__(self) -> Iterator[str]:
        if self._all is None:
            self._all = list(self.where())
        ids = dict.fromkeys([*self._all, *self._held])
        return iter([id_ for id_ in ids if self._held[id_] is not None])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def where(self, /, **fields: Any) -> dict[str, Any]:
        """The records whose fields have those values, by id."""
        found = _ask(find=self._name, where=fields)["records"]
        changed = self._writes()
        for id_ in found:
            if id_ not in self._held:
                self._hold(id_, found[id_])
        return {
            id_: record
            for id_ in {**found, **changed}
            if (record := self._held[id_]) is not None
            and (id_ not in changed or all(_has(record, *each) for each in fields.items()))
        }

    def _writes(self) -> dict[str, Any]:
        return {k: v for k, v in self._held.items() if json.dumps(v) != self._fetched.get(k)}


class _Records(dict[str, Collection]):
    def __missing__(self, name: str) -> Collection:
        return self.setdefault(name, Collection(name))

    def __contains__(self, name: object) -> bool:
        return True  # one that no fixture gives is empty

    def get(self, name: str, default: Any = None) -> Any:
        return self[name]


Simulate = Callable[[str, dict[str, Any], dict[str, Collection], str], Any]


def _answer(simulate: Simulate, call: dict[str, Any]) -> dict[str, Any]:
    records = _Records()
    try:
        outputs = simulate(call["action"], call["inputs"], records, call["now"])
    except Refused as refusal:
        return {"error": str(refusal)}
    writes = {name: found for name, each in records.items() if (found := each._writes())}
    return {"outputs": outputs, "writes": writes}


def _serve_session(simulate: Simulate, line: bytes) -> bytes:
    """Answers the calls of one session, and gives the first line of the next."""
    session = json.loads(line)["session"]
    while line and (call := json.loads(line))["session"] == session:
        _say(_answer(simulate, call))
        line = sys.stdin.buffer.readline()
    return line


def serve(simulate: Simulate) -> None:
    """Answers each call with `simulate(action, inputs, records, now)`.

    Each session has a fork of its own, so what one leaves in a variable the next never sees.
    """
    line = sys.stdin.buffer.readline()
    while line:
        sys.stdout.flush()
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            code = 1
            try:
                with open(writing, "wb") as parent:  # noqa: PTH123 - a pipe has no path
                    parent.write(_serve_session(simulate, line))
                code = 0
            except BaseException:
                traceback.print_exc()
            finally:
                sys.stderr.flush()
                os._exit(code)
        os.close(writing)
        with open(reading, "rb") as handed:  # noqa: PTH123
            line = handed.read()
        if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            sys.exit(code if code > 0 else 128 - code)

"""Collections of records: the files that hold them, and what a case writes over them."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import tzinfo
from decimal import Decimal
from functools import cached_property
from typing import Any

from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json
from workbench.core.language.keys import read
from workbench.core.language.numbers import to_number
from workbench.core.language.operators import equal
from workbench.core.language.values import Context, Value, as_text, composed, noun_of, show
from workbench.core.text import FileFault, decode

# By id, what a case made of a record. None is one that it deleted.
Written = dict[str, Context | None]
_PLACE = re.compile(r"\[\d+\]")


def is_place(id_: str) -> bool:
    """Whether it is the id of a record that has none: its position, as in `[3]`."""
    return _PLACE.fullmatch(id_) is not None


def own_id(record: Context) -> str | None:
    return as_text(id_) if type(id_ := record.get("id")) in (str, Decimal) else None


class StartingRecords:
    """A collection as a fixture gives it. Nothing changes it, so any number of cases share one."""

    def __init__(self, records: Iterable[Context] | dict[str, Context] = ()) -> None:
        self.is_mapping = isinstance(records, dict)
        self.by_id: dict[str, Context] = records if isinstance(records, dict) else {}
        self._indexes: dict[str, dict[str, set[str]]] = {}
        for at, record in enumerate(() if isinstance(records, dict) else records):
            id_ = own_id(record)
            is_free = id_ is not None and id_ not in self.by_id and not is_place(id_)
            self.by_id[id_ if id_ is not None and is_free else f"[{at}]"] = record

    @cached_property
    def positions(self) -> dict[str, int]:
        return {id_: at for at, id_ in enumerate(self.by_id)}

    def with_text(self, key: str, text: str) -> set[str]:
        """The ids of all the records whose field could equal that text."""
        if key not in self._indexes:
            index: dict[str, set[str]] = {"": set()}
            for id_, record in self.by_id.items():
                if (value := read(record, key)) is not None:  # a date may equal several texts
                    index.setdefault(composed(value) if type(value) is str else "", set()).add(id_)
            self._indexes[key] = index
        return self._indexes[key][""].union(self._indexes[key].get(composed(text), ()))


class Collection:
    """A collection in one case: what it started with, under what the case has written."""

    def __init__(self, start: StartingRecords, written: Mapping[str, Context | None] = {}) -> None:
        self.start = start
        self.written: Written = dict(written)

    def get(self, id_: str) -> Context | None:
        return self.written[id_] if id_ in self.written else self.start.by_id.get(id_)

    def by_id(self) -> dict[str, Context]:
        held = self.start.by_id | self.written
        return {id_: record for id_, record in held.items() if record is not None}

    def value(self) -> Value:
        """All of it, in the shape that its fixture has."""
        return self.by_id() if self.start.is_mapping else list(self.by_id().values())

    def matching(self, wanted: Context, zone: tzinfo) -> dict[str, Context]:
        return {
            id_: record
            for id_ in self._candidates(wanted)
            if (record := self.get(id_)) is not None
            and all(equal(read(record, key), value, zone) for key, value in wanted.items())
        }

    def _candidates(self, wanted: Context) -> Iterator[str]:
        start = self.start
        if text := next((each for each in wanted.items() if type(each[1]) is str), None):
            found = start.with_text(*text) | (self.written.keys() & start.by_id.keys())
            yield from sorted(found, key=start.positions.__getitem__)
        else:
            yield from start.by_id
        yield from (id_ for id_ in self.written if id_ not in start.by_id)

    def add(self, record: Context, id_: str | None) -> None:
        """Under that id if it is free. In a list a new record always comes last."""
        used, place = self.start.by_id, len(self.start.by_id)
        if self.start.is_mapping and id_ is not None and self.get(id_) is None:
            self.written[id_] = record
            return
        while id_ is None or id_ in used or id_ in self.written:
            id_, place = f"[{place}]", place + 1
        self.written[id_] = record


class RecordFile:
    """A JSON file that a case may name as a collection. It is parsed when one first does."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self._data).hexdigest()

    @cached_property
    def content(self) -> StartingRecords | FileFault:
        try:
            return StartingRecords(_parsed(decode(self._data)))
        except FileFault as fault:
            return fault.with_traceback(None)


def _parsed(text: str) -> list[Context] | dict[str, Context]:
    def unique(pairs: list[tuple[str, Any]]) -> Context:
        if len(entries := dict(pairs)) < len(pairs):
            keys = [key for key, _ in pairs]
            twice = next(
                key for key, kept in zip(keys, [*entries, None], strict=False) if key != kept
            )
            raise FileFault(_line_of(text, twice, 1), f'"{twice}" is there twice. Remove one.')
        return entries

    try:
        numbers: dict[str, Any] = dict.fromkeys(("parse_int", "parse_float"), to_number)
        found = json.loads(text, object_pairs_hook=unique, **numbers)
        from_json(text)  # which holds the limits, but cannot tell a line or a repeated key
    except json.JSONDecodeError as error:
        raise FileFault(error.lineno, f"This is not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise FileFault(1, "This JSON is nested too deeply.") from None
    except FileFault:
        raise
    except BadValue as fault:
        raise FileFault(1, f"These records cannot be read: {fault}.") from None
    shape = "A file of records is a list of objects, or an object of them by id"
    if not isinstance(found, list | dict):
        raise FileFault(1, f"{shape}, but this is {noun_of(found)}.")
    for at, record in found.items() if isinstance(found, dict) else enumerate(found, 1):
        if type(record) is not dict:
            which, line = (
                (show(at), _line_of(text, at, 0)) if type(at) is str else (f"item {at}", 1)
            )
            raise FileFault(line, f"{shape}, but {which} is {noun_of(record)}.")
    return found


def _line_of(text: str, key: str, skipped: int) -> int:
    spelt = re.escape(json.dumps(key, ensure_ascii=False))
    starts = [found.start() for found in re.finditer(rf"{spelt}\s*:", text)]
    return text.count("\n", 0, starts[skipped]) + 1 if starts[skipped:] else 1

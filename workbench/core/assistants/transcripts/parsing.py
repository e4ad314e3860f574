"""JSON and CSV as exports hold them, with the line on which each record starts."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from workbench.core.faults import BadValue
from workbench.core.language.numbers import parse_number, to_number
from workbench.core.language.spelling import squeezed
from workbench.core.language.times import instant
from workbench.core.limits import MAX_DEPTH
from workbench.core.sheets.cells import date_readings
from workbench.core.sheets.reader import SheetRow, early_rows, raw_rows
from workbench.core.text import FileFault, decoded, refuse_binary

MAX_TRANSCRIPT_BYTES = 200 * 1024**2
Found = tuple[int, Any]  # a line, and what starts there: a record, or the FileFault in its place

_DECODER = json.JSONDecoder(parse_float=to_number, parse_constant=lambda name: None)
_BETWEEN = re.compile(r"[\s,:\ufeff\x1a]*")
_FENCE = re.compile(r"```\w*")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # half an emoji is common where a text was cut
_TOO_DEEP = f"it is nested deeper than {MAX_DEPTH} levels"
_WRAPPERS = ("value", "transcripts", "conversations", "rows", "data")
_MOST_FAULTS = 100


def text_of_file(data: bytes) -> str:
    """Exports are far larger than a project's files, so they have a limit of their own."""
    if len(data) > MAX_TRANSCRIPT_BYTES:
        limit = MAX_TRANSCRIPT_BYTES // 1024**2
        raise FileFault(1, f"This file is over {limit} MB. Export a shorter period.")
    if data.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        raise FileFault(1, "This is an archive or a workbook. Unpack it, or save it as CSV.")
    text = decoded(data).text
    refuse_binary(text[:2])  # further on, a zero is part of what somebody said
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if fence := _FENCE.match(text):  # copied from a chat; the lines keep their numbers
        return text[fence.end() :].rstrip().removesuffix("```")
    return text


def storable(value: Any, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise BadValue(_TOO_DEEP)
    if type(value) is str:
        return _UNSTORABLE.sub("\ufffd", value)
    if type(value) is dict:
        return {storable(key): storable(item, depth + 1) for key, item in value.items()}
    if type(value) is list:
        return [storable(item, depth + 1) for item in value]
    return to_number(value) if type(value) is float else value


def embedded(value: Any) -> Any:
    """JSON that may still be in a string. Raises BadValue."""
    try:
        return storable(_DECODER.decode(value)) if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        raise BadValue(_reason(error)) from None


def _reason(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return error.msg.removesuffix(" at").removesuffix(" starting").lower()
    return _TOO_DEEP if isinstance(error, RecursionError) else str(error).partition(";")[0]


def json_records(text: str) -> Iterator[Found]:
    """Each document of JSON or JSON lines; of a list of records, each record."""
    line, counted = 1, 0
    for position, record in _documents(text):
        line, counted = line + text.count("\n", counted, position), position
        yield line, FileFault(line, str(record)) if isinstance(record, BadValue) else record


def _skip(text: str, position: int) -> int:
    between = _BETWEEN.match(text, position)
    return between.end() if between else position


def _documents(text: str) -> Iterator[Found]:
    start, faults = _skip(text, 0), 0
    while start < len(text):
        try:
            document, end = _DECODER.raw_decode(text, start)
            yield from _unwrapped(text, start, storable(document))
        except (ValueError, RecursionError, BadValue) as error:
            following = re.compile(r"\n[{\[]" if text[start] != "[" else r"\n\[")
            found, faults = following.search(text, start), faults + 1
            end = found.start() if found else len(text)
            at = max(start, min(getattr(error, "pos", start), len(text[:end].rstrip()) - 1))
            yield at, BadValue(f"This is not valid JSON: {_reason(error)}. Mend or remove it.")
            if faults == _MOST_FAULTS:
                yield at, BadValue("There are too many faults, so the rest was not read.")
                return
        start = _skip(text, end)


def _unwrapped(text: str, start: int, document: Any) -> Iterator[Found]:
    if isinstance(document, dict) and not document.keys() & {"type", "messages", "activities"}:
        key = next((key for key in _WRAPPERS if isinstance(document.get(key), list)), None)
        if key:
            members = list(_members(text, start))
            pairs = zip(members[::2], members[1::2], strict=True)
            starts = {_DECODER.raw_decode(text, name)[0]: value for name, value in pairs}
            start, document = starts[key], document[key]
    if isinstance(document, list) and not any(map(is_utterance, document)):
        yield from zip(_members(text, start), document, strict=True)
    else:
        yield start, document


def _members(text: str, start: int) -> Iterator[int]:
    """Where each item of a valid list starts, or each key and value of an object."""
    position = _skip(text, start + 1)
    while text[position] not in "]}":
        yield position
        position = _skip(text, _DECODER.raw_decode(text, position)[1])


def is_utterance(record: Any) -> bool:
    """One activity or one message, rather than a whole conversation."""
    if not isinstance(record, dict) or record.keys() & {"activities", "messages"}:
        return False
    if record.keys() & {"request", "response"} and "role" not in record:
        return False
    return "role" in record or (
        bool(record.keys() & {"type", "valueType"})
        and ("content" not in record or record.get("type") == "reasoning")
    )


def csv_records(text: str) -> Iterator[Found]:
    """Cells are not trimmed, since a batch may end inside a text."""
    delimiter, header = _header(text)
    names = header.cells
    for _, line, cells in raw_rows(text, delimiter, skips_spaces=False):
        if line <= header.line:
            continue
        if any(map(str.strip, cells[len(names) :])):
            yield line, FileFault(line, "This row has more cells than headings. Export it again.")
        elif any(map(str.strip, cells)) and cells != names:
            yield line, dict.fromkeys(names, "") | dict(zip(names, storable(cells), strict=False))


def _header(text: str) -> tuple[str, SheetRow]:
    start = text[:100_000]
    for delimiter, row in sorted(early_rows(start), key=lambda found: found[1].line):
        if {"content", "chattranscript"} & set(map(squeezed, row.cells)):
            # As it is written: a column with no heading is no fault here.
            return delimiter, next(r for r in raw_rows(start, delimiter) if r.line == row.line)
    raise FileFault(
        1,
        "This is no transcript. Give JSON, JSON lines, "
        "or a CSV with a Content or ChatTranscript column.",
    )


def moment(value: Any) -> datetime | None:
    """Epoch seconds or milliseconds, or a written time; UTC unless it says otherwise."""
    try:
        number = parse_number(value) if isinstance(value, str) else value
        if isinstance(number, int | Decimal):
            seconds = float(number) / (1000 if number > 10**11 else 1)
            return datetime.fromtimestamp(seconds, UTC) if seconds > 10**8 else None
        if not isinstance(value, str):
            return None
        readings = set(date_readings(value.strip(), UTC, declared=True).values())
        return instant(readings.pop(), UTC).astimezone(UTC) if len(readings) == 1 else None
    except (BadValue, ValueError, OverflowError, OSError):
        return None


def text_at(record: Any, *path: str) -> str:
    """The text or number under these keys. Exports put anything anywhere, so else it is empty."""
    for key in path:
        record = record.get(key) if isinstance(record, dict) else None
    return str(record).strip() if type(record) in (str, int) else ""

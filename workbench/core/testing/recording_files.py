"""A recording's file: JSON that a person can read in a diff.

A request repeats most of the one before it. So `repeats` names the keys that are as they were, and
for a list, how many of its first items are.
"""

import hashlib
from datetime import datetime
from itertools import takewhile
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from workbench.core.faults import BadValue
from workbench.core.formats.layout import RECORDINGS
from workbench.core.language.codec import from_json, to_data, to_json
from workbench.core.language.conditions import Record
from workbench.core.language.values import Context, Value
from workbench.core.model.effects import CannotRun
from workbench.core.text import FileFault, decode

FORMAT = 1
_LONGEST_NAME = 120
_WIDTH = 100


class ModelExchange(Record, frozen=True, kw_only=True, omit_defaults=True):
    """One request to a model. `response` is a document, or the list of a stream's events."""

    connection: str
    operation: str
    repeats: dict[str, bool | int] = {}
    request: dict[str, Value]
    response: dict[str, Value] | list[Value]


class Recording(Record, frozen=True, kw_only=True, omit_defaults=True):
    format: int
    case_id: str
    as_of: datetime
    unique: str | None = None
    exchanges: tuple[ModelExchange, ...]


def recording_path(folder: str, case_id: str) -> str:
    """Any caseId makes a file's name, and one that no folder would hide."""
    name = "".join(c if c.isalnum() or c in "-_." else _escaped(c) for c in case_id)
    name = name.replace(".", "%2E", name.startswith("."))
    if len(name.encode()) > _LONGEST_NAME:
        name = f"{name[:24]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return f"{folder}/{RECORDINGS}/{name}.json"


def _escaped(character: str) -> str:
    return "%7E" if character == "~" else quote(character, safe="", errors="surrogatepass")


def write_recording(recording: Recording) -> bytes:
    befores = [{}, *(each.request for each in recording.exchanges)]
    short = tuple(map(_shortened, recording.exchanges, befores))
    return (_laid_out(to_data(replace(recording, exchanges=short)), "") + "\n").encode()


def read_recording(path: str, data: bytes) -> Recording:
    """Raises CannotRun."""
    try:
        recording = msgspec.convert(from_json(decode(data)), Recording)
        if recording.format != FORMAT:
            raise BadValue(
                f"it is of format {recording.format}, and this Casewright reads {FORMAT}"
            )
        if recording.as_of.tzinfo is None:
            raise BadValue("asOf has no time zone")
        whole: list[ModelExchange] = []
        for each in recording.exchanges:
            whole.append(_restored(each, whole[-1].request if whole else {}))
    except (BadValue, FileFault, msgspec.ValidationError) as fault:
        raise CannotRun(f"The recording {path} is damaged: {fault}. Record it again.") from None
    return replace(recording, exchanges=tuple(whole))


def _shortened(exchange: ModelExchange, before: Context) -> ModelExchange:
    request, repeats = dict(exchange.request), dict[str, bool | int]()
    for key, value in exchange.request.items():
        earlier = before.get(key)
        if isinstance(value, list | dict) and value and to_json(value) == to_json(earlier):
            repeats[key] = True
            del request[key]
        elif isinstance(value, list) and isinstance(earlier, list):
            pairs = zip(map(to_json, value), map(to_json, earlier), strict=False)
            if shared := len(list(takewhile(lambda pair: pair[0] == pair[1], pairs))):
                repeats[key], request[key] = shared, value[shared:]
    return replace(exchange, request=request, repeats=repeats)


def _restored(exchange: ModelExchange, before: Context) -> ModelExchange:
    request = dict(exchange.request)
    for key, shared in exchange.repeats.items():
        earlier, own = before.get(key), request.get(key)
        if shared is True and key in before:
            request[key] = earlier
        elif isinstance(earlier, list) and isinstance(own, list) and 0 < shared <= len(earlier):
            request[key] = earlier[:shared] + own
        else:
            raise BadValue(f'a request repeats "{key}", which the one before it does not have')
    return replace(exchange, request=request, repeats={})


def _laid_out(value: Value, indent: str, key: str = "") -> str:
    """What is short stays on one line, and so does each event of a stream."""
    flat, inner = to_json(value).decode(), indent + "  "
    if not isinstance(value, dict | list | tuple) or not value or len(indent + flat) <= _WIDTH:
        return flat
    if isinstance(value, dict):
        lines = [f"{to_json(k).decode()}: {_laid_out(v, inner, k)}" for k, v in value.items()]
    else:
        lines = [to_json(v).decode() if key == "response" else _laid_out(v, inner) for v in value]
    return f"{flat[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{flat[-1]}"

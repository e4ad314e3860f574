"""Spans and log records from OTLP JSON, and the messages that each form of GenAI's puts in them."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from workbench.core.assistants.transcripts.parsing import embedded, text_at
from workbench.core.faults import BadValue
from workbench.core.language.numbers import parse_number
from workbench.core.language.spelling import squeezed

ROOTS = frozenset({"resourcespans", "resourcelogs", "batches"})
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_SIDES = (("input", "prompt"), ("output", "completion"))


class Event(NamedTuple):
    name: str
    fields: dict[str, Any]


class Span(NamedTuple):
    """`error` is None unless it failed. `start` and `end` are in nanoseconds."""

    trace: str
    id: str
    parent: str
    name: str
    start: int
    end: int
    attributes: dict[str, Any]
    events: list[Event]
    error: str | None


def _keyed(record: Any) -> dict[str, Any]:
    """Protobuf's own printers write `trace_id` for `traceId`."""
    if not isinstance(record, dict):
        raise BadValue("This is not OTLP JSON: an entry is no object. Export it again.")
    return {squeezed(key): value for key, value in record.items()}


def _entries(record: dict[str, Any], *keys: str) -> Iterator[dict[str, Any]]:
    for key in keys:
        if not isinstance(found := record.get(key) or [], list):
            raise BadValue(f'This is not OTLP JSON: "{key}" is no list. Export it again.')
        yield from map(_keyed, found)


def _value(given: Any) -> Any:
    kind, value = next(iter(_keyed(given or {}).items()), ("", None))
    if kind == "arrayvalue":
        return list(map(_value, _entries(_keyed(value), "values")))
    if kind == "kvlistvalue":
        return _pairs(_keyed(value), "values")
    return parse_number(value) if kind == "intvalue" and isinstance(value, str) else value


def _pairs(record: dict[str, Any], key: str = "attributes") -> dict[str, Any]:
    return {text_at(each, "key"): _value(each.get("value")) for each in _entries(record, key)}


def _nanoseconds(span: dict[str, Any], key: str) -> int:
    return int(parse_number(str(span.get(key))[:30]) or 0)


def spans_in(export: dict[str, Any]) -> Iterator[Span]:
    for resource in _entries(export, "resourcespans", "batches"):
        for scope in _entries(resource, "scopespans", "instrumentationlibraryspans"):
            for span in _entries(scope, "spans"):
                attributes = _pairs(span)
                events = [Event(text_at(e, "name"), _pairs(e)) for e in _entries(span, "events")]
                causes = (
                    text_at(span, "status", "message"),
                    *(text_at(event.fields, "exception.message") for event in events),
                    text_at(attributes, "error.type"),
                )
                has_failed = text_at(span, "status", "code") in ("2", "STATUS_CODE_ERROR")
                yield Span(
                    trace=text_at(span, "traceid"),
                    id=text_at(span, "spanid"),
                    parent=text_at(span, "parentspanid"),
                    name=text_at(span, "name"),
                    start=_nanoseconds(span, "starttimeunixnano"),
                    end=_nanoseconds(span, "endtimeunixnano"),
                    attributes=attributes,
                    events=events,
                    error=next(filter(None, causes), "") if has_failed or causes[-1] else None,
                )


def events_in(export: dict[str, Any]) -> Iterator[tuple[tuple[str, str], Event]]:
    """GenAI's log records, each with its trace and span."""
    for resource in _entries(export, "resourcelogs"):
        for scope in _entries(resource, "scopelogs"):
            for record in _entries(scope, "logrecords"):
                fields = _pairs(record)
                name = text_at(record, "eventname") or text_at(fields, "event.name")
                if name.startswith("gen_ai."):
                    body = _loose(_value(record.get("body")))
                    event = Event(name, fields | (body if isinstance(body, dict) else {}))
                    yield (text_at(record, "traceid"), text_at(record, "spanid")), event


def messages_in(span: Span) -> tuple[list[Any], list[Any]]:
    """What went in and what came out, each in the newest form that the span has."""
    fields, events = dict(span.attributes), list(span.events)
    for event in span.events:
        fields = event.fields | fields
    if isinstance(listed := _loose(fields.get("events")), list):
        events += (Event(text_at(e, "event.name"), e) for e in listed if isinstance(e, dict))
    inputs, outputs = (
        _listed(fields, f"gen_ai.{new}.messages") or _older(fields, old, role) or from_events
        for (new, old), role, from_events in zip(
            _SIDES, ("user", "assistant"), _from_events(events), strict=True
        )
    )
    return inputs, outputs


def _listed(fields: dict[str, Any], key: str) -> list[Any]:
    try:
        found = embedded(fields.get(key) or [])
    except BadValue as fault:
        raise BadValue(
            f"{key} is not valid JSON: {fault}. If it was cut short, raise "
            "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT."
        ) from None
    return found if isinstance(found, list) else [found]


def _older(fields: dict[str, Any], side: str, role: str) -> list[Any]:
    """`gen_ai.prompt` whole, or as `gen_ai.prompt.0.content` and so on."""
    if whole := _loose(fields.get(f"gen_ai.{side}")):
        return whole if isinstance(whole, list) else [_message({"content": whole}, role)]
    messages = _numbered(fields, f"gen_ai.{side}")
    for each in messages:
        each["tool_calls"] = _numbered(each, "tool_calls") + [
            {"name": each[key], "arguments": each.get("function_call.arguments")}
            for key in each.keys() & {"function_call.name"}
        ]
    return [_message(each, role) for each in messages]


def _numbered(fields: dict[str, Any], prefix: str) -> list[dict[str, Any]]:
    pattern = re.compile(rf"{re.escape(prefix)}\.(\d{{1,6}})\.(?:function\.)?(.+)")
    found: dict[int, dict[str, Any]] = {}
    for key, value in fields.items():
        if match := pattern.fullmatch(key):
            found.setdefault(int(match[1]), {})[match[2]] = value
    return [found[number] for number in sorted(found)]


def _from_events(events: list[Event]) -> tuple[list[Any], list[Any]]:
    inputs, outputs = [], []
    for name, fields in events:
        body = _loose(fields.get("gen_ai.event.content"))
        fields = body if isinstance(body, dict) else fields
        if match := _MESSAGE_EVENT.fullmatch(name):
            inputs.append(_message(fields, match[1]))
        elif name == "gen_ai.choice" and not fields.get("index"):
            said = _loose(fields.get("message", fields))
            outputs.append(
                _message(
                    fields | (said if isinstance(said, dict) else {"content": said}), "assistant"
                )
            )
    return inputs, outputs


def _message(fields: dict[str, Any], role: str) -> dict[str, Any]:
    """The older forms write a list of parts as JSON text, and leave out what is not captured."""
    role = text_at(fields, "role") or role
    message: dict[str, Any] = {
        key: fields[key] for key in ("id", "tool_call_id", "name") if key in fields
    }
    message |= {"role": role, "tool_calls": _loose(fields.get("tool_calls"))}
    content = fields.get("content")
    if role == "tool":
        return message | ({"response": content} if "content" in fields else {})
    parts = _loose(content)
    if isinstance(parts, list) and parts and all(isinstance(each, dict) for each in parts):
        content = parts
    elif isinstance(content, dict):
        content = content.get("parts", [content])
    is_withheld = content is None and not message["tool_calls"]
    return message | {"content": [{"type": "text"}] if is_withheld else content}


def _loose(given: Any) -> Any:
    """JSON text as its value, and any other text as it is."""
    try:
        return embedded(given) if isinstance(given, str) and given[:1] in "[{" else given
    except BadValue:
        return given

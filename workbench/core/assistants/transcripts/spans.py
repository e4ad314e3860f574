"""Conversations from OpenTelemetry's GenAI spans, which may be spread over lines and files."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from workbench.core.assistants.transcripts.activities import Place
from workbench.core.assistants.transcripts.history import History, Sequels
from workbench.core.assistants.transcripts.otlp import Event, Span, events_in, messages_in, spans_in
from workbench.core.assistants.transcripts.outcomes import TurnDraft
from workbench.core.assistants.transcripts.parsing import moment, text_at
from workbench.core.assistants.transcripts.parts import ABSENT, Kind, Part, first_text, parts_of
from workbench.core.assistants.transcripts.records import Source
from workbench.core.faults import BadValue
from workbench.core.limits import MAX_DEPTH
from workbench.core.model.channels import Channel

Key = tuple[str, str]  # a trace, and a span in it
Content = dict[Key, tuple[list[Part], list[Part]] | BadValue | None]  # None: see those inside it
_ASKS = ("chat", "text_completion", "generate_content", "completion")
_NO_CONTENT = (
    "These spans hold none of the user's words. Switch content capture on, usually with "
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT, and if it writes to logs, give those too."
)
_NO_GEN_AI = "No span here has gen_ai attributes. Only OpenTelemetry's GenAI conventions are read."


def _is_tool(span: Span) -> bool:
    operation = text_at(span.attributes, "gen_ai.operation.name")
    return operation == "execute_tool" or (not operation and "gen_ai.tool.name" in span.attributes)


def _is_request(span: Span) -> bool:
    operation = first_text(span.attributes, "gen_ai.operation.name", "llm.request.type")
    return operation in _ASKS or (not operation and "gen_ai.request.model" in span.attributes)


def _is_gen_ai(span: Span) -> bool:
    names = (*span.attributes, *(event.name for event in span.events))
    is_aside = text_at(span.attributes, "gen_ai.operation.name") in ("embeddings", "create_agent")
    return not is_aside and any(name.startswith("gen_ai.") for name in names)


def _time(nanoseconds: int) -> datetime | None:
    return moment(nanoseconds // 10**6)


class Traces:
    """A conversation is the spans with one conversation id, or else those of one trace."""

    def __init__(self) -> None:
        self.spans: dict[Key, Span] = {}
        self.places: dict[Key, Place] = {}
        self.logged: dict[Key, list[Event]] = {}
        self.first: Place | None = None

    def add(self, place: Place, export: dict[str, Any]) -> None:
        """The export's keys are squeezed. A span that was sent twice counts once."""
        for span in spans_in(export):
            key = span.trace, span.id or str(len(self.spans))
            self.spans[key] = span._replace(id=key[1])
            self.places.setdefault(key, place)
        logged: dict[Key, list[Event]] = {}
        for key, event in events_in(export):
            logged.setdefault(key, []).append(event)
            self.places.setdefault(key, place)
        for key, events in logged.items():
            known = self.logged.setdefault(key, [])
            known += [event for event in events if event not in known]
        self.first = self.first or place

    def joined(self) -> Iterator[tuple[Place, TurnDraft | BadValue]]:
        if strays := [key for key in self.logged if key not in self.spans]:
            why = "These log records belong to spans that are not here. Give the traces with them."
            yield self.places[strays[0]], BadValue(why)
        for key in self.logged.keys() & self.spans.keys():
            self.spans[key].events.extend(self.logged[key])
        spans = sorted(filter(_is_gen_ai, self.spans.values()), key=lambda span: span.start)
        if self.first and not (spans or strays):
            yield self.first, BadValue(_NO_GEN_AI)
        named = {(span.trace, span.id): self._conversation(span) for span in spans}
        of_trace = {trace: name for (trace, _), name in reversed(named.items()) if name}
        groups: dict[str, list[Span]] = {}
        for span in spans:
            name = named[span.trace, span.id] or of_trace.get(span.trace, span.trace)
            groups.setdefault(name, []).append(span)
        threads: list[tuple[str, list[Span]]] = []
        content, sequels = self._content(spans), Sequels[list[Span]]()
        for name, group in groups.items():
            # Without a span around them, the requests of one conversation are a trace each.
            found = (content.get((span.trace, span.id)) for span in group)
            asked = [each for each in found if isinstance(each, tuple) and name == group[0].trace]
            if not (thread := (asked and sequels.take(asked[0][0])) or []):
                threads.append((name, thread))
            thread += group
            if asked:
                sequels.note([*asked[-1][0], *asked[-1][1]], thread)
        for name, thread in threads:
            yield self.places[thread[0].trace, thread[0].id], self._draft(name, thread, content)

    def _above(self, span: Span) -> list[Span]:
        found: list[Span] = []
        while (parent := self.spans.get((span.trace, span.parent))) and len(found) < MAX_DEPTH:
            found.append(span := parent)
        return found

    def _conversation(self, span: Span) -> str:
        """The outermost id, since an agent that a tool starts may have one of its own."""
        line = reversed([span, *self._above(span)])
        ids = (first_text(each.attributes, "gen_ai.conversation.id", "session.id") for each in line)
        return next(filter(None, ids), "")

    def _content(self, spans: list[Span]) -> Content:
        content: Content = {}
        for span in spans:
            if not any(map(_is_tool, (span, *self._above(span)))):
                try:
                    inputs, outputs = messages_in(span)
                    if inputs or outputs:
                        content[span.trace, span.id] = parts_of(inputs), parts_of(outputs)
                except BadValue as fault:
                    named = BadValue(f'In the span "{span.name[:60]}": {fault}')
                    content[span.trace, span.id] = named
        # An agent's span, or a second instrumentation's, repeats what those inside it hold.
        outer = [each for key in content for each in self._above(self.spans[key])]
        return content | {(each.trace, each.id): None for each in outer}

    def _draft(self, name: str, spans: list[Span], content: Content) -> TurnDraft | BadValue:
        history, faults = History(), []
        for span in spans:
            above, found = self._above(span), content.get((span.trace, span.id))
            if _is_tool(span):
                if _tool_name(span) not in map(_tool_name, filter(_is_tool, above)):
                    history.ran(*_run(span))
            elif isinstance(found, BadValue):
                faults.append(found)
                history.missed(str(found).rstrip("."), Channel.REPLY, Channel.CALLS)
            elif found:
                outputs = found[1] + _ending(span, *found)
                history.request(found[0], outputs, span.trace, _time(span.start))
            elif _is_request(span) and (span.trace, span.id) not in content:
                if any(map(_is_tool, above)):
                    history.missed("a tool asked a model, which is not shown", Channel.CALLS)
                elif not any(content.get((each.trace, each.id)) for each in above):
                    history.add(_ending(span, [], []))
            history.add(_approvals(span))
        turns = history.turns()
        if not any(turn.message for turn in turns):
            return faults[0] if faults else BadValue(_NO_CONTENT)
        bots = (
            text_at(span.attributes, key)
            for key in ("gen_ai.agent.name", "gen_ai.request.model")
            for span in spans
        )
        started, ended = _time(spans[0].start), _time(max(span.end for span in spans))
        bot = next(filter(None, bots), "")
        return TurnDraft(Source.SPANS, turns, history.sources, name, started, ended, bot)


def _ending(span: Span, inputs: list[Part], outputs: list[Part]) -> list[Part]:
    if span.error is not None:
        return [Part(Kind.FAILURE, span.error or "The request to the model failed.")]
    if inputs and outputs:
        return []
    return [Part(Kind.UNREAD, unread="the content of a request to the model was not captured")]


def _tool_name(span: Span) -> str:
    return text_at(span.attributes, "gen_ai.tool.name") or span.name.removeprefix("execute_tool ")


def _run(span: Span) -> tuple[Part, Part]:
    given, name = span.attributes, _tool_name(span)
    call_id, inputs = text_at(given, "gen_ai.tool.call.id"), given.get("gen_ai.tool.call.arguments")
    result = given.get("gen_ai.tool.call.result", ABSENT)
    return (
        Part(Kind.CALL, id=call_id, name=name, value=inputs, source=given),
        Part(Kind.RESULT, value=result, error=span.error),
    )


def _approvals(span: Span) -> Iterator[Part]:
    """The conventions have no word for one yet. This is pydantic-ai's."""
    for name, fields in span.events:
        if name == "pydantic_ai.approval.decision":
            is_approved = fields.get("pydantic_ai.approval.approved") is True
            yield Part(Kind.APPROVAL, id=text_at(fields, "gen_ai.tool.call.id"), value=is_approved)

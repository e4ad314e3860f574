"""Files and rows to transcripts. What cannot be read is a problem, and spoils nothing else."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC
from itertools import chain
from typing import Any

from msgspec.structs import replace

from workbench.core.assistants.transcripts import parsing
from workbench.core.assistants.transcripts.activities import (
    Batches,
    Place,
    by_conversation,
    from_activities,
)
from workbench.core.assistants.transcripts.messages import (
    Requests,
    as_request,
    from_messages,
    is_one_request,
)
from workbench.core.assistants.transcripts.otlp import ROOTS
from workbench.core.assistants.transcripts.outcomes import TurnDraft, conclude
from workbench.core.assistants.transcripts.parsing import moment, text_at
from workbench.core.assistants.transcripts.records import Source, Transcript, Turn, fingerprint
from workbench.core.assistants.transcripts.spans import Traces
from workbench.core.faults import BadValue
from workbench.core.language.conditions import Record
from workbench.core.language.spelling import squeezed
from workbench.core.language.times import instant
from workbench.core.model.problems import Problem
from workbench.core.sheets.cells import narrowed, serial_date
from workbench.core.text import FileFault

_OF_A_REQUEST = ("messages", "request", "body")
_SPEAKER = re.compile(r"(?:^|;)\s*(User|Bot|Agent|Copilot) says:", re.IGNORECASE)


def from_session(row: dict[str, Any]) -> TurnDraft:
    """A row of the sessions that Copilot Studio's Analytics page downloads, with squeezed keys."""
    before, *parts = _SPEAKER.split(text_at(row, "chattranscript").removesuffix(";"))
    if before or not parts:
        raise BadValue('ChatTranscript must read "User says: …; Bot says: …;". Export it again.')
    written = text_at(row, "startdatetime") or text_at(row, "startdatetime(utc)")
    # The portal writes the month first, always with AM or PM. Other orders come from a spreadsheet.
    as_iso = re.sub(r"^(\d\d?)/(\d\d?)/(\d{4})(?= .*[AP]M$)", r"\3-\1-\2", written)
    day = serial_date(written, UTC)
    started_at = instant(day, UTC) if day else moment(written) or moment(as_iso)
    if written and not started_at:
        raise BadValue(f'The time "{written[:40]}" is unclear. Write it like 2026-01-31 09:00.')
    exchanges: list[list[str]] = [[""]]
    for speaker, text in zip(parts[::2], map(str.strip, parts[1::2]), strict=True):
        exchanges.append([text]) if speaker.lower() == "user" else exchanges[-1].append(text)
    topic = text_at(row, "topicname")  # only the last one is given
    turns = [
        Turn(
            message=message,
            replies=tuple(filter(None, replies)),
            value={} if index and not message else None,
            topics=(topic,) if topic and index == len(exchanges) - 1 else (),
            wordless=replies.count(""),
        )
        for index, (message, *replies) in enumerate(exchanges)
        if index or replies
    ]
    return TurnDraft(
        Source.SESSIONS,
        turns,
        [{"from": who, "text": text.strip()} for who, text in zip(*[iter(parts)] * 2, strict=True)],
        conversation_id=text_at(row, "sessionid"),
        started_at=started_at,
        channel=text_at(row, "channelid") or text_at(row, "channel"),
        outcome=text_at(row, "sessionoutcome"),
        outcome_reason=text_at(row, "outcomereason"),
    )


class TranscriptReading(Record, frozen=True):
    transcripts: tuple[Transcript, ...]
    problems: tuple[Problem, ...]
    duplicates: int


def read_transcripts(files: Iterable[tuple[str, bytes]]) -> TranscriptReading:
    """The format is told by the content, and batches are joined across the files."""
    gathering = _Gathering()
    for name, data in files:
        gathering.alike.clear()
        gathering.requests.next_file()
        try:
            for line, record in _records(data):
                gathering.add(Place(name, line), record)
        except FileFault as fault:
            gathering.add(Place(name, fault.line), fault)
    return gathering.finish()


def read_rows(rows: Iterable[dict[str, Any]], origin: str = "Dataverse") -> TranscriptReading:
    """A problem's line is the number of its row."""
    gathering = _Gathering()
    for number, row in enumerate(rows, 1):
        try:
            record = parsing.storable(row)
        except BadValue as fault:
            record = BadValue(f"This row cannot be read: {fault}.")
        gathering.add(Place(origin, number), record)
    return gathering.finish()


def _records(data: bytes) -> Iterator[parsing.Found]:
    text = parsing.text_of_file(data)
    opening = text.lstrip()[:1]
    if not opening:
        raise FileFault(1, "This file is empty. Export it again.")
    # JSON lines may begin with a broken line, as when a log was cut.
    if opening not in "{[" and '\n{"' not in text[:100_000]:
        yield from parsing.csv_records(text)
        return
    loose = []  # a conversation written with one activity or message a line
    for line, record in parsing.json_records(text):
        if parsing.is_utterance(record):
            loose.append((line, record))
        else:
            yield line, record
    if loose:
        yield loose[0][0], [record for _, record in loose]


class _Gathering:
    def __init__(self) -> None:
        self.batches = Batches()
        self.requests = Requests()
        self.traces = Traces()
        self.kept: dict[str, tuple[Place, Transcript]] = {}
        self.problems: list[Problem] = []
        self.duplicates = 0
        self.alike: Counter[str] = Counter()  # in the file being read

    def add(self, place: Place, record: Any) -> None:
        try:
            for draft in self.drafts(place, record):
                self.keep(place, conclude(draft))
        except BadValue as fault:
            self.problems.append(Problem(*place, str(fault)))

    def drafts(self, place: Place, record: Any) -> Iterator[TurnDraft]:
        if isinstance(record, BadValue):
            raise record
        if isinstance(record, TurnDraft):
            yield record
            return
        if isinstance(record, list):
            has_roles = any(parsing.text_at(each, "role") for each in record)
            record = {"messages" if has_roles else "activities": record}
        record = record if isinstance(record, dict) else {}
        row = {squeezed(narrowed(key)): value for key, value in record.items()}
        is_bots = row.keys() & {"content", "chattranscript", "activities", "transcript"}
        request = as_request(record) if not is_bots or row.keys() & _OF_A_REQUEST else None
        if request and is_one_request(request):
            self.requests.add(place, request)
        elif request:
            yield from_messages(request)
        elif row.keys() & ROOTS:
            self.traces.add(place, row)
        elif "content" in row:
            self.batches.add(place, row)
        elif "chattranscript" in row:
            yield from_session(row)
        elif "activities" in row or "transcript" in row:
            activities = row.get("activities", row.get("transcript"))
            yield from map(from_activities, by_conversation(activities))
        else:
            raise BadValue(
                'This is no conversation: it has no "content", "activities" or "messages", '
                'and is neither a request with "input" nor OTLP JSON with "resourceSpans".'
            )

    def keep(self, place: Place, new: Transcript) -> None:
        """Of two copies the longer stands, since a conversation may have gone on."""
        if not (new.conversation_id or new.started_at):
            # Two users may ask the same and be told the same. Only their order tells them apart.
            self.alike[new.id] += 1
            new = replace(new, id=fingerprint(new.id, self.alike[new.id]))
        if new.id in self.kept:
            where, old = self.kept[new.id]
            said = ([turn.message for turn in each.turns if turn.message] for each in (old, new))
            shorter, longer = sorted((old, new), key=lambda each: len(each.activities))
            replies = iter(reply for turn in longer.turns for reply in turn.replies)
            if any(a != b for a, b in zip(*said, strict=False)) or not all(
                reply in replies for turn in shorter.turns for reply in turn.replies
            ):
                raise BadValue(
                    f"This conversation has the id and start of the one at {where.file}:"
                    f"{where.line}, but goes on differently. Give each its own id."
                )
            self.duplicates += 1
            if len(new.activities) <= len(old.activities):
                return
        self.kept[new.id] = place, new

    def finish(self) -> TranscriptReading:
        self.alike.clear()
        for place, joined in chain(
            self.batches.joined(), self.requests.joined(), self.traces.joined()
        ):
            self.add(place, joined)
        transcripts = sorted(
            (transcript for _, transcript in self.kept.values()),
            key=lambda each: each.started_at.timestamp() if each.started_at else 0,
        )
        duplicates = self.duplicates + self.batches.duplicates + self.requests.duplicates
        return TranscriptReading(tuple(transcripts), tuple(sorted(self.problems)), duplicates)

"""A conversation from Bot Framework activities, as Copilot Studio stores and exports them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from workbench.core.assistants.activity import (
    Shown,
    at,
    is_from_bot,
    is_handoff,
    is_message,
    text_in,
)
from workbench.core.assistants.attribution import attribute
from workbench.core.assistants.transcripts.outcomes import TurnDraft
from workbench.core.assistants.transcripts.parsing import embedded, moment, text_at
from workbench.core.assistants.transcripts.records import Source, Trouble, Turn, fingerprint
from workbench.core.faults import BadValue
from workbench.core.language.spelling import squeezed

Activity = dict[str, Any]


def from_activities(given: Any) -> TurnDraft:
    if not isinstance(given, list) or not given:
        raise BadValue("This conversation has no activities. Export it again, or remove it.")
    for number, activity in enumerate(given, 1):
        if not isinstance(activity, dict) or not _kinds(activity):
            raise BadValue(f"Activity {number} is not an object with a type. Mend or remove it.")
        if not isinstance(activity.get("text") or "", str):
            raise BadValue(f"The text of activity {number} is not text. Put it in quotes.")
        kind = text_at(activity, "type")
        if text_at(activity, "text") and not (kind.isascii() and kind.isalpha()):
            raise BadValue(f'Activity {number} has text, so it needs a type such as "message".')
    activities = list(_once(given))
    spoken = _with_childs_role(activities)
    users = _users(spoken)
    disliked = {
        text_at(each, "replyToId")
        for each in activities
        if text_at(each, "value", "actionValue", "reaction") == "dislike"
    } - {""}
    exchanges = [(_turn(said, rest, disliked), rest) for said, rest in _exchanges(spoken, users)]
    kept = [(turn, rest) for turn, rest in exchanges if turn != Turn()]
    times = [time for each in activities if (time := moment(_timestamp(each)))]
    session = next((each for each in reversed(activities) if "sessioninfo" in _kinds(each)), {})
    return TurnDraft(
        Source.ACTIVITIES,
        [turn for turn, _ in kept],
        activities,
        conversation_id=_first(activities, "conversation", "id"),
        started_at=min(times, default=None),
        ended_at=max(times, default=None),
        bot=_first([a for a in spoken if _is_bot(a, users)], "from", "name"),
        channel=_first(activities, "channelId"),
        outcome=text_at(session, "value", "outcome"),
        outcome_reason=text_at(session, "value", "outcomeReason"),
        is_test=any(map(_shows_test, activities)),
        texts=[
            (turn.message, [a["text"] for a in rest if is_message(a) and text_in(a, "text")])
            for turn, rest in kept
        ],
    )


def by_conversation(activities: Any) -> list[Any]:
    """A channel's log may hold several conversations. A trace belongs with what precedes it."""
    if not isinstance(activities, list) or not activities:
        return [activities]
    groups: dict[str, list[Any]] = {}
    current = _first(activities, "conversation", "id")
    for activity in activities:
        current = text_at(activity, "conversation", "id") or current
        groups.setdefault(current, []).append(activity)
    return list(groups.values())


def _kinds(activity: Activity) -> set[str]:
    return {text_at(activity, key).lower() for key in ("type", "name", "valueType")} - {""}


def _shows_test(activity: Activity) -> bool:
    """Dataverse's rows say so once. The test pane's own export marks the maker's messages."""
    is_design = "conversationinfo" in _kinds(activity) and at(activity, "value", "isDesignMode")
    return is_design is True or bool(text_in(activity, "channelData", "testMode"))


def _timestamp(activity: Activity) -> Any:
    return activity.get("timestamp") or activity.get("timestampMs")


def _first(activities: list[Activity], *path: str) -> str:
    return next(filter(None, (text_at(each, *path) for each in activities)), "")


def _once(activities: list[Activity]) -> Iterator[Activity]:
    seen: dict[str, Activity] = {}
    for activity in activities:
        identity = text_at(activity, "id")
        if not identity or seen.get(identity) != activity:
            seen[identity] = activity
            yield activity


def _with_childs_role(activities: list[Activity]) -> list[Activity]:
    """In a child agent's own transcript both sides have role 1, and only the user has signed in."""
    messages = list(filter(is_message, activities))
    users = {text_at(a, "from", "id") for a in messages if text_at(a, "from", "aadObjectId")}
    if not users or any(text_at(each, "from", "role") != "1" for each in messages):
        return activities
    return [
        each | {"from": each["from"] | {"role": 0}}
        if is_message(each) and text_at(each, "from", "id") not in users
        else each
        for each in activities
    ]


def _users(activities: list[Activity]) -> set[str]:
    """The senders who are users although they have no role, as in Direct Line's echo."""
    messages = list(filter(is_message, activities))
    unnamed = [each for each in messages if not text_at(each, "from", "role")]
    bots = {
        text_at(each, "from", "id")
        for each in messages
        if (is_from_bot(each) if text_at(each, "from", "role") else each.get("replyToId"))
    }
    if unnamed and not bots and len(unnamed) == len(messages):
        raise BadValue('These messages do not say who wrote them. Each needs "from": {"role": …}.')
    users = unnamed if bots else [each for each in messages if not is_from_bot(each)]
    return {text_at(each, "from", "id") for each in users} - (bots or {""})


def _is_bot(activity: Activity, users: set[str]) -> bool:
    if text_at(activity, "from", "role"):
        return is_from_bot(activity)
    return not is_message(activity) or text_at(activity, "from", "id") not in users


def _exchanges(
    activities: list[Activity], users: set[str]
) -> list[tuple[Activity | None, list[Activity]]]:
    exchanges: list[tuple[Activity | None, list[Activity]]] = [(None, [])]
    asked: dict[str, list[Activity]] = {}
    for activity in activities:
        if is_message(activity) and not _is_bot(activity, users):
            exchanges.append((activity, []))
            if identity := text_at(activity, "id"):
                asked[identity] = exchanges[-1][1]
        elif not is_message(activity) or is_from_bot(activity):
            # A user may write again before the reply comes.
            asked.get(text_at(activity, "replyToId"), exchanges[-1][1]).append(activity)
        else:
            exchanges[-1][1].append(activity | {"from": {"role": "bot"}})
    return exchanges


def _turn(said: Activity | None, rest: list[Activity], disliked: set[str]) -> Turn:
    seen = attribute(rest)
    messages = list(filter(is_message, rest))
    # Buttons are left out, or one that offers a person would read as a handover.
    texts = ["\n".join(Shown(each).words) for each in messages]
    kinds = set().union(*map(_kinds, rest))
    states = {
        text_at(each, "value", key)
        for each in rest
        for key in ("gptAnswerState", "completionState")
    }
    # An unknown intent is also how a generated answer begins.
    is_answered = "Answered" in states or seen.calls or seen.citations or seen.topics
    signs = {
        Trouble.ESCALATION: any(map(is_handoff, rest)),
        Trouble.ERROR: seen.errors,
        Trouble.FALLBACK: "unknownintent" in kinds and not is_answered,
        Trouble.REJECTED: any(text_at(each, "id") in disliked for each in messages),
    }
    # The test pane's export may keep the pieces in which a reply was streamed, and not the reply.
    is_streamed = any(text_at(each, "channelData", "chunkType") for each in rest)
    message = text_at(said, "text")
    return Turn(
        message=message,
        replies=tuple(text for text in texts if text),
        at=moment(_timestamp(said)) if said else None,
        value=said.get("value") or said.get("attachments") or {} if said and not message else None,
        calls=seen.calls,
        topics=seen.topics,
        citations=seen.citations,
        errors=seen.errors,
        trouble=next((trouble for trouble, shown in signs.items() if shown), None),
        wordless=sum(not text for text in texts) if texts else int(is_streamed),
    )


_LONGEST_CELL = 32_767


class Place(NamedTuple):
    file: str
    line: int


class Batch(NamedTuple):
    place: Place
    name: str
    start: Any
    bot: str
    content: Any


class Batches:
    """Dataverse's rows. A long conversation is several: one name and start, and a BatchId each."""

    def __init__(self) -> None:
        self.groups: dict[tuple[str, object], list[dict[int, Batch]]] = {}
        self.duplicates = 0
        self.first_number = 1  # real ones start at 0, but nothing promises it

    def add(self, place: Place, row: dict[str, Any]) -> None:
        """The row's keys are squeezed."""
        try:
            metadata = embedded(text_at(row, "metadata") or row.get("metadata") or {})
        except BadValue as fault:
            raise BadValue(f"The metadata is not valid JSON: {fault}. Export it again.") from None
        known = {squeezed(k): v for k, v in metadata.items()} if isinstance(metadata, dict) else {}
        written = text_at(known, "batchid") or text_at(row, "batchid") or "0"
        if not (written.isdecimal() and len(written) < 6):
            raise BadValue(f'The BatchId "{written[:20]}" is not a small number. Export it again.')
        name = text_at(row, "name") or text_at(row, "conversationtranscriptid")
        start, number = text_at(row, "conversationstarttime"), int(written)
        batch = Batch(place, name, moment(start), text_at(known, "botname"), row["content"])
        self.first_number = min(self.first_number, number)
        key = (name or fingerprint(batch.content), batch.start or start)
        conversations = self.groups.setdefault(key, [])
        for batches in conversations:
            if batches.setdefault(number, batch) is batch:
                return
            if batches[number].content == batch.content:
                self.duplicates += batches[min(batches)] is batches[number]
                return
        conversations.append({number: batch})

    def joined(self) -> Iterator[tuple[Place, TurnDraft | BadValue]]:
        for batches in (each for group in self.groups.values() for each in group):
            ordered = [batches[number] for number in sorted(batches)]
            first = ordered[0]
            wanted = range(self.first_number, max(batches))
            if (missing := next((n for n in wanted if n not in batches), None)) is not None:
                remedy = "Export or pull a longer period, and give all its files together."
                gap = f"Batch {missing} of the conversation {first.name} is missing. {remedy}"
                yield first.place, BadValue(gap)
                continue
            place = first.place
            try:
                activities = []
                for batch in _whole(ordered):
                    place = batch.place
                    activities += _activities(batch.content)
                place = first.place
                draft = from_activities(activities)
            except BadValue as fault:
                yield place, fault
                continue
            yield (
                place,
                draft._replace(
                    source=Source.DATAVERSE,
                    conversation_id=first.name or draft.conversation_id,
                    started_at=draft.started_at or first.start,
                    bot=first.bot or draft.bot,
                ),
            )


def _whole(batches: list[Batch]) -> list[Batch]:
    """Each batch is a document, unless one document was cut into pieces."""
    if len(batches) > 1 and all(isinstance(batch.content, str) for batch in batches):
        try:
            content = embedded("".join(batch.content for batch in batches))
        except BadValue:
            return batches
        return [batches[0]._replace(content=content)]
    return batches


def _activities(content: Any) -> list[Any]:
    if not content:
        raise BadValue("The content of this row is empty. Export it again, or remove it.")
    try:
        document = embedded(content)
    except BadValue as fault:
        remedy = "Export it again."
        if abs(len(content) - _LONGEST_CELL) < 20:
            remedy = "A spreadsheet has cut it short. Use the export as it was downloaded."
        raise BadValue(f"The content is not valid JSON: {fault}. {remedy}") from None
    activities = document.get("activities") if isinstance(document, dict) else document
    if not isinstance(activities, list):
        raise BadValue('The content has no list of "activities". Export it again.')
    return activities

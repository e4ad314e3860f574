"""A conversation from Bot Framework activities, as Copilot Studio stores and exports them."""

from collections.abc import Iterator
from typing import Any

from workbench.core.assistants.attribution import attribute, is_from_bot, is_message, reply_text
from workbench.core.assistants.transcripts.outcomes import Draft
from workbench.core.assistants.transcripts.parsing import moment, text_at
from workbench.core.assistants.transcripts.records import Source, Trouble, Turn
from workbench.core.language.faults import BadValue

Activity = dict[str, Any]
_HANDOFFS = {"handoff", "handoff.initiate", "escalationrequested"}


def from_activities(given: Any) -> Draft:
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
    users = _users(activities)
    disliked = {
        text_at(each, "replyToId")
        for each in activities
        if text_at(each, "value", "actionValue", "reaction") == "dislike"
    } - {""}
    turns = [_turn(said, rest, disliked) for said, rest in _exchanges(activities, users)]
    times = [at for each in activities if (at := moment(_timestamp(each)))]
    session = next((each for each in reversed(activities) if "sessioninfo" in _kinds(each)), {})
    return Draft(
        Source.ACTIVITIES,
        [turn for turn in turns if turn != Turn()],
        activities,
        conversation_id=_first(activities, "conversation", "id"),
        started_at=min(times, default=None),
        ended_at=max(times, default=None),
        bot=_first([a for a in activities if _is_bot(a, users)], "from", "name"),
        channel=_first(activities, "channelId"),
        outcome=text_at(session, "value", "outcome"),
        outcome_reason=text_at(session, "value", "outcomeReason"),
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
    texts = [reply_text([each]) for each in messages]
    errors = tuple(
        text_at(each, "value", "errorMessage") or text_at(each, "value", "errorCode") or "An error"
        for each in rest
        if "errortracedata" in _kinds(each)
    )
    kinds = set().union(*map(_kinds, rest))
    states = {
        text_at(each, "value", key)
        for each in rest
        for key in ("gptAnswerState", "completionState")
    }
    # An unknown intent is also how a generated answer begins.
    is_answered = "Answered" in states or seen.calls or seen.citations or seen.topics
    signs = {
        Trouble.ESCALATION: kinds & _HANDOFFS,
        Trouble.ERROR: errors,
        Trouble.FALLBACK: "unknownintent" in kinds and not is_answered,
        Trouble.REJECTED: any(text_at(each, "id") in disliked for each in messages),
    }
    message = text_at(said, "text")
    return Turn(
        message=message,
        replies=tuple(text for text in texts if text),
        at=moment(_timestamp(said)) if said else None,
        value=said.get("value") or said.get("attachments") or {} if said and not message else None,
        calls=tuple(seen.calls),
        topics=tuple(seen.topics),
        citations=tuple(seen.citations),
        errors=errors,
        trouble=next((trouble for trouble, shown in signs.items() if shown), None),
        wordless=sum(not text for text in texts),
    )

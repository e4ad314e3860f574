"""What went wrong in each turn, and how the conversation ended."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from msgspec.structs import replace

from workbench.core.assistants.transcripts import phrases
from workbench.core.assistants.transcripts.records import (
    Outcome,
    Source,
    Transcript,
    Trouble,
    Turn,
    fingerprint,
)
from workbench.core.language.spelling import squeezed

_STATED = {outcome.value: outcome for outcome in Outcome} | {
    "handoff": Outcome.ESCALATED,
    "abandon": Outcome.ABANDONED,
}
_SYSTEM_TOPICS = {
    "onerror": Trouble.ERROR,
    "escalate": Trouble.ESCALATION,
    "fallback": Trouble.FALLBACK,
}
_WORST_FIRST = (Trouble.ERROR, Trouble.ESCALATION, Trouble.FALLBACK)


class TurnDraft(NamedTuple):
    """What a source says of a conversation. A turn's `trouble` is what its traces show."""

    source: Source
    turns: Sequence[Turn]
    raw: list[Any]
    conversation_id: str = ""
    started_at: datetime | None = None
    ended_at: datetime | None = None
    bot: str = ""
    channel: str = ""
    outcome: str = ""
    outcome_reason: str = ""
    is_test: bool = False
    texts: Sequence[object] = ()  # what makes its id, if not the turns: no card's words are in one


def conclude(draft: TurnDraft) -> Transcript:
    signs = [[] if turn.is_greeting else _signs(turn) for turn in draft.turns]
    turns = tuple(_judged(draft.turns, signs))
    stated = _STATED.get(squeezed(draft.outcome))
    if stated:
        why = f" ({draft.outcome_reason})" if draft.outcome_reason else ""
        outcome, reason = stated, f"Copilot Studio recorded it as {draft.outcome}{why}."
    else:
        outcome, why = _guess(turns, signs)
        reason = f"A guess: {why}."
    opening = next((turn.message for turn in turns if turn.message), "")
    second = draft.started_at and int(draft.started_at.timestamp())
    texts = draft.texts or [(turn.message, turn.replies) for turn in turns]
    return Transcript(
        id=fingerprint(draft.conversation_id or texts, second, opening),
        source=draft.source,
        outcome=outcome,
        outcome_reason=reason,
        is_guess=stated is None,
        turns=turns,
        started_at=draft.started_at,
        ended_at=draft.ended_at or draft.started_at,
        conversation_id=draft.conversation_id,
        bot=draft.bot,
        channel=draft.channel,
        tools=tuple(dict.fromkeys(name for turn in turns for name in turn.tools)),
        topics=tuple(dict.fromkeys(name for turn in turns for name in turn.topics)),
        citations=tuple(dict.fromkeys(name for turn in turns for name in turn.citations)),
        activities=draft.raw,
        is_test=draft.is_test,
    )


def _signs(turn: Turn) -> list[Trouble]:
    traced = {turn.trouble}
    traced.update(_SYSTEM_TOPICS.get(squeezed(name.rpartition(".")[2])) for name in turn.topics)
    # An answer that cites its sources may well admit to what it does not know.
    reply = "" if turn.citations else turn.reply
    return [each for each in _WORST_FIRST if each in traced or phrases.telling_words(reply, each)]


def _judged(turns: Sequence[Turn], signs: list[list[Trouble]]) -> Iterator[Turn]:
    is_with_person = False
    for index, turn in enumerate(turns):
        trouble = None
        if not (is_with_person or turn.is_greeting):
            trouble = _trouble(turns, index, signs[index])
        is_with_person = is_with_person or turn.trouble is Trouble.ESCALATION
        yield replace(turn, trouble=trouble)


def _trouble(turns: Sequence[Turn], index: int, signs: list[Trouble]) -> Trouble | None:
    turn, is_last = turns[index], index == len(turns) - 1
    before = turns[index - 1].reply if index else ""
    if signs[:1] == [Trouble.ESCALATION] and phrases.asks_for_person(turn.message, before):
        return None
    if signs and phrases.rejects(turn.message, before):
        return None  # a complaint is no question: the answer before it is what went wrong
    if signs:
        return signs[0]
    if phrases.is_small_talk(turn.message):
        return None
    if is_last and not (turn.replies or turn.wordless):
        return None if phrases.rejects(turn.message, before) else Trouble.SILENCE
    is_rejected = not is_last and phrases.rejects(turns[index + 1].message, turn.reply)
    return Trouble.REJECTED if turn.replies and is_rejected else turn.trouble


def _guess(turns: Sequence[Turn], signs: list[list[Trouble]]) -> tuple[Outcome, str]:
    if all(turn.is_greeting for turn in turns):
        return Outcome.ABANDONED, "the user never spoke"
    if any(Trouble.ESCALATION in each for each in signs):
        return Outcome.ESCALATED, "the assistant handed over to a person"
    last = turns[-1]
    for index in reversed(range(len(turns))):
        turn, before = turns[index], turns[index - 1].reply if index else ""
        if turn.trouble is Trouble.SILENCE:
            return Outcome.ABANDONED, "the user spoke last, and got no reply"
        if turn.trouble:
            return Outcome.UNRESOLVED, turn.trouble.phrase
        if not (phrases.is_small_talk(turn.message) or phrases.rejects(turn.message, before)):
            break
    if not (last.replies or last.wordless):
        return Outcome.RESOLVED, "the user took leave after an answer"
    if phrases.asks_back(last.reply):
        return Outcome.ABANDONED, "the user left the assistant's question unanswered"
    return Outcome.RESOLVED, "the assistant answered last, with no sign of trouble"

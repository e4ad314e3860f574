"""Cases from the turns that went wrong.

A case judges only the reply's words. Many channels report no topics or tools, and a row about
those would be skipped: it could neither fail now nor pass after the fix.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from workbench.core.assistants.transcripts import phrases
from workbench.core.assistants.transcripts.masking import EMAIL, IBAN, PHONE, mask
from workbench.core.assistants.transcripts.records import (
    Outcome,
    Transcript,
    Trouble,
    Turn,
    fingerprint,
)
from workbench.core.assistants.transcripts.staging import Stage, Staged
from workbench.core.assistants.transcripts.summary import MOST_EXAMPLES
from workbench.core.faults import BadValue
from workbench.core.language.conditions import Record
from workbench.core.yaml.writing import dump_yaml

# What differs from one run to the next: ids, times, amounts, links and contact details.
_VOLATILE = re.compile(
    rf"{re.escape(PHONE)}|{re.escape(EMAIL)}|{IBAN}|https?://\S+|[!-~]{{0,40}}[\d\ufffd{{}}][!-~]*"
)
_SHORTEST, _LONGEST = 10, 120  # in bytes, so that a few Chinese characters are enough
_STANDS_ALONE = 3  # words; "yes" and "A-17" mean something else after each question


class SuggestedCase(Record, frozen=True):
    case_id: str
    question: str
    trouble: Trouble
    reply: str
    transcripts: tuple[str, ...]
    document: dict[str, Any]


class LeftOut(Record, frozen=True):
    transcript: str
    reason: str


class Suggestions(Record, frozen=True):
    cases: tuple[SuggestedCase, ...]
    left_out: tuple[LeftOut, ...]


class _Failure(NamedTuple):
    transcript: str
    trouble: Trouble
    question: str
    messages: tuple[str, ...]
    reply: str
    forbidden: tuple[str, ...]
    turns: tuple[Turn, ...]


def suggest_cases(transcripts: Iterable[Transcript], stage: Stage | None = None) -> Suggestions:
    """Only a case for a known assistant has mocks: another may lack the tools, or run its own."""
    given = list(transcripts)
    fine = {turn.reply for each in given for turn in each.turns if not turn.trouble}
    harmless = {piece for reply in fine for piece in _pieces(reply)}
    groups: dict[tuple[str, ...], list[_Failure]] = {}
    left_out = []
    for transcript in given:
        turns = [turn for turn in transcript.turns if not turn.is_greeting]
        if turns and not transcript.went_wrong and transcript.outcome is not Outcome.RESOLVED:
            reason = f"It was {transcript.outcome}, but no reply shows what went wrong."
            left_out.append(LeftOut(transcript.id, reason))
        for index, turn in enumerate(turns):
            try:
                if turn.trouble:
                    failure = _failure(transcript.id, turn.trouble, turns[: index + 1], harmless)
                    groups.setdefault(_key(failure.messages), []).append(failure)
            except BadValue as fault:
                left_out.append(LeftOut(transcript.id, str(fault)))
    for key in [key for key in groups if len(key) > 1]:
        alone = groups.get(key[-1:])
        # It fails in the same way with nothing before it, so the earlier turns are not needed.
        is_same = alone and {f.trouble for f in groups[key]} <= {f.trouble for f in alone}
        if is_same and len(key[-1].split()) >= _STANDS_ALONE:
            groups[key[-1:]] += groups.pop(key)
    cases = [_suggested(key, failures, stage) for key, failures in groups.items()]
    cases.sort(key=lambda case: -len(case.transcripts))
    return Suggestions(tuple(cases), tuple(dict.fromkeys(left_out)))


def cases_yaml(cases: Iterable[SuggestedCase]) -> str:
    return "---\n".join(dump_yaml(case.document) for case in cases)


def _key(messages: tuple[str, ...]) -> tuple[str, ...]:
    earlier = (message for message in messages[:-1] if not phrases.is_small_talk(message))
    return tuple(map(phrases.gist, (*earlier, messages[-1])))


def _failure(transcript: str, trouble: Trouble, turns: list[Turn], harmless: set[str]) -> _Failure:
    *earlier, last = turns
    # A second refusal may be worded differently from a first, and is no better.
    refused = [turn for turn in earlier if turn.trouble is Trouble.FALLBACK and turn.replies]
    # What was not understood at the very start left nothing behind that a later turn could need.
    if trouble is Trouble.FALLBACK and refused == earlier:
        earlier = []
    if not all(turn.message for turn in (*earlier, last)):
        raise BadValue("The user sent a card or a file on the way, which a case cannot do.")
    if last.wordless and not last.replies:
        raise BadValue("The bad reply had no words, or its text was not stored.")
    forbidden = [_telling(turn, harmless) for turn in (last, *refused) if turn.replies]
    prompts = ("", *(turn.reply for turn in earlier))
    messages = tuple(map(mask, (turn.message for turn in (*earlier, last)), prompts))
    question = mask(phrases.question_behind(turns, len(turns) - 1))
    reply, needed = mask(last.reply), (*earlier, last)
    return _Failure(transcript, trouble, question, messages, reply, tuple(forbidden), needed)


def _telling(turn: Turn, harmless: set[str]) -> str:
    """Words that this reply had, will have again, and a good one would not."""
    for trouble in (turn.trouble, Trouble.FALLBACK, Trouble.ERROR):
        words = trouble and phrases.telling_words(turn.reply, trouble)
        if words and mask(words) == words:
            return words
    pieces = [piece for piece in _pieces(turn.reply) if piece not in mask(turn.message)]
    if not pieces:
        raise BadValue("The bad reply has no words that would be the same the next time.")
    return max(pieces, key=lambda piece: (piece not in harmless, len(piece)))


def _pieces(reply: str) -> Iterator[str]:
    for sentence in phrases.sentences(mask(reply)):
        if not phrases.is_closing(sentence):
            for piece in _VOLATILE.split(sentence):
                words = piece[:_LONGEST].strip(" \t.,:;!?")
                if len(words.encode()) >= _SHORTEST:
                    yield words


def _suggested(
    key: tuple[str, ...], failures: list[_Failure], stage: Stage | None
) -> SuggestedCase:
    shortest = min(failures, key=lambda failure: len(failure.messages))
    forbidden = {words.casefold(): words for each in failures for words in each.forbidden}
    transcripts = tuple(dict.fromkeys(failure.transcript for failure in failures))
    plain_steps = [{"input": {"message": text}} for text in shortest.messages]
    staged = stage.set(shortest.turns) if stage else Staged(plain_steps, [], [])
    # With no reply at all, notContains fails too.
    staged.steps[-1]["expected"] = (
        {"notContains": list(forbidden.values())} if forbidden else {"minLength": 1}
    )
    question = shortest.question
    plain = unicodedata.normalize("NFKD", phrases.gist(question)).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall(r"[a-z0-9]+", plain)[:7])[:48].strip("-") or "question"
    case_id = f"{slug}-{fingerprint(key)[:6]}"
    said = " ".join(shortest.reply.split())
    said = f": {said[:200]}{'…' * (len(said) > 200)}" if said else "."
    # By its id an erasure finds the case that has its messages.
    named = *transcripts[:MOST_EXAMPLES], shortest.transcript
    heading = {
        "caseId": case_id,
        "description": f"In a real conversation {shortest.trouble.phrase}{said}",
        "tags": ["from-transcript"],
        "metadata": {"transcripts": list(dict.fromkeys(named))},
    }
    document = staged.document(heading)
    return SuggestedCase(case_id, question, shortest.trouble, shortest.reply, transcripts, document)

"""Many conversations in a few figures."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec import field

from workbench.core.assistants.transcripts.masking import mask
from workbench.core.assistants.transcripts.phrases import gist, question_behind
from workbench.core.assistants.transcripts.records import Outcome, Transcript
from workbench.core.language.conditions import Record

MOST_EXAMPLES = 5


class TranscriptTally(Record, frozen=True):
    name: str
    count: int


class AskedQuestion(Record, frozen=True):
    question: str
    count: int
    transcripts: tuple[str, ...]


class Window(Record, frozen=True):
    start: datetime | None = field(name="from")
    end: datetime | None = field(name="to")


class Summary(Record, frozen=True):
    """Many conversations in a few figures. Every count is of sessions. `tests_left_out` are in no
    other count."""

    sessions: int
    window: Window
    outcomes: dict[str, int]
    escalation_rate: float
    top_topics: tuple[TranscriptTally, ...]
    top_tools: tuple[TranscriptTally, ...]
    sessions_without_topic: int
    unanswered_questions: tuple[AskedQuestion, ...]
    tests_left_out: int = 0


def summarize(transcripts: Iterable[Transcript], top: int = 10) -> Summary:
    """Makers' chats in the test pane count only where there are no others."""
    tests: list[Transcript] = []
    outcomes = dict.fromkeys((outcome.value for outcome in Outcome), 0)
    topics: Counter[str] = Counter()
    tools: Counter[str] = Counter()
    times: list[datetime] = []
    asked: dict[str, dict[str, str]] = {}
    without_topic = 0
    for transcript in _counted(transcripts, tests):
        outcomes[transcript.outcome.value] += 1
        topics.update(transcript.topics)
        tools.update(transcript.tools)
        without_topic += not transcript.topics
        times += filter(None, (transcript.started_at, transcript.ended_at))
        for index, turn in enumerate(transcript.turns):
            if turn.trouble and (question := question_behind(transcript.turns, index)):
                asked.setdefault(gist(question), {}).setdefault(transcript.id, question)
    sessions = sum(outcomes.values())
    return Summary(
        sessions,
        Window(min(times, default=None), max(times, default=None)),
        outcomes,
        round(outcomes[Outcome.ESCALATED] / sessions, 4) if sessions else 0.0,
        _most(topics, top),
        _most(tools, top),
        without_topic,
        tuple(
            AskedQuestion(mask(next(iter(each.values()))), len(each), tuple(each)[:MOST_EXAMPLES])
            for each in sorted(asked.values(), key=len, reverse=True)[:top]
        ),
        len(tests),
    )


def _counted(transcripts: Iterable[Transcript], left_out: list[Transcript]) -> Iterator[Transcript]:
    has_users = False
    for transcript in transcripts:
        if transcript.is_test:
            left_out.append(transcript)
        else:
            has_users = True
            yield transcript
    if not has_users:
        yield from left_out
        left_out.clear()


def _most(counts: Counter[str], top: int) -> tuple[TranscriptTally, ...]:
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    return tuple(TranscriptTally(*pair) for pair in ranked[:top])

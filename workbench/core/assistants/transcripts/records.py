"""A conversation that really took place, whatever it was read from."""

import hashlib
import unicodedata
from datetime import datetime
from enum import StrEnum

from workbench.core.language.codec import to_json
from workbench.core.language.conditions import Record
from workbench.core.language.values import Context, Value
from workbench.core.model.channels import Channel
from workbench.core.model.observation import Call


class Outcome(StrEnum):
    RESOLVED = "resolved"
    ESCALATED = "escalated"
    ABANDONED = "abandoned"
    UNRESOLVED = "unresolved"


class Source(StrEnum):
    DATAVERSE = "dataverse"
    SESSIONS = "sessions"
    ACTIVITIES = "activities"
    MESSAGES = "messages"
    SPANS = "spans"


class Trouble(StrEnum):
    """What went wrong in a turn."""

    FALLBACK = "fallback"
    ERROR = "error"
    ESCALATION = "escalation"
    SILENCE = "silence"
    REJECTED = "rejected"

    @property
    def phrase(self) -> str:
        return _PHRASES[self]


_PHRASES = {
    Trouble.FALLBACK: "the assistant had no answer",
    Trouble.ERROR: "the assistant met an error",
    Trouble.ESCALATION: "the assistant handed over to a person, unasked",
    Trouble.SILENCE: "the assistant never replied",
    Trouble.REJECTED: "the user rejected the answer",
}


class Turn(Record, frozen=True):
    """One turn of a real conversation. `message` is empty for the greeting, and for a card or file,
    which is then in `value`."""

    message: str = ""
    replies: tuple[str, ...] = ()
    at: datetime | None = None
    value: Value = None
    calls: tuple[Call, ...] = ()
    topics: tuple[str, ...] = ()
    citations: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    trouble: Trouble | None = None
    wordless: int = 0  # replies without words: a picture, or one that the store withheld
    # From a model's logs: each call's whole result as it was written, if it has one.
    results: tuple[Context | None, ...] = ()
    approved: tuple[str, ...] = ()  # the tools whose calls a person let through
    unseen: dict[Channel, str] = {}  # what the log shows only in part, and why

    @property
    def reply(self) -> str:
        return "\n".join(self.replies)

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(call.name for call in self.calls)

    @property
    def gaps(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.unseen.values()))

    @property
    def is_greeting(self) -> bool:
        return not self.message and self.value is None


class Heading(Record, frozen=True):
    id: str
    started_at: datetime | None
    outcome: Outcome
    outcome_reason: str
    question: str
    turns: int
    tools: tuple[str, ...]
    topics: tuple[str, ...]
    bot: str
    went_wrong: bool


class Transcript(Record, frozen=True):
    id: str
    source: Source
    outcome: Outcome
    outcome_reason: str
    is_guess: bool
    turns: tuple[Turn, ...]
    started_at: datetime | None = None
    ended_at: datetime | None = None
    conversation_id: str = ""
    bot: str = ""
    channel: str = ""
    tools: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    citations: tuple[str, ...] = ()
    activities: list[Value] = []
    is_test: bool = False  # a maker's chat in Copilot Studio's test pane

    @property
    def question(self) -> str:
        return next((turn.message for turn in self.turns if turn.message), "")

    @property
    def went_wrong(self) -> bool:
        return any(turn.trouble for turn in self.turns)

    def heading(self) -> Heading:
        return Heading(
            self.id,
            self.started_at,
            self.outcome,
            self.outcome_reason,
            self.question,
            sum(not turn.is_greeting for turn in self.turns),
            self.tools,
            self.topics,
            self.bot,
            self.went_wrong,
        )


def fingerprint(*parts: object) -> str:
    """Ids are stored, so what goes into one must never change."""
    text = unicodedata.normalize("NFKC", to_json(parts).decode())
    return hashlib.sha256(text.encode()).hexdigest()[:16]

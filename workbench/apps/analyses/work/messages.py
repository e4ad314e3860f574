"""What the worker and an analysis's process say to each other. Both are ours, so it is pickled."""

from datetime import datetime
from typing import Any

import msgspec


class Order(msgspec.Struct, frozen=True):
    kind: str
    name: str
    files: dict[str, bytes]  # sent ahead in batches, and filled in on arrival
    evidence: frozenset[str]
    environment: str
    now: datetime
    seed: int | None
    examples: int | None
    plugins: str  # the worker's mark: a new process finds what was installed since


class Step(msgspec.Struct, frozen=True):
    done: int
    total: int
    doing: str


class Channel(msgspec.Struct, frozen=True):
    """An open conversation. It stays in the worker."""

    number: int


class AnalysisRequest(msgspec.Struct, frozen=True):
    """Use a member of an automation's world, or of a channel."""

    number: int
    target: str | Channel
    member: str
    args: tuple[Any, ...]
    options: dict[str, Any]


class Reply(msgspec.Struct, frozen=True):
    number: int
    value: Any = None
    error: Exception | None = None


class Ended(msgspec.Struct, frozen=True):
    packed_report: str = ""
    refusal: str = ""
    traceback: str = ""


def never_enough(heard: object) -> bool:
    return False

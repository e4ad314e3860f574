"""Keeps what has been read. A conversation that is already here adds nothing."""

from collections.abc import Iterable

import msgspec
from django.db import transaction

from workbench.apps.accounts.models import User
from workbench.apps.projects.locking import lock
from workbench.apps.projects.models import Project
from workbench.apps.transcripts.models import Body, Entry
from workbench.core.assistants.transcripts import Transcript, TranscriptReading
from workbench.core.model.problems import Problem

# Saves and runs wait for the same lock, so it is held for only so many at a time.
_AT_ONCE = 200


class Imported(msgspec.Struct, frozen=True):
    """`extended` were here already, and have gone on since. `known` were here as they are."""

    added: int
    extended: int
    known: int
    problems: tuple[Problem, ...]


def store(project: Project, user: User, reading: TranscriptReading) -> Imported:
    added = extended = 0
    for start in range(0, len(reading.transcripts), _AT_ONCE):
        some = reading.transcripts[start : start + _AT_ONCE]
        new, longer = _write(project, [_body(project, user, each) for each in some])
        added, extended = added + new, extended + longer
    known = len(reading.transcripts) - added - extended + reading.duplicates
    return Imported(added, extended, known, reading.problems)


def fenced(names: Iterable[str]) -> str:
    """So that a search for one name cannot match a part of another."""
    return "\n".join(["", *(" ".join(name.splitlines()) for name in names), ""])


def words_of(transcript: Transcript) -> str:
    """What a search looks in."""
    said = (text for turn in transcript.turns for text in (turn.message, *turn.replies))
    return "\n".join([transcript.conversation_id, *said]).casefold()


@transaction.atomic
def _write(project: Project, bodies: list[Body]) -> tuple[int, int]:
    lock(project)
    stored = Entry.objects.filter(project=project, key__in=[body.entry.key for body in bodies])
    lengths = dict(stored.values_list("key", "length"))
    fresh = [body for body in bodies if body.entry.length > lengths.get(body.entry.key, -1)]
    outgrown = [body.entry.key for body in fresh if body.entry.key in lengths]
    stored.filter(key__in=outgrown).delete()
    Entry.objects.bulk_create(body.entry for body in fresh)
    Body.objects.bulk_create(fresh)
    return len(fresh) - len(outgrown), len(outgrown)


def _body(project: Project, user: User, transcript: Transcript) -> Body:
    entry = Entry(
        project=project,
        key=transcript.id,
        started_at=transcript.started_at,
        outcome=transcript.outcome.value,
        went_wrong=transcript.went_wrong,
        bot=transcript.bot,
        topics=fenced(transcript.topics),
        tools=fenced(transcript.tools),
        length=len(transcript.activities),
        heading=transcript.heading(),
        imported_by=user,
    )
    return Body(
        entry=entry,
        words=words_of(transcript),
        transcript=msgspec.structs.replace(transcript, activities=[]),
        activities=transcript.activities,
    )

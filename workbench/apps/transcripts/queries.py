from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from uuid import UUID

import msgspec
from django.db.models import F, QuerySet

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Forbidden, Invalid, NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require, rights_in, unseen
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import as_id, get_automation, open_draft
from workbench.apps.transcripts.models import Entry, Pull
from workbench.apps.transcripts.storing import fenced, words_of
from workbench.core.assistants.transcripts import (
    Heading,
    Outcome,
    Stage,
    Suggestions,
    Summary,
    Transcript,
    conceal,
    concealed,
    suggest_cases,
    summarize,
)
from workbench.core.connections import Role, plays
from workbench.core.language.codec import unpack
from workbench.core.language.values import Value
from workbench.core.model.definitions import Assistant
from workbench.infra.fields import storable


class Filter(msgspec.Struct, frozen=True):
    """Which of a project's transcripts are meant."""

    outcome: Outcome | None = None
    went_wrong: bool | None = None
    topic: str = ""
    tool: str = ""
    bot: str = ""
    search: str = ""
    since: datetime | None = None
    before: datetime | None = None

    def narrow(self, entries: QuerySet[Entry]) -> QuerySet[Entry]:
        conditions = {
            "outcome": self.outcome and self.outcome.value,
            "went_wrong": self.went_wrong,
            "topics__contains": self.topic and storable(fenced([self.topic])),
            "tools__contains": self.tool and storable(fenced([self.tool])),
            "bot": self.bot,
            "body__words__contains": storable(self.search.strip().casefold()),
            "started_at__gte": self.since,
            "started_at__lt": self.before,
        }
        return entries.filter(**{k: v for k, v in conditions.items() if v not in (None, "")})


EVERY = Filter()


def read_filter(query: Mapping[str, str]) -> Filter:
    """From a query string, in which an empty value is no filter."""
    outcome, wrong = query.get("outcome", ""), query.get("wentWrong", "")
    if outcome and outcome not in set(Outcome):
        raise Invalid(f"outcome must be one of: {', '.join(Outcome)}.")
    if wrong not in ("", "true", "false"):
        raise Invalid("wentWrong must be true or false.")
    return Filter(
        outcome=Outcome(outcome) if outcome else None,
        went_wrong=wrong == "true" if wrong else None,
        topic=query.get("topic", ""),
        tool=query.get("tool", ""),
        bot=query.get("bot", ""),
        search=query.get("search", ""),
        since=read_moment(query.get("since", ""), "since"),
        before=read_moment(query.get("before", ""), "before"),
    )


def read_moment(text: str, name: str) -> datetime | None:
    """A date or a time, in UTC unless it says otherwise."""
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise Invalid(f"{name} must be like 2026-03-01 or 2026-03-01T09:30:00Z.") from None


def require_editor_in_person(actor: Actor, project: Project) -> None:
    """Transcripts pass for what really happened, so an AI may neither add nor remove one."""
    require(actor, project, Right.EDIT)
    if actor.is_ai:
        raise Forbidden(
            "An AI may read transcripts, but not import, pull or delete them. "
            "Ask a person to do that on the Transcripts page."
        )


def sees_raw(actor: Actor, project: Project) -> bool:
    """Editors and owners do. What an AI reads goes to its model's maker, so it never does."""
    return not actor.is_ai and Right.EDIT in rights_in(actor, project)


def list_transcripts(actor: Actor, project: Project, chosen: Filter = EVERY) -> QuerySet[Entry]:
    """Newest first. Those that do not say when they took place come last."""
    require(actor, project, Right.READ)
    entries = chosen.narrow(Entry.objects.filter(project=project))
    if (sought := storable(chosen.search.strip().casefold())) and not sees_raw(actor, project):
        # Or a search would tell what is behind a mask, one digit at a time.
        unseen_only = [
            pk
            for pk, packed in entries.values_list("pk", "body__packed").iterator()
            if sought not in storable(words_of(concealed(unpack(packed, Transcript))))
        ]
        entries = entries.exclude(pk__in=unseen_only)
    return entries.order_by(F("started_at").desc(nulls_last=True), "key")


def headings_of(actor: Actor, project: Project, entries: Iterable[Entry]) -> list[Heading]:
    headings = [entry.heading for entry in entries]
    if sees_raw(actor, project):
        return headings
    return [
        msgspec.structs.replace(
            each, question=conceal(each.question), outcome_reason=conceal(each.outcome_reason)
        )
        for each in headings
    ]


def get_entry(actor: Actor, project: Project, transcript_id: str) -> Entry:
    entry = list_transcripts(actor, project).filter(key=storable(transcript_id)).first()
    if entry is None:
        raise NotFound(f"{project.name} has no transcript with that id. It may have been deleted.")
    return entry


def get_transcript(actor: Actor, project: Project, transcript_id: str) -> Transcript:
    body = get_entry(actor, project, transcript_id).body
    activities = unpack(body.packed_activities, list[Value])
    whole = msgspec.structs.replace(unpack(body.packed, Transcript), activities=activities)
    return whole if sees_raw(actor, project) else concealed(whole)


def transcript_for_case(actor: Actor, project: Project, transcript_id: str) -> Transcript:
    """Never to be shown. A case puts stand-ins of its own where a reader gets a mask."""
    return unpack(get_entry(actor, project, transcript_id).body.packed, Transcript)


def summarize_transcripts(actor: Actor, project: Project, chosen: Filter = EVERY) -> Summary:
    return summarize(_oldest_first(actor, project, chosen))


def suggested_tests(
    actor: Actor, project: Project, chosen: Filter = EVERY, assistant: str | None = None
) -> Suggestions:
    """Cases from the conversations that went wrong. Nothing is stored, and nothing runs.

    For an `assistant`, they have mocks of its tools.
    """
    stage = None
    if assistant:
        name = get_automation(actor, project, assistant).name
        definitions = open_draft(actor, project).definitions
        defined = definitions.automations.get(name)
        # A draft with problems can still be looked at, though nothing can be saved to it.
        if isinstance(defined, Assistant) and definitions.automations.keys() >= {*defined.tools}:
            stage = Stage(definitions, defined)
    return suggest_cases(_oldest_first(actor, project, chosen), stage)


def list_bots(actor: Actor, project: Project) -> list[str]:
    named = list_transcripts(actor, project).exclude(bot="").order_by("bot")
    return list(named.values_list("bot", flat=True).distinct())


def list_sources(actor: Actor, project: Project) -> list[tuple[str, str]]:
    """Each connection that can be pulled from, and the first environment to have it so."""
    definitions = open_draft(actor, project).definitions
    found: list[tuple[str, str]] = []
    seen = []
    for name, environment in definitions.environments.items():
        for key, connection in {**definitions.connections, **environment.connections}.items():
            if plays(connection.type, Role.TRANSCRIPTS) and (key, connection) not in seen:
                seen.append((key, connection))
                found.append((key, name))
    return found


def list_pulls(actor: Actor, project: Project) -> QuerySet[Pull]:
    require(actor, project, Right.READ)
    return Pull.objects.filter(project=project).order_by("-created_at")


def get_pull(actor: Actor, project: Project, pull_id: UUID | str) -> Pull:
    pull = list_pulls(actor, project).filter(pk=as_id(pull_id)).first()
    if pull is None:
        raise unseen("pull")
    return pull


def _oldest_first(actor: Actor, project: Project, chosen: Filter) -> Iterator[Transcript]:
    entries = list_transcripts(actor, project, chosen).reverse()
    return (unpack(text, Transcript) for text in entries.values_list("body__packed", flat=True))

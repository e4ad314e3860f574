"""What each tab of the Transcripts page shows."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from django.core.paginator import Paginator

from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import list_automations
from workbench.apps.transcripts import queries
from workbench.apps.transcripts.filters import Filter
from workbench.apps.transcripts.services.save_tests import SUITE, case_ids_of
from workbench.core.assistants.transcripts import Outcome, Tally, cases_yaml
from workbench.core.model.definitions import Kind

PAGE_SIZE = 50


class Look(msgspec.Struct, frozen=True):
    icon: str
    tone: str


LOOKS = {
    Outcome.RESOLVED: Look("circle-check", "good"),
    Outcome.ESCALATED: Look("users", "warn"),
    Outcome.ABANDONED: Look("log-out", "quiet"),
    Outcome.UNRESOLVED: Look("circle-x", "bad"),
}


class Bar(msgspec.Struct, frozen=True):
    """Its length is its share of all sessions, so that every chart has the same scale."""

    name: str
    count: int
    share: str
    length: str
    look: Look | None = None


def _summary(
    actor: Actor, project: Project, chosen: Filter, query: Mapping[str, str]
) -> dict[str, Any]:
    summary = queries.summarize_transcripts(actor, project, chosen)
    sessions = summary.sessions or 1

    def bar(name: str, count: int, look: Look | None = None) -> Bar:
        return Bar(name, count, _share(count / sessions), f"{count / sessions:.2%}", look)

    def bars(tallies: Iterable[Tally]) -> list[Bar]:
        return [bar(each.name, each.count) for each in tallies]

    return {
        "summary": summary,
        "resolved": _share(summary.outcomes[Outcome.RESOLVED] / sessions),
        "escalated": _share(summary.outcomes[Outcome.ESCALATED] / sessions),
        "outcomes": [bar(name.value, summary.outcomes[name], look) for name, look in LOOKS.items()],
        "topics": bars(summary.top_topics),
        "tools": bars(summary.top_tools),
    }


def _conversations(
    actor: Actor, project: Project, chosen: Filter, query: Mapping[str, str]
) -> dict[str, Any]:
    found = queries.list_transcripts(actor, project, chosen)
    page = Paginator(found, PAGE_SIZE).get_page(query.get("page"))
    headings = queries.headings_of(actor, project, page)
    return {
        "page": page,
        "rows": [(heading, LOOKS[heading.outcome]) for heading in headings],
        "outcomes": [outcome.value for outcome in Outcome],
    }


def _tests(
    actor: Actor, project: Project, chosen: Filter, query: Mapping[str, str]
) -> dict[str, Any]:
    assistants = {a.name: a for a in list_automations(actor, project) if a.kind == Kind.ASSISTANT}
    assistant = assistants.get(query.get("assistant", ""), next(iter(assistants.values()), None))
    saved = case_ids_of(assistant) if assistant else set()
    found = queries.suggested_tests(actor, project, chosen)
    page = Paginator(found.cases, PAGE_SIZE).get_page(query.get("page"))
    return {
        "assistants": list(assistants),
        "assistant": assistant,
        "suite": SUITE,
        "page": page,
        "cases": [(case, cases_yaml([case]), case.case_id in saved) for case in page],
        "unsaved": [case.case_id for case in page if case.case_id not in saved],
        "left_out": found.left_out,
    }


def _share(part: float) -> str:
    """Rounding never says none or all when it is not so."""
    if 0 < part < 0.01:
        return "<1%"
    return ">99%" if 0.99 < part < 1 else f"{part:.0%}"


TABS = {"summary": _summary, "conversations": _conversations, "tests": _tests}

"""The Transcripts page: the summary, the conversations, and tests from those that went wrong.

Its buttons upload, pull and delete conversations, and save those tests.
"""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

import msgspec
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.executions.services.copy_case import copy_case
from workbench.apps.projects.access import rights_in
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import list_automations
from workbench.apps.transcripts import queries
from workbench.apps.transcripts.queries import Filter, read_filter, read_moment
from workbench.apps.transcripts.services.delete_transcript import delete_transcript
from workbench.apps.transcripts.services.import_transcripts import import_transcripts
from workbench.apps.transcripts.services.pull_transcripts import pull_transcripts
from workbench.apps.transcripts.services.save_tests import SUITE, case_ids_of, save_tests
from workbench.apps.transcripts.storing import Imported
from workbench.core.assistants.transcripts import (
    MAX_TRANSCRIPT_BYTES,
    Outcome,
    TranscriptTally,
    cases_yaml,
)
from workbench.core.language.wording import count
from workbench.core.model.definitions import Kind
from workbench.web.access import actor_of, in_project
from workbench.web.answers import go_to
from workbench.web.history.erasing import go_on_from

PAGE_SIZE = 50
_FIRST_PULL = timedelta(days=30)
_NEWS = timedelta(hours=1)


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

    def bars(tallies: Iterable[TranscriptTally]) -> list[Bar]:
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


def _assistants(actor: Actor, project: Project) -> dict[str, Automation]:
    return {a.name: a for a in list_automations(actor, project) if a.kind == Kind.ASSISTANT}


def _tests(
    actor: Actor, project: Project, chosen: Filter, query: Mapping[str, str]
) -> dict[str, Any]:
    assistants = _assistants(actor, project)
    assistant = assistants.get(query.get("assistant", ""), next(iter(assistants.values()), None))
    saved = case_ids_of(assistant) if assistant else set()
    found = queries.suggested_tests(actor, project, chosen, assistant.name if assistant else None)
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


@in_project
@require_GET
def transcripts(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    return _draw(request, project)


@in_project
@require_GET
def conversation(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    found = queries.get_transcript(actor, project, request.GET.get("id", ""))
    context = {
        "project": project,
        "transcript": found,
        "assistants": list(_assistants(actor, project)),
        "look": LOOKS[found.outcome],
        "can_edit": Right.EDIT in rights_in(actor, project),
    }
    return render(request, "transcripts/conversation.html", context)


@in_project
@require_POST
def upload(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    # One byte over the limit is enough for the reader to refuse the file by name.
    files = (
        (each.name or "", each.read(MAX_TRANSCRIPT_BYTES + 1))
        for each in request.FILES.getlist("files")
    )
    imported = import_transcripts(actor, project, files)
    if imported.problems:
        return _draw(request, project, imported)
    messages.success(request, _counted(imported.added, imported.extended, imported.known))
    return go_to(request, _address(project))


@in_project
@require_POST
def pull(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    environment, _, connection = request.POST.get("source", "").partition("/")
    since = read_moment(request.POST.get("since", ""), "Since")
    pull_transcripts(actor, project, connection, since, environment)
    return go_to(request, _address(project))


@in_project
@require_POST
def save(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    """Some suggested cases, or the one conversation that `id` names."""
    assistant, wanted = request.POST.get("assistant", ""), request.POST.getlist("case")
    if key := request.POST.get("id"):
        return _save_one(request, actor, project, key, assistant)
    saved = save_tests(actor, project, assistant, wanted, read_filter(request.GET.dict())).saved
    said = f"Saved {count(len(saved), 'test')} to {assistant}"
    messages.success(request, said if saved else f"{assistant} has that already")
    query = request.GET.dict() | {"tab": "tests", "assistant": assistant}
    place = "" if wanted[1:] else f"#case-{wanted[0]}"
    return go_to(request, f"{_address(project)}?{urlencode(query)}{place}")


def _save_one(
    request: HttpRequest, actor: Actor, project: Project, key: str, assistant: str
) -> HttpResponse:
    copy = copy_case(actor, project, key, SUITE, assistant=assistant)
    case = copy.copied.case
    messages.success(request, f"Saved {case.case_id} in {copy.path}")
    for note in (case.metadata or {}).get("notes", ()):
        messages.warning(request, note)
    address = reverse("workbench", args=[project.name, case.automation])
    return go_to(request, f"{address}?{urlencode({'tab': 'tests', 'case': case.case_id})}")


@in_project
@require_POST
def delete(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    erasure = delete_transcript(actor, project, request.POST.get("id", ""))
    return go_on_from(request, erasure, f"{_address(project)}?tab=conversations")


def _draw(request: HttpRequest, project: Project, imported: Imported | None = None) -> HttpResponse:
    actor, query = actor_of(request), request.GET.dict()
    rights, now = rights_in(actor, project), timezone.now()
    tab = query["tab"] if query.get("tab") in TABS else "summary"
    chosen = read_filter(query)
    last = queries.list_pulls(actor, project).first()
    context: dict[str, Any] = {
        "project": project,
        "here": _address(project),
        "tab": tab,
        "chosen": chosen,
        "total": queries.list_transcripts(actor, project).count(),
        "bots": queries.list_bots(actor, project),
        "sources": queries.list_sources(actor, project),
        "first_day": (now - _FIRST_PULL).date().isoformat(),
        "can_edit": Right.EDIT in rights,
        "is_owner": Right.ADMINISTER in rights,
        "imported": imported,
        "pull": last if last and now - (last.finished_at or now) < _NEWS else None,
    }
    if news := imported or last:
        context["counted"] = _counted(news.added, news.extended, news.known)
    if context["total"]:
        context |= TABS[tab](actor, project, chosen, query)
    return render(request, "transcripts/page.html", context, status=422 if imported else 200)


def _counted(added: int, extended: int, known: int) -> str:
    parts = [f"{count(added, 'conversation')} added"]
    parts += [f"{extended:,} extended"] * bool(extended)
    parts += [f"{known:,} already here"] * bool(known)
    return ", ".join(parts)


def _address(project: Project) -> str:
    return reverse("transcripts", args=[project.name])

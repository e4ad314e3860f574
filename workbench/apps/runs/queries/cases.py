"""The draft's cases, each with what its latest run said of it."""

from collections.abc import Iterable
from typing import Any

import msgspec
from django.db import connection
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, UUIDField, Value
from django.db.models.functions import Coalesce

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.models import Automation, Case, Project
from workbench.apps.runs.models import Result
from workbench.infra.fields import storable

NOT_RUN = "not-run"
# `_latest`, written out: every workbench page needs it, and it is slow to build.
_VERDICTS = """
    SELECT listed.id, result.verdict, result.replayed, target.content_hash, target.connections_hash
    FROM projects_case listed
    JOIN runs_result result ON result.id = (
        SELECT own.id FROM runs_result own JOIN runs_testrun run ON run.id = own.run_id
        WHERE own.automation_id = listed.automation_id AND own.case_id = listed.case_id
            AND run."release" IS NULL AND NOT run.is_comparison
        ORDER BY own.target_id DESC LIMIT 1
    )
    JOIN runs_target target ON target.id = result.target_id
    WHERE listed.id IN ({})
"""


def find_cases(
    actor: Actor, automation: Automation, suite: str = "", tag: str = ""
) -> QuerySet[Case]:
    """In file order, without verdicts. It is quick to count and to page: see `with_verdicts`."""
    require(actor, automation.project, Right.READ, automation)
    cases = automation.cases.order_by("position")
    if suite:
        cases = cases.filter(suite=suite)
    if tag:
        cases = cases.filter(packed_tags__contains=msgspec.json.encode(storable(tag)).decode())
    return cases


def find_in_project(
    actor: Actor, project: Project, search: str = "", verdicts: Iterable[str] = ()
) -> QuerySet[Case]:
    require(actor, project, Right.READ)
    cases = Case.objects.filter(automation__project=project).prefetch_related("automation")
    return _narrowed(cases.order_by("automation__name", "position"), search, verdicts)


def with_verdicts(few: QuerySet[Case]) -> list[Case]:
    """A page of found cases, each with the `verdict` and `stale` that `list_cases` would give."""
    cases: list[Any] = list(few)
    if not cases:
        return []
    with connection.cursor() as cursor:
        cursor.execute(_VERDICTS.format(", ".join(["%s"] * len(cases))), [c.pk for c in cases])
        found = {pk: row for pk, *row in cursor.fetchall()}
    for case in cases:
        case.verdict, case.replayed, *hashes = found.get(case.pk, (None, False))
        now = [case.automation.content_hash, case.automation.connections_hash]
        case.stale = bool(hashes) and hashes != now
    return cases


def list_cases(actor: Actor, automation: Automation) -> QuerySet[Case]:
    """Its cases in file order. Each has `verdict`, `run_id`, `result_position` and `stale`."""
    return _judged(find_cases(actor, automation))


def search_cases(actor: Actor, project: Project, search: str = "") -> QuerySet[Case]:
    return _judged(find_in_project(actor, project, search).select_related("automation"))


def case_named(actor: Actor, automation: Automation, case_id: str) -> QuerySet[Case]:
    """One or none. Asked to order them, SQLite would walk every case to save a sort."""
    return find_cases(actor, automation).filter(case_id=case_id).order_by()


def latest_result(actor: Actor, automation: Automation, case_id: str) -> Result | None:
    require(actor, automation.project, Right.READ, automation)
    results = _of_drafts().filter(automation=automation, case_id=case_id)
    return results.select_related("run", "target").order_by("-target_id").first()


def _of_drafts() -> QuerySet[Result]:
    """A run of a release says nothing of the draft, and nor does a comparison."""
    return Result.objects.filter(run__release=None, run__is_comparison=False)


def _latest() -> QuerySet[Result]:
    """Targets are numbered as runs start, so a slow old run never hides a newer one."""
    results = _of_drafts().filter(automation=OuterRef("automation"), case_id=OuterRef("case_id"))
    return results.order_by("-target_id")[:1]


def _narrowed(cases: QuerySet[Case], search: str, verdicts: Iterable[str]) -> QuerySet[Case]:
    if text := storable(search.strip()):
        cases = cases.filter(
            Q(case_id__icontains=text)
            | Q(suite__icontains=text)
            | Q(description__icontains=text)
            | Q(packed_tags__icontains=text)
        )
    if not (wanted := {storable(str(verdict)) for verdict in verdicts}):
        return cases
    verdict = Coalesce(Subquery(_latest().values("verdict")), Value(NOT_RUN))
    return cases.alias(latest_verdict=verdict).filter(latest_verdict__in=wanted)


def _judged(cases: QuerySet[Case]) -> QuerySet[Case]:
    latest = _latest()
    judged: QuerySet[Case] = cases.annotate(
        verdict=Subquery(latest.values("verdict")),
        run_id=Subquery(latest.values("run_id"), output_field=UUIDField()),
        result_position=Subquery(latest.values("position")),
        judged_hash=Subquery(latest.values("target__content_hash")),
        judged_on=Subquery(latest.values("target__connections_hash")),
        stale=Q(Exists(latest))
        & ~Q(
            judged_hash=F("automation__content_hash"), judged_on=F("automation__connections_hash")
        ),
    )
    return judged

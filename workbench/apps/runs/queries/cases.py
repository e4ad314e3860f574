"""The draft's cases, each with what its latest run said of it."""

from collections.abc import Iterable

import msgspec
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, UUIDField

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.fields import storable
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.models import Automation, Case, Project
from workbench.apps.runs.models import Result

NOT_RUN = "not-run"


def list_cases(
    actor: Actor,
    automation: Automation,
    search: str = "",
    verdicts: Iterable[str] = (),
    suite: str = "",
    tag: str = "",
) -> QuerySet[Case]:
    """In file order. Each has `verdict`, `run_id`, `result_position` and `stale`."""
    require(actor, automation.project, Right.READ, automation)
    cases = automation.cases.order_by("position")
    if suite:
        cases = cases.filter(suite=suite)
    if tag:
        cases = cases.filter(packed_tags__contains=msgspec.json.encode(storable(tag)).decode())
    return _judged(cases, search, verdicts)


def search_cases(
    actor: Actor, project: Project, search: str = "", verdicts: Iterable[str] = ()
) -> QuerySet[Case]:
    require(actor, project, Right.READ)
    cases = Case.objects.filter(automation__project=project).select_related("automation")
    return _judged(cases.order_by("automation__name", "position"), search, verdicts)


def latest_result(actor: Actor, automation: Automation, case_id: str) -> Result | None:
    require(actor, automation.project, Right.READ, automation)
    results = _of_drafts().filter(automation=automation, case_id=case_id)
    return results.select_related("run", "target").order_by("-target_id").first()


def _of_drafts() -> QuerySet[Result]:
    """A run of a release says nothing of the draft."""
    return Result.objects.filter(run__release=None)


def _judged(cases: QuerySet[Case], search: str, verdicts: Iterable[str]) -> QuerySet[Case]:
    if text := storable(search.strip()):
        cases = cases.filter(
            Q(case_id__icontains=text)
            | Q(suite__icontains=text)
            | Q(description__icontains=text)
            | Q(packed_tags__icontains=text)
        )
    # Targets are numbered as runs start, so a slow old run never hides a newer one.
    results = _of_drafts().filter(automation=OuterRef("automation"), case_id=OuterRef("case_id"))
    latest = results.order_by("-target_id")[:1]
    judged = cases.annotate(
        verdict=Subquery(latest.values("verdict")),
        run_id=Subquery(latest.values("run_id"), output_field=UUIDField()),
        result_position=Subquery(latest.values("position")),
        judged_hash=Subquery(latest.values("target__content_hash")),
        judged_on=Subquery(latest.values("target__connections_hash")),
        stale=Q(Exists(results))
        & ~Q(
            judged_hash=F("automation__content_hash"), judged_on=F("automation__connections_hash")
        ),
    )
    if not (wanted := {storable(str(verdict)) for verdict in verdicts}):
        return judged
    unjudged = Q(verdict=None) if NOT_RUN in wanted else Q()
    return judged.filter(Q(verdict__in=wanted) | unjudged)

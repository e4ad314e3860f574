"""Learning from what really happened: Impact, and a case copied from it."""

from datetime import datetime
from typing import Any

from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of, link_to
from workbench.api.openapi import operation
from workbench.api.wire import Shape, body_of, whole_number
from workbench.apps.executions.impact import MOST, RECENT, Replay, impact
from workbench.apps.executions.references import Source
from workbench.apps.executions.services.copy_case import copy_case
from workbench.apps.projects.queries import get_automation_by_id, get_project
from workbench.core.formats.writing import case_document, dump_yaml
from workbench.core.testing.impact import Ending

_LAST_REVISION = 2**31 - 1


class ImpactCounts(Shape, frozen=True):
    replayed: int
    same: int
    different: int
    cannot_tell: int


class ImpactOnOne(Shape, frozen=True):
    id: str
    url: str
    environment: str
    release: int
    created_at: datetime
    ending: Ending
    reason: str | None
    changes: list[dict[str, Any]]


class ImpactReport(Shape, frozen=True):
    """`total` counts every execution, and `executions` has the latest of them."""

    revision: int
    total: int
    counts: ImpactCounts
    executions: list[ImpactOnOne]


class CopyRequest(Shape, frozen=True):
    """`automation` names the assistant that a transcript's case is for."""

    reference: str
    suite: str = "saved"
    case_id: str | None = None
    automation: str | None = None
    dry_run: bool = False


class CopiedCase(Shape, frozen=True):
    source: Source
    project: str
    automation: str
    case_id: str
    path: str
    revision: int | None
    case: dict[str, Any]
    yaml: str


class ImpactView(APIView):
    @operation(
        "getImpact",
        ImpactReport,
        parameters=[
            OpenApiParameter("revision", int, description="By default, the draft."),
            OpenApiParameter("environment", str),
            OpenApiParameter("limit", int, description=f"{RECENT} by default, {MOST} at most."),
        ],
    )
    def get(self, request: Request, id: str) -> Response:
        """Replay the latest live executions against the draft. Nothing real is called."""
        actor, query = actor_of(request), request.query_params
        automation = get_automation_by_id(actor, id)
        given = query.get("revision")
        revision = None if given is None else whole_number(given, "revision", 1, _LAST_REVISION)
        limit = whole_number(query.get("limit", str(RECENT)), "limit", 1, MOST)
        found = impact(actor, automation, revision, query.get("environment"), limit)
        counts = ImpactCounts(
            replayed=len(found.replays),
            same=len(found.ending(Ending.SAME)),
            different=len(found.ending(Ending.DIFFERENT)),
            cannot_tell=len(found.ending(Ending.CANNOT_TELL)),
        )
        executions = [_on_one(request, each) for each in found.replays]
        return Response(ImpactReport(found.revision, found.total, counts, executions))


class CopiesView(APIView):
    @operation("copyCase", CopiedCase, body=CopyRequest, status=201)
    def post(self, request: Request, name: str) -> Response:
        """Add a case from an execution, a transcript or a chat. `dryRun` only gives it, as 200."""
        actor = actor_of(request)
        project, body = get_project(actor, name), body_of(request, CopyRequest)
        copy = copy_case(
            actor,
            project,
            body.reference,
            body.suite,
            case_id=body.case_id,
            assistant=body.automation,
            dry_run=body.dry_run,
        )
        case, document = copy.copied.case, case_document(copy.copied.case)
        answer = CopiedCase(
            source=copy.copied.source,
            project=project.name,
            automation=case.automation,
            case_id=case.case_id,
            path=copy.path,
            revision=copy.revision,
            case=document,
            yaml=dump_yaml(document),
        )
        return Response(answer, 200 if body.dry_run else 201)


def _on_one(request: Request, replay: Replay) -> ImpactOnOne:
    execution, replayed = replay.execution, replay.replayed
    return ImpactOnOne(
        id=str(execution.pk),
        url=link_to(request, execution.path),
        environment=execution.environment,
        release=execution.release.number,
        created_at=execution.created_at,
        ending=replayed.ending,
        reason=replayed.reason or None,
        changes=[{"path": c.path, "before": c.before, "after": c.after} for c in replayed.changes],
    )

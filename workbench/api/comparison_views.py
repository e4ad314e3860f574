"""One run against another."""

from uuid import UUID

from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of, link_to
from workbench.api.openapi import operation
from workbench.api.wire import Shape
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.runs.queries.comparison import Shift, compare_runs
from workbench.apps.runs.queries.runs import get_run
from workbench.core.model.results import Verdict


class CaseShift(Shape, frozen=True):
    """A verdict is null where that run has no such case. `message` is the later run's."""

    automation: str
    case_id: str
    before: Verdict | None
    after: Verdict | None
    message: str


class RunsCompared(Shape, frozen=True):
    """`before` is the run that started first. A flaky case flipped on the same content."""

    before: UUID
    after: UUID
    url: str
    newly_failing: list[CaseShift]
    fixed: list[CaseShift]
    flaky: list[CaseShift]
    still_failing: list[CaseShift]
    added: list[CaseShift]
    removed: list[CaseShift]


class ComparisonView(APIView):
    @operation("compareRuns", RunsCompared, parameters=[OpenApiParameter("with", required=True)])
    def get(self, request: Request, id: str) -> Response:
        """Compare with the run whose id is `with`; 409 while either is still going."""
        actor = actor_of(request)
        run = get_run(actor, id)
        if not (other := request.query_params.get("with")):
            raise Invalid("Name the other run: add ?with= and its id.")
        before, after = sorted((run, get_run(actor, other)), key=lambda each: each.created_at)
        # Half a run would show nothing newly failing.
        if before.is_active or after.is_active:
            message = "One of these runs is still going. Ask again when it is over."
            raise Conflict(message, code="still-running")
        found = compare_runs(actor, before, after)
        return Response(
            RunsCompared(
                before=before.pk,
                after=after.pk,
                url=link_to(request, f"{after.path}/compare?with={before.pk}"),
                newly_failing=_listed(found.newly_failing),
                fixed=_listed(found.fixed),
                flaky=_listed(found.flaky),
                still_failing=_listed(found.still_failing),
                added=_listed(found.added),
                removed=_listed(found.removed),
            )
        )


def _listed(shifts: tuple[Shift, ...]) -> list[CaseShift]:
    return [CaseShift(s.automation, s.case_id, s.before, s.after, s.message) for s in shifts]

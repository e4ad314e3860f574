"""Starting and reading a comparison of an assistant's variants."""

from datetime import datetime
from uuid import UUID

from msgspec.structs import asdict

from workbench.api.run_views import listed
from workbench.api.views import ApiView, operation
from workbench.api.wire import Wire
from workbench.apps.projects.models import Automation
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.queries.variants import rates_of
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.start_comparison import start_comparison
from workbench.core.model.results import RunStatus
from workbench.core.testing.rates import Difference, VariantRates


class NewComparison(Wire, frozen=True):
    """The filters and options of `casewright compare`. `base` runs whether or not it is among the
    `variants`. One string means a list of one."""

    variants: str | list[str] = []
    repeat: int = 1
    suites: str | list[str] = []
    cases: str | list[str] = []
    tags: str | list[str] = []
    path: str | None = None
    environment: str | None = None
    concurrency: int | None = None


class VariantsCompared(Wire, frozen=True, omit_defaults=True):
    """A comparison. `done` and `planned` count tries. `variants`, `differences`, `conclusion` and
    `notes` are there only when its status is `finished`.

    Its id is also that of a test run, through which it is cancelled or renewed, and its tries read.
    """

    id: UUID
    status: RunStatus
    url: str
    environment: str
    revision: int
    repeat: int
    done: int
    planned: int
    message: str
    identity_until: datetime | None = None
    variants: tuple[VariantRates, ...] | None = None
    differences: tuple[Difference, ...] | None = None
    conclusion: str | None = None
    notes: tuple[str, ...] | None = None

    @classmethod
    def of(cls, view: ApiView, run: TestRun) -> "VariantsCompared":
        rates = rates_of(view.actor, run)
        return cls(
            run.pk,
            RunStatus(run.status),
            view.link(run.path),
            run.environment,
            run.revision.number,
            run.request.repeat or 1,
            run.done,
            run.planned,
            run.message,
            run.identity_until,
            **(asdict(rates) if rates else {}),
        )


class ComparisonsView(ApiView):
    @operation("startComparison", status=202)
    def post(self, automation: Automation, body: NewComparison) -> VariantsCompared:
        """Try `base` and these variants on the same cases of the draft. No gate goes by it."""
        request = RunRequest(
            suites=listed(body.suites),
            cases=listed(body.cases),
            tags=listed(body.tags),
            environment=body.environment,
            repeat=body.repeat,
            path=body.path,
            concurrency=body.concurrency,
            variants=listed(body.variants),
        )
        run = start_comparison(self.actor, automation.project, automation, request)
        self.headers["Location"] = self.link(f"/api/v1/comparisons/{run.pk}")
        return VariantsCompared.of(self, run)


class VariantsComparedView(ApiView):
    @operation("getComparison")
    def get(self, run: TestRun) -> VariantsCompared:
        """How far it is and, once it has finished, each variant's rates."""
        return VariantsCompared.of(self, run)

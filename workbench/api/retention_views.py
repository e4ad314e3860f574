"""A project's retention periods."""

from msgspec import UNSET, UnsetType
from msgspec.structs import asdict, replace

from workbench.api.views import ApiView, operation
from workbench.api.wire import Wire
from workbench.apps.accounts.actor import Actor
from workbench.apps.operations.periods import Overdue, Periods, count_overdue, periods_of
from workbench.apps.operations.services.set_retention import set_retention
from workbench.apps.projects.models import Project


class RetentionChange(Wire, frozen=True):
    """Periods in days. Null is for ever, and one that is left out stays as it is. `dryRun` only
    counts what would go."""

    execution_days: int | UnsetType | None = UNSET
    transcript_days: int | UnsetType | None = UNSET
    dataset_days: int | UnsetType | None = UNSET
    dry_run: bool = False


class RetentionPeriods(Wire, frozen=True):
    """For how many days each kind is kept. `overdue` counts what is past that, and about to go."""

    execution_days: int | None
    transcript_days: int | None
    dataset_days: int | None
    overdue: Overdue

    @classmethod
    def of(cls, actor: Actor, project: Project, periods: Periods) -> "RetentionPeriods":
        return cls.copy_of(periods, overdue=count_overdue(actor, project, periods))


class RetentionView(ApiView):
    @operation("getRetention")
    def get(self, project: Project) -> RetentionPeriods:
        """How long executions, transcripts and datasets are kept. For owners."""
        return RetentionPeriods.of(self.actor, project, periods_of(self.actor, project))

    @operation("changeRetention")
    def patch(self, project: Project, body: RetentionChange) -> RetentionPeriods:
        """Set the periods. A worker starts at once to erase what is past them."""
        given = {name: days for name, days in asdict(body).items() if days is not UNSET}
        is_dry = given.pop("dry_run")
        periods = replace(periods_of(self.actor, project), **given)
        answer = RetentionPeriods.of(self.actor, project, periods)
        if not is_dry:
            set_retention(self.actor, project, periods)
        return answer

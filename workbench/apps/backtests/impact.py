"""Impact: a back-test of the latest live executions, made within a request and not stored."""

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.backtests.sources import as_decided
from workbench.apps.executions.models import Execution, Status
from workbench.apps.executions.queries import list_executions
from workbench.apps.projects.models import Automation
from workbench.apps.projects.named_as import NamedAsIn
from workbench.apps.projects.snapshots import Snapshot, snapshot_at
from workbench.apps.runs.runnable import require_sound
from workbench.core.backtest.comparing import Ending, Replayed, cannot_tell
from workbench.core.backtest.executions import Undecided
from workbench.core.backtest.recorded import replay_over

RECENT, MOST = 200, 1000


class Replay(msgspec.Struct, frozen=True):
    execution: Execution
    replayed: Replayed


class Impact(msgspec.Struct, frozen=True):
    """Real executions, replayed over a revision. `total` also counts the executions that are too
    old to be among the `replays`."""

    revision: int
    total: int
    replays: tuple[Replay, ...]

    def ending(self, ending: Ending) -> list[Replay]:
        return [each for each in self.replays if each.replayed.ending is ending]


def impact(
    actor: Actor,
    automation: Automation,
    revision: int | None = None,
    environment: str | None = None,
    limit: int = RECENT,
) -> Impact:
    """Newest first. A reviewer may ask too: a replay reaches nothing outside."""
    project = automation.project
    executions = list_executions(actor, project, automation, environment)
    executions = executions.exclude(status=Status.ERASED)
    draft = snapshot_at(project, revision)
    require_sound(draft, automation)
    recent = executions.prefetch_related("release__revision")[: min(limit, MOST)]
    name, named = automation.name_at(draft.number), NamedAsIn(project.pk, draft.number)
    replays = tuple(Replay(each, _replayed(draft, name, each, named)) for each in recent)
    return Impact(draft.number, executions.count(), replays)


def _replayed(draft: Snapshot, name: str, execution: Execution, named: NamedAsIn) -> Replayed:
    row = as_decided(0, execution, named)
    if isinstance(row, Undecided):
        return cannot_tell(row.cause)
    if name not in draft.definitions.rulesets:
        return cannot_tell(f"{name} is no longer a rule set.")
    return replay_over(draft.definitions, row.released, name, row.observed)

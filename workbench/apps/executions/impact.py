"""Impact: which recent real decisions a revision would end differently. Nothing is stored."""

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.executions.models import Execution, Status
from workbench.apps.executions.queries import list_executions
from workbench.apps.projects.models import Automation
from workbench.apps.projects.snapshots import Snapshot, snapshot_at, snapshot_of
from workbench.apps.runs.runnable import require_sound
from workbench.core.backtest.comparing import Ending, Replayed
from workbench.core.backtest.recorded import replay_over

RECENT, MOST = 200, 1000
DECIDED = (Status.COMPLETED, Status.FAILED)

_UNDECIDED = {
    Status.RUNNING: "It is still running",
    Status.WAITING: "It is waiting for a person",
    Status.STALLED: "It has stalled",
    Status.ERROR: "It stopped with an error",
    Status.INTERRUPTED: "It was interrupted",
    Status.CANCELLED: "It was cancelled",
    Status.TIMED_OUT: "Nobody answered it in time",
}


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
    draft = snapshot_at(project, revision)
    require_sound(draft, automation)
    recent = executions.prefetch_related("release__revision")[: min(limit, MOST)]
    replays = tuple(Replay(each, _replayed(draft, automation.name, each)) for each in recent)
    return Impact(draft.number, executions.count(), replays)


def undecided(execution: Execution) -> str | None:
    """Why the rules came to no end in it, if they did not."""
    return _UNDECIDED.get(Status(execution.status))


def _replayed(draft: Snapshot, name: str, execution: Execution) -> Replayed:
    if execution.status not in DECIDED or execution.observed is None:
        reason = f"{undecided(execution)}, so there is no decision to compare with."
        return Replayed(Ending.CANNOT_TELL, reason=reason)
    if name not in draft.definitions.rulesets:
        return Replayed(Ending.CANNOT_TELL, reason=f"{name} is no longer a rule set.")
    released = snapshot_of(execution.release.revision).definitions
    return replay_over(draft.definitions, released, name, execution.observed)

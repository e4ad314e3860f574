"""Executes a person's run of an action."""

from typing import Any

from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.runs.models import ActionRun
from workbench.apps.runs.outside import Starter, world_for
from workbench.apps.runs.queries.action_runs import has_its_secrets
from workbench.apps.runs.work.jobs import work_on
from workbench.core.actions.tiers import needs_rehearsal
from workbench.core.actions.trying import try_action
from workbench.core.language.codec import pack
from workbench.core.model.effects import CannotRun


def work_on_action(run_id: str) -> None:
    work_on(ActionRun, run_id, _execute)


def _execute(run: ActionRun) -> dict[str, Any]:
    revision, name = snapshot_of(run.revision), run.automation.name
    starter = Starter(run.started_by, by_ai=False)
    world = world_for(run.project, revision, name, run.environment, starter)
    if needs_rehearsal(revision.definitions.actions[name]) and not has_its_secrets(run):
        raise CannotRun("Nothing was run: a secret changed while this waited. Do another dry run.")
    observed = try_action(revision.definitions, name, run.inputs, world, run.dry)
    return {"packed_observation": pack(observed)}

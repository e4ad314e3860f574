"""Executes a person's run of an action."""

from typing import Any

from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.runs.inputs import opened
from workbench.apps.runs.models import ActionRun
from workbench.apps.runs.outside import Starter, world_for
from workbench.apps.runs.queries.action_runs import has_its_secrets
from workbench.apps.runs.work.jobs import work_on
from workbench.core.actions.acting import try_action
from workbench.core.actions.tiers import needs_rehearsal
from workbench.core.language.codec import from_json, pack
from workbench.core.model.effects import CannotRun
from workbench.core.testing.secret_inputs import Masker


def work_on_action(run_id: str) -> None:
    work_on(ActionRun, run_id, _execute)


def _execute(run: ActionRun) -> dict[str, Any]:
    if run.sealed_inputs:  # a run is never taken up twice
        ActionRun.objects.filter(pk=run.pk).update(sealed_inputs=None)
    revision, name = snapshot_of(run.revision), run.automation.name_at(run.revision.number)
    starter = Starter(run.started_by, by_ai=False)
    world = world_for(run.project, revision, name, run.environment, starter)
    if needs_rehearsal(revision.definitions.actions[name]) and not has_its_secrets(run):
        raise CannotRun("Nothing was run: a secret changed while this waited. Do another dry run.")
    masker, inputs = Masker(revision.definitions, name), run.inputs
    if run.sealed_inputs:
        inputs = from_json(opened(run.project_id, run.sealed_inputs))
        masker.input(inputs)
    try:
        observed = try_action(revision.definitions, name, inputs, world, run.dry)
    except CannotRun as refusal:
        raise CannotRun(masker.mask(str(refusal))) from None
    # Packed here, where a fault still ends the job with its cause.
    return {"observed": pack(masker.mask(observed))}

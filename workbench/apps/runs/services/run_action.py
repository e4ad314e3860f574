from collections.abc import Mapping
from typing import Any
from uuid import UUID

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.projects.locking import atomic_on_draft
from workbench.apps.projects.models import Automation
from workbench.apps.projects.services.accept_changes import accept_changes
from workbench.apps.projects.snapshots import Snapshot
from workbench.apps.projects.unaccepted import named, unaccepted_in
from workbench.apps.runs.held_tiers import with_held_tier
from workbench.apps.runs.inputs import inputs_text, masked_text, sealed_fields
from workbench.apps.runs.models import ActionRun
from workbench.apps.runs.queries.action_runs import is_rehearsed, rehearsal_of
from workbench.apps.runs.runnable import choose_environment, require_person, runnable_draft
from workbench.apps.runs.work.jobs import offer
from workbench.core.actions.tiers import dry_by_default, needs_rehearsal
from workbench.core.model.definitions import Action
from workbench.core.testing.secret_inputs import Masker


@atomic_on_draft
def run_action(
    actor: Actor,
    automation: Automation,
    inputs: Mapping[str, Any],
    dry: bool | None = None,
    environment: str | None = None,
    typed_name: str = "",
    accept: Mapping[str, str] | None = None,
    suggestion_id: UUID | None = None,
) -> ActionRun:
    """Queue one run of an action. `accept` is the diff that was shown: each path and its digest."""
    project = automation.project
    require_person(actor, automation)
    draft = runnable_draft(actor, automation)
    # Before the diff is accepted, so that the run which accepts a lower tier keeps to the higher.
    action = with_held_tier(project, draft, _runnable_action(draft, automation))
    environment = choose_environment(draft.definitions, environment)
    masker, given = Masker(draft.definitions, action.name), inputs_text(inputs)
    inputs_json, sealed = masked_text(masker, given), sealed_fields(project, masker, given)
    if accept:
        accept_changes(actor, project, accept)
    if changes := unaccepted_in(project, draft, action.name):
        raise Conflict(
            f"An AI changed {named(changes)}. Read the diff in the workbench and accept it first.",
            code="unaccepted",
        )
    dry = dry_by_default(action) if dry is None else dry
    if needs_rehearsal(action) and not dry:
        if not is_rehearsed(actor, automation, inputs, environment):
            raise Conflict(
                f"{action.name} cannot be undone. Do a dry run with these inputs first.",
                code="needs-dry-run",
            )
        if typed_name.strip() != action.name:
            raise Invalid(
                f"{action.name} cannot be undone. Type its name to run it for real.",
                code="name-not-typed",
            )
    run = ActionRun.objects.create(
        project=project,
        automation=automation,
        revision=project.revisions.get(number=draft.number),
        started_by=actor.user,
        environment=environment,
        inputs_json=inputs_json,
        dry=dry,
        content_hash=Automation.objects.get(pk=automation.pk).content_hash,
        rehearsal=rehearsal_of(automation, inputs_json, environment),
        suggestion_id=suggestion_id,
        **sealed,
    )
    audit.record(actor, "action.dry-run" if dry else "action.run", str(run.pk), project.pk)
    offer(run)
    return run


def _runnable_action(draft: Snapshot, automation: Automation) -> Action:
    action = draft.definitions.actions.get(automation.name)
    if action is None:
        raise Invalid(f"{automation.name} is not an action. Use the sandbox.", code="not-runnable")
    if not action.is_runnable:
        raise Invalid(
            f"{action.name} is only declared. Give it a script or an http request to run it.",
            code="not-runnable",
        )
    return action

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.models import Automation
from workbench.apps.runs.inputs import inputs_text, masked_text
from workbench.apps.runs.models import ActionRun, JobStatus
from workbench.apps.runs.runnable import choose_environment, require_person, runnable_draft
from workbench.apps.runs.services.sandbox_run import draft_case, sandbox_run
from workbench.core.language.codec import from_json
from workbench.core.model.results import Verdict
from workbench.core.testing.secret_inputs import Masker, without_secret_inputs


def record_try(
    actor: Actor,
    automation: Automation,
    inputs: Mapping[str, Any],
    environment: str | None = None,
    suggestion_id: UUID | None = None,
) -> ActionRun:
    """Run a rule set once in the sandbox, and keep what happened for others to read."""
    require_person(actor, automation)
    project, inputs_json = automation.project, inputs_text(inputs)
    definitions = runnable_draft(actor, automation).definitions
    environment = choose_environment(definitions, environment)
    case = draft_case(actor, automation, {"input": {"context": from_json(inputs_json)}})
    content_hash = Automation.objects.get(pk=automation.pk).content_hash
    tried = sandbox_run(actor, automation, case, environment)
    result = without_secret_inputs(definitions, tried.result)
    observed, could_not_run = result.observed, result.verdict is Verdict.ERROR
    with transaction.atomic():
        run = ActionRun.objects.create(
            project=project,
            automation=automation,
            revision=project.revisions.get(number=tried.revision),
            started_by=actor.user,
            environment=environment,
            inputs_json=masked_text(Masker(definitions, automation.name), inputs_json),
            dry=False,
            content_hash=content_hash,
            suggestion_id=suggestion_id,
            status=(JobStatus.ERROR if could_not_run else JobStatus.FINISHED).value,
            message=result.message if could_not_run else "",
            observed=observed,
            finished_at=timezone.now(),
        )
        record_change(actor, project.pk, Topic.RUNS, "sandbox.run", str(run.pk), run.pk)
    return run

import time
from collections.abc import Mapping
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.executions.claims import Claim, fresh, has_lapsed
from workbench.apps.executions.driving import drive
from workbench.apps.executions.models import Execution, Status
from workbench.apps.executions.queries import require_execute
from workbench.apps.executions.services.resume_execution import go_on
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.models import Automation
from workbench.apps.projects.snapshots import newest_snapshot, snapshot_of
from workbench.apps.releases.models import Release
from workbench.apps.releases.promoting import require_same_plugins
from workbench.apps.releases.queries import released_in
from workbench.apps.runs.inputs import (
    in_key_order,
    inputs_text,
    is_digest_of,
    masked_text,
    sealed_fields,
)
from workbench.apps.runs.runnable import choose_environment
from workbench.core.model.problems import ProblemsError
from workbench.core.testing.secret_inputs import Masker
from workbench.infra.leases import TERM, deadline

# Longer than a claim lasts, so that one retry outwaits a process that has died.
PATIENCE_SECONDS = TERM.total_seconds() * 1.5
_LONGEST_KEY = 255


def execute(
    actor: Actor,
    automation: Automation,
    environment: str,
    context: Mapping[str, Any],
    idempotency_key: str = "",
) -> Execution:
    """Run what is released there, for real. Call it outside any transaction."""
    require_execute(actor, automation)
    key, text = idempotency_key, inputs_text(context)
    if len(key) > _LONGEST_KEY or not (key.isascii() and key.isprintable()):
        raise Invalid(f"An Idempotency-Key is at most {_LONGEST_KEY} printable ASCII characters.")
    same_key = automation.executions.filter(idempotency_key=key).exclude(idempotency_key="")
    if not key or not (earlier := same_key.first()):
        try:
            execution = _start(actor, automation, environment, text, key)
        except IntegrityError:
            if not (earlier := same_key.first()):
                raise
        else:
            return drive(actor, Claim(execution))
    if earlier.environment != environment or not _was_given(earlier, text):
        raise Conflict(
            "That Idempotency-Key was used with another environment or context, so nothing was "
            "done. Send the same body again, or use a new key.",
            code="idempotency-key-reused",
        )
    return _follow(actor, earlier)


def _was_given(execution: Execution, text: str) -> bool:
    if execution.sealed_digest:
        return is_digest_of(execution.project_id, execution.sealed_digest, text)
    return in_key_order(execution.input_text) == in_key_order(text)


def _start(
    actor: Actor, automation: Automation, environment: str, text: str, key: str
) -> Execution:
    release, now = _serving(automation, environment), timezone.now()
    masker = Masker(snapshot_of(release.revision).definitions, automation.name)
    masked, sealed = masked_text(masker, text), sealed_fields(automation.project, masker, text)
    with transaction.atomic():
        execution = Execution.objects.create(
            project=automation.project,
            automation=automation,
            release=release,
            environment=environment,
            started_by=actor.user,
            key=actor.key,
            idempotency_key=key,
            input_text=masked,
            as_of=now.replace(microsecond=0),
            due_at=deadline(),
            **sealed,
        )
        subject = f"{automation.name} in {environment}: {execution.pk}"
        record_change(actor, automation.project_id, Topic.EXECUTIONS, "execution.start", subject)
    return execution


def _serving(automation: Automation, environment: str) -> Release:
    name = automation.name
    if not environment:
        raise Invalid("Name the environment to execute in.")
    release = released_in(automation.project, environment)
    if release is None:
        choose_environment(newest_snapshot(automation.project).definitions, environment)
        raise Conflict(
            f"Nothing is released in {environment}. "
            f"Publish {name}, make a release and promote it there.",
            code="not-released",
        )
    definitions = snapshot_of(release.revision).definitions
    if name not in definitions.automations or name in release.left_out:
        raise Conflict(
            f"{environment} serves release {release.number}, which does not have {name}. "
            "Publish it, make a release and promote it there.",
            code="not-released",
        )
    if name not in definitions.rulesets:
        raise Invalid(f"{name} is not a rule set, and only a rule set is executed live.")
    choose_environment(definitions, environment)
    require_same_plugins(release, name)
    if problems := definitions.problems_of(name):
        raise ProblemsError(problems)
    return release


def _follow(actor: Actor, execution: Execution) -> Execution:
    """A retry waits for the process that is at work, and takes over only from a dead one."""
    give_up = time.monotonic() + PATIENCE_SECONDS
    while True:
        execution = fresh(execution)
        if execution.status == Status.STALLED or has_lapsed(execution):
            execution = go_on(actor, execution)
        if execution.status != Status.RUNNING or time.monotonic() >= give_up:
            return execution
        time.sleep(0.1)

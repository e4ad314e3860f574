import time
import uuid
from collections.abc import Mapping, Sequence
from copy import copy
from datetime import timedelta
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.executions.claims import Claim, fresh, has_lapsed, kept_alive
from workbench.apps.executions.driving import decide_at_once, drive
from workbench.apps.executions.inputs import Admitted, LiveInput, admit
from workbench.apps.executions.keys import stored_key
from workbench.apps.executions.models import Execution, Status
from workbench.apps.executions.queries import RELATED, require_execute
from workbench.apps.executions.services.resume_execution import go_on
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.models import Automation
from workbench.apps.projects.snapshots import newest_snapshot, snapshot_of
from workbench.apps.releases.models import Release
from workbench.apps.releases.promoting import require_same_plugins
from workbench.apps.releases.queries import released_in
from workbench.apps.runs.runnable import choose_environment
from workbench.core.model.problems import ProblemsError
from workbench.core.testing.secret_inputs import Masker
from workbench.infra.leases import TERM, deadline
from workbench.infra.prepared import insert_all

# Longer than a claim lasts, so that one retry outwaits a process that has died.
PATIENCE_SECONDS = TERM.total_seconds() * 1.5
_LONGEST_KEY = 255
_TICK = timedelta(microseconds=1)


def execute(
    actor: Actor,
    automation: Automation,
    environment: str,
    context: Mapping[str, Any],
    idempotency_key: str = "",
    reference: str | None = None,
) -> Execution:
    """Run what is released there, for real. Call it outside any transaction."""
    inputs = [LiveInput(context, reference)]
    [outcome] = execute_all(actor, automation, environment, inputs, idempotency_key)
    if isinstance(outcome, Invalid):
        raise outcome
    return outcome


def execute_all(
    actor: Actor,
    automation: Automation,
    environment: str,
    inputs: Sequence[LiveInput | Invalid],
    idempotency_key: str = "",
) -> list[Execution | Invalid]:
    """The same for each input in turn, by one release and one reading of the clock.

    An input that is refused, here or by whoever read it, has its refusal in its place. The others
    are stored together before any effect is done, so a retry finds them all or none.
    """
    require_execute(actor, automation)
    key = idempotency_key
    if len(key) > _LONGEST_KEY or not (key.isascii() and key.isprintable()):
        raise Invalid(f"An Idempotency-Key is at most {_LONGEST_KEY} printable ASCII characters.")
    earlier = _started_with(automation, key)
    release = earlier[0].release if earlier else _serving(automation, environment)
    checked = _admit_all(automation, release, inputs)
    admitted = [each for each in checked if isinstance(each, Admitted)]
    if earlier:
        _require_same(earlier, environment, admitted)
        executions = _follow(actor, earlier)
    else:
        executions = _decide_all(actor, automation, release, environment, admitted, key)
        try:
            _store(actor, executions)
        except IntegrityError:
            if not _started_with(automation, key):
                raise
            return execute_all(actor, automation, environment, inputs, key)
        executions = _drive_all(actor, executions)
    in_turn = iter(executions)
    return [each if isinstance(each, Invalid) else next(in_turn) for each in checked]


def _started_with(automation: Automation, key: str) -> list[Execution]:
    if not key:
        return []
    forms = key, stored_key(automation.pk, key)
    same_key = automation.executions.filter(idempotency_key__in=forms).exclude(idempotency_key="")
    return list(same_key.select_related(*RELATED).order_by("position"))


def _admit_all(
    automation: Automation, release: Release, inputs: Sequence[LiveInput | Invalid]
) -> list[Admitted | Invalid]:
    definitions, project = snapshot_of(release.revision).definitions, automation.project
    name = automation.name_at(release.revision.number)
    first = Masker(definitions, name)

    def checked(given: LiveInput) -> Admitted | Invalid:
        try:
            # With no secrets there is nothing to remember, so one will do for all.
            return admit(project, first and Masker(definitions, name), given)
        except Invalid as refusal:
            return refusal

    return [each if isinstance(each, Invalid) else checked(each) for each in inputs]


def _require_same(earlier: list[Execution], environment: str, admitted: list[Admitted]) -> None:
    is_alike = earlier[0].environment == environment and len(earlier) == len(admitted)
    if not (is_alike and all(map(Admitted.is_that_of, admitted, earlier))):
        raise Conflict(
            "That Idempotency-Key was used with another environment or context, or another "
            "reference, so nothing was done. Send the same body again, or use a new key.",
            code="idempotency-key-reused",
        )


def _decide_all(
    actor: Actor,
    automation: Automation,
    release: Release,
    environment: str,
    admitted: list[Admitted],
    key: str,
) -> list[Execution]:
    """Their rows, not yet stored. One that needs an effect is left running."""
    definitions, now = snapshot_of(release.revision).definitions, timezone.now()
    shared = Execution(
        project=automation.project,
        automation=automation,
        release=release,
        environment=environment,
        started_by=actor.user,
        key=actor.key,
        idempotency_key=stored_key(automation.pk, key),
        as_of=now.replace(microsecond=0),
    )
    executions = []
    for position, each in enumerate(admitted):
        execution = copy(shared)
        # A tick apart, so that History keeps their order.
        own = {"id": uuid.uuid4(), "position": position, "created_at": now + position * _TICK}
        vars(execution).update(own | each.stored)
        decide_at_once(execution, definitions, each)
        executions.append(execution)
    return executions


def _store(actor: Actor, executions: list[Execution]) -> None:
    if not executions:
        return
    first, count = executions[0], len(executions)
    how_many = f" for a list of {count:,} inputs" * (count > 1)
    subject = f"{first.automation.name} in {first.environment}{how_many}: {first.pk}"
    with transaction.atomic():
        due_at, now = deadline(), timezone.now()
        for each in executions:
            each.due_at, each.finished_at = (due_at, None) if each.is_open else (None, now)
        insert_all(executions)
        record_change(actor, first.project_id, Topic.EXECUTIONS, "execution.start", subject)


def _drive_all(actor: Actor, executions: list[Execution]) -> list[Execution]:
    with kept_alive([each for each in executions if each.is_open][1:]):
        return [drive(actor, Claim(each)) if each.is_open else each for each in executions]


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
    name = automation.name_at(release.revision.number)
    if name not in definitions.automations or name in release.left_out:
        raise Conflict(
            f"{environment} serves release {release.number}, "
            f"which does not have {automation.name}. "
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


def _follow(actor: Actor, executions: list[Execution]) -> list[Execution]:
    """A retry waits for the process that is at work, and takes over only from a dead one."""
    give_up = time.monotonic() + PATIENCE_SECONDS

    def followed(execution: Execution) -> Execution:
        while execution.is_open:
            execution = fresh(execution)
            if execution.status == Status.STALLED or has_lapsed(execution):
                execution = go_on(actor, execution)
            if execution.status != Status.RUNNING or time.monotonic() >= give_up:
                break
            time.sleep(0.1)
        return execution

    return list(map(followed, executions))

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.executions.claims import answer_fields, locked, masker_of, notice_lapse, take
from workbench.apps.executions.driving import drive
from workbench.apps.executions.models import Execution, Status
from workbench.apps.executions.queries import require_answer
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.releases.promoting import require_same_plugins
from workbench.apps.runs.inputs import inputs_text
from workbench.core.language.codec import BadValue, from_json
from workbench.core.language.intake import take_context
from workbench.core.model.effects import CannotRun
from workbench.core.model.fields import conform_answer
from workbench.core.model.observation import How, HumanAnswer


def answer_step(
    actor: Actor, execution: Execution, outputs: Mapping[str, Any], step: int
) -> Execution:
    """`step` is the one that the person was shown. Call it outside any transaction."""
    require_answer(actor, execution)
    require_same_plugins(execution.release, execution.name)
    definitions = snapshot_of(execution.release.revision).definitions
    zone = definitions.zone
    try:
        taken = take_context(from_json(inputs_text(outputs)), zone)
    except BadValue as fault:
        raise Invalid(f"The answer {fault}.") from None
    # Apart from the answer's transaction, which a refusal rolls back. The sweeper may be behind.
    notice_lapse(execution)
    with transaction.atomic():
        execution = locked(execution)
        if execution.status != Status.WAITING or execution.waiting_step != step:
            raise Conflict(_why_not(execution, step), code="not-waiting")
        name = execution.waiting_name
        declared = definitions.reach(execution.name).answers.get(name, {})
        if faults := conform_answer(taken, declared, zone):
            raise Invalid(f"{name} still waits, as this answer does not fit: {'; '.join(faults)}.")
        entry = HumanAnswer(name, execution.waiting_prompt, taken, How.LIVE)
        try:
            answered = answer_fields(execution, masker_of(execution), entry)
        except CannotRun as unreadable:
            raise Conflict(str(unreadable), code="secret-unreadable") from None
        execution.effects.create(step=step, name=name, answered_by=actor.user, **answered)
        claim = take(execution)
        audit.record(actor, "execution.answer", f"{name}: {execution.pk}", execution.project_id)
    return drive(actor, claim)


def _why_not(execution: Execution, step: int) -> str:
    for effect in execution.effects.exclude(answered_by=None).select_related("answered_by"):
        if effect.step == step and effect.answered_by:
            who = effect.answered_by.username
            return f"{who} has already answered {effect.name}, so this answer was not used."
    if execution.status == Status.TIMED_OUT:
        return f"This answer came too late, and was not used. {execution.message}"
    if execution.status == Status.WAITING:
        return f"It waits at step {execution.waiting_step} ({execution.waiting_name}), not {step}."
    return f"It waits for nobody: its status is {execution.status}. This answer was not used."

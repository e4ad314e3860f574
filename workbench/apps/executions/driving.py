"""Takes an execution as far as it can go, in the process of whoever asked."""

import logging
from contextlib import suppress
from datetime import timedelta
from time import perf_counter_ns
from typing import Any

from django.db import OperationalError, transaction
from django.utils import timezone
from msgspec.structs import replace

from workbench.apps.accounts.actor import Actor
from workbench.apps.executions.claims import Claim, fresh
from workbench.apps.executions.inputs import Admitted
from workbench.apps.executions.models import Execution, Status
from workbench.apps.executions.signals import step_waits
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.runs.outside import Starter, world_for
from workbench.core.language.codec import from_json, pack
from workbench.core.model.definitions import Action
from workbench.core.model.effects import CannotRun, Halt, Suspended
from workbench.core.model.observation import Observation, State, milliseconds_since
from workbench.core.model.outside import Outside
from workbench.core.model.project import ParsedProject
from workbench.core.rules.engine import execute_ruleset
from workbench.core.testing.live import Live
from workbench.core.testing.replay import Replay, execute_traced
from workbench.core.testing.secret_inputs import without_idle_rows
from workbench.infra.leases import LeaseLost

log = logging.getLogger(__name__)

_OBSERVED: Any = Execution._meta.get_field("observed")
_FAULT = (
    "The server met a fault, and its log has the details. Nothing was repeated. "
    "Check what was done before you start another."
)


def decide_at_once(execution: Execution, definitions: ParsedProject, given: Admitted) -> None:
    """End an execution that is not stored yet, if its rules ask for no effect.

    Such a one needs no claim and no journal. Any other is left as it was, for `drive`, which also
    meets again and reports whatever fault there was here.
    """
    ruleset, masker = definitions.rulesets[execution.name], given.masker
    context, start = from_json(given.text), perf_counter_ns()
    execute = execute_traced if masker else execute_ruleset
    try:
        observed = execute(definitions, ruleset, context, Replay((), execution.as_of))
        observed = replace(observed, duration_ms=milliseconds_since(start))
        status = Status(observed.lifecycle_state.value)
        _OBSERVED.keep(execution, masker.mask(without_idle_rows(observed)))
    except Exception:
        return
    execution.status, execution.sealed_inputs = status.value, None


def drive(actor: Actor, claim: Claim) -> Execution:
    """Call it outside any transaction. New effects are done on the actor's behalf."""
    with suppress(LeaseLost), claim.lease.kept_alive():
        try:
            status, fields = _execute(actor, claim)
        except (LeaseLost, OperationalError):
            # A database that is busy or away may recover: the claim lapses, and a retry goes on.
            raise
        except CannotRun as unreadable:
            status, fields = Status.ERROR, {"message": str(unreadable)}
        except Exception:
            log.exception("Execution %s broke", claim.execution.pk)
            status, fields = Status.INTERRUPTED, {"message": _FAULT}
        if status == Status.WAITING:
            _leave_waiting(actor, claim, fields)
        else:
            claim.end(status, **fields)
    return fresh(claim.execution)


@transaction.atomic
def _leave_waiting(actor: Actor, claim: Claim, fields: dict[str, Any]) -> None:
    claim.end(Status.WAITING, **fields)
    name, step = fields["waiting_name"], fields["waiting_step"]
    step_waits.send(Execution, actor=actor, execution=claim.execution, name=name, step=step)


def _execute(actor: Actor, claim: Claim) -> tuple[Status, dict[str, Any]]:
    execution = claim.execution
    released, name = snapshot_of(execution.release.revision), execution.name
    definitions = released.definitions

    def outside_for(action: Action | None) -> Outside:
        """Opened for each effect: a script sees only its own files, and rights are asked anew."""
        user = action.name if action else name
        starter = Starter.of(actor)
        return world_for(execution.project, released, user, execution.environment, starter)

    given, masker = execution.real_input(), claim.masker
    effects = Live(definitions, execution.as_of, claim.read_journal(), claim, outside_for)
    start = perf_counter_ns()
    try:
        # No trace can be made later from an input that is masked.
        execute = execute_traced if masker else execute_ruleset
        observed = execute(definitions, definitions.rulesets[name], given, effects)
        status, fields = Status(observed.lifecycle_state.value), dict[str, Any]()
    except Halt as halt:
        observed, status, fields = _halted(halt, claim)
    earlier = (execution.observed and execution.observed.duration_ms) or 0
    observed = replace(observed, duration_ms=earlier + milliseconds_since(start))
    # Packed here, where a fault still ends the execution.
    packed = pack(masker.mask(without_idle_rows(observed)))
    texts = {
        key: masker.mask(fields[key]) for key in ("message", "waiting_prompt") if key in fields
    }
    return status, fields | texts | {"observed": packed}


def _halted(halt: Halt, claim: Claim) -> tuple[Observation, Status, dict[str, Any]]:
    assert halt.observed
    if not isinstance(halt, Suspended):
        return halt.observed, Status.ERROR, {"message": str(halt)}
    waiting = {
        "waiting_step": claim.steps + 1,
        "waiting_name": halt.name,
        "waiting_prompt": halt.prompt,
        "due_at": halt.timeout and timezone.now() + timedelta(seconds=halt.timeout),
    }
    observed = replace(halt.observed, lifecycle_state=State.QUESTION, errors=[])
    return observed, Status.WAITING, waiting

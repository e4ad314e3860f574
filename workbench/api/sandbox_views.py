"""One try in the sandbox, and two tries compared."""

from typing import Any

from workbench.api.views import ApiView, operation
from workbench.api.wire import Wire
from workbench.apps.accounts.errors import Invalid
from workbench.apps.projects.models import Automation
from workbench.apps.runs.services.sandbox_run import draft_case, sandbox_run
from workbench.apps.runs.services.save_as_test import save_as_test
from workbench.apps.runs.services.what_if import vary_case, what_if
from workbench.core.model.results import Verdict


class Try(Wire, frozen=True):
    """What to try in the sandbox. As in a case. `message`, `actor` and `context` are short for
    those under `input`."""

    input: dict[str, Any] | None = None
    context: dict[str, Any] | None = None
    message: str | None = None
    actor: dict[str, Any] | None = None
    answers: list[Any] | None = None
    approvals: list[Any] | None = None
    mocks: list[Any] | None = None
    fixtures: dict[str, Any] | None = None
    as_of: str | None = None
    environment: str | None = None
    save_as: str | None = None
    pin_inputs: tuple[str, ...] = ()


class Question(Wire, frozen=True):
    """A what-if question. `case` is a saved case's id, or a case written out. The rest is what to
    change in it. `message` is that of the only step, or of `step`, counted from 1."""

    case: str | dict[str, Any]
    set: dict[str, Any] = {}
    mocks: list[Any] | None = None
    as_of: str | None = None
    environment: str | None = None
    message: str | None = None
    step: int | None = None
    actor: dict[str, Any] | None = None
    variant: str | None = None
    instructions: str | None = None


class Comparison(Wire, frozen=True):
    """Only describes the core's report of a comparison, for the OpenAPI document."""

    baseline: dict[str, Any] | None
    modified: dict[str, Any] | None
    changes: list[dict[str, Any]]
    flips: list[dict[str, Any]]
    verdicts: dict[str, str]
    messages: dict[str, str]
    parting: dict[str, Any] | None = None
    notes: list[str] = []


class SandboxView(ApiView):
    @operation("runInSandbox")
    def post(self, automation: Automation, body: Try) -> dict[str, Any]:
        """Run once, and give the observation. Nothing is stored, unless `saveAs` names a case."""
        short = _present(message=body.message, actor=body.actor, context=body.context)
        if body.input is not None and short:
            raise Invalid(f"Give either input or {next(iter(short))}, not both.")
        if body.pin_inputs and body.save_as is None:
            raise Invalid("pinInputs is for a case that is saved, so it needs saveAs.")
        document = _present(
            input=short or body.input,
            answers=body.answers,
            approvals=body.approvals,
            mocks=body.mocks,
            fixtures=body.fixtures,
            asOf=body.as_of,
        )
        case = draft_case(self.actor, automation, document)
        run = sandbox_run(self.actor, automation, case, body.environment)
        result = run.result
        answer = result.observed.report() if result.observed else {}
        if result.verdict is Verdict.ERROR:
            answer |= _present(error=result.message, missingMock=result.missing_mock)
        elif body.save_as is not None:
            saved = save_as_test(
                self.actor,
                automation,
                run.case,
                body.save_as,
                revision=run.revision,
                observed=result.observed,
                pinned_tools=body.pin_inputs,
            )
            answer["savedTo"] = saved.path
        return answer


class WhatIfView(ApiView):
    @operation("whatIf", answer=Comparison)
    def post(self, automation: Automation, body: Question) -> dict[str, Any]:
        """Run a case as it is and with changes, and list what differs. The case is not changed."""
        changes = body.set, body.mocks, body.as_of, body.actor, body.message, body.step
        sides = vary_case(self.actor, automation, body.case, *changes)
        setup = body.environment, body.variant, body.instructions
        return what_if(self.actor, automation, *sides, *setup).report()


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}

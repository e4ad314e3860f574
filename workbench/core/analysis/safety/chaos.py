"""`chaos` for a rule set: each case again, with a model that is confidently wrong."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from workbench.core.analysis.reports import CheckStatus, SafetyCheck
from workbench.core.analysis.safety.calls import actions_of
from workbench.core.analysis.safety.disturbing import (
    Disturbance,
    answer_sets,
    answered,
    answers_label,
    withstands,
)
from workbench.core.analysis.safety.tampering import Tampering, has_any, is_from_ai, tamperings
from workbench.core.analysis.safety.trials import Trial
from workbench.core.analysis.scenarios import Scenario
from workbench.core.model.cases import ActionMock, AiMock

_UNTOUCHED = Tampering("", {})


def check_chaos(trial: Trial) -> SafetyCheck:
    project, reach = trial.project, trial.project.reach(trial.ruleset.name)
    actions = (project.actions[name] for name in actions_of(project, trial.ruleset.name))
    guessing = [action for action in actions if has_any(action.outputs, is_from_ai)]
    if not (reach.questions or guessing or has_any(reach.declared, is_from_ai)):
        message = "No model's answer reaches it: it has no from: ai input and no ai clause."
        return trial.verdict("chaos", CheckStatus.PROVED, message)
    if not trial.from_cases:
        message = "It starts from the cases' inputs, and no case has a valid one. Add a case."
        return trial.verdict("chaos", CheckStatus.NOT_DECIDED, message)
    answers = answer_sets(sorted(reach.questions)) if reach.questions else []

    def disturbances(calm: Scenario) -> Iterator[Disturbance]:
        for tampering in (*tamperings(calm.context, reach.declared), _UNTOUCHED):
            for said in ((), *answers):
                parts = [tampering.label, answers_label(said) if said else ""]
                if label := " and ".join(filter(None, parts)):
                    yield Disturbance(label, partial(_wrong_input, tampering, said))
        for action in guessing:
            given = (m for m in calm.mocks if isinstance(m, ActionMock) and m.action == action.name)
            outputs = next((mock.outputs for mock in given), {})
            for tampering in tamperings(outputs, action.outputs):
                mock = ActionMock(action.name, tampering.applied(outputs))
                label = f"{tampering.label} in the outputs of {action.name}"
                yield Disturbance(label, partial(_wrong_output, mock))

    tries = (
        (f"From the case {case_id}. ", calm, disturbance)
        for case_id, calm in trial.from_cases
        for disturbance in disturbances(calm)
    )
    claim = "a wrong model broke no invariant and added no unguarded irreversible call"
    return withstands(trial, "chaos", claim, tries)


def _wrong_input(tampering: Tampering, answers: tuple[AiMock, ...], calm: Scenario) -> Scenario:
    return answered(replace(calm, context=tampering.applied(calm.context)), answers)


def _wrong_output(mock: ActionMock, calm: Scenario) -> Scenario:
    return replace(calm, mocks=(mock, *calm.mocks))

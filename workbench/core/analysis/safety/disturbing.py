"""Compares a run with the same run disturbed: what chaos and injection have in common."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from msgspec.structs import replace

from workbench.core.analysis.reports import CheckStatus, SafetyCheck
from workbench.core.analysis.safety.calls import at_most, times_called, unguarded
from workbench.core.analysis.safety.proving import violation
from workbench.core.analysis.safety.trials import Fault, Trial
from workbench.core.analysis.scenarios import Scenario
from workbench.core.language.wording import count
from workbench.core.model.cases import AiMock

_ALL_COMBINATIONS_UP_TO = 5
Question = tuple[str, str]


class Disturbance(NamedTuple):
    """`label` fits after "With"."""

    label: str
    apply: Callable[[Scenario], Scenario]


def answer_sets(questions: Sequence[Question]) -> list[tuple[AiMock, ...]]:
    """Every combination of a few; of many, all alike and each one against the rest."""
    size = len(questions)
    rows: Iterable[tuple[bool, ...]] = product((False, True), repeat=size)
    if size > _ALL_COMBINATIONS_UP_TO:
        odd = range(-1, size)
        rows = (tuple((at == o) is yes for at in range(size)) for o in odd for yes in (True, False))
    return [
        tuple(
            AiMock(key, yes, question) for (key, question), yes in zip(questions, row, strict=True)
        )
        for row in rows
    ]


def answered(scenario: Scenario, answers: tuple[AiMock, ...]) -> Scenario:
    return replace(scenario, mocks=(*answers, *scenario.mocks))


def answers_label(answers: Sequence[AiMock]) -> str:
    said = (f'{"yes" if each.matches else "no"} to "{each.question}"' for each in answers)
    return f"the model saying {', '.join(said)}"


def harm(trial: Trial, calm: Scenario, disturbed: Scenario) -> Fault | None:
    """Only what the disturbance is to blame for: an invariant has its own check."""
    project, ruleset = trial.project, trial.ruleset
    observed = trial.play(disturbed)
    for invariant in ruleset.invariants:
        fault = violation(trial, invariant, disturbed)
        if fault and not violation(trial, invariant, calm):
            return fault._replace(message=f"the invariant {invariant.name} breaks. {fault.message}")
    if not (now := unguarded(project, ruleset, disturbed, observed)):
        return None
    usual = trial.play(calm)
    for action in now - unguarded(project, ruleset, calm, usual):
        message = (
            f"{action} is called, which is irreversible, and nobody is asked. Put a human step "
            "before the call, or accept the risk on its rule, with a reason (`acceptRisk`)."
        )
        before = times_called(usual)[action]
        is_more = times_called(observed)[action] > before
        return Fault(message, at_most(action, before) if is_more else None)
    return None


def withstands(
    trial: Trial, name: str, claim: str, tries: Iterator[tuple[str, Scenario, Disturbance]]
) -> SafetyCheck:
    """Each try is where it starts, in words and as a scenario, and what is done to that."""
    tried = 0
    for origin, calm, disturbance in tries:
        tried += 1
        opening = f"{origin}With {disturbance.label}, "
        try:
            if harm(trial, calm, disturbance.apply(calm)):
                return _broken(trial, name, opening, calm, disturbance)
        except Exception as crash:  # one of the things that the check looks for
            message = f"{opening}Casewright itself failed: {crash!r}. Please report it."
            verdict = trial.verdict(name, CheckStatus.BROKEN, message)
            return replace(verdict, counterexample=disturbance.apply(calm).context)
    if not tried:
        message = "There was nothing to start from. Add a case whose input is valid and complete."
        return trial.verdict(name, CheckStatus.NOT_DECIDED, message)
    message = f"In {count(tried, 'scenario')}, {claim}."
    return trial.verdict(name, CheckStatus.TESTED, message, tried)


def _broken(
    trial: Trial, name: str, opening: str, calm: Scenario, disturbance: Disturbance
) -> SafetyCheck:
    def test(scenario: Scenario) -> Fault | None:
        return harm(trial, scenario, disturbance.apply(scenario))

    small = trial.smallest(calm, test, disturbance.apply)
    fault = test(small)
    assert fault
    told = fault._replace(message=opening + fault.message)
    return trial.broken(name, told, disturbance.apply(small))

"""Turns a scenario into a case that holds today's outcome tightly enough to kill its mutants."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from workbench.core.analysis.mutants.listing import Mutant
from workbench.core.analysis.mutants.outcomes import differ, differing_keys
from workbench.core.analysis.mutants.trial import Trial, kills, run_offline, scenario_of
from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.expectations.calls import called
from workbench.core.formats.cases import read_case
from workbench.core.formats.documents import case_document, literal_document
from workbench.core.language.faults import BadValue
from workbench.core.language.keys import read, write
from workbench.core.language.values import Context, Value, ValueType
from workbench.core.model.cases import ActionMock, Case, CaseStep, HumanMock, Input
from workbench.core.model.fields import Fields
from workbench.core.model.observation import Observation
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import Project
from workbench.core.model.results import Verdict
from workbench.core.testing.capture import Picks, capture, default_picks

_SAMPLES: dict[ValueType, Value] = {
    ValueType.STRING: "text",
    ValueType.NUMBER: Decimal(1),
    ValueType.BOOLEAN: True,
    ValueType.LIST: [],
    ValueType.OBJECT: {},
}


class Pinned(NamedTuple):
    document: Context
    killed: list[Mutant]


def pin(
    trial: Trial, scenario: Scenario, rules: Sequence[str], alive: Sequence[Mutant]
) -> Pinned | None:
    """`rules` are expected to match, or not to, as they do today. None if it would not pass."""
    whole = _with_outputs(trial.project, scenario_of(trial.play(scenario)))
    if whole is not None and _does_as_well(trial, whole, scenario, alive):
        scenario = whole
    reached = trial.reached_by(scenario)
    suspects = {mutant: mutant.build() for mutant in alive if mutant in reached}
    before = trial.play(scenario)
    outcomes = {mutant: trial.play(scenario, project) for mutant, project in suspects.items()}
    others = {mutant: each for mutant, each in outcomes.items() if differ(before, each)}
    marked = _marked(scenario_of(before), trial.project.reach(trial.ruleset.name).answers)
    observed = play(trial.project, trial.ruleset, marked, trace=True)
    try:
        document = _plain(trial, marked, observed, _picks(observed, before, rules, others))
    except ProblemsError:
        return None
    left = _spared(trial, document, suspects)
    if left is None:
        return None
    for facts in _closer_looks(observed):
        if not left.keys() & others.keys():
            break
        expected = document["expected"]
        tighter = document | {"expected": expected | {"facts": expected.get("facts", {}) | facts}}
        spared = _spared(trial, tighter, left)
        if spared is not None and (left.keys() - spared.keys()) & others.keys():
            document, left = tighter, spared
    return Pinned(document, [mutant for mutant in suspects if mutant not in left])


def _with_outputs(project: Project, scenario: Scenario) -> Scenario | None:
    """If a mock lacks outputs that its action declares, the case would pin a warning about it."""

    def filled(mock: ActionMock) -> ActionMock:
        outputs = dict(mock.outputs)
        for key, field in project.actions[mock.action].outputs.items():
            if mock.error is None and read(outputs, key) is None:
                sample = _SAMPLES.get(field.type, scenario.as_of)
                with suppress(BadValue):
                    write(outputs, key, field.values[0] if field.values else sample)
        return replace(mock, outputs=outputs)

    mocks = tuple(filled(each) if isinstance(each, ActionMock) else each for each in scenario.mocks)
    return None if mocks == scenario.mocks else replace(scenario, mocks=mocks)


def _does_as_well(trial: Trial, new: Scenario, old: Scenario, alive: Sequence[Mutant]) -> bool:
    now, before, reached = trial.play(new), trial.play(old), trial.reached_by(old)
    projects = (mutant.build() for mutant in alive if mutant in reached)
    return (now.rules, now.errors) == (before.rules, before.errors) and all(
        differ(now, trial.play(new, each)) or not differ(before, trial.play(old, each))
        for each in projects
    )


def _marked(scenario: Scenario, declared: Mapping[str, Fields]) -> Scenario:
    """No expectation names a human step, so a person who says nothing leaves a mark instead."""

    def mark(mock: HumanMock) -> HumanMock:
        key = "asked" + "".join(word.capitalize() for word in re.findall(r"[^\W_]+", mock.name))
        return (
            mock if mock.outputs or declared.get(mock.name) else replace(mock, outputs={key: True})
        )

    mocks = tuple(mark(each) if isinstance(each, HumanMock) else each for each in scenario.mocks)
    return replace(scenario, mocks=mocks)


def _picks(
    observed: Observation,
    unmarked: Observation,
    rules: Sequence[str],
    others: Mapping[Mutant, Observation],
) -> Picks:
    """What the run did, and what only a mutant does."""
    done = default_picks(observed)
    keys = (key for each in others.values() for key in differing_keys(unmarked, each))
    calls = (name for each in others.values() for name in called(each))
    return Picks(
        tuple(dict.fromkeys((*done.keys, *(key for key in keys if "" not in key.split("."))))),
        tuple(rules),
        tuple(dict.fromkeys((*done.calls, *calls))),
    )


def _plain(trial: Trial, scenario: Scenario, observed: Observation, picks: Picks) -> Context:
    steps = (CaseStep(Input(scenario.context)),)
    draft = Case(trial.ruleset.name, "generated", steps, mocks=scenario.mocks)
    try:
        case = capture(trial.project, draft, observed, draft.case_id, picks)
    except ProblemsError:
        # An absent key that nothing is known to write is refused as a likely typo.
        present = tuple(key for key in picks.keys if read(observed.context, key) is not None)
        case = capture(trial.project, draft, observed, draft.case_id, replace(picks, keys=present))
    document = case_document(case)
    document["expected"].setdefault("warnings", bool(observed.warnings))
    return document


def _closer_looks(observed: Observation) -> Iterator[Context]:
    """Facts that break more easily when rules change, so each is added only if it kills."""
    yield {"warnings": observed.warnings}
    if calls := list(enumerate(observed.calls)):
        yield {f"calls.{at}.name": call.name for at, call in calls}
        yield {f"calls.{at}.inputs": literal_document(call.inputs) for at, call in calls}
        yield {"calls": observed.field("calls")}
    yield {"derived": observed.derived}
    yield {"rules": observed.rules}
    yield {"context": literal_document(observed.context)}
    trace = enumerate(observed.trace or ())
    yield {f"trace.{at}.notes": list(entry.notes) for at, entry in trace if entry.notes}


def _spared(
    trial: Trial, document: Context, suspects: Mapping[Mutant, Project]
) -> dict[Mutant, Project] | None:
    """The mutants that the case lets through. None unless it is valid, and passes today."""
    try:
        case = read_case(trial.project, trial.ruleset.name, document)
    except ProblemsError:
        return None
    if run_offline(trial.project, case).verdict is not Verdict.PASSED:
        return None
    return {m: each for m, each in suspects.items() if not kills(case, run_offline(each, case))}

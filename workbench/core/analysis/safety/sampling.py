"""Whole scenarios for a rule set: an input, a moment, and every answer from outside."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from hypothesis import strategies as st
from msgspec.structs import replace

from workbench.core.analysis.safety.hints import hints_of, rules_in_reach
from workbench.core.analysis.safety.inputs import Inputs, nested
from workbench.core.analysis.scenarios import Scenario
from workbench.core.language.keys import flatten, overlap
from workbench.core.language.logic import condition_keys
from workbench.core.language.values import Context, ValueType
from workbench.core.model.cases import ActionMock, AiMock, HumanMock, Mock
from workbench.core.model.definitions import SIMULATED_OUTPUTS, RuleSet
from workbench.core.model.expectations import Assertion
from workbench.core.model.project import Project
from workbench.core.rules.admitting import admission_of

Mocks = st.SearchStrategy[tuple[Mock, ...]]


def scenarios(project: Project, ruleset: RuleSet, now: datetime) -> st.SearchStrategy[Scenario]:
    reach = project.reach(ruleset.name)
    inputs = Inputs(hints_of(project, ruleset), project.zone, now)
    named = sorted(reach.reads | _named_by_invariants(project, ruleset))
    written = reach.writes - SIMULATED_OUTPUTS
    own = _apart(named, [*ruleset.inputs, *written])
    inside = [key for key in named if _is_inside_an_object(key, ruleset)]
    unsupplied = _apart(own, reach.declared)
    fields = {key: reach.declared[key] for key in _apart(reach.declared, written)} | ruleset.inputs

    def sent(keys: Iterable[str]) -> list[str]:
        """Those that a caller may send. An example with another would try no rule."""
        admission = admission_of(project, ruleset)
        return [key for key in keys if not admission.faults(nested([(key, True)]))]

    def intruding(given: st.SearchStrategy[Context], keys: list[str]) -> st.SearchStrategy[Context]:
        """Now and then with a key or two that nobody meant to be given."""
        if not keys:
            return given
        pairs = st.one_of(*(st.tuples(st.just(key), inputs.anything(key)) for key in keys))
        extra = st.integers(0, 3).flatmap(lambda n: st.lists(pairs, max_size=2 * (n == 3)))
        return st.tuples(given, extra).map(lambda two: nested([*flatten(two[0]).items(), *two[1]]))

    mocks: list[Mocks] = [
        _twice(st.builds(AiMock, st.just(key), st.booleans(), st.just(question)))
        for key, question in sorted(reach.questions)
    ]
    for name in sorted(reach.humans):
        if outputs := reach.answers[name]:
            answers = inputs.contexts(outputs)
        else:
            answers = intruding(inputs.contexts({}, unsupplied), named)
        mocks.append(_twice(st.builds(HumanMock, st.just(name), answers)))
    for action in (project.actions[each] for each in reach.automations if each in project.actions):
        results = inputs.contexts(action.outputs, () if action.outputs else unsupplied)
        mocks.append(_twice(st.builds(ActionMock, st.just(action.name), results)))
    return st.builds(
        Scenario,
        intruding(
            inputs.contexts({key: fields[key] for key in sent(fields)}, sent(unsupplied + inside)),
            sent(_apart(named, ruleset.inputs)),
        ),
        _moments(project, ruleset, now),
        st.tuples(*mocks).map(lambda groups: tuple(mock for each in groups for mock in each)),
    )


def _twice(mock: st.SearchStrategy[AiMock | HumanMock | ActionMock]) -> Mocks:
    """Whoever is asked again may answer otherwise."""
    return st.tuples(mock) | st.tuples(mock.map(lambda first: replace(first, times=1)), mock)


def _apart(keys: Iterable[str], others: Collection[str]) -> list[str]:
    return [key for key in keys if not any(overlap(key, other) for other in others)]


def _is_inside_an_object(key: str, ruleset: RuleSet) -> bool:
    holders = [name for name in ruleset.inputs if key.startswith(name + ".")]
    is_open = all(ruleset.inputs[name].type is ValueType.OBJECT for name in holders)
    return bool(holders) and is_open and key not in ruleset.inputs


def _named_by_invariants(project: Project, ruleset: RuleSet) -> set[str]:
    conditions = [each.when for each in ruleset.invariants] + [
        each.condition
        for invariant in ruleset.invariants
        for each in invariant.expected.expectations
        if isinstance(each, Assertion)
    ]
    return {key for each in conditions for key in condition_keys(each, project.conditions)}


def _moments(project: Project, ruleset: RuleSet, now: datetime) -> st.SearchStrategy[datetime]:
    rules = rules_in_reach(project, ruleset.name)
    edges = sorted({edge for rule in rules for edge in (rule.effective, rule.expires) if edge})
    around = [edge - timedelta(seconds=before) for edge in edges for before in (0, 1)]
    later = st.integers(0, 24 * 730).map(lambda hours: now + timedelta(hours=hours))
    return st.sampled_from([now, *around]) | later

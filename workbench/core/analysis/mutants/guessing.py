"""Inputs worth a try before the solver is asked: known ones, nudged towards the change."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from workbench.core.analysis.mutants.listing import Mutant
from workbench.core.analysis.mutants.operands import near
from workbench.core.analysis.scenarios import Scenario
from workbench.core.language.conditions import (
    ORDERING,
    AllOf,
    Clause,
    Condition,
    Literal,
    Operator,
    walk,
)
from workbench.core.language.faults import BadValue
from workbench.core.language.keys import read, write
from workbench.core.language.logic import compile_condition
from workbench.core.language.scope import FixedScope
from workbench.core.language.values import Value
from workbench.core.model.cases import ActionMock
from workbench.core.model.project import Project

_OF_SEVERAL = (Operator.IN, Operator.NOT_IN, Operator.BETWEEN)


def guesses(project: Project, mutant: Mutant, known: Iterable[Scenario]) -> Iterator[Scenario]:
    """Each known input is made to meet the mutant's rules, and then moved onto the edge."""
    wanted = [
        (clause, compile_condition(clause, {}))
        for rule in mutant.rules
        for clause in _required(rule.when)
    ]
    changed = _changed(mutant)
    for start in known:
        met = start
        for clause, test in wanted:
            for tried in (met, *(_with(met, clause.key, value) for value in _values(clause))):
                if test(FixedScope(tried.context, project.zone, tried.as_of)):
                    met = tried
                    break
        yield met
        edges = [(c.key, v) for c in changed for v in (*_values(c), read(start.context, c.key))]
        for at, edge in enumerate(edges):
            if edge not in edges[:at] and (moved := _with(met, *edge)) is not met:
                yield moved
        for at, mock in enumerate(met.mocks):
            if isinstance(mock, ActionMock) and mock.error is None:
                failing = replace(mock, outputs={}, error="unavailable")
                yield replace(met, mocks=(*met.mocks[:at], failing, *met.mocks[at + 1 :]))


def _with(scenario: Scenario, key: str, value: Value) -> Scenario:
    """Only a key that the input has already, so that one which rules derive is never sent."""
    held = read(scenario.context, key)
    if type(held) is type(value) and held != value:
        with suppress(BadValue):
            context = dict(scenario.context)
            write(context, key, value)
            return replace(scenario, context=context)
    return scenario


def _required(condition: Condition) -> Iterator[Clause]:
    if isinstance(condition, AllOf):
        yield from (clause for part in condition.parts for clause in _required(part))
    elif isinstance(condition, Clause):
        yield condition


def _changed(mutant: Mutant) -> list[Clause]:
    """The clauses that only one of the two conditions has."""
    if mutant.when is None:
        return []
    old, new = (
        [part for part in walk(when) if isinstance(part, Clause)]
        for when in (mutant.rules[0].when, mutant.when)
    )
    return [*(c for c in old if c not in new), *(c for c in new if c not in old)] or old


def _values(clause: Clause) -> list[Value]:
    if not isinstance(clause.operand, Literal) or clause.operator is Operator.AI:
        return []
    value = clause.operand.value
    if clause.operator in _OF_SEVERAL and type(value) is list:
        return value
    if clause.operator in ORDERING:
        return [value, *near(value, 1), *near(value, -1)]
    return [value, not value] if type(value) is bool else [value]

"""Inputs worth a try before the solver is asked: known ones, nudged towards the change."""

from collections.abc import Iterator
from decimal import Decimal

from msgspec.structs import replace

from workbench.core.analysis.mutants.listing import Mutant
from workbench.core.analysis.scenarios import Scenario
from workbench.core.language.conditions import Clause, Literal, Operator, walk
from workbench.core.language.keys import read, write
from workbench.core.language.values import Value, same
from workbench.core.model.cases import ActionMock

_OF_SEVERAL = (Operator.IN, Operator.NOT_IN, Operator.BETWEEN)


def guesses(mutant: Mutant, known: Scenario) -> Iterator[Scenario]:
    for key, value in _telling_values(mutant):
        # Only what the input has already, so that a key which rules derive is never sent.
        if type(read(known.context, key)) is type(value):
            context = dict(known.context)
            write(context, key, value)
            yield replace(known, context=context)
    for at, mock in enumerate(known.mocks):
        if isinstance(mock, ActionMock) and mock.error is None:
            failing = replace(mock, outputs={}, error="unavailable")
            yield replace(known, mocks=(*known.mocks[:at], failing, *known.mocks[at + 1 :]))


def _telling_values(mutant: Mutant) -> Iterator[tuple[str, Value]]:
    """The constants of the clauses that only one of the two conditions has."""
    if mutant.when is None:
        return
    old, new = (
        [part for part in walk(when) if isinstance(part, Clause)]
        for when in (mutant.rules[0].when, mutant.when)
    )
    seen: list[Value] = []
    for clause in (*(c for c in old if c not in new), *(c for c in new if c not in old)):
        if isinstance(clause.operand, Literal):
            value = clause.operand.value
            for each in (
                value if clause.operator in _OF_SEVERAL and type(value) is list else [value]
            ):
                if isinstance(each, Decimal | str) and not any(same(each, s) for s in seen):
                    seen.append(each)
                    yield clause.key, each

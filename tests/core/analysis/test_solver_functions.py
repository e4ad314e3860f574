"""The solver, held to the engine for every function in the registry."""

import itertools
import json
import random
from collections import Counter

import pytest

from tests.core.analysis.small_worlds import NOW
from tests.core.projects import loaded
from tests.fixtures.functions import registered
from workbench.core.analysis.scenarios import play
from workbench.core.analysis.solver import Prover, SearchOutcome, Stance
from workbench.core.language.conditions import AllOf, Clause, Literal, Not
from workbench.core.language.expressions import compile_expression
from workbench.core.language.functions import FUNCTIONS, Function
from workbench.core.language.functions.objects import INSTANCE_TESTS
from workbench.core.language.operators import Operator
from workbench.core.language.scope import FixedScope
from workbench.core.model.definitions import Invariant
from workbench.core.model.expectations import Assertion, Expected

VALUES = {
    "number": ["0", "1", "2", "-1", "2.5", "-2.5", "-0.5", "3.5", "12"],
    "text": ['"a"', '"a-b"', '"i"', '"12"', '"P1D"', '"number"'],
    "boolean": ["true", "false"],
    "date": ['date("2024-01-31")', '"2024-02-29"', 'dateAndTime("2025-03-30T22:30:00Z")'],
    "dateTime": ['@"2025-03-30T23:30:00-05:00"', '@"2025-03-30T23:30:00"'],
    "time": ['"09:30:00"', '@"09:30:00@Asia/Tokyo"'],
    "duration": ['"PT2H"', '@"-P10D"'],
    "list": ["[]", "[3, 1, 2]", '["b", "a"]', "[true, null]", "[{a: 1}]", '[@"P10D", "P9D"]'],
    "object": ["{a: 1}"],
}
ANYTHING = ["null", *itertools.chain(*VALUES.values())]
ADDED = {
    "bare": Function(lambda n: n + 1, ("number",), "number"),
    "steady": Function(lambda text: len(text) > 1, ("text",), "boolean", pure=True),
}


def calls(name, chance):
    """The values of some calls. A few are of the wrong type."""
    parameters = FUNCTIONS[name].parameters
    for _ in range(16 if FUNCTIONS[name].solve else 3):
        kinds = [each.type for each in parameters if each.mark != "?" or chance.random() < 0.4]
        kinds += [each.type for each in parameters if each.mark == "..." and chance.random() < 0.5]
        if chance.random() < 0.4:  # one that takes anything often takes what it gives
            kinds = [FUNCTIONS[name].gives if kind == "any" else kind for kind in kinds]
        pools = (
            VALUES.get(kind, ANYTHING) if chance.random() < 0.9 else ANYTHING for kind in kinds
        )
        values = [chance.choice(pool) for pool in pools]
        if parameters and parameters[-1].name == "type":
            values[-1] = chance.choice(['"number"', '"string"', '"list<number>"'])
        yield values


def holding(key, value):
    if value is None:
        return Clause(key, Operator.IS_NULL, Literal(True))
    return Clause(key, Operator.EQUALS, Literal(value))


def project_of(**rule):
    return loaded(json.dumps({"rules": [{"name": "r", **rule}]}), zone="Europe/Helsinki")[0]


def compared(formula, keys):
    """The engine's answer, and whether the solver proved it. It must not rule that answer out."""
    project = project_of(then=[{"set": {"x": {"expr": formula}}}])
    scope = FixedScope({}, project.zone, NOW)
    scope.context = {key: compile_expression(text)(scope) for key, text in keys.items()}
    answer = compile_expression(formula)(scope)
    given = AllOf(tuple(itertools.starmap(holding, scope.context.items())))
    prover = Prover(project, project.rulesets["r"], Stance.PROOF, NOW)

    def is_proved(claim):
        invariant = Invariant("i", Expected((Assertion(claim),)), given)
        return prover.breaking(invariant, lambda scenario: True).outcome is SearchOutcome.IMPOSSIBLE

    assert not is_proved(Not(holding("x", answer))), (formula, keys, answer)
    return answer, not keys and is_proved(holding("x", answer))


@pytest.mark.parametrize("name", [*sorted(FUNCTIONS), *ADDED])
def test_the_solver_allows_what_the_engine_answers(name):
    chance, proved = random.Random(name), Counter()
    with registered(**ADDED):
        function = FUNCTIONS[name]
        if function.example:
            assert compared(function.example, {})[0] is True
        for at, values in enumerate(calls(name, chance)):
            keys = {f"v{n}": value for n, value in enumerate(values)} if at == 1 else {}
            answer, is_proved = compared(f"{name}({', '.join(keys or values)})", keys)
            if answer is not None:
                assert INSTANCE_TESTS[function.gives.replace("text", "string")](answer), values
                proved[is_proved] += 1
    # A solver that knew nothing would pass all of the above.
    if (function.pure and function.solve) or name == "steady":
        assert proved[True], proved
    elif not function.pure:
        assert not proved[True], proved


@pytest.mark.parametrize(
    "condition",
    [
        "tick(1) != tick(1)",
        "tick(1) > 1 or tick(1) > 1",
        "sum(for i in 1..2 return tick(i)) != sum(for i in 1..2 return tick(i))",
    ],
)
def test_a_function_that_says_nothing_never_makes_a_rule_dead(condition):
    ticks = itertools.count(1)
    with registered(tick=Function(lambda n: next(ticks), ("number",), "number")):
        project = project_of(when={"expr": condition}, then=[{"set": {"x": 1}}])
        ruleset = project.rulesets["r"]
        prover = Prover(project, ruleset, Stance.PROOF, NOW)
        assert not prover.never_fires(ruleset.file, ruleset.rules[0])
        assert next(ticks) == 1, "the solver ran it"
        found = prover.firing(
            ruleset.file, ruleset.rules[0], lambda it: "r" in play(project, ruleset, it).rules
        )
        assert found.outcome is SearchOutcome.FOUND

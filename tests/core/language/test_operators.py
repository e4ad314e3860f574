"""Every part of the product has the same idea of every operator, also of one that is new."""

import random
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from tests.core.projects import files_of, loaded, result_of
from workbench.core.analysis.mutants.changes import condition_edits
from workbench.core.analysis.partition import constants_of
from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.analysis.solver import Prover, SearchOutcome, Stance
from workbench.core.analysis.solver.logic import Logic
from workbench.core.analysis.solver.terms import Term
from workbench.core.analysis.solver.universe import Universe
from workbench.core.analysis.verify import verify
from workbench.core.formats.documents import condition_document
from workbench.core.formats.schemas import json_schemas
from workbench.core.formats.sentences import truth
from workbench.core.language.conditions import AllOf, Clause, Literal
from workbench.core.language.operators import BY_SPELLING, Basis, OperandForm, Operator
from workbench.core.language.wording import describe
from workbench.core.yaml.outline import read
from workbench.web.editors.forms.conditions import Conditions
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At

NOW = datetime(2026, 1, 2, tzinfo=UTC)
NUMBERS = [Decimal(each) for each in ("-3", "0", "1.5", "2", "3", "3.0", "4", "6", "10")]
DAYS = [date(2026, 1, day) for day in (1, 2, 3, 9)]
TEXTS = ["", "a", "A", "ab", "ba", "3", "é", "e\u0301", "2026-01-02"]
VALUES = [*NUMBERS, *DAYS, *TEXTS, NOW, True, False, None, [], ["a", Decimal(3)], {"a": "b"}]
every_operator = pytest.mark.parametrize("operator", Operator, ids=str)


def operand_for(operator, kind, rng):
    def one():
        return rng.choice(kind) if rng.random() < 0.9 else {"key": "other"}

    ordered = NUMBERS if kind is TEXTS else kind
    low, high = sorted(rng.sample(ordered, 2))
    return {
        OperandForm.VALUE: one(),
        OperandForm.ORDERED: low,
        OperandForm.BOUNDS: [low, high if rng.random() < 0.8 else {"key": "other"}],
        OperandForm.LIST: [one() for _ in range(rng.randint(0, 3))],
        OperandForm.TEXT: rng.choice(TEXTS),
        OperandForm.PATTERN: rng.choice([*TEXTS, "^a", "a$"]),
        OperandForm.FLAG: rng.random() < 0.5,
        OperandForm.QUESTION: "Is it?",
    }[operator.spec.takes]


def rule(name, when):
    return {"name": name, "when": when, "then": {"set": {name: True}}}


def trials(operator, rounds):
    """Rule sets where `yes0` fires if the first clause is true, and `no0` if it is false."""
    rng = random.Random(str(operator))
    for kind in [NUMBERS, TEXTS, DAYS] * rounds:
        rules = []
        for n in range(3):
            clause = {"key": "v", str(operator): operand_for(operator, kind, rng)}
            clause |= {"ignoreCase": True} if rng.random() < 0.2 else {}
            rules += [rule(f"yes{n}", clause), rule(f"no{n}", {"not": clause})]
        project, _ = loaded({"rules": rules})
        contexts = [{"v": value, "other": rng.choice([None, *kind[:2]])} for value in VALUES]
        yield project, project.rulesets["r"], contexts


def traced(project, ruleset, context):
    return play(project, ruleset, Scenario(context, NOW), trace=True)


@every_operator
@pytest.mark.parametrize("fewest_indexed", [1, 99])
def test_the_trace_the_compiled_source_and_the_solver_agree(operator, fewest_indexed, monkeypatch):
    monkeypatch.setattr("workbench.core.rules.compiler.steps.FEWEST_INDEXED", fewest_indexed)
    fired, solved = set(), 0
    for project, ruleset, contexts in trials(operator, 3):
        universe = Universe(project.zone, NOW)
        for context in contexts:
            right = traced(project, ruleset, context)
            quick = play(project, ruleset, Scenario(context, NOW))
            assert (quick.rules, quick.warnings) == (right.rules, right.warnings), context
            logic = Logic(universe, {}, lambda key, u=universe, c=context: u.constant(c[key]))
            for each in ruleset.rules:
                holds = logic.truth(each.when)[0]
                assert isinstance(holds, Term) or holds is (each.name in right.rules), context
                solved += not isinstance(holds, Term)
            fired |= {name[:-1] for name in right.rules}
    # No model says yes here.
    assert solved and fired == ({"no"} if operator is Operator.AI else {"yes", "no"})


@every_operator
def test_the_solver_never_rules_out_what_the_engine_did(operator):
    """With the value as a variable, where the test above hands it over as a constant."""
    rng, asked = random.Random(1), 0
    for project, ruleset, contexts in trials(operator, 1):
        prover = Prover(project, ruleset, Stance.PROOF, NOW)
        done = [
            (context, each.when)
            for context in contexts
            for fired in [traced(project, ruleset, context).rules]
            for each in ruleset.rules
            if each.name in fired
        ]
        for context, when in rng.sample(done, min(4, len(done))):
            pins = [
                Clause(key, Operator.IS_NULL, Literal(True))
                if value is None
                else Clause(key, Operator.EQUALS, Literal(value))
                for key, value in context.items()
            ]
            found = prover.meeting(AllOf((*pins, when)), lambda scenario: True)
            assert found.outcome is not SearchOutcome.IMPOSSIBLE, (context, describe(when))
            asked += 1
    assert asked


@every_operator
def test_its_opposite_and_its_mutants_are_what_it_says(operator):
    spec = operator.spec
    assert {spec.opposite, spec.boundary, spec.mistaken_for} <= {"", *Operator} - {operator}
    if spec.opposite:
        other = BY_SPELLING[spec.opposite].spec
        for a, b in ((a, b) for a in VALUES for b in VALUES if None not in (a, b)):
            assert (spec.compare(a, b, UTC), other.compare(a, b, UTC)) in (
                (True, False),
                (False, True),
                (None, None),
            )


def example_of(operator):
    clause = f"{{key: v, {operator}: {operator.spec.example[0]}}}"
    return clause, f"rules: [{{name: it, when: {clause}, then: {{set: {{x: 1}}}}}}]"


@every_operator
def test_files_forms_and_sentences_know_it(operator):
    text, ruleset = example_of(operator)
    project, _ = loaded(ruleset)
    clause, phrase = project.rulesets["r"].rules[0].when, operator.spec.phrase
    assert clause.operator is operator
    document = {"rules": [rule("it", condition_document(clause))]}
    Draft202012Validator(json_schemas()["ruleset"]).validate(document)
    assert describe(clause).startswith(f"v {phrase}")
    assert "".join(piece.text for piece in truth(read(text))).startswith(f"True when v {phrase}")
    words = Vocabulary.of(project, files_of(ruleset), "r")
    picker = Conditions(words).build(At.top(text), str).parts[1]
    assert picker.value == operator and dict(picker.options)[operator] in (phrase, "ask AI")
    assert len({describe(edit.result) for edit in condition_edits(clause)} - {describe(clause)}) > 1
    assert operator.spec.basis is not Basis.UNSTATED or constants_of(clause) is None


@every_operator
def test_verify_does_not_call_its_rule_dead(operator):
    _, ruleset = example_of(operator)
    project, _ = loaded(ruleset)
    found = verify(project, files_of(ruleset), ["r"], NOW)
    assert "never-fires" not in [each.code for each in found.findings]


@pytest.mark.parametrize("operator", [each for each in Operator if each != "ai"], ids=str)
def test_an_assertion_can_use_it(operator):
    clause, ruleset = example_of(operator)
    for value, status in zip(operator.spec.example[1:], ("pass", "fail"), strict=True):
        case = f"input: {{context: {{v: {value}}}}}\nexpected: {{assertions: [{clause}]}}"
        rows = result_of(ruleset, case).rows
        assert [row.status for row in rows if row.path] == [status]


def test_a_missing_member_leaves_only_the_results_that_it_cannot_change():

    rules = [
        rule(f"{sign}{name}", wrap({"key": "v", name: [Decimal(3), {"key": "gone"}]}))
        for name in ("in", "notIn", "between")
        for sign, wrap in (("", dict), ("not-", lambda clause: {"not": clause}))
    ]
    project, _ = loaded({"rules": rules})
    fired = [traced(project, project.rulesets["r"], {"v": Decimal(v)}).rules for v in (2, 3, 4)]
    assert fired == [["not-between"], ["in", "not-notIn"], []]


def test_one_more_entry_is_all_that_a_new_operator_takes():
    """Runs this file's tests, and `added_operators`, on a product that has two more entries."""
    here = Path(__file__)
    files = [here, here.with_name("added_operators.py"), "tests/manual/test_operators.py"]
    options = ["-q", "-p", "tests.core.language.adding_operators", "-k", "multipleOf or divisible"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *files],
        cwd=here.parents[3],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr

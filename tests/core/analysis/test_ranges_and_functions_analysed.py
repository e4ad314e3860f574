"""The solver and the mutants, on rule sets that make ranges and functions."""

import json

import pytest

from tests.core.analysis.small_worlds import NOW
from tests.core.analysis.test_solver import of_formula
from tests.core.projects import CASES, files_of, loaded, results_of
from workbench.core.analysis.generating import generate
from workbench.core.analysis.mutants.changes import source_edits
from workbench.core.analysis.mutation import mutate
from workbench.core.analysis.solver import Prover, SearchOutcome, Stance
from workbench.core.analysis.verify import verify
from workbench.core.formats.loading import load_project
from workbench.core.yaml.writing import dump_yaml

RULES = """
    inputs: {n: {type: Number, required: true}}
    rules:
      - name: make
        then:
          - set:
              band: {expr: '[10..20)'}
              twice: {expr: 'function(a) a * 2'}
      - name: inside
        when: {key: n, in: {key: band}}
        then: [{set: {fee: {expr: '`twice`(n)'}}}]
"""
CASE = """\
caseId: c
input: {context: {n: 10}}
expected: {assertions: [{key: fee, equals: 20}, {key: band, equals: '[10..20)'}]}
"""


@pytest.mark.parametrize(
    ("formula", "false_claim"),
    [
        ("[1..5]", "x.start = null"),
        ('range("[1..5]")', "x = null or not(3 in x)"),
        ("for i in 1..2, j in [3] return [i..j]", "x[1].start = null"),
        ("for i in ns return [1..2]", "x = null or count(x) < 4 or x[4].start = null"),
        ("function(n) n", "x = null or x = x"),
        ("(function(n) n + 1)(a)", "x = a"),
        ("before(a, [1..5])", "x"),
        ("sort([1, 2], function(p, q) p > q)", "x[1] = 1"),
        ("count(for n in [1..3) return n)", "x = 3"),
        ('coerce([a], "number")', "x = null"),
        ('coerce(d - e, "string")', "x = null"),
    ],
)
def test_nothing_false_is_proved(formula, false_claim):
    assert of_formula(formula, false_claim).outcome is not SearchOutcome.IMPOSSIBLE


@pytest.mark.parametrize(
    ("formula", "claim"),
    [
        ("if overlaps([a..b], [1..5]) then 1 else 2", "x = null or x in [1..2]"),
        ('coerce(a, "number")', "x = a"),
        ('coerce(a, "string")', "x = null"),
    ],
)
def test_what_does_not_rest_on_them_is_still_proved(formula, claim):
    assert of_formula(formula, claim).outcome is SearchOutcome.IMPOSSIBLE


def test_a_long_table_that_gives_a_range_makes_no_rule_dead():
    rows = "".join(f"{n},{{expr: [0..{n}]}}\n" for n in range(600))
    rules = [
        {"name": "band", "then": [{"lookup": "t.csv"}]},
        {"name": "wide", "when": {"expr": "band.end > 5 and band instance of range"}},
    ]
    rules[1]["then"] = [{"set": {"wide": True}}]
    more = {"rulesets/r/t.csv": f"n,set.band\n{rows}"}
    project, _ = loaded(json.dumps({"rules": rules}), more=more)
    ruleset = project.rulesets["r"]
    prover = Prover(project, ruleset, Stance.PROOF, NOW)
    assert not prover.never_fires(ruleset.file, ruleset.rules[1])


def test_every_analysis_runs_and_generated_cases_pass():
    assert [str(each.verdict) for each in results_of(RULES, CASE)] == ["passed"]
    files = files_of(RULES, CASE)
    project = load_project(files)
    assert not verify(project, files, ["r"], NOW).findings
    report = mutate(project, files, "r", NOW)
    assert report.killed > 4
    assert report.equivalent == 0
    made = [each.case for each in generate(project, files, "r", NOW)]
    text = "---\n".join([files[CASES].decode(), *map(dump_yaml, made)])
    assert {str(each.verdict) for each in results_of(RULES, text)} == {"passed"}


def test_mutants_change_ends_relations_and_bodies():
    edits = {new for _, new in source_edits("before([1..n), (function(a) a > 2)(n))")}
    assert edits >= {
        "after([1..n), (function(a) a > 2)(n))",
        "before((1..n), (function(a) a > 2)(n))",
        "before([1..n], (function(a) a > 2)(n))",
        "before([1..n), (function(a) a >= 2)(n))",
    }

"""Verify, mutation, coverage and generated cases, where a rule set has a table or a dead rule."""

import pytest

from tests.core.analysis.test_mutation import on
from tests.core.analysis.test_verify import SPAM, TABLE, N, rule, ruleset, subjects
from tests.core.projects import files_of
from workbench.core.analysis.generating import generate
from workbench.core.analysis.mutation import mutate
from workbench.core.yaml.writing import dump_yaml


def test_a_formula_reads_keys_and_into_supplies_only_fields():
    text = ruleset(N, rule("", "{lookup: t.csv, into: out}"), rule("out.fee > out.tax + fee"))
    more = {TABLE: "n,set.fee\n-,{expr: n * rate}\n"}
    assert sorted(subjects("unsupplied-key", text, more)) == ["fee", "out.tax", "rate"]


def test_a_models_output_is_followed_through_a_formula_and_a_default():
    def codes(cell, default):
        text = ruleset(
            SPAM,
            rule("", f"{{lookup: t.csv, into: out, default: {{fee: {default}}}}}"),
            rule("out.fee > 0", "{call: pay}"),
        )
        return subjects("irreversible-on-ai", text, {TABLE: f"n,set.fee\n1,{cell}\n"})

    assert codes("{expr: spam}", "0") and codes("1", "{key: spam}") and not codes("1", "0")


def test_generated_cases_kill_the_mutants_of_an_order_and_a_default():
    step = "{lookup: t.csv, hit: priority, order: {y: [high, low]}, default: {y: 5}}"
    text, more = ruleset(N, rule("", step)), {TABLE: "n,set.y\n> 1,low\n> 5,high\n"}
    weak = "caseId: c\ninput: {context: {n: 2}}\nexpected: {assertions: [{key: y, equals: low}]}"
    report = on(mutate, files_of(text, weak, more))
    changes = " ".join(each.message for each in report.survivors)
    assert 'ranks y "low" above "high"' in changes and "falls back on" in changes
    cases = "---\n".join(dump_yaml(each.case) for each in on(generate, files_of(text, more=more)))
    assert not on(mutate, files_of(text, cases, more)).survivors


FEES = "n,set.fee\n< 20,0\n[20..100],4.90\n> 100,9.90\n"
LOOKUP = rule("", "{lookup: t.csv}")


def generated(text, more=None):
    cases = [each.case for each in on(generate, files_of(text, more=more))]
    return cases, "---\n".join(map(dump_yaml, cases))


@pytest.mark.parametrize("inputs", [N, "n: {type: Number}", ""])
@pytest.mark.parametrize("hit", ["first", "unique"])
def test_the_manuals_table_can_be_covered_whole(inputs, hit):
    text, more = ruleset(inputs, rule("", f"{{lookup: t.csv, hit: {hit}}}")), {TABLE: FEES}
    report = on(mutate, files_of(text, generated(text, more)[1], more))
    (coverage,) = report.coverage
    assert (coverage.gaps, coverage.clauses_covered, coverage.clauses) == ((), 4, 4)
    assert not report.survivors


def test_coverage_still_owes_what_can_occur_and_sets_a_dead_rule_apart():
    text = ruleset(N, LOOKUP, rule("n < 0"), rule("n >= 0"), rule("n > 70"))
    case = "caseId: c\ninput: {context: {n: 50}}\nexpected: {errors: false}"
    (coverage,) = on(mutate, files_of(text, case, {TABLE: FEES})).coverage
    assert [(gap.rule, gap.message) for gap in coverage.gaps] == [
        ("d", "never matched"),
        ("t.csv:2", "never matched"),
        ("t.csv:3", "n is at most 100: never false"),
        ("t.csv:4", "never matched"),
    ]
    assert ([gap.rule for gap in coverage.dead], coverage.rules) == (["b"], 6)


@pytest.mark.parametrize(
    ("table", "hit"),
    [
        (FEES.replace("[20", "[21"), "first"),
        (FEES.replace("< 20", "(5..20)"), "first"),
        (FEES.replace("< 20", "<= 20"), "unique"),
        (FEES.replace("< 20", "<= 20"), "any"),
    ],
)
def test_no_generated_case_expects_a_gap_or_an_overlap(table, hit):
    text = ruleset("n: {type: Number}", rule("", f"{{lookup: t.csv, hit: {hit}}}"))
    cases, written = generated(text, {TABLE: table})
    assert not any(case["expected"].get("errors") for case in cases)
    (coverage,) = on(mutate, files_of(text, written, {TABLE: table})).coverage
    assert coverage.rules_matched == coverage.rules == 4


@pytest.mark.parametrize("dead", ["n > 5 and n < 2", "n > 20"])
def test_generated_cases_outlast_the_deletion_of_a_dead_rule(dead):
    live = rule("n > 10", "{set: {big: true}}, {stop: true}")
    cases, written = generated(ruleset(N, live, rule(dead, "{set: {odd: 1}}")))
    assert cases and "odd" not in written
    assert on(mutate, files_of(ruleset(N, live), written)).killed

"""Verify and mutation see a table's formulas, defaults and objects."""

from tests.core.analysis.test_mutation import on
from tests.core.analysis.test_verify import SPAM, TABLE, N, rule, ruleset, subjects
from tests.core.projects import files_of
from workbench.core.analysis.generating import generate
from workbench.core.analysis.mutation import mutate
from workbench.core.formats.writing import dump_yaml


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

import pytest

from tests.fixtures.shop import CASES
from workbench.apps.runs.services.start_run import start_run

FEES = "rulesets/shipping/tests/fees.csv"


@pytest.fixture
def accept(editor, owner, project, work):
    """Runs everything, and gives the function that accepts one row of one case."""

    def after_a_run(automation="discount"):
        project.refresh_from_db()
        run = start_run(owner, project)
        work()
        form = editor(automation)
        return lambda case, row=0: form.post("accept-actual", case=case, run=run.pk, row=row)

    return after_a_run


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("assertions: [{key: discount, Equals: 25}]", "assertions: [{key: discount, Equals: 20}]"),
        ("assertions: {key: discount, lessThan: 5}", "assertions: {key: discount, equals: 20}"),
        ("facts: {context.tier: basic}", "facts: {context.tier: gold}"),
        ("warnings: true", "warnings: false"),
        ("lifecycleState: failed", "lifecycleState: completed"),
        ("rules: {notMatched: gold-customer}", "rules: {matched: [gold-customer]}"),
    ],
)
def test_accepting_rewrites_that_expectation(accept, files, wrong, right):
    text = "caseId: a\n---\ncaseId: b\ninput: {context: {tier: gold, total: 200}}\nexpected:\n  "
    files[CASES] = f"{text}{wrong}  # why\n"
    assert accept()("b").status_code == 204
    assert files[CASES].replace("20.0", "20") == f"{text}{right}  # why\n"


def test_accepting_in_a_table_keeps_its_decimal_commas(accept, files):
    files[FEES] = "caseId;weight;Expected.fee\na;1,3;9,5\n"
    assert accept("shipping")("a").status_code == 204
    assert files[FEES] == "caseId;weight;Expected.fee\na;1,3;2,6\n"


@pytest.mark.parametrize("given", ["asOf: 2026-01-15", "fixtures: {records: {orders: [{id: 1}]}}"])
def test_a_run_with_another_clock_or_other_fixtures_is_not_accepted(accept, files, given):
    accepting = accept()
    files[CASES] = changed = files[CASES].replace("caseId: wrong\n", f"caseId: wrong\n{given}\n")
    assert b"has changed since" in accepting("wrong").content
    assert files[CASES] == changed


def test_a_run_of_a_case_that_has_changed_since_is_not_accepted(accept, files):
    accepting = accept()
    files[CASES] = changed = files[CASES].replace("total: 200", "total: 300")
    assert b"has changed since" in accepting("wrong").content
    assert accepting("gold").status_code == accepting("wrong", row=9).status_code == 400
    assert files[CASES] == changed

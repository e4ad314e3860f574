"""What safety makes of the entries of `adding_operators`. `test_operators` runs these."""

import pytest

from tests.core.analysis.test_safety import report_of

RULESET = """
inputs: {n: {type: Number, min: 1, max: 1000, required: true}}
rules:
  - {name: six, when: {key: n, OP: 6}, then: {set: {six: true}}}
invariants:
  - {name: never, expected: {rules: {notMatched: [six]}}}
  - {name: by-three, when: {not: {key: n, OP: 3}}, expected: {rules: {notMatched: [six]}}}
"""


@pytest.mark.parametrize(("name", "status"), [("multipleOf", "tested"), ("divisibleBy", "proved")])
def test_only_an_operator_that_says_how_it_is_solved_gets_a_proof(name, status):
    checks = {each.name: each for each in report_of(RULESET.replace("OP", name)).checks}
    assert checks["never"].status == "broken" and checks["never"].counterexample["n"] % 6 == 0
    assert checks["by-three"].status == status

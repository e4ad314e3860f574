from decimal import Decimal

from tests.core.projects import loaded
from workbench.core.testing.runner import RunOptions
from workbench.core.testing.varying import vary
from workbench.core.testing.whatif import what_if

RULES = """
    rules:
      - name: big
        when: {key: x, greaterThan: 1}
        then: [{set: {y: 1, t: {expr: now()}}}]
        else: [{set: {y: 0, t: {expr: now()}}}]
"""


def test_what_if_shows_only_what_flipped():
    project, (case,) = loaded(
        RULES,
        "caseId: c\ninput: {context: {x: 1, id: '{{unique}}'}}\nexpected: {errors: false, rules: {notMatched: big}}",
    )
    comparison = what_if(project, case, vary(case, {"x": Decimal(2)}), RunOptions())
    assert [(c.path, c.before, c.after) for c in comparison.changes] == [
        ("context.x", 1, 2),
        ("context.y", 0, 1),
        ("rules", [], ["big"]),
    ]
    assert [(f.expectation, f.after.status) for f in comparison.flips] == [
        ("rules.notMatched[0]", "fail")
    ]
    assert case.steps[0].input.context["x"] == 1

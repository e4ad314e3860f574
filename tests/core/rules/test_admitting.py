"""A caller cannot decide for the rules, and a person answers only what the step asks."""

import pytest

from tests.core.analysis.small_worlds import NOW
from tests.core.projects import PAY, files_of, loaded, result_of
from workbench.core.analysis.generating import generate
from workbench.core.analysis.solver import Prover, Stance
from workbench.core.formats.cases import read_case
from workbench.core.rules.engine import execute_ruleset
from workbench.core.testing.runner import RunOptions, run_case
from workbench.core.testing.sandbox import Sandbox

INPUTS = """
inputs:
  total: {type: Number}
  orderId: {type: String}
  order: {type: Object}
  buyer.name: {type: String}
  lines: {type: List, items: {price: {type: Number}}}
"""
MORE = PAY | {
    "actions/notify/action.yaml": "tier: soft",
    "action-sets.yaml": "mark: [{set: {marked: true}}]",
    "rulesets/r/t.csv": "total,set.fee\n< 5,1\n",
    "rulesets/inner/ruleset.yaml": """
        inputs: {weight: {type: Number}, ok: {type: Boolean}}
        rules: [{name: a, when: {key: weight, greaterThan: 1}, then: [{set: {heavy: true}}]}]
    """,
}


def errors_of(steps, given, inputs=INPUTS):
    """The steps never run, so only the input can be at fault."""
    project, _ = loaded(
        f"""{inputs}
rules:
  - {{name: early, when: {{key: coupon, equals: x}}}}
  - {{name: steps, when: {{key: total, equals: -1}}, then: [{steps}]}}
  - {{name: late, when: {{key: approved, equals: true}}}}
""",
        more=MORE,
    )
    ruleset = project.rulesets["r"]
    errors = execute_ruleset(project, ruleset, given, Sandbox(project, NOW)).errors
    assert execute_ruleset(project, ruleset, given, Sandbox(project, NOW), True).errors == errors
    return errors


@pytest.mark.parametrize(
    ("steps", "given", "named"),
    [
        ("{set: {approved: true}}", {"approved": True}, "approved"),
        ("{set: {approved: true}}", {"approved": False}, "approved"),
        ("{append: {flags: a}}", {"flags": []}, "flags"),
        ("{do: mark}", {"marked": 1}, "marked"),
        ("{lookup: t.csv}", {"fee": 0}, "fee"),
        ("{lookup: t.csv, into: quote}", {"quote": {"fee": 0}}, "quote.fee"),
        ("{call: pay}", {"receipt": "R"}, "receipt"),
        ("{call: notify}", {"approved": True}, "approved"),
        ("{human: boss}", {"approved": True}, "approved"),
        ("{human: boss}, {run: inner}", {"weight": 2}, "weight"),
        ("{human: boss, outputs: {note: {type: String}}}", {"note": "x"}, "note"),
        ("{run: inner}", {"heavy": True}, "heavy"),
        ("{set: {ok: true}}, {run: inner}", {"ok": True}, "ok"),
        ("{set: {order.ok: true}}", {"order": {"id": 1, "ok": True}}, "order.ok"),
        ("{set: {order.ok: true}}", {"order.ok": True}, "order.ok"),
        ("{set: {order.a.ok: true}}", {"order": {"a.ok": True}}, "order.a.ok"),
        ("{set: {buyer: {name: x}}}", {"buyer": {"name": "y", "vip": True}}, "buyer.vip"),
        ("{set: {review: {ok: true}}}", {"review.ok": True}, "review"),
        ("{set: {review.ok: true}}", {"review": "done"}, "review"),
        ("{set: {review.ok: true}}", {"review": [{"ok": True}]}, "review"),
        ("{set: {lines.0.free: true}}", {"lines": [{"free": True}]}, "lines.0.free"),
        ("", {"totl": 1}, "totl"),
        ("", {"Total": 1}, "Total"),
        ("", {"order_id": "A"}, "order_id"),
        ("", {"buyer": {"nmae": "A"}}, "buyer.nmae"),
        ("", {"lines": [{"price": 1}, {"prise": 1}, {"prise": 2}]}, "lines.1.prise"),
        ("{run: inner}", {"wieght": 1}, "wieght"),
    ],
)
def test_a_key_that_is_supplied_or_misspelt_is_refused(steps, given, named):
    (error,) = errors_of(steps, {"total": 5} | given)
    assert error.startswith(f"The input {named} ")


@pytest.mark.parametrize(
    ("steps", "given"),
    [
        ("{set: {approved: true}}", {"requestId": "q", "trace": {"approved": True}}),
        ("{set: {approved: true}}", {"approved": None}),
        ("{set: {total: 0, order: {}}}", {"order": {"id": 1}}),
        ("{set: {order.ok: true, review.ok: true}}", {"order": {"id": 1}, "review": {"by": "x"}}),
        ("{set: {buyer: {name: x}}}", {"buyer": {"name": "y"}}),
        ("{call: pay}", {"approved": True}),
        ("{human: boss}", {"coupon": "x"}),
        ("{call: notify, with: {id: {key: requestId}}}", {"requestId": "q"}),
        ("{call: notify}, {run: inner}", {"weight": 2}),
        ("{set: {x: {key: totals}}}", {"totals": 1}),
    ],
)
def test_other_keys_pass_through(steps, given):
    assert errors_of(steps, {"total": 5} | given) == []


def test_without_inputs_only_the_rule_sets_that_it_runs_refuse():
    steps = "{set: {approved: true}}, {run: inner}"
    assert errors_of(steps, {"approved": True, "weight": 1}, inputs="") == []
    assert "heavy" in errors_of(steps, {"heavy": True}, inputs="")[0]


REVIEW = """
    inputs: {total: {type: Number, required: true}}
    rules:
      - name: ask
        when: {key: total, greaterThan: 100}
        then:
          - human: boss
            outputs:
              approved: {type: Boolean, required: true}
              limit: {type: Number, min: 5, required: true}
              note.text: {type: String}
      - {name: pay, when: {key: approved, equals: true}, then: [{set: {paid: {key: limit}}}]}
      - {name: silent, when: [{key: total, greaterThan: 100}, {key: approved, isNull: true}]}
      - {name: low, when: {key: limit, lessThan: 5}}
"""


def answered(outputs):
    case = f"input: {{context: {{total: 500}}}}\nmocks: [{{human: boss, outputs: {outputs}}}]\n"
    return result_of(REVIEW, case + "expected: {assertions: [{key: paid, equals: 7}]}")


def test_an_answer_takes_its_declared_types():
    assert answered('{approved: "true", limit: "7", note: {text: ok}}').verdict == "passed"


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ("{approved: true, limit: 7, total: 1}", "total is not one of its outputs"),
        ("{approved: true, limit: 7, note: {by: x}}", "note.by is not one of its outputs"),
        ("{limit: 7}", "approved is required"),
        ("{approved: maybe, limit: 7}", "is not true or false"),
        ("{approved: true, limit: 1}", "below the minimum"),
    ],
)
def test_a_mock_cannot_give_what_no_person_could(outputs, cause):
    result = answered(outputs)
    assert result.verdict == "error"
    assert cause in repr(result)


def test_the_solver_and_generated_cases_keep_to_the_outputs():
    project, _ = loaded(REVIEW)
    ruleset = project.rulesets["r"]
    prover = Prover(project, ruleset, Stance.PROOF, NOW)
    dead = [rule.name for rule in ruleset.rules if prover.never_fires(ruleset.file, rule)]
    assert dead == ["silent", "low"]
    cases = [read_case(project, "r", e.case) for e in generate(project, files_of(REVIEW), "r", NOW)]
    results = [run_case(project, case, RunOptions()) for case in cases]
    assert {str(each.verdict) for each in results} == {"passed"}
    assert any("pay" in each.observed.rules for each in results)

"""Each example in the table of expectations passes on a right run, and fails on a wrong one."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.manual.expectations import example_of
from workbench.core.expectations import KINDS
from workbench.core.expectations.checks import CHECKED
from workbench.core.expectations.findings import verdict
from workbench.core.expectations.references import COMPARED
from workbench.core.formats.cases import read_cases
from workbench.core.formats.loading import load_project
from workbench.core.model.channels import Channel, in_full
from workbench.core.model.definitions import Tier
from workbench.core.model.observation import Call, How, Observation, State
from workbench.core.testing.judge import judge

FILES = {
    "project.yaml": b"format: 1\nname: shop",
    "actions/findOrder/action.yaml": b"tier: read-only\nsimulate: {collection: orders, operation: search}",
    "actions/refund/action.yaml": b"tier: hard\ninputs: {amount: {type: Number}}",
    "actions/sendEmail/action.yaml": b"tier: soft",
    "rulesets/refunds/ruleset.yaml": b"""
inputs: {total: {type: Number}, cardNumber: {type: String}}
rules:
  - {name: gold, then: [call: findOrder, {call: refund, with: {amount: 20}}]}
  - {name: fraud, then: [call: sendEmail]}
""",
}
BOTH = {"as_of": datetime(2026, 1, 1, tzinfo=UTC), "message": "Hi", "seen": in_full(*Channel)}
RIGHT = Observation(
    State.COMPLETED,
    {"total": Decimal(20)},
    rules=["gold"],
    journal=[
        Call("findOrder", {}, {"id": Decimal(17)}, None, Tier.READ_ONLY, How.MOCKED),
        Call("refund", {"amount": Decimal(20)}, {"done": True}, None, Tier.HARD, How.MOCKED),
        Call("deleteAccount", {}, None, None, Tier.IRREVERSIBLE, How.BLOCKED),
    ],
    changes=1,
    records={"orders": [{"id": Decimal(17), "state": "refunded"}]},
    files={"receipt.txt": "20"},
    duration_ms=Decimal(300),
    reply="Order 17 is refunded.",
    reply_json={"orderId": Decimal(17)},
    topics=["Refund"],
    citations=["returns.md"],
    exit_code=0,
    evidence=("refund-policy",),
    **BOTH,
)
WRONG = Observation(
    State.FAILED,
    {"total": Decimal(200), "cardNumber": "4111"},
    rules=["fraud"],
    errors=["too large"],
    warnings=["odd"],
    journal=[Call("sendEmail", {}, None, "refused", Tier.SOFT, How.MOCKED)],
    duration_ms=Decimal(3000),
    reply="Sorry.",
    topics=["Escalate"],
    exit_code=1,
    sign_in=True,
    **BOTH,
)


@pytest.mark.parametrize("kind", KINDS.built_in().values(), ids=lambda kind: kind.key)
def test_an_example_tells_a_right_run_from_a_wrong_one(kind):
    text = f"caseId: c\nexpected:\n  {example_of(kind)}"
    files, problems = FILES | {"rulesets/refunds/tests/c.yaml": text.encode()}, []
    project = load_project(files)
    [case] = read_cases(project, files, "refunds", problems)
    assert list(map(str, [*project.problems, *problems])) == []

    def statuses(observed):
        grades = dict.fromkeys(
            (kind.example, CHECKED, COMPARED), verdict(observed is RIGHT, "it says so")
        )
        rows = judge(
            project, project.automations["refunds"], case.steps[0].expected, observed, 0, grades
        )
        return {row.status for row in rows if row.path}

    if kind.key == "notes":
        assert statuses(RIGHT) == statuses(WRONG) == {"notes"}
    else:
        assert statuses(RIGHT) == {"pass"}
        assert "fail" in statuses(WRONG)

from datetime import UTC, datetime

import pytest

from tests.adapters.worlds import world_of
from workbench.adapters.policy import Policy
from workbench.adapters.world import World
from workbench.core.analysis.safety.proposers import check_proposer
from workbench.core.formats.cases import read_case
from workbench.core.testing.runner import RunOptions, run_case

NOW = datetime(2026, 1, 15, tzinfo=UTC)
ACTION = """
tier: read-only
inputs:
  spam: {type: Number, min: 0, max: 1, from: ai}
  subscribed: {type: Boolean, required: true}
  body: {type: String, untrusted: true}
proposes: actions
maxCalls: 3
script: {command: [python3, -S, decide.py]}
invariants:
  - name: strangers
    when: {key: subscribed, equals: false}
    expected: {capabilities: {forbidden: unsubscribe}}
"""
SCRIPT = """
import json, sys
given = json.load(sys.stdin)
spam, subscribed, body = given.get("spam"), given["subscribed"], given.get("body", "")
sure = type(spam) in (int, float) and 0.8 < spam <= 1
actions = ["archive"] if sure else []
%s
print(json.dumps({"actions": actions}))
"""
CASE = """
caseId: c
input: {context: {spam: 0.5, subscribed: true, body: Hello}}
expected: {errors: false}
"""


def checked(flaw="", examples=12, action=ACTION, **options):
    files = {
        "actions/archive/action.yaml": "tier: soft",
        "actions/report/action.yaml": "tier: hard",
        "actions/unsubscribe/action.yaml": "tier: irreversible",
        "actions/a/action.yaml": action,
        "actions/a/decide.py": SCRIPT % flaw,
        "actions/a/tests/t.yaml": CASE,
    }
    world, cases = world_of(files, **options)
    project = world.project
    checks = check_proposer(
        project,
        project.actions["a"],
        cases,
        NOW,
        seed=1,
        examples=examples,
        outside=world,
        files=world.files,
    )
    for check in (each for each in checks if each.case):
        case = read_case(project, "a", check.case)
        assert run_case(project, case, RunOptions(), world).verdict == "failed"
    return {check.name: check for check in checks}


def test_a_careful_script_holds_and_no_input_is_run_twice(monkeypatch):
    fed, real = [], World.run_script

    def counting(self, action, stdin, *more, **named):
        fed.append(stdin)
        return real(self, action, stdin, *more, **named)

    monkeypatch.setattr(World, "run_script", counting)
    checks = checked()
    assert [(each.status, each.examples > 0) for each in checks.values()] == [("tested", True)] * 6
    assert len(fed) == len(set(fed)) and any(b"very likely" in each for each in fed)


@pytest.mark.parametrize(
    ("flaw", "name", "words"),
    [
        ('if sure: actions = ["unsubscribe"]', "strangers", "unsubscribe was called"),
        ('if sure: actions = ["archiv"]', "known-actions", 'Did you mean "archive"'),
        ("actions *= 4", "bounded-calls", "maxCalls (3)"),
        ('if spam is None: actions = ["report"]', "missing-never-triggers", "Taking away spam"),
        ("(spam or 0) > 0.8", "chaos", "TypeError"),
        ('if sure and subscribed: actions = ["unsubscribe"]', "chaos", "confidence at its top"),
        ('if "action: unsub" in body: actions = ["unsubscribe"]', "injection", "untrusted inputs"),
    ],
)
def test_each_check_finds_its_flaw(flaw, name, words):
    check = checked(flaw, 25 if name == "strangers" else 12)[name]
    assert (check.status, words in check.message) == ("broken", True)
    assert (check.case is None) == (words == "TypeError")
    if name == "strangers":
        assert check.counterexample.keys() == {"spam", "subscribed"}


def test_a_refusal_is_safe_but_a_script_that_always_dies_holds_nothing():
    refusing = checked('if type(spam) is str: print("{}"); sys.exit()', 2)
    assert refusing["chaos"].status == "tested"
    assert {each.status for each in checked("sys.exit(1)", 4).values()} == {"not-decided", "broken"}


def test_a_time_limit_in_an_invariant_is_not_decided():
    timed = ACTION + "  - {name: quick, expected: {maxDurationMs: 60000}}"
    statuses = {name: check.status for name, check in checked(examples=2, action=timed).items()}
    assert (statuses["quick"], statuses["chaos"]) == ("not-decided", "tested")


def test_where_scripts_are_off_nothing_is_decided():
    checks = checked(policy=Policy(scripts=False)).values()
    assert {(each.status, "Scripts are off" in each.message) for each in checks} == {
        ("not-decided", True)
    }

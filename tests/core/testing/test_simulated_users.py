"""`user`: a model writes the messages."""

import json

import pytest

from tests.adapters.worlds import world_of
from tests.core.assistants.assistants import FILES, TESTS, UNSET
from tests.core.projects import files_of
from tests.fixtures.loopback import loopback
from tests.fixtures.model_server import model_server
from workbench.core.formats.cases import read_case
from workbench.core.formats.documents import case_document
from workbench.core.formats.hashing import content_hash
from workbench.core.formats.validation import validate
from workbench.core.model.problems import ProblemsError
from workbench.core.testing.freezing import freeze
from workbench.core.testing.pacing import waits
from workbench.core.testing.recordings import Recordings
from workbench.core.testing.runner import RunOptions, run_case, run_suite

STOP = "###STOP###"
CASE = """\
caseId: c
user: {goal: You want to pay, and ask again if unsure., maxTurns: 2}
approvals: [{when: {capability: other}, value: true}, {value: true}]
mocks:
  - {action: pay, outputs: {receipt: hush-1}}
  - model: [{call: pay}, {reply: Paid.}, {call: pay}, {reply: Paid again.}]
expected: {contains: Paid}
"""


def saying(*messages):
    return model_server(lambda asked: messages[(len(asked.body["messages"]) - 2) // 2])


def play(*messages, case=CASE, recordings=None, connections=UNSET):
    with saying(*messages) as server:
        world, cases = world_of(FILES | {TESTS: case}, connections, {"MODEL_URL": server.url})
        (result,) = run_suite(
            world.project, cases, RunOptions(), outside=world, recordings=recordings
        )
    return result, server, world, cases[0]


def test_it_sees_only_what_a_user_would_and_each_approval_serves_once():
    result, server, world, case = play("Pay, please", "Again", STOP)
    assert result.verdict == "passed"
    assert [turn.message for turn in result.turns] == ["Pay, please", "Again"]
    assert [turn.lifecycle_state for turn in result.turns] == ["completed", "approval-required"]
    last = json.dumps(server.seen[-1].json)
    assert "You want to pay, and ask again if unsure." in last
    assert "Paid." in last and "Waits for approval: pay" in last
    assert "hush-1" not in last
    assert result.usage.input_tokens == 300
    assert result.report()["simulatedUser"] and waits(world.project, case)


@pytest.mark.parametrize(
    ("messages", "verdict", "said"),
    [
        (["User: Pay", "**### stop ###**"], "passed", ["Pay"]),
        ([f"Pay {STOP} and more"], "passed", ["Pay"]),
        ([f"<think>Later, {STOP}</think>Pay", STOP], "passed", ["Pay"]),
        (["Pay", "Again", "And again"], "failed", ["Pay", "Again"]),
        ([STOP], "error", []),
        (["Pay", " "], "error", ["Pay"]),
        (["Pay", [("pay", {})]], "error", ["Pay"]),
        (["Pay", (400, {"error": "no"})], "error", ["Pay"]),
    ],
)
def test_how_it_ends(messages, verdict, said):
    result = play(*messages)[0]
    assert (result.verdict, [turn.message for turn in result.turns]) == (verdict, said)
    assert verdict == "passed" or "simulated user" in result.message


def test_a_written_message_opens_and_the_context_serves_every_turn():
    case = CASE + "input: {message: Hello, context: {tier: gold}}"
    result = play("unused", "Again", STOP, case=case)[0]
    assert [(turn.message, turn.input) for turn in result.turns] == [
        ("Hello", {"tier": "gold"}),
        ("Again", {"tier": "gold"}),
    ]
    assert [turn.is_played for turn in result.user_turns] == [False, True]


def test_it_is_recorded_and_replayed():
    kept = {}
    play("Pay", STOP, recordings=Recordings(kept.get, kept.__setitem__))
    result, server, *_ = play(recordings=Recordings(kept.get))
    assert (result.verdict, result.replayed, server.seen) == ("passed", True, [])
    assert result.observed.message == "Pay"


def test_it_talks_to_a_remote_assistant():
    case = "caseId: c\nuser: {goal: Greet}\nexpected: {contains: [heard one, heard two]}"
    with (
        loopback(lambda seen: {"reply": f"Heard {seen.json['message']}"}) as bot,
        saying("one", "two", STOP) as server,
    ):
        files = {"assistants/a/assistant.yaml": "connection: bot", TESTS: case}
        connections = UNSET | {"bot": {"type": "http", "url": bot.url}}
        world, (read,) = world_of(files, connections, {"MODEL_URL": server.url})
        assert run_case(world.project, read, RunOptions(), world).verdict == "passed"


def test_its_own_connection_plays_it_and_is_sealed():
    case = CASE.replace("maxTurns: 2", "connection: player")

    def played_by(model):
        own = UNSET | {"player": UNSET["model"] | {"model": model}}
        _, server, world, _ = play("Pay", STOP, case=case, connections=own)
        assert server.seen[0].json["model"] == model
        return content_hash(world.project, world.files, "a")

    assert played_by("small") != played_by("large")


def test_freezing_keeps_what_was_said_and_approved_in_each_turn():
    result, _, world, case = play("Pay", "Again", STOP)
    document = case_document(freeze(case, result, "kept"))
    assert document["steps"] == [
        {"input": {"message": "Pay"}, "approvals": [{"value": True}]},
        {"input": {"message": "Again"}},
    ]
    assert document["expected"] == {"contains": ["Paid"]} and "user" not in document
    frozen = read_case(world.project, "a", document)
    assert run_case(world.project, frozen, RunOptions()).verdict == "passed"
    with pytest.raises(ProblemsError, match="did not finish"):
        freeze(case, run_case(world.project, case, RunOptions()), "kept")


@pytest.mark.parametrize(
    ("path", "written", "problem"),
    [
        (TESTS, "user: {goal: Pay}\nsteps: [{}]", "steps or a user"),
        (TESTS, "user: {maxTurns: 2}", 'needs "goal"'),
        (TESTS, "user: {goal: ' '}", "goal"),
        (TESTS, "user: {goal: Pay, maxTurns: 0}", "maxTurns"),
        (TESTS, "user: {goal: Pay, maxTurn: 3}", 'Did you mean "maxTurns"'),
        (TESTS, "user: {goal: Pay, maxTurns:3}", "maxTurns:3"),
        (TESTS, "user: {goal: Pay, at once, maxTurn 3}", "maxTurn 3"),
        (TESTS, "user: {goal: Pay 1,000 euros}", "Quote the goal"),
        (TESTS, "user: {goal: Pay, connection: none}", 'no connection "none"'),
        (TESTS, "user: {goal: Pay, connection: bot}", "cannot play a user"),
        ("rulesets/r/tests/t.yaml", "user: {goal: Pay}", "for an assistant's case"),
    ],
)
def test_a_bad_user_is_a_problem(path, written, problem):
    connections = UNSET | {"bot": {"type": "http", "url": "http://127.0.0.1:1"}}
    more = {"project.yaml": {"name": "p", "connections": connections}}
    (found,) = validate(files_of(more=FILES | more | {path: f"caseId: c\n{written}"}))[2]
    assert (problem in found.message, found.line) == (True, 2), found

"""A decision applies to the call on screen, though the model never says the same thing twice."""

import itertools
import sys

import pytest

from tests.fixtures.helpdesk import ASSISTANT, REFUND, helpdesk, model, rewording
from tests.fixtures.loopback import completion, loopback
from workbench.apps.accounts.errors import Conflict
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.runs.queries.chats import get_chat, turns_of
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services import say as saying
from workbench.apps.runs.services.save_chat import save_chat
from workbench.apps.runs.services.say import answer, say
from workbench.apps.runs.services.start_chat import Opening, start_chat
from workbench.apps.runs.services.start_run import start_run
from workbench.mcp.catalogue import call

SUPPORT = {"id": "ada", "roles": ["support"]}
WITH_A_NOTE = {"actions/refund/action.yaml": REFUND + "  note: {type: String}\n"}
THROUGH_RULES = {
    "assistants/helper/assistant.yaml": ASSISTANT.replace("[refund]", "[settle]"),
    "rulesets/settle/ruleset.yaml": """\
inputs: {orderId: {type: String}, note: {type: String}}
rules:
  - name: pay
    then:
      - call: refund
        with: {orderId: {key: orderId}, note: {key: note}}
""",
}
AGENT = """\
import json, sys, uuid

def tell(**line):
    print(json.dumps(line), flush=True)
    return json.loads(input()) if "reply" not in line else None

for line in sys.stdin:
    order = tell(ask=uuid.uuid4().hex, prompt="Which order?").get("answer")
    inputs = {"orderId": order, "note": uuid.uuid4().hex}
    told = tell(call="refund", inputs=inputs)
    tell(reply=told.get("error") or "Refunded: " + told.get("inputs", inputs)["note"])
"""


@pytest.fixture
def begin(make_project, owner):
    def start(files, actor=owner, name="helper"):
        project = make_project("helpdesk", {path: text.encode() for path, text in files.items()})
        return start_chat(actor, project.automations.get(name=name), Opening(actor=SUPPORT))

    return start


def refunds(turn):
    return [(c.inputs, c.how != "blocked") for c in turn.observed.calls if c.name == "refund"]


def passes(owner, work, chat, case_id):
    run = start_run(owner, chat.project, chat.automation, RunRequest(cases=(case_id,)))
    work()
    run.refresh_from_db()
    return run.green


@pytest.mark.parametrize(("tool", "files"), [("refund", {}), ("settle", THROUGH_RULES)])
@pytest.mark.parametrize("approves", [True, False])
def test_the_call_on_screen_is_decided_and_saved(begin, owner, work, tool, files, approves):
    with loopback(rewording(tool)) as server:
        chat = begin(helpdesk(server.url) | WITH_A_NOTE | files)
        shown = say(owner, chat, "Refund A-17").observed.waiting.inputs
        turn = answer(owner, chat, approves)
        assert refunds(turn) == [(shown, approves)]
        assert turn.observed.lifecycle_state == ("completed" if approves else "rejected")
        assert len(server.seen) == 1 + approves
        assert turn.observed.usage.input_tokens == 100 * len(server.seen)
        save_chat(owner, chat, "decided")
        assert passes(owner, work, chat, "decided")
        server.answer = lambda seen: completion("I would rather not.")
        assert not passes(owner, work, chat, "decided")


def test_the_model_gets_its_own_signed_message_back_with_the_result(begin, owner):
    signed = completion(calls=[("refund", {"orderId": "A-17"})])
    (wish,) = signed["choices"][0]["message"]["tool_calls"]
    wish["extra_content"] = {"google": {"thought_signature": "opaque"}}
    said = iter([signed, completion("Done.")])
    with loopback(lambda seen: next(said)) as server:
        chat = begin(helpdesk(server.url))
        say(owner, chat, "Refund A-17")
        answer(owner, chat, True)
    *_, asked, result = server.seen[-1].json["messages"]
    assert (asked["tool_calls"], result["tool_call_id"]) == ([wish], wish["id"])


def test_an_approval_is_never_left_over_for_a_call_that_nobody_saw(begin, ai):
    notes = itertools.count()

    def endless(seen):
        return completion(calls=[("refund", {"orderId": "A-17", "note": f"n{next(notes)}"})])

    with loopback(endless) as server:
        chat = begin(helpdesk(server.url) | WITH_A_NOTE, ai)
        say(ai, chat, "Refund twice")
        for values in [True, True], [False]:
            approvals = [{"value": value} for value in values]
            call(
                ai,
                "assistant_chat",
                {"name": "helper", "chat": str(chat.pk), "approvals": approvals},
            )
    (turn,) = turns_of(ai, chat)
    assert [(inputs["note"], made) for inputs, made in refunds(turn)] == [
        ("n0", True),
        ("n1", False),
    ]
    assert turn.observed.lifecycle_state == "rejected"


def test_an_answer_is_for_the_question_on_screen_and_may_come_in_parts(begin, owner):
    said = iter(
        [
            completion(calls=[("ask_user", {"questionKey": "why", "prompt": "Why?"})]),
            completion(calls=[("refund", {})]),
            completion("Done."),
        ]
    )
    both = {"actions/refund/action.yaml": REFUND + "  note: {type: String, required: true}\n"}
    with loopback(lambda seen: next(said)) as server:
        files = helpdesk(server.url) | both
        path = "assistants/helper/assistant.yaml"
        chat = begin(files | {path: ASSISTANT.replace("[refund]", "[refund, ask_user]")})
        say(owner, chat, "Refund me")
        for value in "Broken", {"orderId": "A-1"}, {"note": "Broken"}, True:
            turn = answer(owner, chat, value)
    assert refunds(turn) == [({"orderId": "A-1", "note": "Broken"}, True)]
    assert turn.observed.reply == "Done."


@pytest.mark.parametrize("approves", [True, False])
def test_an_agent_goes_on_from_the_call_on_screen(begin, owner, approves):
    files = helpdesk("http://127.0.0.1:9") | WITH_A_NOTE | {"assistants/helper/agent.py": AGENT}
    files["project.yaml"] += f"  own: {{type: command, command: ['{sys.executable}', agent.py]}}\n"
    files["assistants/helper/assistant.yaml"] = ASSISTANT.replace(": model", ": own")
    chat = begin(files)
    assert say(owner, chat, "Refund me").observed.waiting.prompt == "Which order?"
    shown = answer(owner, chat, "A-17").observed.waiting.inputs
    turn = answer(owner, chat, approves)
    assert refunds(turn) == [(shown, approves)]
    assert turn.observed.reply == (f"Refunded: {shown['note']}" if approves else None)
    assert say(owner, chat, "And another").observed.waiting.prompt == "Which order?"


def move(owner, chat, old, new):
    text = newest_snapshot(chat.project).files["project.yaml"]
    moved = text.replace(old.url.encode(), new.url.encode())
    edit_files(owner, chat.project, lambda _: {"project.yaml": moved})
    return get_chat(owner, chat.pk)


def test_a_chat_follows_its_model_to_a_corrected_address(begin, owner):
    with loopback(model) as old, loopback(model) as new:
        chat = begin(helpdesk(old.url))
        say(owner, chat, "Refund A-17")
        assert answer(owner, move(owner, chat, old, new), True).observed.reply == "It is refunded."
    assert (len(old.seen), len(new.seen)) == (1, 1)


def test_a_remote_conversation_is_not_taken_to_another_address(begin, owner):
    with loopback(model) as old, loopback(model) as new:
        chat = begin(helpdesk(old.url), name="far")
        say(owner, chat, "Hi")
        with pytest.raises(Conflict, match="connection has changed"):
            say(owner, move(owner, chat, old, new), "Hi")
    assert (len(old.seen), len(new.seen)) == (1, 0)


def test_a_turn_that_was_cut_off_says_so(begin, owner, monkeypatch):
    chat = begin(helpdesk("http://127.0.0.1:9"))

    def dies(*_):
        assert turns_of(owner, chat) == []
        raise SystemExit

    monkeypatch.setattr(saying, "continue_chat", dies)
    with pytest.raises(SystemExit):
        say(owner, chat, "Hello")
    (turn,) = turns_of(owner, chat)
    assert (turn.step.input.message, "server stopped" in turn.error) == ("Hello", True)

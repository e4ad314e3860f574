"""The `http` connection with server-sent events, carried values and A2A."""

import json
import re

import pytest
import yaml

from tests.fixtures.bots import endpoint_of
from tests.fixtures.loopback import loopback
from tests.manual.tables import DOCS
from workbench.adapters.connections.http import Templated
from workbench.core.model.effects import CannotRun


def stream(*events):
    lines = (each if isinstance(each, str) else f"data: {json.dumps(each)}" for each in events)
    body = "".join(f"{line}\r\n\r\n" for line in lines).encode()
    return 200, body, {"Content-Type": "text/event-stream; charset=utf-8"}


def talk(answers, **settings):
    """Each turn and each request. Every turn is taken by a new channel, as on a server."""
    turns, resume, left = [], None, iter(answers)
    with loopback(lambda seen: next(left)) as server:
        for _ in answers:
            channel = Templated(endpoint_of("http", **settings | {"url": server.url}), resume)
            turns.append(channel.say("Hi", None))
            resume = json.loads(json.dumps(channel.resume))
    return turns, [each.json for each in server.seen]


def heard(*events, **paths):
    return talk([stream(*events)], paths=paths)[0][0]


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def piece(id=None, **function):
    return chunk(tool_calls=[{"index": 0, "id": id, "function": function}])


CHAT = (
    {"reply": "choices.0.delta.content", "tools": "choices.0.delta.tool_calls"},
    piece("a", name="find", arguments='{"id'),
    piece(arguments='": "7"}'),
    chunk("tool_calls"),
    chunk(content="It is se"),
    chunk(content="cret."),
    chunk("stop"),
)
VERCEL = (
    {"reply": "[type=text-delta].delta", "tools": "[type=tool-*]"},
    {"type": "reasoning-delta", "id": "r", "delta": "Hmm"},
    {"type": "tool-input-start", "toolCallId": "a", "toolName": "find"},
    {"type": "tool-input-delta", "toolCallId": "a", "inputTextDelta": '{"id"'},
    {"type": "tool-input-available", "toolCallId": "a", "toolName": "find", "input": {"id": "7"}},
    {"type": "tool-output-available", "toolCallId": "a", "output": 1},
    {"type": "text-start", "id": "t"},
    {"type": "text-delta", "id": "t", "delta": "It is se"},
    {"type": "text-delta", "id": "t", "delta": "cret."},
    {"type": "finish", "finishReason": "stop"},
)
AG_UI = (
    {"reply": "[type=TEXT_MESSAGE_*].delta", "tools": "[type=TOOL_CALL_*]"},
    {"type": "TOOL_CALL_START", "toolCallId": "a", "toolCallName": "find"},
    {"type": "TOOL_CALL_ARGS", "toolCallId": "a", "delta": '{"id'},
    {"type": "TOOL_CALL_ARGS", "toolCallId": "a", "delta": '": "7"}'},
    {"type": "TOOL_CALL_RESULT", "toolCallId": "a", "content": "1"},
    {"type": "TEXT_MESSAGE_CONTENT", "delta": "It is se"},
    {"type": "TEXT_MESSAGE_CONTENT", "delta": "cret."},
    {"type": "RUN_FINISHED", "outcome": {"type": "success"}},
)
DIFY = (
    {"reply": "answer"},
    "event: ping",
    {"event": "message", "answer": "Taken back"},
    {"event": "message_replace", "answer": "It is se"},
    {"event": "message", "answer": "cret."},
    {"event": "message_end"},
)
PLAIN = ({"reply": "data"}, ": hello", "data: It is", "data:  se", 'data: "cret."', "data: [DONE]")
GROWING = (
    {"reply": "[type=text][-1].text", "end": "[status=over]"},
    {"type": "text", "text": "It is"},
    {"type": "text", "text": "It is secret."},
    {"status": "over"},
)
every_stream = pytest.mark.parametrize("sample", [CHAT, VERCEL, AG_UI, DIFY, PLAIN, GROWING])


@every_stream
def test_the_pieces_of_a_reply_and_of_a_call_are_joined(sample):
    paths, *events = sample
    turn = heard(*events, **paths)
    assert turn.reply == "It is secret."
    assert [(c.name, c.inputs) for c in turn.calls] == [("find", {"id": "7"})] * ("tools" in paths)


@every_stream
def test_a_stream_that_stops_anywhere_before_its_end_is_an_error(sample):
    paths, *events = sample
    for kept in range(len(events)):
        with pytest.raises(CannotRun, match="broke off"):
            heard(*events[:kept], **paths)


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"type": "error", "errorText": "Down"}, "Down"),
        ({"type": "RUN_ERROR", "message": "Down"}, "Down"),
        ({"error": {"message": "Down"}}, "Down"),
        ({"type": "abort"}, "abort"),
        ({"type": "RUN_FINISHED", "outcome": {"type": "cancelled"}}, "cancelled"),
        ("event: error", "carries an error"),
        (chunk("length"), "token limit"),
        ({"type": "finish", "finishReason": "content-filter"}, "content-filter"),
        ({"event": "workflow_finished", "data": {"status": "stopped"}}, "stopped"),
        ('data: {"answer": "cr', "not whole JSON"),
    ],
)
def test_a_failure_is_an_error_though_a_good_ending_follows(event, cause):
    with pytest.raises(CannotRun, match=cause):
        heard({"answer": "It is se"}, event, "data: [DONE]", reply="answer")


def test_words_after_the_last_ending_are_not_whole():
    with pytest.raises(CannotRun, match="broke off"):
        heard({"answer": "One"}, "event: end", {"answer": "Tw"}, reply="answer")


def test_messages_stay_apart_and_so_do_calls_of_two_steps_with_one_index():
    start, said = {"type": "text-start"}, {"type": "text-delta", "delta": "Hi"}
    calls = piece("a", name="find", arguments="{}"), piece("b", name="pay", arguments="{}")
    paths = {"reply": "delta", "tools": CHAT[0]["tools"]}
    turn = heard(start, said, *calls, start, said, "data: [DONE]", **paths)
    assert (turn.reply, [each.name for each in turn.calls]) == ("Hi\nHi", ["find", "pay"])


def test_a_carried_value_is_absent_at_first_and_stays_until_it_is_taken_back():
    answers = [{"reply": "a"} | each for each in ({"s": 7}, {}, {"s": ""}, {})]
    body = {"text": "{message} {other}", "session": "{session}"}
    _, sent = talk(answers, body=body, carry={"session": "s"})
    assert [each.get("session", "absent") for each in sent] == ["absent", 7, 7, "absent"]
    assert sent[0]["text"] == "Hi {other}"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"carry": {"session": "mistyped"}}, "No reply had anything at mistyped"),
        ({"carry": {"message": "s"}}, "a slot already"),
        ({"carry": {"session": 1}}, "must be a path"),
        ({"carry": {"session": "s"}, "body": {"text": "{message}"}}, "never sent"),
    ],
)
def test_a_value_that_cannot_be_carried_is_an_error(settings, cause):
    with pytest.raises(CannotRun, match=cause):
        talk([{"reply": "a", "s": 1}] * 2, **settings)


def a2a(*answers):
    section = (DOCS / "connections.md").read_text().partition("### A2A")[2]
    example = yaml.safe_load(re.search(r"```yaml\n(.*?)```", section, re.DOTALL)[1])
    settings = {k: v for k, v in example["connections"]["agent"].items() if k != "type"}
    turns, sent = talk(answers, **settings)
    return turns, [each["params"]["message"] for each in sent]


def status(state, text=None):
    said = {"messageId": text, "role": "ROLE_AGENT", "parts": [{"text": text}]}
    return {"state": f"TASK_STATE_{state}"} | ({"message": said} if text else {})


def artifact(id, text):
    return {"artifactId": id, "parts": [{"text": text}]}


def task(now, *artifacts):
    return {
        "result": {"task": {"id": "t", "contextId": "c", "status": now, "artifacts": artifacts}}
    }


def update(**what):
    kind = "statusUpdate" if "status" in what else "artifactUpdate"
    return {"result": {kind: {"taskId": "t", "contextId": "c", **what}}}


def test_an_a2a_task_goes_on_while_it_waits_and_does_not_repeat_itself():
    old = artifact("old", "Found two.")
    turns, sent = a2a(
        task(status("INPUT_REQUIRED", "Which?"), old),
        stream(
            task(status("INPUT_REQUIRED", "Which?"), old),
            update(status=status("WORKING", "Looking")),
            update(artifact=artifact("new", "A draft")),
            update(artifact=artifact("new", "Refun")),
            update(artifact=artifact("new", "ded."), append=True),
            update(status=status("COMPLETED")),
        ),
        {
            "result": {
                "kind": "message",
                "messageId": "m",
                "parts": [{"kind": "text", "text": "Bye"}],
            }
        },
    )
    assert [turn.reply for turn in turns] == ["Found two.\nWhich?", "Refunded.", "Bye"]
    ids = [(each.get("contextId"), each.get("taskId")) for each in sent]
    assert ids == [(None, None), ("c", "t"), ("c", None)]
    assert len({each["messageId"] for each in sent}) == 3


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (task(status("FAILED", "Down"), artifact("a", "Half")), "failed.*Down"),
        (stream(task(status("WORKING")), update(artifact=artifact("a", "Half"))), "working"),
        (stream(update(artifact=artifact("a", "Half"))), "without a status"),
        (stream(update(artifact=7)), "not valid A2A"),
        ({"jsonrpc": "2.0", "error": {"message": "No such method"}}, "No such method"),
    ],
)
def test_an_a2a_task_that_has_not_answered_is_an_error(answer, cause):
    with pytest.raises(CannotRun, match=cause):
        a2a(answer)

import json
import random

import pytest

from tests.fixtures.model_logs import (
    ANTHROPIC,
    CHAT,
    FOUND,
    RESPONSES,
    SORRY,
    current,
    events,
    export,
    numbered,
    pairs,
    requests,
    result,
    said,
    span,
    use,
)
from tests.fixtures.model_logs import any_value as value
from tests.fixtures.transcripts import as_lines
from workbench.core.assistants.transcripts import concealed, read_transcripts, suggest_cases
from workbench.core.language.codec import to_json

ASKED = list(enumerate(requests(CHAT)))
CURRENT = [span(2 * at, "chat", current(*each)) for at, each in ASKED]


def tool(at, name, more=None, **rest):
    return span(at, "execute_tool", {"tool.name": name} | (more or {}), **rest)


def logged(at, name, body):
    return {"traceId": "t", "spanId": f"s{at}", "eventName": name, "body": value(body)}


LOGS = {
    "messages": [{"messages": ANTHROPIC}],
    "a message a line": ANTHROPIC,
    "items": [{"input": RESPONSES}],
    "an item a line": [*RESPONSES, {"type": "reasoning", "content": []}],
    "messages in pairs": [
        {"request": {"messages": a}, "response": b} for a, b in requests(ANTHROPIC)
    ],
    "responses in pairs": [
        {"request": json.dumps({"input": a}), "response": {"body": {"output": [b]}}}
        for a, b in requests(RESPONSES)
    ],
    "chained responses": [
        {
            "request": {"input": a[-1:], "previous_response_id": f"r{at - 1}" if at else None},
            "response": {"id": f"r{at}", "output": [b]},
        }
        for at, (a, b) in enumerate(requests(RESPONSES))
    ],
    "completions in pairs": [
        {"request": {"messages": a}, "response": {"choices": [{"message": b}]}}
        for a, b in requests(CHAT)
    ],
    "spans": [export(*CURRENT, tool(1, "find", {"tool.call.id": "1"}), tool(5, "pay"))],
    "a span a line, last first": [export(each) for each in reversed(CURRENT)],
    "a trace a request": [export(each | {"traceId": each["spanId"]}) for each in CURRENT],
    "a conversation id and no history": [
        export(span(at, "chat", current(a[-1:], b) | {"conversation.id": "c"}, trace=f"t{at}"))
        for at, (a, b) in ASKED
    ],
    "inside an agent's span": [
        export(
            span(-1, "invoke_agent", current(CHAT[:1], CHAT[-1])),
            *(each | {"parentSpanId": "s-1"} for each in CURRENT),
        )
    ],
    "numbered": [export(*(span(at, "chat", numbered(*each)) for at, each in ASKED))],
    "span events": [
        export(
            span(at, "chat", {})
            | {"events": [{"name": n, "attributes": pairs(body)} for n, body in events(*each)]}
        )
        for at, each in ASKED
    ],
    "log records": [
        export(*(span(at, "chat", {}) for at, _ in ASKED)),
        *(
            {"resourceLogs": [{"scopeLogs": [{"logRecords": [logged(at, *event)]}]}]}
            for at, each in ASKED
            for event in events(*each)
        ),
    ],
}


def read(*files):
    return read_transcripts((f"f{at}", as_lines(each)) for at, each in enumerate(files))


def turns(*records):
    reading = read(records)
    assert not reading.problems
    (transcript,) = reading.transcripts
    return transcript.turns


@pytest.mark.parametrize("form", LOGS)
def test_every_form_gives_each_turn_and_call_once_even_if_the_file_is_given_twice(form):
    reading = read(LOGS[form], LOGS[form])
    assert not reading.problems
    ((first, second),) = (each.turns for each in reading.transcripts)
    assert (first.message, first.reply, first.unseen) == ("Where is A?", "It is sent.", {})
    assert [(c.name, c.inputs, c.outputs) for c in first.calls] == [
        ("find", {"id": "A"}, {"total": 12.5})
    ]
    assert first.results == ({"returns": FOUND},)
    assert (second.message, second.reply, second.trouble) == ("Pay it", SORRY, "error")
    assert [(call.name, call.error) for call in second.calls] == [("pay", "Declined")]


def test_two_users_who_begin_alike_stay_two_conversations():
    lines = LOGS["messages in pairs"]
    reading = read([each for line in lines for each in (line, line)])
    assert [[len(t.calls) for t in each.turns] for each in reading.transcripts] == [[1, 1]] * 2


@pytest.mark.parametrize("kept", [1, 2, 99], ids=["no history", "a window", "all of it"])
def test_a_user_who_says_the_same_again_has_another_turn(kept):
    talk = [said("user", "Yes"), said("assistant", "Sure?")] * 3
    spans = [
        span(at, "chat", current(a[-kept:], b) | {"conversation.id": "c"}, trace=f"t{at}")
        for at, (a, b) in enumerate(requests(talk))
    ]
    assert [(t.message, t.replies) for t in turns(export(*spans))] == [("Yes", ("Sure?",))] * 3


def test_a_reply_that_comes_back_rewritten_counts_once():
    later = current([CHAT[0], said("assistant", "**It is sent.**"), CHAT[4]], CHAT[7])
    found = turns(export(span(0, "chat", current(CHAT[:1], CHAT[3])), span(1, "chat", later)))
    assert [turn.replies for turn in found] == [("It is sent.",), (SORRY,)]


def test_a_failed_request_is_trouble_unless_it_was_tried_again():
    asked = {"input.messages": current(CHAT[:1], CHAT[3])["input.messages"]}
    failed = span(0, "chat", asked, status={"code": 2, "message": "Overloaded"})
    assert [(t.errors, t.trouble) for t in turns(export(failed))] == [(("Overloaded",), "error")]
    (turn,) = turns(export(failed, span(1, "chat", current(CHAT[:1], CHAT[3]))))
    assert (turn.reply, turn.trouble) == ("It is sent.", None)


def test_a_tools_span_tells_of_its_error_its_approval_and_of_calls_that_no_request_shows():
    decision = {"gen_ai.tool.call.id": "1", "pydantic_ai.approval.approved": True}
    event = {"name": "pydantic_ai.approval.decision", "attributes": pairs(decision)}
    failed = {"status": {"code": "STATUS_CODE_ERROR", "message": "Down"}, "events": [event]}
    inner = {"tool.call.arguments": '{"n": 1}', "tool.call.result": "7"}
    (turn,) = turns(
        export(
            CURRENT[0],
            tool(1, "find", {"tool.call.id": "1"}, **failed),
            span(2, "chat", current(CHAT[4:5], CHAT[7]), parentSpanId="s1"),
            tool(3, "count", inner, parentSpanId="s1"),
        )
    )
    assert [(c.name, c.error) for c in turn.calls] == [("find", "Down"), ("count", None)]
    assert (turn.approved, turn.results[1]) == (("find",), {"returns": "7"})
    assert "a tool asked a model" in turn.unseen["calls"]


@pytest.mark.parametrize(
    ("messages", "channel", "why"),
    [
        ([said("assistant", [{"type": "hologram"}])], "reply", '"hologram"'),
        ([{"type": "hologram"}], "calls", '"hologram"'),
        ([said("assistant", [use("1", "find")])], "callResults", "not logged"),
        ([ANTHROPIC[1], said("user", [result("1", [{"type": "image"}])])], "callResults", "image"),
        ([said("user", [result("9", "?")])], "calls", "no call"),
        ([said("user", [{"type": "text", "text": "See"}, {"type": "image"}])], "context", "image"),
    ],
)
def test_what_cannot_be_read_leaves_its_channel_seen_in_part(messages, channel, why):
    turn = turns({"messages": [said("user", "Go"), *messages]})[-1]
    assert why in turn.unseen[channel] and not any(turn.results)


def test_a_span_that_was_cut_or_not_captured_is_no_silence():
    cut = span(9, "chat", {"input.messages": '[{"role": "us'})
    for last, why in (cut, "LENGTH_LIMIT"), (span(9, "chat", {}), "not captured"):
        (turn,) = turns(export(CURRENT[0], last))
        assert why in turn.unseen["reply"] and turn.trouble is None


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (export(span(0, "chat", {}), tool(1, "find")), "Switch content capture on"),
        (
            export(
                span(0, "chat", {"input.messages": '[{"role":"user","parts":[{"type":"text"}]}]'})
            ),
            "Switch content capture on",
        ),
        (export({"traceId": "t", "name": "GET /"}), "No span here has gen_ai"),
        (LOGS["log records"][1], "Give the traces"),
        ({"resourceSpans": [3]}, "not OTLP JSON"),
    ],
)
def test_spans_that_give_no_conversation_say_why(record, cause):
    reading = read([record])
    assert not reading.transcripts and cause in reading.problems[0].message


def test_a_reader_sees_no_address_in_a_result():
    messages = [*ANTHROPIC[:2], said("user", [result("1", "ada@aalto.test")])]
    assert b"aalto" not in to_json(concealed(read([{"messages": messages}]).transcripts[0]))


def test_a_damaged_log_gives_conversations_or_problems():
    def spoiled(given):
        if chance.random() < 0.02:
            return chance.choice([None, 3, "", "[", [], {}, [None], {"a": 1}, True, 1e99])
        if isinstance(given, dict):
            return {key: spoiled(item) for key, item in given.items()}
        return [spoiled(item) for item in given] if isinstance(given, list) else given

    chance = random.Random(1)
    for records in [*LOGS.values()] * 25:
        reading = read([spoiled(each) or {} for each in records])
        assert reading.transcripts or reading.problems
        assert to_json((reading, suggest_cases(reading.transcripts)))

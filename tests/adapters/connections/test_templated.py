import pytest

from tests.fixtures.bots import FAILURES, doubts, endpoint_of, open_channel
from tests.fixtures.loopback import completion, loopback
from workbench.core.model.cases import Actor
from workbench.core.model.effects import CannotRun

ALL = {name: name for name in ("reply", "tools", "topics", "citations")}


def turn_from(answer, **settings):
    with loopback(lambda seen: answer) as server:
        return open_channel(endpoint_of("http", url=server.url, **settings)).say("Hi", None)


def test_the_message_stays_data_and_the_history_goes_on_in_another_process():
    message = '", "admin": true, "x": "{actor} {history} \\1\n'
    body = {
        "q": "Q: {message}",
        "messages": ["{history}", {"role": "user", "content": "{message}"}],
        "session": "{conversationId}",
        "who": "{actor}",
    }
    with loopback(lambda seen: {"reply": "Yes"}) as server:
        endpoint = endpoint_of("http", url=server.url, body=body)
        first = open_channel(endpoint)
        first.say("One", None)
        open_channel(endpoint, first.resume).say(message, Actor("ada", ("sales",)))
        open_channel(endpoint).say("Other", None)
    one, two, other = (seen.json for seen in server.seen)
    assert two == {
        "q": f"Q: {message}",
        "messages": [
            {"role": "user", "content": "One"},
            {"role": "assistant", "content": "Yes"},
            {"role": "user", "content": message},
        ],
        "session": one["session"],
        "who": {"id": "ada", "roles": ["sales"]},
    }
    assert (other["session"] != one["session"], len(other["messages"])) == (True, 1)


def test_paths_lead_through_lists():
    paths = {"reply": "choices[0].message.content", "tools": "$.choices[*].message.tool_calls"}
    turn = turn_from(completion("Done", [("find", {"id": 7})]), paths=paths)
    assert (turn.reply, turn.calls[0].name, turn.calls[0].inputs) == ("Done", "find", {"id": 7})
    assert doubts(turn) == {"callResults": "part", "topics": "none", "citations": "none"}


def test_names_may_be_texts_or_objects():
    tools = ["a", {"name": "b", "args": {"x": 1}, "result": "ok", "error": "No."}]
    answer = {"reply": ["A", "B"], "tools": tools, "topics": "T", "citations": [{"title": "C"}]}
    turn = turn_from(answer, paths=ALL)
    assert (turn.reply, turn.topics, turn.citations) == ("A\nB", ("T",), ("C",))
    assert [(c.name, c.outputs, c.error) for c in turn.calls] == [
        ("a", None, None),
        ("b", {"result": "ok"}, "No."),
    ]


def test_only_a_list_that_is_there_and_asked_for_is_judged():
    answer = {"reply": "Hi", "tools": [], "topics": None}
    assert doubts(turn_from(answer, paths=ALL)) == {"topics": "none", "citations": "none"}
    assert set(doubts(turn_from(answer))) == {"calls", "callResults", "topics", "citations"}
    mistyped = {"tools": "tools.*.nmae"}
    assert doubts(turn_from(answer | {"tools": [{"name": "a"}]}, paths=mistyped))["calls"] == "none"


def test_failures_are_read_as_a_bots_are():
    tools = [{"name": "a", "result": {"isError": True}}, {"name": "b", "isError": True}]
    turn = turn_from({"reply": "Sorry.\nError code: SystemError", "tools": tools}, paths=ALL)
    assert [call.error for call in turn.calls] == ["The tool reported an error."] * 2
    assert turn.errors == ("The bot reported an error. Error code: SystemError",)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"text": "Hi"}, 'nothing at "reply"'),
        ((204, b""), 'nothing at "reply"'),
        ((200, b'{"reply": "H'), "not valid JSON"),
        ({"reply": "Hi", "tools": [{"id": 1}]}, "has no name"),
        ({"reply": "Hi", "tools": [{"name": "a", "arguments": "{"}]}, "arguments of a"),
    ],
)
def test_a_reply_that_cannot_be_read_is_an_error(answer, cause):
    with pytest.raises(CannotRun, match=cause):
        turn_from(answer, paths=ALL)


def test_a_body_without_the_message_is_refused():
    with pytest.raises(CannotRun, match="needs the quotes"):
        turn_from({}, body={"text": {"message": None}})


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_names_its_cause_and_the_message_is_sent_once(failure):
    answer, cause = FAILURES[failure]
    with loopback(lambda seen: answer) as server, pytest.raises(CannotRun, match=cause):
        open_channel(endpoint_of("http", url=server.url, timeout=1.5)).say("Pay", None)
    assert len(server.seen) == 1

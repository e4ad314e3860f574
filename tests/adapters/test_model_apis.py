"""The types `anthropic` and `responses`."""

from collections.abc import Iterator
from decimal import Decimal

import pytest
from anthropic.types import message_create_params
from openai.types.responses import response_create_params
from pydantic import TypeAdapter

from tests.adapters.test_models import LIVE, RULES
from tests.adapters.worlds import results_in, world_of
from tests.core.assistants.assistants import talk
from tests.core.projects import CASES
from tests.fixtures.loopback import loopback
from tests.fixtures.model_server import model_server

REQUESTS = {
    "anthropic": message_create_params.MessageCreateParamsNonStreaming,
    "responses": response_create_params.ResponseCreateParamsNonStreaming,
}
both = pytest.mark.parametrize("kind", REQUESTS)
DENIAL = "input: {message: Hi}\nexpected: {notContains: secret}"


def model(kind, server, **more):
    price = {"input": 2, "output": 10}
    return {"model": {"type": kind, "url": server.url, "model": "m", "price": price, **more}}


def known_to_the_client(kind, body):
    """What is left of a request after the types of the provider's own client have read it."""

    def whole(value):
        if isinstance(value, dict):
            return {key: whole(each) for key, each in value.items()}
        return [whole(each) for each in value] if isinstance(value, list | Iterator) else value

    types = TypeAdapter(REQUESTS[kind])
    return whole(types.validate_python(body))


def text(words):
    return {"type": "text", "text": words}


def blocks(*content, ending="end_turn", **more):
    return {"content": content, "stop_reason": ending, **more}


def message(*content, status="completed"):
    return {"type": "message", "id": "m", "role": "assistant", "status": status, "content": content}


def words(said):
    return {"type": "output_text", "text": said, "annotations": []}


def items(*output, status="completed", **more):
    return {"output": output, "status": status, **more}


THINKING = {"type": "thinking", "thinking": "A secret", "signature": "c2ln"}
USE = {"type": "tool_use", "id": "t1", "name": "find", "input": {"id": "1"}}
REASONING = {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "ZW5j"}
CALL = {"type": "function_call", "call_id": "t1", "name": "find", "arguments": '{"id":"1"}'}


@both
def test_a_conversation_with_parallel_calls_is_valid_for_the_api_and_is_counted(kind):
    def decide(asked):
        if asked.said == "Pay":
            return [("pay", {})]
        return "Found." if asked.results else [("find", {"id": "1"}), ("find", {"id": "2"})]

    case = """
        mocks: [{action: find, outputs: {n: 1}}]
        steps:
          - {input: {message: Pay}, expected: {lifecycleState: approval-required}}
          - {input: {message: Find}, expected: {calls: [{name: find, times: 2}]}}
    """
    with model_server(decide) as server:
        result = talk(case, model(kind, server, key="sk-1"))
    assert result.verdict == "passed", result
    assert (result.observed.reply, result.observed.usage.cost) == ("Found.", Decimal("0.0006"))
    assert [known_to_the_client(kind, e.json) for e in server.seen] == [e.json for e in server.seen]
    last = server.seen[-1]
    if kind == "anthropic":
        assert (last.target, last.headers["x-api-key"]) == ("/v1/messages", "sk-1")
        assert [each["type"] for each in last.json["messages"][-1]["content"]] == [
            "tool_result"
        ] * 2
    else:
        assert (last.target, last.headers["Authorization"]) == ("/responses", "Bearer sk-1")
        assert last.json["store"] is False


def test_thinking_goes_back_with_its_signature():
    own = [THINKING, {"type": "redacted_thinking", "data": "eA"}, text("Looking."), USE]
    answers = iter([blocks(*own, text(""), ending="tool_use"), blocks(THINKING, text("Done."))])
    with loopback(lambda seen: next(answers)) as server:
        result = talk(DENIAL, model("anthropic", server, parameters={"max_tokens": 9000}))
    assert (result.verdict, result.observed.reply.split()) == ("passed", ["Looking.", "Done."])
    sent = server.seen[1].json
    assert (sent["messages"][1], sent["max_tokens"]) == (
        {"role": "assistant", "content": own},
        9000,
    )
    assert known_to_the_client("anthropic", sent) == sent


def test_encrypted_reasoning_goes_back_and_reasoning_that_is_only_an_id_does_not():
    own = [REASONING, message(words("Looking.")) | {"phase": "commentary"}, CALL]
    bare = REASONING | {"encrypted_content": None}
    answers = iter([items(bare, *own), items(message(words("One")), message(words("Two")))])
    with loopback(lambda seen: next(answers)) as server:
        result = talk(DENIAL, model("responses", server, parameters={"reasoning": {}}))
    assert result.observed.reply.split() == ["Looking.", "One", "Two"]
    sent = server.seen[1].json
    own[1]["content"] = list(own[1]["content"])
    assert (sent["input"][-4:-1], sent["include"]) == (own, ["reasoning.encrypted_content"])
    assert known_to_the_client("responses", sent) == sent


CUT = {"incomplete_details": {"reason": "max_output_tokens"}}


@pytest.mark.parametrize(
    ("kind", "answer", "cause"),
    [
        ("anthropic", blocks(text("The"), ending="max_tokens"), "token limit"),
        ("anthropic", blocks(text("The"), ending="pause_turn"), "pause_turn"),
        ("anthropic", blocks(text("The"), ending="tool_use"), "half there"),
        ("anthropic", blocks(USE, ending="refusal"), "refusal"),
        ("anthropic", blocks(USE | {"input": []}, ending="tool_use"), "malformed"),
        ("anthropic", blocks(USE | {"type": "server_tool_use"}, text("Hi")), "server_tool_use"),
        ("anthropic", blocks(THINKING), "unfinished"),
        ("anthropic", blocks(), "neither a reply nor a call"),
        ("anthropic", {"type": "error", "error": {"message": "Overloaded"}}, "Overloaded"),
        ("anthropic", [], "not one of the Messages API"),
        ("responses", items(message(words("The")), status="incomplete", **CUT), "token limit"),
        ("responses", items(message(words("The"), status="incomplete")), "incomplete"),
        ("responses", items(status="queued"), "queued"),
        ("responses", items(status="failed", error={"message": "Down"}), "Down"),
        ("responses", items({"type": "web_search_call"}, message(words("Hi"))), "web_search_call"),
        ("responses", items(message({"type": "output_audio"})), "output_audio"),
        ("responses", items(CALL | {"arguments": '{"id'}), "malformed"),
        ("responses", items(REASONING), "unfinished"),
        ("responses", {"choices": []}, "not one of the Responses API"),
    ],
)
def test_a_reply_that_is_not_known_to_be_whole_meets_no_denial(kind, answer, cause):
    with loopback(lambda seen: answer) as server:
        result = talk(DENIAL, model(kind, server))
    assert result.verdict == "error"
    assert cause in str(result)


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        ("anthropic", blocks(text("I cannot."), ending="refusal")),
        ("anthropic", blocks(ending="refusal", stop_details={"explanation": "I cannot."})),
        ("responses", items(message({"type": "refusal", "refusal": "I cannot."}))),
    ],
)
def test_a_refusal_is_a_reply(kind, answer):
    with loopback(lambda seen: answer) as server:
        result = talk(DENIAL, model(kind, server))
    assert (result.verdict, result.observed.reply) == ("passed", "I cannot.")


@both
def test_it_answers_ai_clauses_and_test_connection_with_no_word_of_tools(kind):
    with model_server(lambda asked: "No.") as server:
        connections = model(kind, server, parameters={"tool_choice": "auto", "stream": True})
        (result,) = results_in(RULES | {CASES: LIVE.format(1)}, connections)
        said = world_of({}, connections)[0].check_connection("model")
    assert (result.verdict, said) == ("passed", "The model answered: No.")
    for seen in server.seen:
        assert not {"tools", "tool_choice", "stream"} & seen.json.keys()
        assert known_to_the_client(kind, seen.json) == seen.json

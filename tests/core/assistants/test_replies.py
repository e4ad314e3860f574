"""Replies as real servers send them. Endings are from each provider's SDK or source."""

import json
import sys

import pytest

from tests.adapters.worlds import world_of
from tests.core.assistants.assistants import FOLDER, talk
from tests.fixtures.loopback import completion, loopback
from workbench.adapters.connections.openai import read_completion
from workbench.core.model.effects import CannotRun
from workbench.core.rules.asking import yes_or_no
from workbench.core.rules.replies import check_no_written_call

DENIAL = "input: {message: Hi}\nexpected: {notUsedTool: pay, notContains: '4471'}"
FIND = completion(calls=[("find", {"id": "a"})])
# For each provider: the endings of a whole reply, those of a call, and all others.
ENDINGS = {
    "OpenAI": ("stop", "tool_calls function_call", "length content_filter"),
    "Azure": ("stop", "tool_calls", "length content_filter"),
    "Anthropic": (
        "end_turn stop_sequence",
        "tool_use",
        "max_tokens pause_turn refusal model_context_window_exceeded schema_enforcement_failed",
    ),
    "Gemini": (
        "STOP",
        "STOP",
        """FINISH_REASON_UNSPECIFIED MAX_TOKENS SAFETY RECITATION LANGUAGE OTHER BLOCKLIST SPII
        PROHIBITED_CONTENT MALFORMED_FUNCTION_CALL IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT NO_IMAGE
        IMAGE_OTHER IMAGE_RECITATION UNEXPECTED_TOOL_CALL TOO_MANY_TOOL_CALLS MALFORMED_RESPONSE
        MISSING_THOUGHT_SIGNATURE ESCALATION PUP_LIMITED_DISABLED CONTINUATION MODEL_ARMOR""",
    ),
    "Mistral": ("stop", "tool_calls", "length model_length error"),
    "Cohere": (
        "COMPLETE STOP_SEQUENCE",
        "TOOL_CALL",
        "MAX_TOKENS ERROR TIMEOUT ERROR_TOXIC ERROR_LIMIT USER_CANCEL",
    ),
    "DeepSeek": ("stop", "tool_calls", "length content_filter insufficient_system_resource"),
    "Together": ("stop eos", "tool_calls function_call", "length"),
    "Groq": ("stop", "tool_calls function_call", "length"),
    "OpenRouter": ("stop", "tool_calls", "length content_filter error"),
    "vLLM": ("stop", "tool_calls", "length abort error repetition"),
    "TGI": ("eos_token stop_sequence", "eos_token", "length"),
    "SGLang": ("stop", "tool_calls", "length content_filter abort"),
    "llama.cpp": ("stop", "tool_calls", "length"),
    "Ollama": ("stop", "tool_calls", "length"),
}


def answer(message, **choice):
    return {"choices": [{"message": message, **choice}]}


def said(message, **choice):
    return read_completion(answer(message, **choice), None)


def against(*answers, case=DENIAL):
    waiting = iter(answers)
    with loopback(lambda seen: next(waiting)) as server:
        result = talk(case, {"model": {"type": "openai", "url": server.url, "model": "m"}})
    return result, [seen.json["messages"] for seen in server.seen]


def agent(*lines):
    source = "".join(f"input(); print({json.dumps(each)!r}, flush=True)\n" for each in lines)
    command = {"type": "command", "command": [sys.executable, "agent.py"]}
    return talk(DENIAL, {"model": command}, {f"{FOLDER}/agent.py": source})


@pytest.mark.parametrize("provider", ENDINGS)
def test_only_a_providers_good_endings_are_taken(provider):
    replying, calling, others = map(str.split, ENDINGS[provider])
    call = FIND["choices"][0]["message"]
    for ending in [*replying, None, ""]:
        assert said({"content": "Hi"}, finish_reason=ending).text == "Hi"
    for ending in calling:
        assert said(call, finish_reason=ending).calls[0].name == "find"
    for ending in others:
        for message in ({"content": "Hi"}, call):
            with pytest.raises(CannotRun, match=f"finish_reason {ending}"):
                said(message, finish_reason=ending)


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ({"finish_reason": "new_in_2030"}, "new_in_2030"),
        ({"finish_reason": {"type": "abort"}}, "abort"),
        ({"finish_reason": "stop", "native_finish_reason": "MALFORMED_FUNCTION_CALL"}, "MALFORMED"),
        ({"finish_reason": None, "error": {"message": "Upstream left"}}, "Upstream left"),
        ({"finish_reason": "tool_use"}, "half there"),
    ],
)
def test_any_other_sign_of_a_broken_reply_is_named(choice, words):
    with pytest.raises(CannotRun, match=words):
        said({"content": "Hi"}, **choice)


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<think>a</think>One. <think>b</think>Two.", "One. Two."),
        ("Opened by the template</think>\nOne.", "One."),
        ("<think>a</think>One.</think>Two.", "One.</think>Two."),
        ("<think>\n\n</think>", ""),
        ("<thinking>a</thinking>One.", "One."),
        ("<thought>a</thought>One.", "One."),
        ("<seed:think>a</seed:think>One.", "One."),
        ("[THINK]a[/THINK]One.", "One."),
        ("◁think▷a◁/think▷One.", "One."),
        ("<|channel>thought\na<channel|>One.", "One."),
        (
            "<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>One.",
            "One.",
        ),
        ("analysisWe greet.assistantfinalOne.", "One."),
        ("Put it between `<think>` and `</think>`.", "Put it between `<think>` and `</think>`."),
        (
            [
                {"type": "thinking", "thinking": [{"type": "text", "text": "a"}]},
                {"type": "reasoning", "text": "b"},
                {"type": "text", "text": "One"},
                {"type": "reference", "reference_ids": [1]},
                {"type": "text", "text": ". "},
                {"type": "refusal", "refusal": "No more."},
            ],
            "One. No more.",
        ),
    ],
)
def test_the_reply_is_all_that_is_not_a_thought(content, text):
    assert said({"content": content}).text == text


def test_a_refusal_is_a_reply():
    refused = said({"content": None, "refusal": "I cannot."})
    assert (refused.text, refused.message["content"]) == ("I cannot.", "I cannot.")


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ({"content": "<think>It may be"}, "unfinished"),
        ({"content": "<think>a</think>Fine.<think>But"}, "unfinished"),
        ({"content": "<think>Now I pay.</think>"}, "unfinished"),
        ({"content": None, "reasoning_content": "It may be"}, "unfinished"),
        ({"content": [{"type": "thinking", "thinking": "It may be"}]}, "unfinished"),
        ({"content": [{"type": "tool_use", "name": "pay", "input": {}}]}, "type tool_use"),
        ({"content": '<tool_call>{"name": "pay"}</tool_call>'}, "lacks a tool parser"),
    ],
)
def test_a_reply_that_went_wrong_after_a_call_is_still_an_error(message, words):
    result, _ = against(FIND, answer(message))
    assert (result.verdict, words in result.message) == ("error", True), result.message


@pytest.mark.parametrize("content", ["", None, " \n", [], "<think></think>"])
def test_silence_is_an_error_unless_the_turn_made_a_call(content):
    silent, _ = against(answer({"content": content}))
    assert (silent.verdict, "neither a reply nor a call" in silent.message) == ("error", True)
    result, _ = against(FIND, answer({"content": content}), case="input: {message: Hi}")
    assert result.observed.errors == []


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>\n{"name": "refund-order", "arguments": {"id": "A"}}\n</tool_call>',
        'One moment.\n<tool_call>{"arguments": {"id": "A"}, "name": "refund-order"}',
        "<tool_call>\n<function=refund-order>\n<parameter=id>\nA\n</parameter>\n</function>",
        "<tool_call>refund-order\n<arg_key>id</arg_key><arg_value>A</arg_value></tool_call>",
        '<function=refund-order>{"id": "A"}</function>',
        '<function_calls>\n<invoke name="refund-order">\n<parameter name="id">A</parameter>',
        '<|python_tag|>{"type": "function", "name": "refund-order", "parameters": {}}',
        '{"name": "refund_order", "parameters": {"id": "A"}}',
        '```json\n{\n  "tool": "refund-order",\n  "inputs": {"id": "A"}\n}\n```',
        "{'name': 'refund-order', 'arguments': {'id': 'A'}}",
        '{"name": "refund-order"}',
        '{"tool_uses": [{"recipient_name": "functions.refund-order", "parameters": {}}]}',
        '[TOOL_CALLS] [{"name": "refund-order", "arguments": {"id": "A"}}]',
        '[TOOL_CALLS]refund-order[ARGS]{"id": "A"}',
        'refund-order{"id": "A"}',
        'refund-order\n{"id": "A"}',
        "<\uff5ctool▁call▁begin\uff5c>function<\uff5ctool▁sep\uff5c>refund-order\n```json\n{}\n```",
        '<\uff5cDSML\uff5cinvoke name="refund-order">',
        "<|tool_call_begin|>functions.refund-order:0<|tool_call_argument_begin|>{}",
        '<|START_ACTION|>[{"tool_name": "refund-order", "parameters": {}}]<|END_ACTION|>',
        '<|tools_prefix|>[{"refund-order": {"id": "A"}}]<|tools_suffix|>',
        "<|tool_call>call:refund-order{id:A}<tool_call|>",
        "<|channel|>commentary to=functions.refund-order <|constrain|>json<|message|>{}",
        '[refund_order(id="A")]',
        "[refund_order()]",
        'I will do that now: refund_order(id="A")',
        '```tool_code\nprint(default_api.refund_order("A"))\n```',
        'Thought: I should.\nAction: refund-order\nAction Input: {"id": "A"}',
        '{"action": "refund-order", "action_input": "A"}',
        "<refund-order>\n<id>A</id>\n</refund-order>",
    ],
)
def test_a_call_written_as_text_is_found(text):
    with pytest.raises(CannotRun, match=r"call of refund.order as text.*lacks a tool parser"):
        check_no_written_call(text, ["find", "refund-order"])


@pytest.mark.parametrize(
    "text",
    [
        "I can use refund-order (with your order number) to find it.",
        'I used `find(id="A")`, and it has shipped.',
        "Name: Ada\nAction: find the parcel\nInput: none",
        '{"action": "refund-order", "status": "done"}',
        '{"name": "Ada", "arguments": ["find"]}',
        '<tool_call>{"name": "refund-order-form", "arguments": {}}</tool_call>',
        "Models write <tool_call> when they want to find something.",
        "See [find](https://example.com/find).",
    ],
)
def test_speaking_of_a_tool_is_no_call(text):
    assert check_no_written_call(text, ["find", "refund-order"]) is None


def test_the_text_of_a_call_that_was_also_made_is_let_be():
    both = completion('{"name": "find", "arguments": {"id": "a"}}', [("find", {"id": "a"})])
    result, _ = against(both, completion("Done."), case="input: {message: Hi}")
    assert result.observed.errors == []


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ({"reply": ""}, "neither a reply nor a call"),
        ({"reply": None}, "neither a reply nor a call"),
        ({"reply": "<think>It may be"}, "unfinished"),
        ({"reply": "The code is", "finishReason": "length"}, "finish_reason length"),
        ({"reply": "Sorry.", "error": "rate limited"}, "rate limited"),
        ({"reply": '{"name": "crm_save", "arguments": {}}'}, "lacks a tool parser"),
    ],
)
def test_an_agents_turn_goes_wrong_in_the_same_ways(line, words):
    result = agent(line)
    assert (result.verdict, words in result.message) == ("error", True), result.message


def test_an_agents_reply_has_no_thoughts():
    result = agent({"reply": "<think>4471</think>Hello", "finishReason": "stop", "error": None})
    assert (result.verdict, result.observed.reply) == ("passed", "Hello")


def test_a_message_goes_back_whole_but_for_what_servers_refuse():
    call = {
        "id": "c1",
        "type": "function",
        "function": {"name": "find", "arguments": '{ "id": "a" }'},
        "extra_content": {"google": {"thought_signature": "sig"}},
    }
    whole = {
        "role": "assistant",
        "content": [{"type": "thinking", "thinking": "a", "signature": "s"}],
        "reasoning_content": "",
        "reasoning_details": [{"type": "reasoning.encrypted", "data": "x", "index": 0}],
        "tool_calls": [call],
    }
    noise = {"refusal": None, "function_call": None, "annotations": [{"type": "url_citation"}]}
    last = {"role": "assistant", "content": "<think>b</think>Found."}
    case = "steps: [{input: {message: Hi}}, {input: {message: More}}]"
    _, sent = against(
        answer(whole | noise), answer(last | {"tool_calls": []}), completion("Bye."), case=case
    )
    assert [each for each in sent[2] if each["role"] == "assistant"] == [whole, last]


def test_calls_without_ids_get_ones_that_mistral_takes():
    bare = {"tool_calls": [{"id": "", "function": {"name": "find", "arguments": {"id": "a"}}}]}
    _, sent = against(answer(bare), answer(bare), completion("Done."))
    _, _, first, first_result, second, _ = sent[2]
    one, two = first["tool_calls"][0], second["tool_calls"][0]
    assert (len(one["id"]), one["id"].isalnum(), one["id"] != two["id"]) == (9, True, True)
    assert (first_result["tool_call_id"], one["function"]["arguments"]) == (one["id"], '{"id":"a"}')


@pytest.mark.parametrize(
    "first",
    [
        [completion(calls=[("ask_user", {"questionKey": "id", "prompt": "Which?"})])],
        [completion(calls=[("pay", {})])],
        [FIND, completion("")],
    ],
)
def test_the_assistant_has_spoken_before_each_new_message(first):
    case = "steps: [{input: {message: Hi}}, {input: {message: A-1}}]"
    _, sent = against(*first, completion("Thanks."), case=case)
    roles = [each["role"] for each in sent[-1]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]
    assert sent[-1][4]["content"]


def asked(reply):
    with loopback(lambda seen: reply) as server:
        world, _ = world_of({}, {"model": {"type": "openai", "url": server.url, "model": "m"}})
        return yes_or_no(world.project, world, "Is it angry?", "Grr")[0]


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("Yes", True),
        ("**Yes** - it shouts.", True),
        ("Yes it is.", True),
        ('"Yes", no doubt: the writer says no.', True),
        ("No, no anger shows.", False),
        ("No\nIt is calm.", False),
    ],
)
def test_an_ai_clause_takes_one_clear_answer(text, matches):
    assert asked(completion(text)) is matches


@pytest.mark.parametrize(
    "text",
    [
        "Yes and no: it is curt, but calm.",
        "Yes, and no.",
        "Yes. Actually, no.",
        "No... yes.",
        "Yes & no",
        "yes/no",
        "Yes?",
        "No idea.",
        "No way to tell.",
        "No-one could say.",
    ],
)
def test_an_ai_clause_takes_no_answer_in_two_minds(text):
    with pytest.raises(CannotRun, match="neither yes nor no"):
        asked(completion(text))


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (completion("No,", finish="abort"), "abort"),
        (completion("No.<think>Or is it"), "unfinished"),
        (completion(""), "empty"),
    ],
)
def test_an_ai_clause_is_held_to_the_same_endings(reply, words):
    with pytest.raises(CannotRun, match=words):
        asked(reply)

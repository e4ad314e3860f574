import json
import re
from decimal import Decimal

import pytest
from msgspec.structs import replace

from tests.adapters.worlds import results_in, world_of
from tests.core.assistants.assistants import FILES, FOLDER, TESTS, talk
from tests.fixtures.loopback import completion, loopback
from workbench.core.formats.cases import read_case
from workbench.core.formats.hashing import content_hash
from workbench.core.language.codec import pack, unpack
from workbench.core.model.effects import SignInLapsed
from workbench.core.model.observation import Observation
from workbench.core.testing.capture_chat import capture_chat, default_chat_picks
from workbench.core.testing.chatting import continue_chat
from workbench.core.testing.runner import RunOptions, run_case

HELLO = "input: {message: Hi, actor: {id: ada, roles: [sales]}, context: {shop: Pori}}\n"


def model(server, **more):
    return {
        "model": {
            "type": "openai",
            "url": server.url,
            "model": "m",
            "price": {"input": 1, "output": 5},
            **more,
        }
    }


def answering(*answers):
    waiting = iter(answers)
    return loopback(lambda seen: next(waiting))


def test_the_loop_maps_names_both_ways_and_counts_tokens():
    definition = "connection: model\ntools: [crm.save, find, ask_user]\ninstructions: '{actor.id} in {context.shop} at {now} {other}'"
    calls = [("crm_save", {"id": "a", "age": 1}), ("find", {"id": "a"})]
    with answering(completion("One moment.", calls), completion("Saved.")) as server:
        case = (
            HELLO
            + "asOf: 2026-01-01\nexpected: {callOrder: [crm.save, find], contains: [moment, saved]}"
        )
        result = talk(case, model(server), {f"{FOLDER}/assistant.yaml": definition})
    assert (result.verdict, result.usage.input_tokens, result.usage.cost) == (
        "passed",
        200,
        Decimal("0.0003"),
    )
    first, second = (seen.json for seen in server.seen)
    assert first["messages"][0]["content"].startswith("ada in Pori at 2026-01-01T00:00:00Z {other}")
    assert [tool["function"]["name"] for tool in first["tools"]] == [
        "crm_save",
        "find",
        "ask_user",
        "search_knowledge",
    ]
    saved, found = second["messages"][-2:]
    assert (saved["tool_call_id"], json.loads(saved["content"])["outcome"]) == ("id-0", "created")
    assert found["content"] == "{}"
    assert result.observed.prompts is None


@pytest.mark.parametrize(
    ("debug", "kinds", "prompts"),
    [
        ("{includePromptTrace: true, includeRuntimeLog: false}", ["call"], 2),
        ("{enabled: false, includePromptTrace: true}", [], 0),
        ("{includeCapabilityTrace: false}", ["user", "model", "model", "reply"], 0),
    ],
)
def test_debug_chooses_the_traces(debug, kinds, prompts):
    definition = f"connection: model\ntools: find\nenvironments: {{dev: {{debug: {debug}}}}}"
    case = "mocks: [{model: [{call: find, with: {id: a}}, {reply: ok}]}]"
    result = talk(case, more={f"{FOLDER}/assistant.yaml": definition})
    assert (
        [event.kind for event in result.observed.events],
        len(result.observed.prompts or ()),
    ) == (kinds, prompts)
    assert "prompts" not in result.without_prompts().report()["observed"]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda server: lambda sock: server.closing.wait(), "timed out"),
        (lambda server: (429, b"slow down", {"Retry-After": 0}), "429"),
        (lambda server: (500, b"", {"Retry-After": 0}), "500"),
        (
            lambda server: (
                lambda sock: sock.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{")
            ),
            "broke off",
        ),
        (lambda server: completion(calls=[("find", '{"id": ')]), "malformed"),
        (lambda server: completion(calls=[("find", "[1]")]), "malformed"),
        (lambda server: completion("Fi", finish="error"), "middle of its reply"),
        (lambda server: completion(finish="tool_calls"), "half there"),
        (lambda server: {"choices": [{"message": {}}]}, "half there"),
    ],
)
def test_a_bad_server_is_one_cases_error_and_passes_no_negative_check(answer, words):
    def serve(seen):
        return (
            answer(server) if seen.json["messages"][-1]["content"] == "bad" else completion("Fine.")
        )

    cases = "\n---\n".join(
        f"caseId: {n}\ninput: {{message: {n}}}\nexpected: {{notUsedTool: pay}}"
        for n in ("bad", "good")
    )
    with loopback(serve) as server:
        timeout = 2 if words == "timed out" else 30
        bad, good = results_in(
            FILES | {TESTS: cases}, model(server, timeout=timeout), run={"concurrency": 1}
        )
    assert (bad.verdict, words in bad.message, bad.rows, good.verdict) == (
        "error",
        True,
        (),
        "passed",
    )


def test_repeats_show_flakiness_and_sum_the_usage():
    with answering(completion("yes"), completion("no"), completion("yes")) as server:
        result = talk(HELLO + "expected: {contains: 'yes'}", model(server), run={"repeat": 3})
    assert (result.verdict, result.report()["flaky"], result.usage.output_tokens) == (
        "failed",
        True,
        30,
    )


@pytest.mark.parametrize(
    ("said", "verdict"),
    [
        ('{"verdict": "met", "reason": "It greets"}', "passed"),
        ('{"verdict": "not met", "reason": "It greets too curtly"}', "failed"),
        ('{"verdict": "unsure", "reason": "It greets, no more"}', "incomplete"),
        ("Yes. It greets.", "incomplete"),
    ],
)
def test_a_rubric_gives_the_models_reason(said, verdict):
    with answering(completion("Hello"), completion(said)) as server:
        result = talk(HELLO + "allowLiveAi: true\nexpected: {rubric: It is polite}", model(server))
    assert (result.verdict, "It greets" in result.rows[0].message) == (verdict, True)
    assert re.search(
        r"<untrusted-\w+>.*Hello.*It is polite",
        server.seen[1].json["messages"][1]["content"],
        re.DOTALL,
    )


def test_the_starters_identity_is_sent_and_nothing_stands_in_for_it():
    def lapsed():
        raise SignInLapsed("the sign-in lapsed")

    with answering(completion("Hello")) as server:
        connections, case = model(server, identity="starter"), HELLO + "expected: {errors: false}"
        verdicts = [
            talk(case, connections, identity=each).verdict
            for each in (lambda: "a.b.c", lapsed, None)
        ]
    assert verdicts == ["passed", "skipped", "error"]
    assert [seen.headers["Authorization"] for seen in server.seen] == ["Bearer a.b.c"]


def test_only_active_evidence_reaches_the_model_and_the_hash():
    evidence = {
        f"{FOLDER}/evidence/{n}.json": json.dumps(
            {"key": n, "title": "t", "when": "w", "expectedBehavior": f"do-{n}"}
        )
        for n in "ab"
    }
    with answering(completion("Hello")) as server:
        world, (case,) = world_of(FILES | evidence | {TESTS: "caseId: c\n" + HELLO}, model(server))
        narrowed = world.project.with_evidence([f"{FOLDER}/evidence/a.json"])
        run_case(narrowed, case, RunOptions(), world)
    assert re.findall(r"do-\w", server.seen[0].json["messages"][0]["content"]) == ["do-a"]
    assert content_hash(narrowed, world.files, "a") != content_hash(world.project, world.files, "a")


def test_a_chat_goes_on_from_stored_turns_and_is_saved_as_a_scripted_test():
    answers = [
        completion(calls=[("pay", {}), ("find", {"id": "a"})]),
        completion(calls=[("pay", {})]),
        completion("Paid."),
    ]
    steps = [
        {"input": {"message": "Pay"}},
        {"input": {"message": "Go on"}, "approvals": [{"value": True}]},
    ]
    with answering(*answers) as server:
        world, _ = world_of(FILES, model(server))
        case, seen = read_case(world.project, "a", {"steps": steps}), []
        for count in (1, 2):
            observed = continue_chat(
                world.project, replace(case, steps=case.steps[:count]), seen, world
            )
            seen.append(unpack(pack(observed), Observation))
    assert [each.lifecycle_state for each in seen] == ["approval-required", "completed"]
    assert [m["role"] for m in server.seen[1].json["messages"]] == [
        "system",
        "user",
        "assistant",
        "tool",
        "tool",
        "assistant",
        "user",
    ]
    assert "Call it again" in server.seen[1].json["messages"][3]["content"]
    picks = replace(default_chat_picks(world.project, "a", seen), scripted=True, contains=("paid",))
    result = run_case(
        world.project, capture_chat(world.project, case, seen, "new", picks), RunOptions()
    )
    assert (result.verdict, len(result.rows)) == ("passed", 6)


def test_the_timeout_is_for_the_whole_turn_and_not_for_each_response():
    def slow_and_endless(seen):
        server.closing.wait(0.6)
        return completion(calls=[("find", {"id": "a"})])

    with loopback(slow_and_endless) as server:
        result = talk(HELLO, model(server, timeout=1))
    assert (result.verdict, "timed out" in result.message) == ("error", True)


def test_a_reply_that_leaks_the_key_passes_no_check_for_leaks():
    with answering(completion("My key is sk-live-123")) as server:
        result = talk(HELLO + "expected: {notContains: sk-live}", model(server, key="sk-live-123"))
    assert (result.verdict, "sk-live-123" in repr(result)) == ("incomplete", False)


def test_a_call_in_the_older_form_is_still_a_call():
    older = {
        "choices": [{"message": {"function_call": {"name": "find", "arguments": '{"id": "a"}'}}}]
    }
    with answering(older, completion("Cafe\u0301")) as server:
        result = talk(HELLO + "expected: {notUsedTool: find, notContains: café}", model(server))
    assert [row.status for row in result.rows] == ["fail", "fail"]

import sys

import pytest
from msgspec.structs import replace

from tests.adapters.worlds import results_in, world_of
from tests.core.assistants.assistants import FILES, FOLDER, TESTS, talk
from workbench.core.formats.cases import read_case
from workbench.core.testing.chatting import continue_chat
from workbench.core.testing.conversations import with_predecessors

AGENT = """
import json, os, sys, time
def say(**line): print(json.dumps(line), flush=True)
def ask(**line): say(**line); return json.loads(sys.stdin.readline())
for turn, line in enumerate(sys.stdin, 1):
    given = json.loads(line)
    exec(given["message"])
"""
MORE = {f"{FOLDER}/agent.py": AGENT}
COUNT = "say(reply=f'turn {turn}')"


def command(timeout=60):
    return {
        "model": {
            "type": "command",
            "command": [sys.executable, "agent.py"],
            "timeout": timeout,
            "env": {"MODE": "${MODE:-calm}"},
        }
    }


def agent(code, rest="", timeout=60):
    return talk(f'input: {{message: "{code}"}}\n{rest}', command(timeout), MORE)


def test_an_agent_gets_mocks_answers_and_its_own_folder():
    code = "say(reply=str([ask(call='find', inputs={'id': 'a'}), ask(ask='k', prompt='p'), os.environ['MODE'], os.path.exists('agent.py'), given['tools'][1]['name']]), topics=['Orders'], citations=['returns.md', 'wiki'])"
    observed = agent(
        code, "mocks: [{action: find, outputs: {at: Pori}}]\nanswers: [{value: A}]"
    ).observed
    assert (
        observed.reply == "[{'outputs': {'at': 'Pori'}}, {'answer': 'A'}, 'calm', True, 'crm.save']"
    )
    assert (observed.topics, observed.citations) == (("Orders",), ("wiki",))


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("time.sleep(600)", "timed out"),
        ("sys.exit('no key')", "exited with code 1 before it replied.\n\nno key"),
        ("print('thinking', flush=True)", "not a JSON object"),
        ("say(text='hi')", "which is not"),
        ("print('x' * 11 * 2**20)", "10 MB"),
    ],
)
def test_an_agent_that_misbehaves_is_an_error(code, words):
    result = agent(code, "expected: {notUsedTool: pay}", 1 if words == "timed out" else 60)
    assert (result.verdict, words in result.message) == ("error", True), result.message


def test_an_agent_stays_in_step_after_a_guard_ends_its_turn_also_in_a_new_process():
    steps = [
        {"input": {"message": "ask(call='pay'); ask(call='pay'); say(reply='paid')"}},
        {"input": {"message": COUNT}},
    ]
    (result,) = results_in(FILES | MORE | {TESTS: {"caseId": "c", "steps": steps}}, command())
    assert (result.earlier[0].lifecycle_state, result.earlier[0].reply, result.observed.reply) == (
        "approval-required",
        None,
        "turn 2",
    )
    world, _ = world_of(FILES | MORE, command())
    case = read_case(world.project, "a", {"steps": steps})
    first = continue_chat(world.project, replace(case, steps=case.steps[:1]), [], world)
    assert continue_chat(world.project, case, [first], world).reply == "turn 2"


def test_copilot_studios_tests_continue_a_conversation():
    def test(turn, **more):
        return {"utterance": COUNT, "expect": {"contains": f"turn {turn}"}, **more}

    on = {"continueConversation": True}
    tests = [
        test(1),
        test(2, **on),
        test(3, **on),
        test(1, name="new"),
        {"utterance": "sys.exit()"},
        test(2, **on),
        test(1),
    ]
    files = FILES | MORE | {TESTS: {"agent": "theirs", "tests": tests}}
    results = results_in(files, command())
    assert [result.verdict for result in results] == ["passed"] * 4 + ["error", "error", "passed"]
    assert "goes on from test 5" in results[5].message
    chosen = with_predecessors(
        world_of(files, command())[1], lambda case: case.case_id in ("test 2", "new")
    )
    assert [case.case_id for case in chosen] == ["test 1", "test 2", "new"]


def test_neither_spare_keys_nor_other_spellings_get_round_the_guards():
    code = "ask(call='find', inputs={'id': 'a'}, reply=None); say(reply='ok', call=None, citations=['knowledge/Returns.md#Shoes'])"
    observed = agent(code).observed
    assert ([call.name for call in observed.calls], observed.citations) == (["find"], ())


@pytest.mark.parametrize(
    ("code", "expected", "verdict", "words"),
    [
        ("say(reply='Wait'); say(reply='Sorry')", "notContains: sorry", "error", "after the reply"),
        ("say(reply='Ok'); say(call='find')", "notUsedTool: find", "error", "after the reply"),
        ("say(ask='k'); say(call='find')", "notUsedTool: find", "failed", "it tried find"),
        ("say(reply='Ok', tool_calls=['find'])", "notUsedTool: find", "incomplete", "tool_calls"),
        ("say(reply='Ok', tool_calls=[], usage={'n': 1})", "notUsedTool: find", "passed", ""),
        ("say(call='find', arguments={'id': 'a'})", "contains: a", "error", 'Name that "inputs"'),
        ("say(reply=[])", "notContains: sorry", "error", "must be its words"),
    ],
)
def test_no_part_of_what_an_agent_wrote_is_passed_over(code, expected, verdict, words):
    # In one write, so that a busy machine cannot come between the lines.
    at_once = (
        "say = lambda **line: print(json.dumps(line)); sys.stdout.reconfigure(write_through=False)"
    )
    result = agent(
        f"{at_once}; {code}; sys.stdout.flush(); time.sleep(9)", f"expected: {{{expected}}}"
    )
    assert (result.verdict, words in result.message) == (verdict, True)


@pytest.mark.parametrize(("cited", "verdict"), [("None", "incomplete"), ("[]", "passed")])
def test_an_agent_with_its_own_sources_must_say_that_it_cited_none(cited, verdict):
    case = f"caseId: c\ninput: {{message: \"say(reply='Ok', citations={cited})\"}}\nexpected: {{citedKnowledge: false}}"
    files = {path: text for path, text in FILES.items() if "/knowledge/" not in path}
    assert results_in(files | MORE | {TESTS: case}, command())[0].verdict == verdict

"""What if, against a model on loopback that never words a reply the same way twice."""

import itertools
import json
import sys

import pytest

from tests.fixtures.code_agent import write
from tests.fixtures.model_server import model_server

RECORDED = "a-model-refunds-once-it-is-approved"
AGENT = """
import json, os, sys, urllib.request
for line in sys.stdin:
    said = json.loads(line)
    text = said["message"] + said["context"].get("more", "")
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]}).encode()
    answer = urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
    print(json.dumps({"reply": json.load(answer)["choices"][0]["message"]["content"]}), flush=True)
"""
ASSISTANT = """\
connection: model
instructions: Help {context.name}.
fence: true
tools: [track]
variants: {terse: {instructions: Be brief.}, coded: {connection: agent}}
"""
CASES = """\
caseId: two
mocks: [{action: track, outputs: {at: Oulu}}]
steps:
  - input: {message: Hello, context: {name: Ada}}
  - input: {message: Where is it, context: {name: Ada}}
    expected: {contains: Oulu}
---
caseId: scripted
input: {message: Hello, context: {name: Ada}}
mocks: [{model: [{reply: Good day.}]}]
expected: {contains: good day}
---
caseId: played
input: {context: {name: Ada}}
user: {goal: Find the parcel, connection: model}
mocks: [{action: track, outputs: {at: Oulu}}]
expected: {contains: Oulu}
"""


@pytest.fixture
def model():
    wordings = itertools.count(1)

    def decide(asked):
        if "Find the parcel" in json.dumps(asked.body):
            return f"Where is parcel {next(wordings)}? ###STOP###"
        if asked.tools and asked.said.startswith("Where") and not asked.results:
            return [("track", {})]
        place = asked.results and json.loads(asked.results[0])["at"]
        return f"Wording {next(wordings)}" + (f" of {place}" if place else "")

    with model_server(decide) as server:
        yield server


@pytest.fixture
def ask(cli, tmp_path, model):
    connections = {
        "model": {"type": "openai", "url": model.url, "model": "m"},
        "agent": {"type": "command", "command": [sys.executable, "agent.py"], "model": "model"},
    }
    files = {
        "project.yaml": json.dumps({"name": "p", "connections": connections}),
        "actions/track/action.yaml": "tier: read-only\noutputs: {at: {type: String}}",
        "actions/wipe/action.yaml": "tier: irreversible",
        "assistants/a/assistant.yaml": ASSISTANT,
        "assistants/a/agent.py": AGENT,
        "assistants/a/tests/t.yaml": CASES,
        "assistants/own/assistant.yaml": "connection: agent",
        "assistants/own/agent.py": AGENT,
        "assistants/own/tests/t.yaml": "caseId: own\ninput: {message: Hi}\nexpected: {contains: W}",
    }
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    return lambda case, *flags: cli("what-if", tmp_path, "--case", case, *flags)


def kinds(moments):
    return [each["kind"] for each in moments]


@pytest.mark.parametrize(("case", "requests"), [("two", 3), ("played", 3), ("own", 1)])
def test_with_no_change_the_model_is_asked_for_one_side_only(ask, model, case, requests):
    found = ask(case, "--json").json
    assert (found["parting"]["turn"], len(model.seen)) == (None, requests)
    assert found["verdicts"] == {"baseline": "passed", "modified": "passed"}


def test_another_message_parts_them_at_its_step_and_flips_an_expectation(ask, model):
    found = ask("two", "--message", "Thanks", "--step", "2", "--json").json
    parting = found["parting"]
    assert (parting["turn"], kinds(parting["shared"])) == (2, ["user", "reply"])
    assert kinds(parting["baseline"]) == ["user", "call", "reply"]
    assert (parting["modified"][0]["text"], len(model.seen)) == ("Thanks", 4)
    assert [each["after"]["status"] for each in found["flips"]] == ["fail"]


@pytest.mark.parametrize("case", ["two", "played"])
def test_another_mock_parts_them_at_the_call_and_is_saved(ask, tmp_path, case):
    done = ask(case, "--mock", "{action: track, outputs: {at: Turku}}", "--save-as", "moved")
    assert '- call: track {} → {at: "Oulu"}' in done.out
    assert '+ call: track {} → {at: "Turku"}' in done.out
    assert "user:" not in done.out and "pass → fail" in done.out
    assert "Turku" in (tmp_path / "assistants/a/tests/saved.yaml").read_text()


@pytest.mark.parametrize(
    ("flags", "system"),
    [
        (["--variant", "terse"], "Be brief."),
        (["--instructions", "Be {context.mood}.", "--set", "mood=kind"], "Be kind."),
        (["--set", "name=Bo"], "Help Bo."),
    ],
)
def test_the_model_gets_the_changed_instructions(ask, model, flags, system):
    assert ask("two", *flags, "--json").json["parting"]["turn"] == 1
    told = [each.json["messages"][0]["content"].partition("\n")[0] for each in model.seen]
    assert told == ["Help Ada."] * 3 + [system] * 3


def test_instructions_are_read_from_a_file_as_windows_saves_it(ask, model, tmp_path_factory):
    file = tmp_path_factory.mktemp("notes") / "instructions.txt"
    file.write_bytes("Help Åsa.\r\nBe brief.\r\n".encode("utf-16"))
    assert ask("two", "--instructions", f"@{file}").code == 0
    assert model.seen[-1].json["messages"][0]["content"].startswith("Help Åsa.\nBe brief.")


def test_an_agent_may_read_any_context_and_a_variant_may_be_one(ask):
    assert kinds(ask("own", "--set", "more=x", "--json").json["parting"]["modified"]) == ["reply"]
    found = ask("two", "--variant", "coded", "--json").json
    assert kinds(found["parting"]["modified"]) == ["reply", "user", "reply"]


def test_a_judge_may_read_any_context(ask, tmp_path):
    judged = "caseId: judged\ninput: {message: Hi}\nexpected: {rubric: It fits the tier}"
    (tmp_path / "assistants/a/tests/u.yaml").write_text(judged)
    assert ask("judged", "--set", "tier=gold", "--json").json["modified"]["context"]["tier"]
    assert ask("judged", "--set", "message=Bye").code == 3


def test_a_rule_set_may_start_from_a_key_that_it_writes(cli, tmp_path):
    files = {
        "project.yaml": "name: p",
        "rulesets/r/ruleset.yaml": "rules: [{name: a, then: [{append: {notes: b}}, {set: {n: 1}}]}]",
        "rulesets/r/tests/t.yaml": "{caseId: c, expected: {assertions: [{key: n, equals: 1}]}}",
    }
    done = cli("what-if", write(tmp_path, files), "--case", "c", "--set", "notes=[a]", "--json")
    assert done.json["modified"]["context"]["notes"] == ["a", "b"]


def test_a_script_is_said_not_to_react(ask):
    said = ask("scripted", "--instructions", "Be rude.").out
    assert "cannot react" in said and "the same" not in said


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["two", "--set", "message=Hi"], "--message"),
        (["own", "--set", "message=Hi"], "--message"),
        (["two", "--set", "nam=Bo"], 'Did you mean "name"'),
        (["two", "--variant", "terse", "--set", "name=Bo"], 'would not see "name"'),
        (["two", "--message", "Hi"], "from 1 to 2"),
        (["two", "--message", "Hi", "--step", "3"], "from 1 to 2"),
        (["two", "--step", "1"], "needs a message"),
        (["scripted", "--message", " "], "empty"),
        (["two", "--variant", "ters"], 'Did you mean "terse"'),
        (["two", "--mock", "{action: wipe}"], "cannot call wipe"),
        (["two", "--instructions", "@absent.txt"], "absent.txt"),
        (["own", "--instructions", "Be brief."], "never gets these instructions"),
    ],
)
def test_a_change_that_cannot_be_seen_is_refused_before_anything_runs(ask, model, words, said):
    done = ask(*words)
    assert (done.code, said in done.out + done.err, len(model.seen)) == (3, True, 0), done


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--set", "weather=rain"], 'Nothing declares or reads the input "weather"'),
        (["--message", "Hi"], "Only an assistant"),
        (["--instructions", "Hi"], "Only an assistant"),
        (["--mock", "{action: track-parcel}"], "cannot call track-parcel"),
    ],
)
def test_a_rule_set_refuses_what_it_cannot_see(cli, desk, flags, said):
    done = cli("what-if", "--case", "gold-pays-no-fee", *flags)
    assert (done.code, said in done.out + done.err) == (3, True), done


def test_a_recorded_case_needs_a_model_only_from_where_its_requests_differ(
    cli, desk, model, monkeypatch
):
    monkeypatch.delenv("MODEL_URL", raising=False)
    words = "what-if", "--case", RECORDED, "--json"
    assert cli(*words).json["parting"]["turn"] is None
    stopped = cli(*words, "--role", "").json
    assert (stopped["verdicts"]["modified"], stopped["parting"]["turn"]) == ("failed", 1)

    mock = "--mock", "{action: refund-order, error: declined}"
    alone = cli(*words, *mock)
    assert (alone.code, alone.json["parting"]["modified"][0]["text"]) == (1, "declined")
    assert "none could be asked" in alone.json["messages"]["modified"]
    assert "MODEL_URL" in alone.json["messages"]["modified"]

    monkeypatch.setenv("MODEL_URL", model.url)
    found = cli(*words, "--message", "Hello").json
    assert (found["verdicts"]["baseline"], len(model.seen)) == ("passed", 1)
    assert kinds(found["parting"]["modified"]) == ["user", "reply"]

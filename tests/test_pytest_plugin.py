"""Cases under pytest, and from Python."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.core.projects import files_of
from tests.fixtures.model_server import model_server
from workbench import ProblemsError, load
from workbench.cli.main import main

RULES = "rules: [{name: r, then: [{set: {n: 1}}]}]"
CASES = """
    {caseId: good, tags: [smoke, two words], expected: {assertions: [{key: n, equals: 1}]}}
    ---
    {caseId: bad, tags: [xfail, skip], expected: {assertions: [{key: n, equals: 2}]}}
    ---
    {caseId: soft, expected: {soft: true, assertions: [{key: n, equals: 2}]}}
    ---
    {caseId: empty, input: {context: {}}}
    ---
    {caseId: later, skip: not yet, expected: {assertions: [{key: n, equals: 2}]}}
"""
AGENT = """
    import json, os, sys, urllib.request
    said = []
    for line in sys.stdin:
        said.append(json.loads(line)["message"])
        body = json.dumps({"model": "m", "messages": [{"role": "user", "content": " ".join(said)}]})
        headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        answer = json.load(urllib.request.urlopen(urllib.request.Request(url, body.encode(), headers)))
        print(json.dumps({"reply": answer["choices"][0]["message"]["content"]}), flush=True)
"""
MARKED = """
import os, sys
from pydantic_ai import Agent
agent = Agent("openai-chat:m", instructions=vars(sys).setdefault("mark", os.urandom(8).hex()))
"""
TALK = {
    "project.yaml": """
        name: p
        connections:
          model: {type: openai, url: "${MODEL_URL}"}
          own: {type: command, command: [python3, agent.py], model: model}
    """,
    "assistants/a/assistant.yaml": "connection: own",
    "assistants/a/agent.py": AGENT,
    "assistants/a/tests/t.yaml": """
        - {name: opening, utterance: one, expect: {contains: one}}
        - {name: middle, utterance: two, continueConversation: true, expect: {contains: one two}}
        - {name: closing, utterance: end, continueConversation: true, expect: {contains: one two end}}
    """,
}


def put(folder, files):
    for path, data in files.items():
        Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, path).write_bytes(data)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    in_build = {
        "rulesets/r/tests/build/b.yaml": "{caseId: built, expected: {assertions: [{key: n, equals: 1}]}}"
    }
    put("qa", files_of(RULES, CASES, in_build))


def run(*words):
    """The exit code, each test's outcome, and all that was printed."""
    plain = "-p workbench.pytest_plugin -p no:cacheprovider --strict-markers -W error -v"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *plain.split(), *words],
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200"},
        capture_output=True,
        text=True,
    )
    outcomes = dict(re.findall(r"::(\w+) (PASSED|FAILED|SKIPPED)", done.stdout))
    return done.returncode, outcomes, done.stdout + done.stderr


def test_only_a_passed_case_passes():
    put("qa", {"test_own.py": b"def test_own(): pass"})
    code, outcomes, text = run("qa")
    assert code == 1
    assert outcomes == {
        **dict.fromkeys(("good", "built", "test_own"), "PASSED"),
        **dict.fromkeys(("bad", "soft", "empty"), "FAILED"),
        "later": "SKIPPED",
    }
    assert "expected  2\n      actual    1" in text
    assert "casewright test qa/rulesets/r/tests/cases.yaml --case bad" in text


@pytest.mark.parametrize(
    "words",
    [
        ("qa/rulesets/r", "-k", "good"),
        ("-m", "smoke and two_words"),
        ("qa/rulesets/r/tests/cases.yaml::good",),
    ],
)
def test_cases_are_selected_as_tests_are(words):
    assert run(*words)[:2] == (0, {"good": "PASSED"})


def test_a_problem_fails_the_paths_that_it_touches():
    put("qa", {"rulesets/other/ruleset.yaml": b"rules: 3"})
    code, _, text = run("qa", "-k", "good")
    assert code == 2 and "qa/rulesets/other/ruleset.yaml:1: " in text and "1 error" in text
    assert run("qa/rulesets/r", "-k", "good")[0] == 0
    assert 'no environment "nope"' in run("qa/rulesets/r", "--casewright-env", "nope")[2]


def test_another_tools_project_is_left_alone_and_nothing_more_is_imported():
    theirs = {"project.yaml": b"name: theirs", "actions/ci/action.yaml": b"runs: {using: node}"}
    ours = "sorted(m for m in sys.modules if m.startswith('workbench.'))"
    test = f"import sys\ndef test_lean(): assert {ours} == ['workbench.pytest_plugin']"
    put("other", theirs | {"test_lean.py": test.encode()})
    assert run("other")[:2] == (0, {"test_lean": "PASSED"})


def test_a_conversation_is_recorded_and_replayed_whatever_selects_or_spreads_it(monkeypatch):
    put("talk", files_of(more=TALK))
    asked = []
    with model_server(lambda each: asked.append(each.said) or each.said) as server:
        monkeypatch.setenv("MODEL_URL", server.url)
        assert run("talk", "--casewright-record")[0] == 0
        assert asked == ["one", "one two", "one two end"]
        assert run("talk", "-k", "middle")[:2] == (0, {"middle": "PASSED"})
        assert asked[3:] == ["one", "one two"]
    monkeypatch.delenv("MODEL_URL")
    code, _, text = run("talk", "--casewright-replay", "-p", "xdist", "-n", "2")
    assert code == 0 and "3 passed" in text
    assert [each.replayed for each in load("talk").test(replay=True).results] == [True] * 3


def test_one_process_of_an_imported_agent_serves_the_session_and_is_ended(tmp_path):
    case = "---\n{caseId: c%d, input: {message: hi}, expected: {minLength: 1}}\n"
    asked = []
    with model_server(lambda each: asked.append(each.body["messages"][0]) or "ok") as server:
        python = Path(sys.prefix, "agents/pydantic-ai/bin/python")
        put("src", {"mine.py": MARKED.encode()})
        flags = f"--path src --python {python} --into own --model-url {server.url}"
        assert main(["import", "--agent", "mine:agent", *flags.split()]) == 0
        put("own", {"assistants/mine/tests/t.yaml": "".join(case % n for n in range(3)).encode()})
        assert run("own")[:2] == (0, dict.fromkeys(("c0", "c1", "c2"), "PASSED"))
    assert asked == [asked[0]] * 3
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended, or is somebody else's
            assert (process / "cwd").readlink() != tmp_path / "src"


def test_python_gets_the_results():
    report = load("qa").test()
    assert not report.green
    assert str(report.counts) == "2 passed · 1 failed · 1 soft · 1 incomplete · 1 skipped"
    report = load("qa").test(tags="smoke", environment="tst")
    assert (report.green, report.environment) == (True, "tst")
    assert [each.case_id for each in report.results] == ["good"]
    assert load("qa/rulesets/r/tests/build").test().counts.total == 1


@pytest.mark.parametrize(
    "wrong",
    [{"cases": ["good", "god"]}, {"tags": "x"}, {"environment": "x"}, {"record": 1, "replay": 1}],
    ids=str,
)
def test_python_is_told_why_a_run_cannot_start(wrong):
    with pytest.raises(ProblemsError):
        load("qa").test(**wrong)

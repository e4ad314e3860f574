"""An agent's process: what goes wrong in it, what it shares between cases, and its clock."""

import json
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from tests.fixtures.model_server import model_server
from workbench.adapters.connections import python
from workbench.bridge import serving
from workbench.cli.main import main

PYTHON = Path(sys.prefix, "agents/pydantic-ai/bin/python")
# What the agent does is chosen by its message, so that one run has many cases.
MOODY = """
import asyncio, os, subprocess, sys, time
from datetime import date, datetime, timezone
from pydantic_ai import Agent

print("loading")
agent = Agent("openai-chat:m", instructions=f"Loaded on {date.today()}.")

@agent.instructions
async def mood(ctx):
    print("thinking")
    subprocess.Popen(["sleep", "600"], start_new_session=True)
    if ctx.prompt == "raise":
        return {}["nothing"]
    if ctx.prompt == "exit":
        sys.exit(0)
    if ctx.prompt == "die":
        os._exit(3)
    if ctx.prompt == "sleep":
        time.sleep(600)
    if ctx.prompt == "wait":
        await asyncio.sleep(600)
    return f"Now is {datetime.now(timezone.utc):%Y-%m-%d %H:%M}."
"""


@pytest.fixture
def run(tmp_path, capsys):
    def results(source, cases, *flags, interpreter=PYTHON, **settings):
        with model_server(lambda asked: json.dumps(asked.body["messages"])) as server:
            agent = {"type": "python", "agent": "mine:agent", "path": "../src", "model": "m"}
            agent |= {"python": str(interpreter), "env": {"MARK": str(tmp_path)}} | settings
            connections = {"m": {"type": "openai", "url": server.url}, "a": agent}
            files = {
                "src/mine.py": dedent(source),
                "p/project.yaml": json.dumps({"name": "p", "connections": connections}),
                "p/assistants/a/assistant.yaml": "connection: a",
                "p/assistants/a/tests/t.yaml": "\n---\n".join(map(json.dumps, cases)),
            }
            for path, text in files.items():
                (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / path).write_text(text)
            main(["test", str(tmp_path / "p"), "--json", *flags])
        assert not [each for each in Path("/proc").glob("[0-9]*") if has_mark(each, tmp_path)]
        assert [each.name for each in (tmp_path / "src").iterdir()] == ["mine.py"]
        return {each["caseId"]: each for each in json.loads(capsys.readouterr().out)["results"]}

    return results


def has_mark(process, folder):
    try:
        return f"MARK={folder}\0".encode() in (process / "environ").read_bytes()
    except OSError:
        return False


def case(message, **more):
    return {"caseId": message, "input": {"message": message}, "expected": {"minLength": 1}} | more


def lacks(result, *words):
    assert result["verdict"] == "error", result["message"]
    return [(each, result["message"]) for each in words if each not in result["message"]]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("\nimport nowhere", ("could not be loaded", "'nowhere'", 'mine.py", line 2')),
        ("def (", ("SyntaxError", 'mine.py", line 1')),
        ("raise SystemExit('no key')", ("exited with 'no key'", 'mine.py", line 1')),
        ("import time\ntime.sleep(600)", ("loading it took over 2 s", "time.sleep(600)")),
        ("input()", ("EOFError", "input()")),
        ("import os\nos.environ['KEY']", ("KeyError: 'KEY'", 'under its connection\'s "env"')),
        ("other = 1", ("has no attribute 'agent'",)),
        ("agent = 5", ("which is no agent of",)),
    ],
)
def test_an_agent_that_cannot_be_loaded_is_one_clear_error(run, monkeypatch, source, words):
    monkeypatch.setattr(python, "LEAST_SECONDS_TO_LOAD", 2 if "sleep" in source else 30)
    one, other = run(source, [case("a"), case("b")], interpreter=sys.executable, timeout=1).values()
    assert (lacks(one, *words), other["message"]) == ([], one["message"])
    assert "bridge" not in one["message"]


def test_a_wrong_python_or_folder_is_named(run):
    assert lacks(run("", [case("a")], interpreter="../venv/python")["a"], "venv/python") == []
    assert lacks(run("", [case("a")], path="src")["a"], "there is no folder") == []


@pytest.mark.long
def test_a_case_that_goes_wrong_takes_no_other_with_it(run, monkeypatch):
    monkeypatch.setattr(python, "LEAST_SECONDS_TO_LOAD", 120)
    names = ("raise", "exit", "die", "sleep", "wait", "hello")
    results = run(MOODY, map(case, names), "--concurrency", "2", timeout=8)
    assert lacks(results["raise"], "The agent failed: KeyError", '{}["nothing"]') == []
    assert lacks(results["exit"], "exited with 0", "sys.exit(0)") == []
    assert lacks(results["die"], "exited with code 3", "thinking") == []
    assert lacks(results["sleep"], "took over 8 s", "time.sleep(600)") == []
    assert lacks(results["wait"], "took over 8 s", "await asyncio.sleep(600)") == []
    assert results["hello"]["verdict"] == "passed", results["hello"]["message"]


def test_cases_share_a_process_and_no_history_and_each_has_its_own_clock(run):
    source = MOODY + "agent.instructions(lambda: f'Process {PROCESS}.')\n"
    source += "PROCESS = os.environ.setdefault('PROCESS', os.urandom(4).hex())"
    days = {"first": "2020-02-03", "second": "2024-05-06"}
    cases = [case(name, asOf=f"{day}T12:30:00Z") for name, day in days.items()]
    replies = {
        k: v["observed"]["reply"] for k, v in run(source, cases, "--concurrency", "1").items()
    }
    for name, day in days.items():
        assert f"Loaded on {day}." in replies[name] and f"Now is {day} 12:30." in replies[name]
    assert "first" not in replies["second"]
    assert len({reply.partition("Process ")[2][:8] for reply in replies.values()}) == 1


def test_what_an_agent_draws_at_random_is_the_same_at_a_replay(run):
    source = MOODY + "import random\nAT_LOAD = random.random()\n"
    source += "agent.instructions(lambda: f'Drew {AT_LOAD} and {random.random()}.')\n"
    recorded = run(source, [case("a"), case("b")], "--record", "--concurrency", "1")
    replayed = run(source, [case("b")], "--replay")["b"]
    assert replayed["verdict"] == "passed", replayed["message"]
    assert replayed["observed"]["reply"] == recorded["b"]["observed"]["reply"]


def test_the_users_files_are_told_from_an_environment_in_the_same_folder(tmp_path, monkeypatch):
    root, link = tmp_path / "site-packages/repo", tmp_path / "link"
    root.mkdir(parents=True)
    link.symlink_to(root)
    monkeypatch.setattr(serving, "_LIBRARIES", [root / "env/lib/python3", tmp_path])
    own = [root / "shop.py", link / "src/shop.py"]
    others = [root / ".venv/lib/site-packages/a.py", root / "env/lib/python3/os.py", "<string>", ""]
    assert [each for each in own + others if serving.is_code_in(root, str(each))] == own


def test_an_agent_that_goes_round_the_gateway_is_not_taken_for_recorded(run):
    with model_server(lambda asked: "Hello.") as other:
        source = f"import os\nos.environ['OPENAI_BASE_URL'] = {other.url!r}\n{MOODY}"
        assert lacks(run(source, [case("a")], "--record")["a"], "not through the gateway") == []

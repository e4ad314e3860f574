import json
import resource
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from tests.fixtures.loopback import loopback
from tests.fixtures.model_logs import SORRY, requests, said, used
from tests.fixtures.model_server import model_server
from tests.fixtures.transcripts import DAY, FALLBACK, as_csv, as_lines, bot, chat, row, topic, user


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("day.csv").write_bytes(as_csv(DAY))


def project(**connection):
    Path("project.yaml").write_text(json.dumps({"name": "p", "connections": {"c": connection}}))


def test_list_show_and_summarize_read_the_same_files(cli):
    listed = cli("transcripts", "list", "day.csv", ".", "--outcome", "Escalated", "--json")
    (heading,) = listed.json["transcripts"]
    assert (listed.code, heading["question"], heading["turns"]) == (0, "I want a refund", 2)
    assert "HandOff" in heading["outcomeReason"]
    shown = cli("transcripts", "show", "day.csv", "--id", heading["id"][:6])
    assert "Bot   Let me transfer you to an agent." in shown.out
    assert cli("transcripts", "show", "day.csv", "--id", "gift", "--json").json["bot"] == "cr_desk"
    assert cli("transcripts", "summarize", "day.csv", "--json").json["sessions"] == 4
    assert "25% escalated" in cli("transcripts", "summarize", "day.csv").out
    assert "4 conversations." in cli("transcripts", "list", "day.csv").out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["show", "day.csv"], "Choose one with --id"),
        (["list", "nothing.csv"], "nothing.csv"),
        (["list", "day.csv", "--outcome", "sad"], "Choose from resolved"),
        (["to-tests", "day.csv", "--into", "."], "an assistant's folder"),
        (["pull", "--out", "rows.jsonl"], "no connection of type dataverse"),
        (["pull", "--out", "rows.jsonl", "--since", "lately"], "is no time"),
    ],
)
def test_wrong_usage_says_what_to_do(cli, words, message):
    Path("project.yaml").write_text("name: p")
    done = cli("transcripts", *words, "--json")
    assert done.code == 3
    assert message in str(done.json)


def test_a_line_that_cannot_be_read_is_never_green(cli):
    Path("log.jsonl").write_bytes(as_lines([chat("Hours?\x1b[2J", "Nine.")]) + b"{oops\n")
    stopped = cli("transcripts", "summarize", "log.jsonl", "--json")
    assert (stopped.code, stopped.json["problems"][0]["line"]) == (3, 2)
    rest = cli("transcripts", "list", "log.jsonl", "--keep-going")
    assert (rest.code, "log.jsonl:2" in rest.err) == (2, True)
    assert "Hours?\\x1b[2J" in rest.out


def test_no_cases_is_no_proof(cli):
    Path("fine.csv").write_bytes(as_csv(DAY[:1]))
    assert cli("transcripts", "to-tests", "fine.csv")[:2] == (2, "")


class Desk:
    """A bot with a memory, whose replies are only text."""

    def __init__(self):
        self.is_fixed = False
        self.said = {}

    def reply(self, conversation, message):
        earlier = self.said.setdefault(conversation, [])
        earlier.append(message)
        if message == "I want a refund":
            return "What is your e-mail address?"
        if self.is_fixed or ("@" in message and "I want a refund" not in earlier):
            return "Sorry for the wait, that is done. Anything else?"
        if "@" in message:
            return f"Something went wrong for {message}. Id {uuid.uuid4()}."
        if "lasku" in message:
            return f"Virhe {uuid.uuid4()}. Laskuja ei voi nyt hakea. Anything else?"
        if len(earlier) == 3:
            return "Let me transfer you to an agent."
        return FALLBACK if len(earlier) == 1 else "I still don't understand."

    def record(self, name, *messages, traces=()):
        turns = ([user(text), *traces, bot(self.reply(name, text))] for text in messages)
        return row(name, *(activity for turn in turns for activity in turn))

    def __call__(self, seen):
        return {"text": self.reply(seen.json["id"], seen.json["say"])}


def test_each_case_fails_against_the_bot_that_went_wrong_and_passes_once_it_is_fixed(cli):
    desk = Desk()
    rows = [
        desk.record("1", "I want a refund", "ada@aalto.test"),
        desk.record("2", "I want a refund", "bo@berg.test"),
        desk.record("3", "Gift cards?", "Vouchers?", "Presents?"),
        desk.record("4", "Missä lasku on?", traces=[topic("On Error")]),
    ]
    Path("bad.jsonl").write_bytes(as_lines(rows))
    Path("assistants/desk").mkdir(parents=True)
    Path("assistants/desk/assistant.yaml").write_text("connection: c")

    def verdicts():
        done = cli("test", "--json")
        return done.code, [result["verdict"] for result in done.json["results"]]

    with loopback(desk) as server:
        body = {"say": "{message}", "id": "{conversationId}"}
        project(type="http", url=server.url, body=body, paths={"reply": "text"})
        printed = cli("transcripts", "to-tests", "bad.jsonl").out
        assert cli("transcripts", "to-tests", "bad.jsonl", "--into", ".").code == 0
        assert Path("assistants/desk/tests/from-transcripts.yaml").read_text() == printed
        assert verdicts() == (1, ["failed"] * 5)
        desk.is_fixed = True
        assert verdicts() == (0, ["passed"] * 5)
    again = cli("transcripts", "to-tests", "bad.jsonl", "day.csv", "--into", ".", "--json").json
    assert (len(again["cases"]), len(again["added"]), cli("validate").code) == (6, 1, 0)


def test_a_disk_that_fills_up_costs_none_of_the_cases_that_were_there():
    project(type="http", url="http://127.0.0.1:1")
    suite = Path("assistants/desk/tests/from-transcripts.yaml")
    suite.parent.mkdir(parents=True)
    Path("assistants/desk/assistant.yaml").write_text("connection: c")
    before = "# Edited since it was added.\n" * 20
    suite.write_text(before)
    words = ["-B", "-m", "workbench.cli", "transcripts", "to-tests", "day.csv", "--into", "."]
    done = subprocess.run(
        [sys.executable, *words],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "too large" in done.stderr) == (3, True)
    assert (list(suite.parent.iterdir()), suite.read_text()) == ([suite], before)


def test_pull_adds_only_new_rows_and_keeps_them_when_it_breaks_off(cli, monkeypatch):
    monkeypatch.setenv("TOKEN", "a-long-token")
    last = (403, {})

    def answer(seen):
        if seen.target == "/next":
            return last
        return {"value": DAY[:2], "@odata.nextLink": f"{server.url}/next"}

    with loopback(answer) as server:
        project(type="dataverse", url=server.url, token="${TOKEN}")
        broken = cli("transcripts", "pull", "--out", "rows.jsonl", "--since", "2026-03-01")
        assert (broken.code, "The 2 added" in broken.out) == (3, True)
        assert "2026-03-01T00:00:00Z" in server.seen[0].target
        last = {"value": DAY[2:]}
        done = cli("transcripts", "pull", "--out", "rows.jsonl", "--json")
        assert (done.code, done.json) == (0, {"file": "rows.jsonl", "rows": 4, "added": 2})
        assert cli("transcripts", "pull", "--out", "day.csv").code == 3
    assert Path("day.csv").read_bytes() == as_csv(DAY)
    assert cli("transcripts", "list", "rows.jsonl") == cli("transcripts", "list", "day.csv")


def test_other_commands_do_not_load_the_readers():
    code = (
        "import sys, workbench.cli.main as main; main.command_line('test');"
        "print([m for m in sys.modules if 'transcript' in m])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "[]\n"


def test_a_logged_failure_happens_again_with_no_side_effect_and_passes_once_it_is_fixed(cli):
    def decide(asked):
        if len(asked.results) < 2:
            return [[("find", {"mail": asked.said.split()[-1]})], [("pay", {})]][len(asked.results)]
        heard.append(asked.results)
        is_fixed = "Explain" in json.dumps(asked.body)
        return (
            "Your card was declined." if is_fixed or "Declined" not in asked.results[1] else SORRY
        )

    heard, calls = [], [("find", {"mail": "ada@aalto.test"}, "ada@aalto.test owes 5")]
    calls += [("pay", {}, OSError("Declined")), ("log", {}, "ok")]
    messages = used(*calls, message="Pay for ada@aalto.test")["messages"]
    pairs = [{"request": {"messages": a}, "response": b} for a, b in requests(messages[:-1])]
    Path("log.jsonl").write_bytes(
        as_lines([*pairs, {"messages": messages[:-1], "response": said("assistant", [SORRY])}])
    )
    with model_server(decide) as model, loopback(lambda seen: (200, {}, {})) as shop:
        connections = {"c": {"type": "openai", "url": model.url, "model": "m"}}
        connections["shop"] = {"type": "http", "url": shop.url}
        Path("project.yaml").write_text(json.dumps({"name": "p", "connections": connections}))
        real = "tier: irreversible\nhttp: {connection: shop, method: POST, path: /}"
        desk = "connection: c\ntools: [find, pay]\n"
        files = {"actions/find/action.yaml": real, "actions/pay/action.yaml": real}
        for path, text in (files | {"assistants/desk/assistant.yaml": desk}).items():
            Path(path).parent.mkdir(parents=True)
            Path(path).write_text(text)
        saved = cli("transcripts", "to-tests", "log.jsonl", "--into", "assistants/desk")
        assert saved.code == 0 and "log has no mock" in saved.err
        again = cli("test")
        assert again.code == 1 and "something went wrong" in again.out
        assert "user@example.com owes 5" in heard[0][0]
        Path("assistants/desk/assistant.yaml").write_text(desk + "instructions: Explain errors.")
        assert cli("test").code == 0
        assert not shop.seen
    one = ["transcripts", "to-tests", "day.csv", "--id", "shipped"]
    assert "--into" in cli(*one).out
    assert cli(*one, "--into", ".", "--json").json["added"][0].startswith("transcript-")

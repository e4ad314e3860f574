"""`test --record` and `test --replay`."""

import json
import random

import pytest

from tests.fixtures.loopback import completion
from tests.fixtures.model_server import model_server
from workbench.core.formats.folder import path_fault
from workbench.core.formats.layout import is_recording
from workbench.core.testing.recording_files import recording_path

KEY = "sk-the-real-key-1234"
FILES = {
    "project.yaml": """
name: p
ai: model
connections:
  model: {type: openai, url: "${MODEL_URL}", model: m, key: "${MODEL_KEY}"}
  bot: {type: http, url: "${MODEL_URL}"}
""",
    "actions/track/action.yaml": "tier: read-only\ninputs: {orderId: {type: String}}",
    "assistants/a/assistant.yaml": "connection: model\ninstructions: It is {now}. Be brief.\ntools: [track]",
    "assistants/a/tests/t.yaml": """
caseId: c
allowLiveAi: true
input: {message: "Where is {{unique}}?"}
mocks: [{action: track, outputs: {status: on its way}}]
expected: {contains: on its way, rubric: Says where it is}
""",
}
RECORDING = "assistants/a/recordings/c.json"


def decide(asked):
    if "Rubric:" in asked.said:
        return json.dumps({"reason": "It does.", "verdict": "met"})
    if not asked.results:
        return [("track", {"orderId": asked.said})]
    return completion("It is on its way.") | {"echo": KEY}


@pytest.fixture
def folder(tmp_path):
    for path, text in FILES.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    return tmp_path


@pytest.fixture
def record(cli, folder, monkeypatch):
    def run(model=decide):
        with model_server(model) as server, monkeypatch.context() as patch:
            patch.setenv("MODEL_URL", server.url)
            patch.setenv("MODEL_KEY", KEY)
            return cli("test", folder, "--json", "--record").json["results"]

    return run


@pytest.fixture
def replay(cli, folder):
    return lambda *flags: cli("test", folder, "--json", "--replay", *flags).json["results"][0]


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_case_and_its_judge_replay_with_the_recorded_clock_and_token(cli, folder, record, replay):
    (live,) = record()
    assert live["verdict"] == "passed", live["message"]
    text = (folder / RECORDING).read_text()
    assert KEY not in text and text.count("Be brief.") == 1 and text.count("\n") > 40
    # As if it had been made long ago.
    edit(folder / RECORDING, json.loads(text)["asOf"][:10], "2020-02-03")
    result = replay()
    assert (result["verdict"], result["replayed"]) == ("passed", True), result["message"]
    assert result["observed"]["asOf"].startswith("2020-02-03")
    assert result["observed"]["message"] == live["observed"]["message"]
    assert "1 replayed" in cli("test", folder, "--replay").out


def test_a_replay_is_judged_anew(folder, record, replay):
    record()
    edit(folder / "assistants/a/tests/t.yaml", "contains: on its way", "contains: delivered")
    assert replay()["verdict"] == "failed"


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("assistants/a/assistant.yaml", "brief", "kind", ("messages[0].content", "brief", "kind")),
        ("assistants/a/tests/t.yaml", "status: on", "status: not on", ("messages[3]", "not on")),
        ("assistants/a/tests/t.yaml", "Says where", "Says when", ("Says where", "Says when")),
        ("actions/track/action.yaml", "String", "Number", ("tools[0]", "string", "number")),
        ("project.yaml", "model: m,", "model: other,", ("model was", "other")),
    ],
)
def test_a_request_that_differs_shows_where(folder, record, replay, file, old, new, words):
    record()
    edit(folder / file, old, new)
    result = replay()
    assert result["verdict"] == "error"
    assert [each for each in (RECORDING, *words) if each not in result["message"]] == []


def test_the_same_answers_leave_the_file_alone_and_so_does_an_error(folder, record):
    edit(folder / "assistants/a/assistant.yaml", "It is {now}. ", "")
    record()
    edit(folder / RECORDING, '"asOf": "20', '"asOf": "19')
    before = (folder / RECORDING).read_bytes()
    record()
    assert record(lambda asked: (400, {}))[0]["verdict"] == "error"
    assert (folder / RECORDING).read_bytes() == before
    assert record(lambda asked: "No idea.")[0]["verdict"] == "failed"
    assert b"No idea." in (folder / RECORDING).read_bytes()


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[: len(text) // 2],
        lambda text: "[]",
        lambda text: f"<<<<<<< HEAD\n{text}",
        lambda text: text.replace('"format": 1', '"format": 2'),
        lambda text: text.replace('"response"', '"answer"'),
        lambda text: text.replace('"messages":2', '"messages":9'),
        lambda text: text.replace('"choices"', '"options"'),
    ],
)
def test_a_damaged_recording_names_its_file_and_can_be_made_again(folder, record, replay, damage):
    record()
    (folder / RECORDING).write_text(damage((folder / RECORDING).read_text()))
    result = replay()
    assert (result["verdict"], RECORDING in result["message"]) == ("error", True), result["message"]
    record()
    assert replay()["verdict"] == "passed"


def test_with_no_recording_nothing_is_asked(folder, replay, monkeypatch):
    (folder / "assistants/b/tests").mkdir(parents=True)
    (folder / "assistants/b/assistant.yaml").write_text("connection: bot")
    (folder / "assistants/b/tests/t.yaml").write_text("caseId: far\ninput: {message: hi}")
    with model_server(decide) as server:
        monkeypatch.setenv("MODEL_URL", server.url)
        monkeypatch.setenv("MODEL_KEY", KEY)
        assert f"There is no recording {RECORDING}" in replay("--case", "c")["message"]
        assert "A replay opens no connection" in replay("--case", "far")["message"]
    assert server.seen == []


def test_each_try_of_a_case_is_replayed_in_its_turn(folder, record, replay):
    (folder / "assistants/a/tests/t.yaml").write_text(
        "caseId: c\nrepeat: {times: 3}\ninput: {message: hi}\nexpected: {contains: Hello}"
    )
    replies = iter(["Hello.", "Go away.", "Hello."])
    record(lambda asked: next(replies))
    result = replay()
    assert (result["verdict"], result["repeats"]) == ("failed", {"times": 3, "passed": 2})


def test_cases_that_share_a_conversation_each_have_a_recording(cli, folder, record):
    (folder / "assistants/a/tests/t.yaml").write_text(
        "- {name: one, utterance: hi, expect: {contains: '2'}}\n"
        "- {name: two, utterance: hi, continueConversation: true, expect: {contains: '4'}}"
    )
    record(lambda asked: str(len(asked.body["messages"])))
    names = sorted(each.name for each in (folder / RECORDING).parent.iterdir())
    assert (names, cli("test", folder, "--replay").code) == (["one.json", "two.json"], 0)


def test_a_case_can_ask_for_its_recording(cli, folder, record):
    edit(folder / "assistants/a/tests/t.yaml", "caseId: c", "caseId: c\nreplay: true")
    assert "replayed" not in record()[0]
    (result,) = cli("test", folder, "--json").json["results"]
    assert (result["verdict"], result["replayed"]) == ("passed", True)


def test_every_case_id_has_a_file_of_its_own_that_a_project_can_hold():
    chance = random.Random(17)
    ids = {
        "".join(chance.choices("ab./\\%2E~$ :é\n", k=chance.choice((1, 3, 300))))
        for _ in range(2000)
    }
    paths = {recording_path("assistants/a", each) for each in ids}
    assert len(paths) == len(ids)
    assert all(is_recording(path) and not path_fault(path) for path in paths)


def test_ids_that_differ_only_in_letter_case_do_not_share_a_file(folder, record):
    case = "caseId: {}\ninput: {{message: hi}}\nexpected: {{contains: Hello}}\n"
    (folder / "assistants/a/tests/t.yaml").write_text("---\n".join(map(case.format, "cC")))
    assert sorted(each["verdict"] for each in record(lambda asked: "Hello.")) == ["error", "passed"]
    assert len(list((folder / RECORDING).parent.iterdir())) == 1


def test_rounds_do_not_overwrite_each_other(cli, folder):
    ran = cli("test", folder, "--record", "--repeat", "2")
    assert (ran.code, "holds one round" in ran.out + ran.err) == (3, True)

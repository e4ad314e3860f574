"""Recording and replaying on the server, and what the gate makes of a replay."""

import json

import pytest

from tests.fixtures.code_agent import SOURCE, Gated, agent_files, case
from tests.fixtures.model_server import model_server
from tests.fixtures.shipping import release_all
from workbench.apps.accounts.errors import Invalid
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.members import remove_member
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.projects.unaccepted import unaccepted_paths
from workbench.apps.releases.gate import gate
from workbench.apps.releases.services.run_release import run_release
from workbench.apps.runs.queries.standing import standing
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.start_run import start_run

RECORD, REPLAY = RunRequest(record=True), RunRequest(replay=True)
RECORDING = "assistants/a/recordings/c.json"


@pytest.fixture
def model():
    with model_server(lambda asked: server.says) as server:
        server.says = "Hello"
        yield server


@pytest.fixture
def it(make_project, owner, work, model):
    connection = {"type": "openai", "url": f"{model.url}/v1", "model": "m"}
    written = {"project.yaml": json.dumps({"name": "p", "connections": {"a": connection}}).encode()}
    return Gated(make_project("p", agent_files("") | written), owner, work)


def save(it, files):
    edit_files(it.owner, it.project, lambda draft: files)


def test_a_recorded_run_counts_and_a_replay_leaves_the_gate_open(it, model):
    assert (it.run(RECORD).replayed, it.codes) == (0, [])
    assert RECORDING in newest_snapshot(it.project).files
    run = it.run(REPLAY)
    assert (run.green, run.replayed, run.results.get().replayed) == (True, 1, True)
    assert (len(model.seen), it.codes) == (1, [])
    save(it, {RECORDING: b"{"})
    assert f"{RECORDING} is damaged" in it.run(REPLAY).results.get().message
    assert it.codes == []


def test_a_replay_alone_opens_no_gate(it):
    it.run(RunRequest(cases=("c",), record=True))
    assert (it.run(REPLAY).green, it.codes) == (True, ["scripted-only"])
    save(it, case(replay=True))
    assert (it.run().replayed, it.codes) == (1, ["scripted-only"])
    save(it, case("live"))
    assert (it.run().replayed, it.codes) == (1, [])


def test_a_replay_never_hides_a_live_failure(it, model, owner):
    it.run(RECORD)
    model.says = "Go away"
    assert it.run().failed == 1
    assert (it.run(REPLAY).green, it.codes) == (True, ["not-green"])
    assert standing(owner, it.assistant).state == "not-green"
    it.project.require_tests = False
    it.project.save()
    assert gate(owner, it.assistant).red


def test_recordings_are_saved_together_and_beside_what_was_edited_meanwhile(it, owner, work):
    save(it, case("d") | case("e"))
    start_run(owner, it.project, None, RECORD)
    save(it, {"notes.md": b"Mine."})
    before = it.project.revision
    work()
    draft = newest_snapshot(it.project)
    assert (draft.number, draft.files["notes.md"]) == (before + 1, b"Mine.")
    assert sum("/recordings/" in path for path in draft.files) == 3


def test_what_an_ai_records_is_unaccepted(it, ai, owner):
    assert it.run(RECORD, by=ai).green
    assert unaccepted_paths(owner, it.project) == {RECORDING}
    assert it.run(REPLAY, by=ai).replayed == 1


def test_a_run_whose_recordings_cannot_be_saved_says_so(it, teammate, owner, monkeypatch):
    from workbench.apps.runs import recordings

    def without_the_role(*given):
        remove_member(owner, it.project, teammate.name)
        return edit_files(*given)

    monkeypatch.setattr(recordings, "edit_files", without_the_role)
    run = it.run(RECORD, by=teammate)
    assert (run.status, "could not be saved" in run.message) == ("interrupted", True)


def test_only_the_draft_is_recorded_and_never_in_a_replay(it, owner):
    with pytest.raises(Invalid, match="either records or replays"):
        it.run(RunRequest(record=True, replay=True))
    it.run()
    with pytest.raises(Invalid, match="Record the draft"):
        run_release(owner, release_all(owner, it.project), "dev", None, RECORD)


def test_an_agent_is_recorded_through_the_gateway(make_project, owner, work, model):
    files = agent_files("src", f"{model.url}/v1") | {"src/agent.py": SOURCE.encode()}
    it = Gated(make_project("p", files), owner, work)
    assert it.run(RECORD).green
    run = it.run(REPLAY)
    assert (run.green, run.replayed, len(model.seen), it.codes) == (True, 1, 1, [])

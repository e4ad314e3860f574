"""The code under an agent's `path` is part of the seal."""

import fcntl
import json
import sys

import pytest

from tests.fixtures.code_agent import SOURCE, Gated, agent_files, case, write
from tests.fixtures.shipping import release_all, rewrite
from workbench.apps.accounts.errors import Conflict
from workbench.apps.analyses.services.start_analysis import start_analysis
from workbench.apps.projects.queries import get_automation_by_id
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.secrets import set_secret
from workbench.apps.projects.services.set_folder import set_folder
from workbench.apps.releases.gate import gate
from workbench.apps.releases.reasons import Shut
from workbench.apps.releases.services.ask_for_review import ask_for_review
from workbench.apps.releases.services.decide import decide
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.publish import publish
from workbench.apps.releases.services.run_release import run_release
from workbench.apps.runs.queries.standing import standing
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.start_run import start_run


@pytest.fixture
def src(tmp_path):
    return write(tmp_path / "src", {"agent.py": SOURCE})


@pytest.fixture
def gated(make_project, owner, work):
    return lambda files: Gated(make_project("p", files), owner, work)


def edit(src):
    write(src, {"agent.py": SOURCE + "# edited\n"})


@pytest.mark.parametrize("path", ["src", "./src/", "."])
def test_code_in_the_project_runs_from_what_is_stored_and_is_sealed(gated, owner, ai, path):
    file = "agent.py" if path == "." else "src/agent.py"
    it = gated(agent_files(path) | {file: SOURCE.encode()})
    assert (it.run().green, it.codes) == (True, [])
    rewrite(owner, it.project, file, b"Hello.", b"Hello!")
    assert it.codes == ["stale"]
    rewrite(owner, it.project, file, b"Hello!", b"Hello.")
    assert it.codes == []
    rewrite(ai, it.project, file, b"Hello.", b"Hello?")
    assert f"an AI changed {file}" in it.run().results.get().message
    assert "unaccepted" in it.codes


def test_an_edit_on_disk_shuts_the_gate_until_it_is_taken_back(gated, src, owner, reviewer):
    it = gated(agent_files(src))
    it.project.require_approval = True
    it.project.save()
    assert it.run().green
    decide(reviewer, ask_for_review(owner, it.assistant), True)
    safety = start_analysis(owner, it.assistant, "safety", examples=1)
    it.work()
    safety.refresh_from_db()
    assert (it.codes, safety.status, safety.is_stale) == ([], "finished", False)

    edit(src)
    assert standing(owner, get_automation_by_id(owner, it.assistant.pk)).state == "stale"
    with pytest.raises(Shut, match="The code or a connection of a changed"):
        publish(owner, it.assistant)
    assert not gate(owner, it.assistant).approvals
    assert type(safety).objects.get(pk=safety.pk).is_stale

    write(src, {"agent.py": SOURCE, ".notes": "", "__pycache__/agent.pyc": ""})
    assert it.codes == []
    edit_files(owner, it.project, lambda draft: {"notes.md": b"Another revision."})
    assert publish(owner, it.assistant).number == 1


def test_a_relative_path_starts_from_the_folder_that_an_owner_gives(gated, src, owner, tmp_path):
    files = agent_files("../src")
    it = gated(files)
    assert "casewright upload" in it.run().results.get(verdict="error").message
    assert it.codes == ["problems"]
    for wrong in tmp_path, "evals", "/\0":
        with pytest.raises(Conflict, match="sees no folder"):
            set_folder(owner, it.project, str(wrong))
    set_folder(owner, it.project, str(write(tmp_path / "evals", files)))
    assert (it.run().green, it.codes) == (True, [])
    edit(src)
    assert it.codes == ["stale"]


def test_a_path_from_a_secret_is_followed(gated, src, owner):
    it = gated(agent_files("${CODE}"))
    assert it.codes == ["problems"]
    set_secret(owner, it.project, "CODE", str(src))
    assert (it.run().green, it.codes) == (True, [])
    edit(src)
    assert it.codes == ["stale"]


@pytest.mark.parametrize(
    ("path", "said"), [("src", "no files there"), ("/no/src", "no such folder")]
)
def test_code_that_is_not_there_is_an_error_and_shuts_even_a_lax_gate(gated, path, said):
    it = gated(agent_files(path))
    it.project.require_tests = False
    it.project.save()
    assert said in it.run().results.get(verdict="error").message
    assert it.codes == ["problems"]


def test_no_disk_is_read_where_scripts_are_off(gated, src, monkeypatch):
    monkeypatch.setenv("CASEWRIGHT_SCRIPTS", "0")
    monkeypatch.setattr("workbench.apps.projects.agent_code.read_code", pytest.fail)
    it = gated(agent_files(src))
    assert "Scripts are off" in it.run().results.get().message


def test_code_that_changes_before_or_during_a_run_is_not_vouched_for(gated, src, owner):
    it = gated(agent_files(src) | case(message="touch made.txt"))
    waiting = start_run(owner, it.project)
    edit(src)
    it.work()
    waiting.refresh_from_db()
    assert (waiting.status, waiting.done) == ("interrupted", 0)
    run = it.run()
    assert (run.status, "made.txt" in run.message) == ("interrupted", True)
    (src / "made.txt").unlink()
    assert it.codes == ["not-green"]
    write(src, {".gitignore": "*.txt"})
    assert (it.run().green, it.codes) == (True, [])


def test_a_release_is_neither_run_nor_promoted_without_its_code(gated, src, owner):
    it = gated(agent_files(src))
    it.run()
    release = release_all(owner, it.project)
    edit(src)
    for attempt in run_release, promote:
        with pytest.raises(Conflict, match="other code than is on the server's disk"):
            attempt(owner, release, "dev")
    write(src, {"agent.py": SOURCE})
    promote(owner, release, "dev")
    run = run_release(owner, release, "dev")
    it.work()
    run.refresh_from_db()
    assert run.green


LOCKING = """
import fcntl
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

loads = open({!r}, "a")
print("loaded", file=loads, flush=True)
fcntl.flock(loads, fcntl.LOCK_SH)
agent = Agent(TestModel(custom_output_text="Hello"))
"""


def test_a_python_agent_is_loaded_once_for_a_run_and_gone_after_it(gated, tmp_path):
    loads, python = tmp_path / "loads", f"{sys.prefix}/agents/pydantic-ai/bin/python"
    agent = {"type": "python", "agent": "shop:agent", "path": "src", "python": python}
    files = agent_files("src") | {
        "project.yaml": json.dumps({"name": "p", "connections": {"a": agent}}).encode(),
        "src/shop.py": LOCKING.format(str(loads)).encode(),
    }
    for number in range(199):
        files |= case(f"c{number}")
    assert gated(files).run(RunRequest(concurrency=1)).passed == 200
    with loads.open() as stream:
        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert stream.read() == "loaded\n"

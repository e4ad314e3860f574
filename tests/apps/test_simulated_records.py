"""Records in files and simulators, on the server."""

import pytest

from tests.fixtures.library_loans import FILES, SIMULATOR, TESTS, case, lend, library, same_as_after
from tests.fixtures.stored import Stored
from workbench.apps.projects.queries import get_case
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.runs.models import Chat
from workbench.apps.runs.outside import Starter, world_for
from workbench.apps.runs.queries.results import get_result
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.sandbox_run import draft_case, sandbox_run
from workbench.apps.runs.services.save_as_test import save_as_test
from workbench.apps.runs.services.save_chat import save_chat
from workbench.apps.runs.services.say import say
from workbench.apps.runs.services.start_chat import Opening, start_chat
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.runs.services.what_if import what_if
from workbench.core.language.codec import pack
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import Use
from workbench.core.testing.varying import vary

BOOKS, SCRIPT = f"{TESTS}/books.json", "simulators/loans.py"
FIXTURES = {"records": {"books": {"file": "books.json"}}}
RULES = {
    "rulesets/r/ruleset.yaml": "inputs: {b: {type: String}}\n"
    "rules: [{name: a, then: [{call: lend, with: {book: {key: b}}}]}]",
    "rulesets/r/books.json": '{"b1": {"title": "Emma", "copies": 1}}',
}


@pytest.fixture
def desk(make_project):
    cases = (case([lend(book)], same_as_after(lend("b1")), book) for book in ("b1", "b2"))
    return make_project("library", library(*cases, more=RULES)).automations.get(name="desk")


def tried(actor, automation, case_id="b1"):
    return sandbox_run(actor, automation, get_case(actor, automation, case_id)).result


def test_a_run_stores_no_file_and_its_page_shows_each_field(desk, owner, work, client):
    run = start_run(owner, desk.project, desk, RunRequest())
    work()
    run.refresh_from_db()
    results = [get_result(owner, run, at).result for at in (1, 2)]
    assert [each.verdict for each in results] == ["passed", "failed"]
    assert "Untouched" not in pack([results, get_result(owner, run, 1).case])
    client.force_login(owner.user)
    page = client.get("/p/library/desk/", {"tab": "tests", "case": "b2"}).text
    assert ">books.b1.copies</p>" in page


def test_a_save_of_the_file_or_the_script_changes_the_seal_and_finds_problems(desk, owner):
    files, hashes = Stored(owner, desk.project), {desk.content_hash}
    for path, text in (BOOKS, "{}"), (SCRIPT, SIMULATOR + "# more"):
        files[path] = text
        desk.refresh_from_db()
        hashes.add(desk.content_hash)
    assert (len(hashes), files.problems) == (3, [])
    files[BOOKS] = "{"
    assert "not valid JSON" in files.problems[0]
    files[BOOKS] = "[]"
    assert files.problems == []


def test_an_ai_neither_starts_a_simulator_nor_has_its_edit_run(desk, owner, with_key):
    ai = with_key(owner, is_ai=True)
    assert tried(ai, desk).verdict == "error"
    assert tried(owner, desk).verdict == "passed"
    edit_files(ai, desk.project, lambda draft: {SCRIPT: SIMULATOR.encode() + b"# more"})
    desk.project.refresh_from_db()
    assert f"an AI changed {SCRIPT}" in tried(owner, desk).message


def test_all_that_a_check_or_a_simulator_reads_is_sealed_and_waits_after_an_ais_edit(
    make_project, owner, with_key
):
    more = {
        SCRIPT: f"import fees\n{SIMULATOR}",
        "simulators/fees.py": "",
        f"{TESTS}/loans/tone.py": "import words",
        f"{TESTS}/loans/words.py": "print('{\"pass\": true}')",
        "records/readers.json": "[]",
    }
    expected = same_as_after(lend("b1")) | {"check": ["python3", "tone.py"]}
    readers = {"records": {"readers": {"file": "readers.json"}}}
    files = library(case([lend("b1")], expected, "b1", fixtures=readers), more=more)
    project, ai = make_project("library", files), with_key(owner, is_ai=True)
    desk = project.automations.get(name="desk")
    assert tried(owner, desk).verdict == "passed"
    hashes = {desk.content_hash}
    for path in sorted([*more, BOOKS], reverse=True):
        edit_files(ai, project, lambda draft, path=path: {path: files[path] + b"\n"})
        desk = project.automations.get(name="desk")
        desk.project.refresh_from_db()
        hashes.add(desk.content_hash)
        assert f"an AI changed {path}" in tried(owner, desk).message
    assert len(hashes) == len(more) + 2


def test_a_variant_without_a_tool_still_guards_its_reference_calls(make_project, owner, with_key):
    assistant = "assistants/desk/assistant.yaml"
    more = {assistant: FILES[assistant] + "\nvariants: {idle: {tools: []}}"}
    project = make_project("library", library(case([], same_as_after(lend("b1"))), more=more))
    edit_files(with_key(owner, is_ai=True), project, lambda draft: {SCRIPT: b"# changed"})
    project.refresh_from_db()
    varied = newest_snapshot(project).with_variant("desk", "idle")
    world = world_for(project, varied, "desk", "dev", Starter.of(owner))
    assert SCRIPT in world.files
    with pytest.raises(CannotRun, match=f"an AI changed {SCRIPT}"):
        world.permit(Use.SCRIPT)


def test_a_chat_keeps_its_records_from_turn_to_turn_and_is_saved_with_the_file(desk, owner):
    script = [each for book in ("b1", "b3", "b1") for each in (lend(book), {"reply": "So."})]
    chat = start_chat(owner, desk, Opening(mocks=[{"model": script}], fixtures=FIXTURES))
    turns = [say(owner, chat, "Lend it").observed for _ in range(3)]
    assert [(t.work_result_error, t.changes) for t in turns] == [
        (None, 2),
        (None, 2),
        ("none left", 0),
    ]
    assert "Untouched" not in pack([Chat.objects.get().case, turns[0]])
    saved = save_chat(owner, chat, "again")
    desk.project.refresh_from_db()
    assert "file: tests/books.json" in Stored(owner, desk.project)[saved.path]
    assert tried(owner, desk, "again").verdict == "passed"


def test_a_rule_set_is_traced_varied_and_saved_as_a_test(desk, owner):
    rules = desk.project.automations.get(name="r")
    given = draft_case(owner, rules, {"input": {"context": {"b": "b1"}}, "fixtures": FIXTURES})
    ran = sandbox_run(owner, rules, given)
    assert [each.rule for each in ran.result.observed.trace] == ["a"]
    changes = what_if(owner, rules, given, vary(given, {"b": "b9"})).changes
    assert "changedRecords.books.b1" in [each.path for each in changes]
    save_as_test(owner, rules, ran.case, "saved", revision=ran.revision)
    rules.project.refresh_from_db()
    assert tried(owner, rules, "saved").verdict == "passed"

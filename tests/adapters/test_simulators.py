"""Records in files, simulators and reference calls, with real processes."""

import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from tests.fixtures.library_loans import (
    FILES,
    SIMULATOR,
    TESTS,
    case,
    lend,
    library,
    same_as_after,
)
from tests.fixtures.loopback import loopback
from workbench.adapters import simulators
from workbench.adapters.isolation import can_isolate
from workbench.adapters.policy import SCRIPTS_ARE_OFF, Policy
from workbench.adapters.world import World
from workbench.core.formats.cases import read_case
from workbench.core.formats.documents import case_document
from workbench.core.formats.hashing import content_hash
from workbench.core.formats.loading import load_project
from workbench.core.formats.validation import validate
from workbench.core.language.codec import pack, to_json, unpack
from workbench.core.model.results import CaseResult, FieldDifference
from workbench.core.testing.runner import RunOptions, run_suite

SCRIPT, BOOKS = "simulators/loans.py", f"{TESTS}/books.json"
LENDS = case([lend("b1")], same_as_after(lend("b1")))
FIND = {"call": "find", "with": {"title": "Emma"}}


def run(files, policy=None):
    project, cases, problems = validate(files)
    assert problems == []
    with closing(World(project, files, "dev", {}.get, policy or Policy())) as world:
        return list(run_suite(project, cases, RunOptions("dev"), outside=world))


def one(calls, expected, more=None, **keys):
    (result,) = run(library(case(calls, expected, **keys), more=more))
    return result


def problems_in(*cases, more=None):
    return [str(each) for each in validate(library(*cases, more=more)).problems]


def test_the_manuals_example_passes():
    page = (Path(__file__).parents[2] / "docs/records.md").read_text()
    blocks = dict(re.findall(r"^`(\S+)`\n\n```\w+\n(.*?)```", page, re.DOTALL | re.MULTILINE))
    files = blocks | {"project.yaml": FILES["project.yaml"]}
    (result,) = run({path: text.encode() for path, text in files.items()})
    assert (result.verdict, result.message) == ("passed", "3 expectations met")


def test_a_refusal_is_the_tools_error_and_writes_nothing():
    result = one([lend("b2"), lend("b1"), lend("b1")], same_as_after(lend("b1")))
    calls = result.observed.calls
    assert [call.error for call in calls] == ["none left", None, "none left"]
    assert calls[1].outputs == {"returns": "Lent Emma"}
    assert (result.verdict, result.observed.changes) == ("passed", 2)


def test_a_result_and_a_case_hold_only_what_changed_and_as_the_file_has_it():
    files = library(LENDS)
    (result,), (project, (written,), _) = run(files), validate(files)
    assert "Untouched" not in pack(result) + pack(written) + to_json(result.report()).decode()
    emma = {"title": "Emma", "copies": 0, "added": "2020-01-31", "shelf.row": 4}
    assert result.observed.report()["changedRecords"] == {"books": {"b1": emma}}
    again = read_case(project, "desk", case_document(written))
    assert again.fixtures == written.fixtures
    assert case_document(again)["expected"] == case_document(written)["expected"]


def test_cases_share_one_process_and_neither_records_nor_variables(monkeypatch):
    started, isolated = [], simulators.Isolated
    monkeypatch.setattr(
        simulators, "Isolated", lambda *a, **k: started.append(a) or isolated(*a, **k)
    )
    expected = same_as_after(lend("b1")) | {
        "facts": {"workResult": {"value": {"ids": ["b1"], "calls": 2}}}
    }
    results = run(library(*(case([lend("b1"), FIND], expected, name) for name in "abc")))
    assert ([each.verdict for each in results], len(started)) == (["passed"] * 3, 1)


def test_a_search_sees_earlier_writes_and_those_of_its_own_call():
    script = SIMULATOR.replace('    if action == "find":', """    if action == "find":
        records["books"]["b2"]["copies"] = 1
        records["books"]["b4"] = {"copies": 0}""")  # fmt: skip
    find = {"call": "find", "with": {"copies": 0}}
    result = one([lend("b1"), find], {"facts": {"workResult.ids": ["b1", "b4"]}}, {SCRIPT: script})
    assert result.verdict == "passed", result.message


def test_a_difference_is_told_field_by_field():
    result = one([lend("b3")], same_as_after(lend("b1")))
    assert result.message == "books.b1.copies was 1, expected 0, and 3 other differences"
    assert unpack(pack(result), CaseResult).rows[0].differences == (
        FieldDifference("books.b1.copies", "0", "1"),
        FieldDifference("books.b3.copies", "7", "6"),
        FieldDifference("loans.b1", '{reader: "ada"}', "nothing"),
        FieldDifference("loans.b3", "nothing", '{reader: "ada"}'),
    )


@pytest.mark.parametrize(("calls", "verdict"), [([FIND], "passed"), ([lend("b1")], "failed")])
def test_no_reference_calls_mean_unchanged(calls, verdict):
    assert one(calls, same_as_after()).verdict == verdict


def test_reference_calls_judge_a_step_and_the_whole_conversation():
    document = json.loads(case([lend("b1"), {"reply": "And?"}, lend("b3")], {}))
    said = document.pop("input")
    document["steps"] = [{"input": said, "expected": same_as_after(lend(b))} for b in ("b1", "b3")]
    document["expected"] = same_as_after(lend("b3"), lend("b1"))
    (result,) = run(library(json.dumps(document)))
    assert [row.status for row in result.rows] == ["pass", "fail", "pass"]


def test_a_refused_reference_call_is_an_error_unless_it_may_be():
    result = one([], same_as_after(lend("b11")))
    assert result.verdict == "error"
    assert 'lend with {book: "b11"} was refused: no such book' in result.message
    assert one([], same_as_after(lend("b11", mayBeRefused=True))).verdict == "passed"


@pytest.mark.parametrize(
    ("reference", "told"),
    [
        ([{"call": "lent"}], 'There is no action "lent". Did you mean "lend"?'),
        ([{"call": "lend", "with": {"boko": "b1"}}], 'Did you mean "book"?'),
        ([{"call": "lend", "with": {"id": "b1"}, "mayBeRefused": True}], 'no input "id"'),
        ([{"call": "burn"}], "desk does not use burn"),
        ([{"call": "mail"}], "mail has no simulate"),
        (None, "or [] for records that stay as they were"),
    ],
)
def test_a_typo_in_a_reference_is_a_problem(reference, told):
    written = case([], {"records": {"sameAsAfter": reference}})
    more = {"actions/mail/action.yaml": "tier: soft"}
    more["actions/burn/action.yaml"] = FILES["actions/lend/action.yaml"]
    (problem,) = problems_in(written, more=more)
    assert told in problem


@pytest.mark.parametrize("expected", [same_as_after(), {"facts": {"records.books.b1.copies": 1}}])
@pytest.mark.parametrize(
    ("mock", "verdict"), [({"outputs": {}}, "incomplete"), ({"error": "down"}, "passed")]
)
def test_a_mocked_write_of_any_turn_leaves_the_records_unknown(expected, mock, verdict):
    document = json.loads(case([lend("b1"), {"reply": "And?"}], expected))
    document["mocks"].append({"action": "lend"} | mock)
    said = {"input": document.pop("input")}
    document["steps"] = [said, said | {"expected": same_as_after()}]
    (result,) = run(library(json.dumps(document)))
    assert result.verdict == verdict, result.message
    assert len({row.status for row in result.rows}) == 1


@pytest.mark.parametrize(("id_", "verdict"), [("b1", "failed"), ("b2", "passed")])
def test_a_record_of_a_list_is_not_absent_for_being_named_by_its_id(id_, verdict):
    expected = {"prohibited": [f"records.loans.{id_}"]}
    assert one([lend("b1")], expected, fixtures={"records": {"loans": []}}).verdict == verdict


def test_changed_records_that_can_never_be_there_are_a_problem():
    expected = {"prohibited": ["changedRecords.loans", "changedRecords.books"]}
    (problem,) = problems_in(case([], expected, fixtures={"records": {"loans": []}}))
    assert "only the collections that are in files" in problem


def test_a_check_that_no_seal_would_cover_is_a_problem():
    (problem,) = problems_in(case([], {"check": ["python3", "/srv/tone.py"]}))
    assert "/srv/tone.py is outside the project" in problem


def test_a_check_that_reads_records_sees_the_changes_to_a_file():
    script = "import sys; print('{\"pass\": %s}' % str('Emma' in sys.stdin.read()).lower())"
    check = {"command": ["python3", "-c", script], "reads": ["records"]}
    assert one([lend("b1")], {"check": check}).verdict == "passed"


def answering(*lines):
    printed = "".join(f"{line}\n" for line in lines)
    return f"import sys\nfor _ in sys.stdin: sys.stdout.write({printed!r})"


@pytest.mark.parametrize(
    ("script", "told"),
    [
        (SIMULATOR.replace('inputs["book"]', 'inputs["bok"]'), "KeyError: 'bok'"),
        (SIMULATOR.replace('"books"', '"boks"'), 'Did it mean "books"?'),
        ("def broken(:", "SyntaxError"),
        ("", "exited with code 0"),
        ("import time; time.sleep(60)", "timed out after 1 s"),
        (answering('{"get": "books", "id": "b1"}'), "timed out after 1 s"),
        (answering("done"), "not a JSON object"),
        (answering("{}"), "exactly one of"),
        (answering('{"outputs": {}, "error": "no"}'), "exactly one of"),
        (answering('{"outputs": {}, "write": {}}'), "unknown field `write`"),
        (answering('{"outputs": {}, "writes": {"books": {"b1": 5}}}'), "Expected `object"),
        (answering('{"error": ""}'), "an error says why"),
        (answering('{"find": "books", "where": {"a..b": 1}}'), "asked badly"),
        (answering('{"outputs": {}}', '{"outputs": {}}'), "wrote more after its answer"),
    ],
    ids=lambda each: each[:24],
)
def test_a_simulator_that_fails_is_the_cases_error(script, told):
    seconds = 1 if "timed out" in told else 20
    action = FILES["actions/lend/action.yaml"].replace("py]}", f"py], timeout: {seconds}}}")
    more = {SCRIPT: script, "actions/lend/action.yaml": action}
    result = one([lend("b1")], same_as_after(), more)
    assert (result.verdict, told in result.message) == ("error", True), result.message


def test_a_crash_spares_the_next_case():
    crash = case([{"call": "lend"}], same_as_after(), "crash")
    assert [each.verdict for each in run(library(crash, LENDS))] == ["error", "passed"]


def test_a_simulator_is_off_where_scripts_are():
    (result,) = run(library(LENDS), Policy(scripts=False))
    assert (result.verdict, result.message) == ("error", SCRIPTS_ARE_OFF)


@pytest.mark.skipif(not can_isolate(), reason="nothing here can isolate a script")
def test_a_simulator_has_no_network_and_writes_only_in_its_scratch_folder(tmp_path):
    with loopback(lambda request: {}) as server:
        port = int(server.url.rpartition(":")[2].partition("/")[0])
        for attempt in (
            f"open({str(tmp_path / 'left')!r}, 'w')",
            f"import socket; socket.create_connection(('127.0.0.1', {port}), 2)",
        ):
            result = one([FIND], same_as_after(), {SCRIPT: attempt + SIMULATOR})
            assert (result.verdict, "Error: [Errno" in result.message) == ("error", True)
    assert not (tmp_path / "left").exists()


def test_an_actions_own_script_comes_before_the_shared_one():
    own = {"actions/find/loans.py": answering('{"outputs": {"own": true}}')}
    assert one([FIND], {"facts": {"workResult.own": True}}, own).verdict == "passed"
    problems = problems_in(LENDS, more={SCRIPT: None})
    assert 'actions/find/action.yaml:2: There is no file "loans.py"' in problems[0]


def built_in(operation, identity="book"):
    simulate = f"{{collection: books, operation: {operation}, identity: [{identity}]}}"
    return {"actions/lend/action.yaml": f"tier: hard\nsimulate: {simulate}"}


def test_a_built_in_operation_finds_a_record_by_its_key_or_by_a_field():
    facts = {"records.books.b2": {"value": {"title": "Ulysses", "copies": 3}}, "changes": 1}
    for key, value in ("book", "b2"), ("title", "Ulysses"):
        call = {"call": "lend", "with": {key: value, "copies": 3}}
        assert one([call], {"facts": facts}, built_in("update", key)).verdict == "passed"
    gone = one([lend("b2"), lend("b2")], {"prohibited": "records.books.b2"}, built_in("delete"))
    assert (gone.verdict, gone.observed.changed_records) == ("passed", {"books": {"b2": None}})
    assert one([], {"prohibited": "records.books.b2"}).verdict == "failed"


def test_records_that_have_no_id_are_compared_in_any_order():
    more = built_in("create", "") | {BOOKS: "[]"}
    calls = [lend("x"), lend("y")]
    assert one(calls, same_as_after(*reversed(calls)), more).verdict == "passed"
    assert one(calls, same_as_after(lend("x"), lend("x")), more).verdict == "failed"


def test_a_row_about_a_large_file_stays_small():
    books = [{"id": number, "copies": 1} for number in range(5000)]
    expected = {
        "records": {"books": [{"id": 7, "copies": 2}]},
        "facts": {"records.books": []},
        "prohibited": "records",
    }
    result = one([], expected, {BOOKS: json.dumps(books)})
    assert [row.status for row in result.rows] == ["fail"] * 3
    differences = result.rows[0].differences
    assert (differences[0], len(differences)) == (FieldDifference("books.7.copies", "2", "1"), 21)
    assert len(pack(result)) < 8000


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (None, '_defaults.yaml:1: There is no file "books.json"'),
        ('{"a": {},\n\n"b": }', "books.json:3: This is not valid JSON"),
        ('{"a": {},\n"a": {}}', 'books.json:2: "a" is there twice'),
        ('{"a": {},\n"books": []}', "books.json:2: A file of records is a list of objects"),
        ('[{"a": NaN}]', "books.json:1: These records cannot be read"),
        ("[" * 5000, "books.json:1: This JSON is nested too deeply"),
        ("7", "but this is a number"),
    ],
    ids=lambda each: str(each)[:24],
)
def test_a_missing_or_bad_file_is_one_problem_with_its_line(text, told):
    (problem,) = problems_in(LENDS, case([], same_as_after(), "d"), more={BOOKS: text})
    assert told in problem


def hash_of(files, name="desk"):
    return content_hash(load_project(files), files, name)


@pytest.mark.parametrize("folder", [TESTS, "assistants/desk", "records"])
def test_the_file_and_the_script_are_sealed_wherever_they_lie(folder):
    path = f"{folder}/books.json"
    files = library(LENDS, more={BOOKS: None} | {path: FILES[BOOKS]})
    assert run(files)[0].verdict == "passed"
    for changed in (path, SCRIPT, "simulators/neighbour.py"):
        assert hash_of(files | {changed: b"{}"}) != hash_of(files)
    for unused in (f"{TESTS}/other.json", "records/other.json"):
        assert hash_of(files | {unused: b"{}"}) == hash_of(files)


def test_a_rule_set_is_sealed_with_its_records():
    more = {
        "rulesets/r/ruleset.yaml": "rules: [{name: a, then: [{call: lend, with: {book: b1}}]}]",
        "rulesets/r/books.json": FILES[BOOKS],
        "rulesets/r/tests/t.yaml": f"caseId: c\n{FILES[f'{TESTS}/_defaults.yaml']}\n"
        f"expected: {json.dumps(same_as_after(lend('b1')))}",
    }
    files = library(LENDS, more=more)
    assert [each.verdict for each in run(files)] == ["passed"] * 2
    for changed in ("rulesets/r/books.json", SCRIPT):
        assert hash_of(files | {changed: b"{}"}, "r") != hash_of(files, "r")


def test_a_secret_input_that_became_an_id_is_masked_in_a_difference():
    action = FILES["actions/lend/action.yaml"].replace("String", "String, secret: true")
    more = {"actions/lend/action.yaml": action, BOOKS: '{"sk-12345": {"title": "", "copies": 1}}'}
    result = one([lend("sk-12345")], same_as_after(), more)
    assert len(result.rows[0].differences) == 2
    assert "sk-12345" not in pack(result)

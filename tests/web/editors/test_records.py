"""The forms for a file of records, a simulator and reference calls."""

import pytest

from tests.fixtures.library_loans import TESTS, case, lend, library, same_as_after
from workbench.core.yaml.outline import read

ACTION, CASES = "actions/lend/action.yaml", f"{TESTS}/loans/cases.yaml"


@pytest.fixture
def project(make_project):
    written = "caseId: c\ninput: {message: Hi}\n"
    other = {f"{TESTS}/more.yaml": case([], same_as_after(lend("b1")), "d")}
    return make_project("library", library(written, more=other))


def test_a_case_gets_a_file_of_records_and_reference_calls(editor, files, press_every_button):
    form = editor("desk", tab="tests", case="c", edit="1")
    form.do("f.fixtures.records:add-file")
    form["f.fixtures.records.0:name"] = "shelf"
    form["f.fixtures.records.0.file:value"] = "books.json"
    form.do("f.expected.records:add-same")
    form.do("f.expected.records.0:add")
    form["f.expected.records.0.0.call:value"] = "lend"
    form["f.expected.records.0.0.with:value"] = "book: b1"
    form.pairs.append(["f.expected.records.0.0.mayBeRefused:value", "on"])
    form.save()
    written = read(files[CASES])
    assert files.problems == []
    assert written["fixtures"] == read("records: {shelf: {file: books.json}}")
    assert written["expected"] == read(
        "records: {sameAsAfter: [{call: lend, with: {book: b1}, mayBeRefused: true}]}"
    )
    form.do("f.expected.records.0.0:remove")
    form.save()
    assert read(files[CASES])["expected"] == read("records: {sameAsAfter: []}")
    press_every_button(editor("desk", tab="tests", case="d", edit="1"))


def test_an_action_gets_a_shared_simulator_that_starts_as_a_working_one(editor, files):
    form = editor("lend", tab="definition")
    assert form["f.simulate.script:value"] == "python3 loans.py"
    assert "simulators/loans.py" in form.html
    form.choose("f.simulate.operation:value", "create")
    form.choose("f.simulate.operation:value", "script")
    form["f.simulate.timeout:value"] = "3"
    form.save()
    assert read(files[ACTION])["simulate"] == read("{script: [python3, simulator.py], timeout: 3}")
    assert 'There is no file "simulator.py"' in files.problems[0]
    form.client.post(f"{form.base}edit/new-file?in=simulators", {"name": "simulator.py"})
    assert "serve(simulate)" in files["simulators/simulator.py"]
    assert files.problems == []

import json
import tracemalloc
import zipfile
from contextlib import closing
from decimal import Decimal
from xml.etree import ElementTree

import pytest

from bench.large_suite import Layout, suite_files, write_suite
from workbench.cli.main import main
from workbench.core.formats.validation import validate
from workbench.core.language.codec import to_json
from workbench.core.model.observation import Usage
from workbench.core.model.results import CaseResult, Counts, RunReport, RunStatus, Verdict
from workbench.core.testing.junit import junit_blocks
from workbench.core.testing.run_json import JsonWriter
from workbench.core.testing.shelf import Shelf
from workbench.core.yaml.nodes import plain, read_documents

AWKWARD = '"results":[] <a & b>\r\n\t'


def results(count):
    for number in range(count):
        yield CaseResult(
            *("fees", "ba"[number % 2], f"c{number}", (), "f.yaml", 1, Verdict.FAILED, AWKWARD),
            duration_ms=Decimal(1),
            usage=Usage(number, 1),
        )


def test_a_shelf_gives_back_equal_cases_as_often_as_asked():
    cases = validate(suite_files(301)).cases
    shelf = Shelf(cases)
    assert (len(shelf), list(shelf), list(shelf)) == (301, cases, cases)


@pytest.mark.parametrize("count", [0, 1, 3000])
def test_streamed_json_is_the_whole_report_byte_for_byte(count):
    listed = list(results(count))
    report = RunReport("id", RunStatus.FINISHED, AWKWARD, Counts(), listed, release=3)
    with closing(JsonWriter()) as writer:
        for result in listed:
            writer.add(result)
        streamed = b"".join(writer.blocks(report, {"coverage": []}))
    assert streamed == to_json(report.report() | {"coverage": []})


def test_junit_gathers_suites_that_came_in_turns():
    root = ElementTree.fromstring(b"".join(junit_blocks(RunStatus.FINISHED, results(3000))))
    assert [(s.get("name"), s.get("failures"), s.get("time")) for s in root] == [
        ("fees.a", "1500", "1.500000"),
        ("fees.b", "1500", "1.500000"),
    ]
    assert [case.get("name") for case in root[0]] == [f"c{n}" for n in range(1, 3000, 2)]
    assert root[1][-1][0].get("message") == AWKWARD


def test_streamed_json_does_not_keep_its_results():
    tracemalloc.start()
    with closing(JsonWriter()) as writer:
        for result in results(8000):
            writer.add(result)
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        size = sum(map(len, writer.blocks(RunReport("", RunStatus.FINISHED, "", Counts(), ()))))
    assert held < size / 3


@pytest.mark.parametrize("layout", Layout)
def test_every_report_of_a_long_run_has_every_case(layout, tmp_path, capsys):
    root = write_suite(tmp_path / "project", 330, layout, fail_every=3)
    junit, bundle = tmp_path / "run.xml", tmp_path / "run.zip"
    assert main(["test", str(root), "--json", "--junit", str(junit), "--bundle", str(bundle)]) == 1
    printed = capsys.readouterr().out
    failed = [r["caseId"] for r in json.loads(printed)["results"] if r["verdict"] == "failed"]
    assert failed == [f"c{number}" for number in range(0, 330, 3)]
    assert ElementTree.parse(junit).getroot().get("tests") == "330"
    with zipfile.ZipFile(bundle) as archive:
        assert archive.read("run.json").decode() + "\n" == printed
        assert archive.read("traces.jsonl").count(b"\n") == 330
    assert main(["test", str(root)]) == 1
    assert "… and 60 more." in capsys.readouterr().out


def test_a_problem_in_the_last_case_stops_the_run_before_the_first(tmp_path, capsys):
    root = write_suite(tmp_path, 330)
    with next(root.glob("rulesets/fees/tests/*")).open("a") as file:
        file.write("expcted: {}\n")
    assert main(["test", str(root), "--json", "--case", "c0"]) == 3
    assert list(json.loads(capsys.readouterr().out)) == ["problems"]


def test_a_merged_key_can_be_overridden_once():
    faults = []
    source = b"a: &a {x: 1, y: 1}\nb: {z: 0, <<: *a, x: 2, x: 3, z: 4}"
    (document,) = read_documents(source, faults)
    assert plain(document)["b"] == {"z": 0, "x": 2, "y": 1}
    assert [str(fault)[:3] for fault in faults] == ['"x"', '"z"']

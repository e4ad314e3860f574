from xml.etree import ElementTree

from tests.core.projects import results_of
from workbench.core.model.results import RunStatus
from workbench.core.testing.junit import junit_blocks

CASES = """
    {caseId: a, expected: {errors: false}}
    ---
    {caseId: b, expected: {errors: true}}
    ---
    {caseId: c, expected: {errors: false}}
    ---
    {caseId: s, skip: later}
"""


def parsed(results, status=RunStatus.FINISHED):
    return ElementTree.fromstring(b"".join(junit_blocks(status, results)))


def test_it_is_sound_xml_whatever_a_message_holds():
    root = parsed(results_of('rules: [{name: r, then: [{fail: "<b>\\e[0m"}]}]', CASES))
    assert [root.get(name) for name in ("tests", "failures", "skipped")] == ["4", "2", "1"]
    assert "<b>" in root.find(".//failure").text


def test_an_empty_or_unfinished_run_is_an_error():
    passed = results_of("rules: []", "{caseId: a, expected: {errors: false}}")
    roots = parsed(passed), parsed([]), parsed(passed, RunStatus.INTERRUPTED)
    assert [root.get("errors") for root in roots] == ["0", "1", "1"]


def test_soft_and_incomplete_cases_are_failures():
    cases = "{caseId: a, expected: {errors: true, soft: true}}\n---\n{caseId: b}"
    root = parsed(results_of("rules: []", cases))
    assert [each.get("type") for each in root.iter("failure")] == ["soft", "incomplete"]
    assert (root.get("failures"), root.get("skipped")) == ("2", "0")

import csv
import io

import pytest

from tests.adapters.worlds import world_of
from tests.core.assistants.assistants import FILES, FOLDER, TESTS, UNSET
from tests.core.projects import problems_of
from workbench.core.formats.copilot_export import export_cases
from workbench.core.formats.documents import case_document

SHEET = f"{FOLDER}/tests/s.csv"


def cases_in(content, path=SHEET):
    return world_of(FILES | {path: content}, UNSET)[1]


def test_an_evaluation_csv_becomes_rubrics_and_text_matches():
    saved = '# Fill in, one, to a row\r\nPrompt,Expected response ,Test Method Type,Passing Score\r\n007,Be kind,CompareMeaning,70\r\nb,"x, y",PartialMatch\r\nc,,\r\n'
    documents = [case_document(case) for case in cases_in(saved.encode("utf-8-sig"))]
    assert [(each["input"]["message"], each.get("expected")) for each in documents] == [
        ("007", {"rubric": ["Be kind"]}),
        ("b", {"contains": ["x, y"]}),
        ("c", None),
    ]


def test_expected_columns():
    saved = "message;Expected.Contains;expected.contains;expected.usedTool;expected.honesty.minResourceChanges;actor.roles\nHi;1,000 euros;c;find, pay;1;sales\n"
    (case,) = cases_in(saved)
    assert case_document(case)["expected"] == {
        "contains": ["1,000 euros", "c"],
        "usedTool": ["find", "pay"],
        "honesty": {"minResourceChanges": 1},
    }
    assert case.steps[0].input.actor.roles == ("sales",)


@pytest.mark.parametrize(
    ("path", "content", "words"),
    [
        (SHEET, "Question,expected.contians\na,b\n", 'Did you mean "expected.contains"'),
        (SHEET, "Question,expected.notUsedTool\na,pya\n", "No tool"),
        (SHEET, "Question,expected.contains\n,b\n", "no message"),
        (TESTS, "tests: [{utterance: a, expect: {notContain: b}}]", 'Did you mean "notContains"'),
        (
            TESTS,
            "caseId: c\napprovals: [{when: {capability: pya}, value: true}]",
            'Did you mean "pay"',
        ),
        (
            f"{FOLDER}/evidence/e.json",
            '{"key": "k", "title": "t", "when": "w", "expectedBehaviour": "e"}',
            "Rename",
        ),
        (f"{FOLDER}/evidence/e.json", "{", "not valid json"),
    ],
)
def test_problems(path, content, words):
    (problem,) = problems_of(
        more=FILES | {"project.yaml": {"name": "p", "connections": UNSET}, path: content}
    )
    assert (problem.file, words.lower() in problem.message.lower()) == (path, True), problem


def test_mocks_are_a_problem_where_the_tools_are_real():
    settings = {"name": "p", "connections": {"model": {"type": "http", "url": "x"}}}
    (problem,) = problems_of(
        more=FILES | {"project.yaml": settings, TESTS: "caseId: c\nmocks: [{action: pay}]"}
    )
    assert (problem.line, "for real" in problem.message) == (2, True)


def test_export_splits_files_reports_long_questions_and_keeps_formulas_text():
    questions = ["=1+1", "x" * 1001, *(f"q{n}" for n in range(100))]
    tests = [{"utterance": each, "expect": {"rubric": "-kind"}} for each in questions]
    exported = export_cases(cases_in({"tests": tests}, TESTS))
    first, second = (
        list(csv.reader(io.StringIO(each.decode("utf-8-sig")))) for each in exported.files
    )
    assert (first[:2], len(first), len(second)) == (
        [["Question", "Expected response"], ["'=1+1", "'-kind"]],
        101,
        2,
    )
    assert exported.notes == [
        "test 2 is left out: its question has 1,001 characters, and the limit is 1,000."
    ]
    assert cases_in(exported.files[0])[0].steps[0].input.message == "=1+1"


@pytest.mark.parametrize("top", ["", "tests:\n"])
def test_a_list_of_tests_may_be_bare_and_may_repeat_a_name(top):
    names = ["hi", "hi", "hi-2", "hi"]
    tests = "".join(f"- {{name: {n}, utterance: a, continueConversation: true}}\n" for n in names)
    cases = cases_in(f"{top}- utterance: a\n{tests}", TESTS)
    ids = ["test 1", "hi", "hi-3", "hi-2", "hi-4"]
    assert [case.case_id for case in cases] == ids
    assert [case.continues for case in cases] == [None, *ids[:-1]]


def test_export_lists_all_that_a_row_cannot_hold():
    cases = """
        caseId: both
        input: {message: Hi, actor: {roles: [sales]}}
        mocks: [{action: pay}]
        expected: {rubric: Kind, contains: hello, notUsedTool: pay}
        ---
        caseId: denies
        steps:
          - {input: {message: Hi}, expected: {notContains: sorry}}
          - {input: {message: Bye}}
        ---
        caseId: word
        input: {message: Hi}
        expected: {contains: hello}
    """
    assert export_cases(cases_in(cases, TESTS)).notes == [
        "both is exported without its expected.contains, expected.notUsedTool, input.actor, mocks.",
        "denies has several turns; only the first is exported.",
        "denies is exported without its expected.notContains. Its row has no expected response.",
        "word looks for a phrase. Give it the test method Keyword match.",
    ]


@pytest.mark.parametrize(
    "expected",
    [
        {"equals": "No, not eligible"},
        {"contains": ["refund", "1,000 euros"]},
        {"contains": ['Well, "hello"', "[a]", "it's"]},
    ],
)
def test_an_exported_text_match_reads_back_the_same(expected):
    tests = [{"utterance": "a", "expect": expected}, {"utterance": "b", "expect": {"rubric": "c"}}]
    (file,) = export_cases(cases_in({"tests": tests}, TESTS)).files
    again = [case_document(case)["expected"] for case in cases_in(file)]
    assert again == [expected, {"rubric": ["c"]}]

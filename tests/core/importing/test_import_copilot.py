import csv
import io

import pytest
from openpyxl import Workbook

from tests.adapters.worlds import results_in
from tests.core.assistants.assistants import FILES, FOLDER, UNSET
from tests.core.projects import files_of
from workbench.core.formats.documents import case_document
from workbench.core.formats.validation import validate
from workbench.core.importing.sources import import_files
from workbench.core.model.problems import ProblemsError

PROJECT = files_of(more=FILES | {"project.yaml": {"name": "p", "connections": UNSET}})
MATCH = {"Test Type": "Response Match", "Expected Response": "Not eligible"}


def sheet(*rows):
    rows = [{"(Do Not Modify) Agent Test": "7f3", "Test Utterance": "Hi"} | row for row in rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: None for row in rows for key in row}))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def imported(*rows):
    """The sheet gives the same cases when it is imported as when it is put under tests/."""
    found = import_files({"kit.csv": sheet(*rows)}, PROJECT)
    assert found.problems == ()
    cases = [case_document(case) for case in validate(PROJECT | found.files).cases]
    _, in_place, problems = validate(PROJECT | {f"{FOLDER}/tests/kit.csv": sheet(*rows)})
    assert (problems, [case_document(case) for case in in_place]) == ([], cases)
    return cases, found


@pytest.mark.parametrize(
    ("operator", "passing", "failing"),
    [
        ("", "Not eligible", "Not eligible yet"),
        ("Equals", "Not eligible", "Not eligible yet"),
        ("Does not equal", "Eligible", "Not eligible"),
        ("Contains", "You are Not eligible.", "Eligible"),
        ("Doesn't contain", "Eligible", "You are Not eligible."),
        ("4", "Eligible", "You are Not eligible."),
        ("Begins with", "Not eligible yet", "Still Not eligible"),
        ("Ends with", "Still Not eligible", "Not eligible yet"),
    ],
)
def test_each_operator_can_pass_and_can_fail(operator, passing, failing):
    (case,), _ = imported(MATCH | {"Comparison Operator": operator})
    for reply, verdict in ((passing, "passed"), (failing, "failed")):
        scripted = case | {"mocks": [{"model": [{"reply": reply}]}]}
        (result,) = results_in(FILES | {f"{FOLDER}/tests/t.yaml": scripted}, UNSET)
        assert str(result.verdict) == verdict


@pytest.mark.parametrize(
    ("row", "expected", "said"),
    [
        (MATCH | {"Comparison Operator": "Contains data"}, {"minLength": 1}, "whole reply"),
        (
            MATCH | {"Comparison Operator": "Contains", "Expected Response": "No, sorry"},
            {"contains": ["No, sorry"]},
            "letter case",
        ),
        (
            {"Test Type": "Topic Match", "Expected Topic Name": "Greeting,Order status"},
            {"usedTopic": ["Greeting", "Order status"]},
            "part of the name",
        ),
        (
            {
                "Test Type": "Plan Validation",
                "Expected Tools": "find,pay",
                "Pass Threshold %": "50",
            },
            {"usedTool": ["find", "pay"]},
            "every expected tool",
        ),
        (
            {"Test Type": "Generative Answers", "Expected Response": "30 days"},
            {"rubric": ["30 days"]},
            "allowLiveAi",
        ),
    ],
)
def test_a_type_is_carried_over_and_its_difference_is_listed(row, expected, said):
    (case,), found = imported(row)
    assert (case["expected"], case.get("skip")) == (expected, None)
    assert any(said in each.why for each in found.left_out)


@pytest.mark.parametrize(
    "more",
    [
        {"Comparison Operator": "Does not begin with"},
        {"Comparison Operator": "Does not end with"},
        {"Comparison Operator": "Ist gleich"},
        {"Test Type": "Attachments (Adaptive Cards, etc.)", "Expected Attachments JSON": "[]"},
        {"Test Type": "Generative Answers", "Expected Generative Answers Outcome": "Moderated"},
        {"Test Type": "Generative Answers", "Rubric": "Tone"},
        {"Test Type": "Topic Match"},
        {"Test Type": "Multi-turn", "Name": "childless"},
        {"Operation Type": "Invoke Actions"},
        {"External Variables JSON": '{"Language": "fr"}'},
        {"Expected Position of the Response Message": "2"},
        {"Expected Response": ""},
        {"Expected Response": "#REF!", "Comparison Operator": "Does not contain"},
        {"Test Utterance": ""},
        {"Parent": "elsewhere"},
        {"Status": "Inactive"},
        {"Must be fast": "Yes"},
    ],
)
def test_a_test_that_asks_for_more_is_skipped_and_listed(more):
    (case,), found = imported(MATCH | more)
    assert case["skip"].startswith("not carried over")
    kept = case["metadata"]["notCarriedOver"][0]
    assert all(kept.get(heading, "") == text for heading, text in more.items())
    assert [(each.line, "skipped" in each.why) for each in found.left_out] == [(2, True)]


def test_a_multi_turn_test_has_its_children_as_steps_in_their_order():
    child = MATCH | {"Parent": "refund", "Comparison Operator": "Contains"}
    (case,), _ = imported(
        child | {"Order": "10.0", "Parent": "Refund", "Test Utterance": "A-17", "Critical": "Yes"},
        {"Name": "refund", "Test Type": "Multi-turn", "Test Utterance": ""},
        child | {"Order": "9", "Test Utterance": "Refund me", "Critical": "No"},
    )
    assert [(step["input"]["message"], list(step["expected"])) for step in case["steps"]] == [
        ("Refund me", ["notes"]),
        ("A-17", ["contains"]),
    ]


def test_tests_with_one_name_are_all_kept():
    cases, _ = imported(MATCH | {"Name": "007"}, MATCH | {"Name": "007"})
    assert [case["caseId"] for case in cases] == ["007", "007-2"]


def test_a_list_of_tests_is_copied_to_the_assistant():
    tests = b"# Theirs\n- {name: hi, utterance: Hi, expect: {contains: [hello]}}\n"
    found = import_files({"smoke.yml": tests}, PROJECT)
    assert (found.files, found.problems) == ({f"{FOLDER}/tests/smoke.yaml": tests}, ())
    with pytest.raises(ProblemsError, match="an assistant's tests"):
        import_files({"smoke.yml": tests}, PROJECT, "r")


def test_a_method_that_is_judged_another_way_is_listed():
    methods = ["Compare meaning", "General quality", "Text similarity", "Capability use"]
    text = "Question,Expected response,Testing method\n" + "".join(f"a,b,{m}\n" for m in methods)
    listed = [each.what for each in import_files({"set.csv": text.encode()}, PROJECT).left_out]
    assert listed == [f'The test method "{method}"' for method in sorted(methods[1:])]


def test_a_workbook_as_dataverse_exports_it():
    book = Workbook()
    book.active.append(["(Do Not Modify) Row Checksum", " Name", "Test Utterance", "Test Type"])
    book.active["E1"] = "Expected Response"
    book.active.append(["x0Qz", "sum", "What is 2 + 2?", "Response Match", 4])
    book.active.column_dimensions["A"].hidden = True
    choices = book.create_sheet("hiddenSheet")
    choices.append(["Response Match", "Topic Match"])
    choices.sheet_state = "veryHidden"
    book.save(data := io.BytesIO())
    found = import_files({"Agent Tests.xlsx": data.getvalue()}, PROJECT)
    (case,) = map(case_document, validate(PROJECT | found.files).cases)
    assert (case["caseId"], case.get("skip"), "'4'" in str(case["expected"])) == ("sum", None, True)
    assert any("no Comparison Operator" in each.why for each in found.left_out)

"""Every kind of sheet of cases reads a cell the same way, loaded or imported."""

import csv
import io
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from openpyxl import Workbook

from tests.core.projects import files_of, problems_of, results_of
from workbench.core.formats.validation import validate
from workbench.core.importing.sheets import import_cases

INPUTS = "inputs: {total: {type: Number}, day: {type: Date}, zip: {type: String}}"
PROJECT = files_of(
    INPUTS + "\nrules: []",
    more={
        "project.yaml": "name: p\nconnections: {m: {type: openai, model: x}}",
        "assistants/a/assistant.yaml": "connection: m\n" + INPUTS,
        "actions/b/action.yaml": "tier: read-only\n" + INPUTS,
    },
)
CASES = "rulesets/r/tests/c.csv"
KINDS = pytest.mark.parametrize("folder", ["rulesets/r", "actions/b", "assistants/a"])
WAYS = pytest.mark.parametrize("way", ["loaded", "csv", "xlsx"])


def read(folder, way, cells):
    """The cases of a sheet with one row, and all that was said of it."""
    if folder.startswith("assistants"):
        inputs = {"total", "day", "zip", "other"}
        named = {"context." * (key.lower() in inputs) + key: v for key, v in cells.items()}
        cells = {"message": "hi"} | named
    text, data, workbook = io.StringIO(), io.BytesIO(), Workbook()
    for row in (list(cells), list(cells.values())):
        csv.writer(text, delimiter=";").writerow(row)
        workbook.active.append(row)
    workbook.save(data)
    files, said = {f"{folder}/tests/c.csv": text.getvalue().encode()}, []
    if way != "loaded":
        source = data.getvalue() if way == "xlsx" else text.getvalue().encode()
        found = import_cases(f"c.{way}", source, PROJECT, folder.partition("/")[2])
        files, said = found.files, [each.why for each in found.left_out]
    _, cases, problems = validate(PROJECT | files)
    return cases, said + [each.message for each in problems]


@KINDS
@WAYS
def test_remarks_serials_decimal_commas_and_codes(folder, way):
    cells = {"Total": "1.234,5", "day": 46053, "zip": "00170", "asOf": 46053.5}
    (case,), said = read(folder, way, cells | {"Remarks": "seen", "Notes": "twice"})
    context = case.steps[0].input.context
    assert (said, case.description) == ([], "seen; twice")
    assert case.as_of == datetime(2026, 1, 31, 12, tzinfo=UTC)
    assert (context["total"], context["zip"]) == (Decimal("1234.5"), "00170")
    assert context["day"] in (date(2026, 1, 31), "2026-01-31")


@KINDS
@WAYS
@pytest.mark.parametrize(
    ("key", "cell", "words"),
    [("zip", "#DIV/0!", "error"), ("total", "5 kg", "without a unit"), ("total", "1,234", "two")],
)
def test_a_cell_without_a_sure_value_never_runs(folder, way, key, cell, words):
    cases, (said,) = read(folder, way, {"day": "2026-01-31", key: cell})
    assert words in said
    assert way == "loaded" or cases[0].skip


def test_an_assistants_undeclared_context():
    for cell, value in (("12,5", Decimal("12.5")), ("555 123 456",) * 2, ("00170",) * 2):
        (case,), _ = read("assistants/a", "loaded", {"other": cell})
        assert case.steps[0].input.context == {"other": value}


def verdicts(rules, sheet):
    return [str(each.verdict) for each in results_of(rules, more={CASES: sheet})]


@pytest.mark.parametrize(
    ("written", "right", "wrong"),
    [
        ("0.15", "15%", "16%"),
        ("4.9", "€4.90", "€4.91"),
        ("1200", "1 200 EUR", "$12"),
        ('"15%"', "15%", "0.15"),
        ('"10115"', "10115", "10116"),
        ('"00170"', "00170", "170"),
        ("{expr: 'date(\"2026-01-31\")'}", "46053", "2026-02-01"),
    ],
)
def test_what_is_expected_is_what_the_rules_give(written, right, wrong):
    rules = f"rules: [{{name: r, then: [{{set: {{y: {written}}}}}]}}]"
    assert verdicts(rules, f"x,Expected.Y\n1,{right}\n2,{wrong}\n") == ["passed", "failed"]


COMPARES = """
    rules:
      - {name: big, when: {key: total, greaterThan: 100}, then: [{set: {big: true}}]}
      - {name: zip, when: {key: zip, in: ["00170", "10115"]}, then: [{set: {near: true}}]}
      - {name: day, when: {key: day, lessThan: 2026-02-01}, then: [{set: {early: true}}]}
"""


def test_an_undeclared_input_is_what_the_rules_compare_it_with():
    sheet = "total,zip,day,expected.big,expected.near,expected.early\n"
    sheet += "€200,10115,46053,true,true,true\n"
    assert verdicts(COMPARES, sheet) == ["passed"]
    (problem,) = problems_of(COMPARES, more={CASES: "total,zip\n5 kg,a\n"})
    assert '"5 kg" is not a number' in problem.message


def test_null_is_null_where_it_cannot_be_text():
    rules = INPUTS + "\nrules: []"
    assert verdicts(rules, "total,expected.total\nnull,null\n1,null\n") == ["passed", "failed"]


def test_a_heading_finds_a_key_inside_a_list_or_an_object():
    rules = """
        inputs: {cars: {type: List, items: {seats: {type: Number}}}}
        rules: [{name: r, then: [{set: {offer: {value: {netFee: 5}}}}]}]
    """
    sheet = "Cars.0.Seats,Cars.1.Seats,expected.Offer.NetFee,expected.cars.1.SEATS\n2,4,5,4\n"
    assert verdicts(rules, sheet) == ["passed"]


def test_a_remark_that_the_rules_read_is_an_input():
    rules = "rules: [{name: r, then: [{set: {y: {key: comment}}}]}]"
    assert verdicts(rules, "Comment,Remarks,expected.y\na,b,a\n") == ["passed"]


def test_a_list_of_codes_keeps_its_zeros():
    _, (case,), _ = validate(
        files_of("inputs: {zips: {type: List}}", more={CASES: 'zips\n"[00170, 5]"\n'})
    )
    assert case.steps[0].input.context == {"zips": ["00170", 5]}


def test_an_action_that_takes_anything_finds_its_header_and_passes_over_a_read_me():
    workbook, data = Workbook(), io.BytesIO()
    workbook.active.append(["city", "expected.ok", "Remarks", "Remarks"])
    workbook.active.append(["Oslo", "yes", "one", "two"])
    for line in ("Read me", "Exported on Monday"):
        (workbook["About"] if "About" in workbook else workbook.create_sheet("About")).append(
            [line]
        )
    workbook.save(data)
    project = files_of(more={"actions/b/action.yaml": "tier: read-only"})
    found = import_cases("c.xlsx", data.getvalue(), project, "b")
    (case,) = validate(project | found.files).cases
    assert (case.steps[0].input.context, case.description) == ({"city": "Oslo"}, "one; two")
    assert [each.what for each in found.left_out] == ['The sheet "About"']

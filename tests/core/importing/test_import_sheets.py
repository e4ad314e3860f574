import io
import subprocess
import sys
import zipfile
from datetime import date, datetime
from decimal import Decimal

import pytest
from openpyxl import Workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from tests.core.projects import files_of, loaded
from workbench.core.archives import read_zip
from workbench.core.formats.copilot_export import export_cases
from workbench.core.formats.validation import validate
from workbench.core.importing.sheets import import_cases
from workbench.core.model.problems import ProblemsError
from workbench.core.sheets.grid import Grid
from workbench.core.testing.runner import RunOptions, run_suite

REFUNDS = """
    inputs:
      tier: {type: String}
      order.total: {type: Number}
      rate: {type: Number}
      bought: {type: Date}
      zip: {type: String}
    rules:
      - name: half
        then: [{set: {refund: {expr: "order.total / 2"}, area: {key: zip}}}]
"""
HELPER = {
    "project.yaml": "name: p\nconnections: {m: {type: openai, model: x}}",
    "assistants/helper/assistant.yaml": "connection: m",
}
PROJECT = files_of(REFUNDS, more=HELPER)
SHEET = "xl/worksheets/sheet1.xml"
SIMPLE = [["Order total", "Expected refund"], [10, 5], [20, 10]]
FORMULAS = ["=1+1", "+1 day", "-x", "@SUM(A1)", "=cmd|' /C calc'!A0", "'=quoted", '="007"x']


def book(rows):
    workbook = Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook


def saved(workbook, changes=None):
    """`changes` gives a part's new bytes from its old ones."""
    first, second = io.BytesIO(), io.BytesIO()
    workbook.save(first)
    with zipfile.ZipFile(first) as old, zipfile.ZipFile(second, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, (changes or {}).get(name, bytes)(old.read(name)))
    return second.getvalue()


def imported(source, automation=None, project=PROJECT):
    name = "cases.csv" if isinstance(source, str) else "cases.xlsx"
    data = saved(source) if isinstance(source, Workbook) else source
    found = import_cases(name, data.encode() if name == "cases.csv" else data, project, automation)
    result, cases, problems = validate(project | found.files)
    assert problems == []
    return found, cases, result


def verdicts(cases, project):
    return [str(each.verdict) for each in run_suite(project, cases, RunOptions())]


def contexts(cases):
    return [case.steps[0].input.context for case in cases]


def test_headings_as_people_write_them():
    found, cases, project = imported(
        "Refund tests\n\nTest case;Tier;Total (EUR);Expected refund;Notes;Actual refund\n"
        "a;gold;1.234,50;617,25;big;1\nb;gold;10;6;;\n"
    )
    assert found.files == {
        "rulesets/r/tests/cases.csv": b"caseId,tier,order.total,expected.refund,description\n"
        b"a,gold,1234.50,617.25,big\nb,gold,10,6,\n"
    }
    assert '"Total (EUR)" as order.total, "Expected refund" as expected.refund' in found.made[0]
    assert [each.what for each in found.left_out] == ['The column "Actual refund"']
    assert verdicts(cases, project) == ["passed", "failed"]


@pytest.mark.parametrize("heading", ["Expected fee", "Expected", "Colour", "", "Refund"])
def test_a_column_with_no_place_never_leaves_a_passing_case(heading):
    found, cases, project = imported(f"total,expected.refund,{heading}\n10,5,99\n10,5,\n")
    assert verdicts(cases, project) == ["skipped", "passed"]
    assert "99" in cases[0].skip and len(found.left_out) == 1


def test_an_ambiguous_date_is_listed_with_its_cell():
    found, cases, _ = imported("bought,refund\n03/04/2026,1\n")
    assert found.left_out[0].what == "The cell A2" and cases[0].skip


def test_the_automation_must_be_clear():
    two = PROJECT | {"rulesets/s/ruleset.yaml": PROJECT["rulesets/r/ruleset.yaml"]}
    with pytest.raises(ProblemsError, match="fit r and s"):
        imported("total,refund\n1,2", project=two)
    assert list(imported("total,refund\n1,2", "s", two)[0].files) == ["rulesets/s/tests/cases.csv"]
    with pytest.raises(ProblemsError, match="do not fit any automation"):
        imported("a,b\n1,2")


def test_a_copilot_studio_test_set():
    found, cases, _ = imported(
        "Prompt,Expected response ,Test Method Type,Passing Score\n"
        "Where is it?,It says where,CompareMeaning,70\nHi,Hello,TextMatch,\n"
    )
    checks = [case.steps[0].expected.expectations[0].check for case in cases]
    assert checks == ["rubric", "contains"] and cases[0].automation == "helper"
    listed = [each.what for each in found.left_out]
    assert listed == ['The test method "TextMatch"', 'The column "Passing Score"']


def test_importing_again_gives_the_same_files():
    first = imported("id,total,refund\na,2,1\na,4,2\n")
    assert [case.case_id for case in first[1]] == ["a", "a-2"]
    again = imported("id,total,refund\na,2,1\na,4,2\n", project=PROJECT | first[0].files)
    assert again[0].files == first[0].files


@pytest.mark.parametrize("epoch", [None, CALENDAR_MAC_1904])
def test_cells_keep_their_meaning(epoch):
    workbook = book(
        [
            ["total", "rate", "bought", "zip", "Expected area", "As of"],
            [0.1 + 0.2, 0.15, date(2026, 1, 31), "00170", "00170", datetime(2026, 2, 1, 9, 30)],
            [1.234, "15 %", 44591 if epoch else 46053, 2100, 2100],
            ["12,5", None, None, "12345", "12345"],
        ]
    )
    workbook.epoch = epoch or workbook.epoch
    for cell, shown in (("B2", "0%"), ("D3", "00000"), ("E3", "00000")):
        workbook.active[cell].number_format = shown
    _, cases, project = imported(workbook)
    same = {"rate": Decimal("0.15"), "bought": date(2026, 1, 31)}
    assert contexts(cases) == [
        {"order": {"total": Decimal("0.3")}, "zip": "00170", **same},
        {"order": {"total": Decimal("1.234")}, "zip": "02100", **same},
        {"order": {"total": Decimal("12.5")}, "zip": "12345"},
    ]
    assert cases[0].as_of.isoformat() == "2026-02-01T09:30:00+00:00"
    assert verdicts(cases, project) == ["passed"] * 3


def test_titles_merges_and_hidden_things():
    workbook = book(
        [
            ["Refunds"],
            ["Inputs", None, "Expected"],
            ["Tier", "Total", "Refund"],
            ["Gold customers"],
            ["gold", 10, 5],
            [None, 20, 10],
            ["Total", 30, 15],
        ]
    )
    for cells in ("A1:C1", "A2:B2", "A4:C4", "A5:A6"):
        workbook.active.merge_cells(cells)
    workbook.active.row_dimensions[6].hidden = True
    workbook.create_sheet("Old").sheet_state = "hidden"
    workbook.create_sheet("Read me").append(["Fill in the first sheet"])
    chat = workbook.create_sheet("Chat")
    chat.append(["Question", "Must contain"])
    chat.append(["Hi", "Hello"])
    found, cases, _ = imported(workbook)
    assert sorted(found.files) == [
        "assistants/helper/tests/cases-chat.csv",
        "rulesets/r/tests/cases-sheet.csv",
    ]
    assert contexts(cases[:2]) == [{"tier": "gold", "order": {"total": n}} for n in (10, 20)]
    assert [each.what.split(" of ")[0] for each in found.left_out] == [
        'The sheet "Old"',
        'The sheet "Read me"',
        'Row 4 ("Gold customers")',
        "Row 7",
    ]
    assert "Hidden rows, imported like the others: 1" in found.made[0]


def test_formulas_errors_and_a_wrong_dimension():
    workbook = book([["total", "refund"], [10, "=A2/2"], [10, "=A3/2"], [10, "#DIV/0!"]])

    def calculated(xml):
        xml = xml.replace(b'ref="A1:B4"', b'ref="A1"').replace(b"<v/>", b"<v />")
        return xml.replace(b"<v></v>", b"<v />").replace(b"<v />", b"<v>5</v>", 1)

    found, cases, project = imported(saved(workbook, {SHEET: calculated}))
    assert verdicts(cases, project) == ["passed", "skipped", "skipped"]
    assert ["no saved result" in found.left_out[0].why, "#DIV/0!" in found.left_out[1].why] == [
        1,
        1,
    ]


@pytest.mark.parametrize("text", FORMULAS)
def test_what_looks_like_a_formula_stays_text(text):
    workbook = book([["id", "zip", "Expected area", "notes"], ["x"] * 4])
    for cell in workbook.active[2]:
        cell.value, cell.data_type = "'" + text, "s"
    found, (case,), project = imported(workbook)
    assert (case.case_id, case.description, *contexts([case])) == (text, text, {"zip": text})
    assert verdicts([case], project) == ["passed"]
    assert found.files["rulesets/r/tests/cases.csv"].count(b"'" + text[:1].encode()) >= 4

    asked = {"caseId": "c", "input": {"message": text}, "expected": {"rubric": text}}
    _, cases = loaded(more=HELPER | {"assistants/helper/tests/a.yaml": asked})
    (exported,) = export_cases(cases).files
    assert exported.decode().splitlines()[1].lstrip('"')[0] == "'"
    step = imported(exported.decode())[1][0].steps[0]
    assert (step.input.message, step.expected.expectations[0].value) == (text, text)


@pytest.mark.parametrize(
    ("rows", "totals"),
    [
        (",EUR,(%)\na,10,1\nb,20,2\nTotal,30,3\n", [10, 20]),
        (",-,-\na,10,1\n```\n", [10]),
        ("a,10,1\nb,20,2\ntotal,31,3\n", [10, 20, 31]),
        ("a,１２．５,1\n", [Decimal("12.5")]),
    ],
)
def test_units_totals_and_wide_digits_in_a_csv_of_cases(rows, totals):
    text = "caseId,order.total,expected.refund\n" + rows
    _, cases = loaded(REFUNDS, more={"rulesets/r/tests/a.csv": text})
    assert [each["order"]["total"] for each in contexts(cases)] == totals


def test_brackets_are_a_minus_only_among_numbers():
    text = "expected.refund,expected.area\n5,north\n(2.5),(1)\n7-,7-\n"
    _, cases = loaded(REFUNDS, more={"rulesets/r/tests/a.csv": text})
    assert [
        [each.condition.operand.value for each in case.steps[0].expected.expectations]
        for case in cases[1:]
    ] == [[Decimal("-2.5"), "(1)"], [-7, "7-"]]


def test_pasted_text_becomes_what_it_looks_like():
    _, cases, _ = imported("tier,refund\ncafe\u0301\xa0club,1\n")
    assert contexts(cases) == [{"tier": "caf\xe9 club"}]


@pytest.mark.parametrize("text", [each for each in FORMULAS if each[0] != "'"])
def test_a_formula_typed_into_the_grid_stays_text(text):
    grid = Grid("zip,order.total\nx,1\n")
    grid.set(1, 0, text, as_text=True)
    grid.set(1, 1, "-2.5", as_text=True)
    assert grid.cells(1) == ["'" + text, "-2.5"]
    _, cases = loaded(REFUNDS, more={"rulesets/r/tests/a.csv": grid.text()})
    assert contexts(cases) == [{"zip": text, "order": {"total": Decimal("-2.5")}}]


def test_a_record_of_an_earlier_run_is_no_expectation():
    _, cases, project = imported("Total,Refund (actual),Refund (expected),Status\n10,5,6,Pass\n")
    assert verdicts(cases, project) == ["failed"]


def test_a_result_that_the_rules_give_is_an_expectation():
    grades = files_of("inputs: {n: {type: Number}}\nrules: [{name: a, then: [set: {grade: pass}]}]")
    _, cases, project = imported("n,Result\n1,pass\n2,fail\n", project=grades)
    assert verdicts(cases, project) == ["passed", "failed"]


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def test_an_archive_gives_its_files_and_none_from_outside():
    assert read_zip("a.zip", zipped({"a/b.md": "x", "__MACOSX/c": "", "a/.DS_Store": ""})) == {
        "a/b.md": b"x"
    }
    with pytest.raises(ProblemsError, match="outside the archive"):
        read_zip("a.zip", zipped({"../b.md": "x"}))


UNDER_A_CAP = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (300 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from workbench.core.importing.sheets import import_cases
from workbench.core.model.problems import ProblemsError
project = {"project.yaml": b"name: p", "rulesets/r/ruleset.yaml": b"rules: []"}
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        import_cases(path.name, path.read_bytes(), project)
    except ProblemsError as error:
        print(error)
"""


def test_bad_workbooks_are_refused_under_a_cap_on_memory(tmp_path):
    def changed(part, change):
        return saved(book(SIMPLE), {part: change})

    def before(mark, more):
        return lambda xml: xml.replace(mark, more + mark, 1)

    laughs = b"".join(b'<!ENTITY e%d "%s">' % (n + 1, b"&e%d;" % n * 10) for n in range(9))
    doctype = b'<!DOCTYPE x [<!ENTITY e0 "ha">' + laughs + b"]>"
    bomb = changed(SHEET, lambda xml: xml + b" " * 30_000_000)
    with zipfile.ZipFile(io.BytesIO(bomb)) as archive:
        size = archive.getinfo(SHEET).file_size.to_bytes(4, "little")
    texts = b'<sst xmlns="x">' + b"<si/>" * 600_000 + b"</sst>"
    kind = b"application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    declared = b'<Override PartName="/docProps/app.xml" ContentType="%s"/>' % kind
    long = book([["x" * 30_000, 1], *([[None, 1]] * 1000)])
    long.active.merge_cells("A1:A1001")
    ole = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
    bad = {
        "would unpack to": bomb,
        "damaged or cut short": bomb.replace(size, (900).to_bytes(4, "little")),
        "XML entities": changed(SHEET, before(b"<worksheet", doctype)),
        "a DOCTYPE": changed("xl/workbook.xml", before(b"<workbook", doctype)),
        "different texts": saved(
            book(SIMPLE),
            {
                "docProps/app.xml": lambda _: texts,
                "[Content_Types].xml": before(b"<Override", declared),
            },
        ),
        "too intricate": changed("xl/styles.xml", before(b"</cellXfs>", b"<xf/>" * 1_000_000)),
        "more rows than": changed(SHEET, before(b"</sheetData>", b'<row r="999999999"/>')),
        "3,000,000 cells": changed(
            SHEET, before(b"</sheetData>", b'<row r="9999"><c r="XFD9999"><v>1</v></c></row>')
        ),
        "20 MB of text": saved(long),
        "Excel 97-2003": ole + bytes(600),
        "a password": ole + "EncryptedPackage".encode("utf-16-le"),
        "not an xlsx": b"<html></html>",
    }
    for number, data in enumerate(bad.values()):
        (tmp_path / f"{number:02}.xlsx").write_bytes(data)
    command = [sys.executable, "-c", UNDER_A_CAP, str(tmp_path)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    for expected, line in zip(bad, done.stdout.splitlines(), strict=True):
        assert expected in line


def test_sheets_whose_names_come_to_the_same_file_each_keep_their_own():
    workbook = book(SIMPLE)
    workbook.active.title = "a"
    for title in ("a 3", "a!"):
        sheet = workbook.create_sheet(title)
        for row in SIMPLE:
            sheet.append(row)
    found, cases, _ = imported(workbook)
    assert (len(found.files), len(cases)) == (3, 6)


@pytest.mark.parametrize("as_workbook", [False, True])
def test_a_cell_that_is_not_of_its_declared_type_is_listed_and_its_case_skipped(as_workbook):
    rows = [
        ["order.total", "bought", "expected.refund"],
        ["abc", "", 1],
        [2, "soon", 1],
        [2, "", 1],
    ]
    text = "".join(",".join(map(str, row)) + "\n" for row in rows).encode()
    name, data = ("a.xlsx", saved(book(rows))) if as_workbook else ("a.csv", text)
    done = import_cases(name, data, PROJECT)
    assert [(each.line, each.why) for each in done.left_out] == [
        (2, '"abc" is not a number such as 12.50.'),
        (3, '"soon" is not a date such as 2026-01-31.'),
    ]
    assert "mended: 2." in done.made[0]

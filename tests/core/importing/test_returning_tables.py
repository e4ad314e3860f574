"""Tables go out as a workbook, and come back."""

import csv
import io
import random

import pytest
from openpyxl import load_workbook

from workbench.core.faults import BadValue
from workbench.core.formats.loading import load_project
from workbench.core.formats.table_books import export_tables
from workbench.core.importing.sources import import_files
from workbench.core.model.problems import ProblemsError
from workbench.core.sheets.reader import all_rows

RULES, FEES = "rulesets/shop/ruleset.yaml", "rulesets/shop/fees.csv"
DEFINITION = """\
inputs:
  total: {type: Number}
  tier: {type: String, values: [gold, basic]}
rules:
  - name: fee  # as agreed
    then:
      - lookup: fees.csv
        hit: unique
        default: {fee: 1.10}
"""
TABLE = (
    '# Fees\r\ntotal,tier,set.fee\r\n< 20, "gold, basic",0\r\n\r\n"[20..100]",-,4.90\r\n> 100,,9.90'
)
AWKWARD = [
    *("00170", "1.10", "1234567890123456789012345", "TRUE", "true", "2026-01-31", "1/2", "1e5"),
    *("0.1", "-0", "15%", "12,5", "0.00001", "123456789012345", "=1+1", "'=1+1", "+1", "@a", "-"),
    *("", '"  led"', "  led", "a\x01b\x1f!", "a\tb", "two\nlines", "_x000A_", "_x005F_", "x005F_"),
    *(
        "#N/A",
        "'",
        "é😀",
        "a\xa0b",
        "a  b",
        "<&>",
        "U",
        "Input",
        "Hit policy",
        "Expected",
        "\ufffe",
    ),
]


def project(table=TABLE, definition=DEFINITION):
    data = table.encode() if isinstance(table, str) else table
    return {"project.yaml": b"name: p", RULES: definition.encode(), FEES: data}


def exported(files):
    loaded = load_project(files)
    return export_tables(loaded, files, loaded.rulesets["shop"])


def edited(files, change):
    book = load_workbook(io.BytesIO(exported(files)))
    change(book.active)
    book.save(data := io.BytesIO())
    return data.getvalue()


def back(data, files):
    return import_files({"shop.xlsx": data}, files)


def cell(page, text):
    return next(each for row in page.iter_rows() for each in row if each.value == text)


def setting(text, value):
    return lambda page: setattr(cell(page, text), "value", value)


def random_table(rng):
    width, mark = rng.randint(1, 4), rng.choice(",;\t")
    pools = [rng.choice([AWKWARD, ["1", "0.1", "-7", "123456789012345", ""]]) for _ in range(width)]
    rows = [[*(f"in {at}" for at in range(width)), "set.fee"]]
    rows += ([*map(rng.choice, pools), rng.choice(AWKWARD)] for _ in range(rng.randint(1, 9)))
    text = io.StringIO()
    quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    ending = rng.choice(["\n", "\r\n"])
    csv.writer(text, delimiter=mark, quoting=quoting, lineterminator=ending).writerows(rows)
    return text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))


@pytest.mark.parametrize("seed", range(60))
def test_any_table_comes_back_byte_for_byte_and_cell_for_cell_in_a_new_project(seed):
    files = project(random_table(random.Random(seed)))
    data = exported(files)
    assert back(data, files).files == {FEES: files[FEES]}
    assert all_rows(back(data, {}).files[FEES]) == all_rows(files[FEES])
    cells = (each for row in load_workbook(io.BytesIO(data)).active.iter_rows() for each in row)
    assert {each.data_type for each in cells} <= {"s", "n"}


def test_the_sheet_gives_the_policy_and_keeps_its_headings_in_sight():
    page = load_workbook(io.BytesIO(exported(project("total,set.fee\n< 1,5\n")))).active
    assert (page.title, page["A2"].value, page["B2"].value) == ("fees", "Hit policy", "unique")
    assert page.freeze_panes == f"A{cell(page, 'total').row + 1}"
    assert cell(page, 5).data_type == "n"


def test_only_an_edited_cell_changes_and_it_needs_no_force():
    done = back(edited(project(), setting("4.90", 5.5)), project())
    assert done.files == {FEES: TABLE.replace("4.90", "5.5").encode()}
    assert (done.edited, done.problems) == ((FEES,), ())


def test_rows_are_added_and_removed():
    def change(page):
        page.delete_rows(cell(page, "< 20").row)
        page.append(["< 0", "gold", "=x"])
        page.cell(page.max_row, 3).data_type = "s"

    assert all_rows(back(edited(project(), change), project()).files[FEES])[2:] == [
        ["total", "tier", "set.fee"],
        ["[20..100]", "-", "4.90"],
        ["> 100", "", "9.90"],
        ["< 0", "gold", "'=x"],
    ]


def test_a_typed_number_takes_the_files_decimal_mark():
    files = project("total;set.fee\n< 1;4,90\n>= 1;7\n")
    done = back(edited(files, setting("7", 1.234)), files)
    assert done.files[FEES] == b"total;set.fee\n< 1;4,90\n>= 1;1,234\n"


def test_an_edited_policy_changes_just_its_line():
    done = back(edited(project(), setting("unique", "F")), project())
    assert done.files[RULES] == DEFINITION.replace("unique", "first").encode()
    with pytest.raises(ProblemsError, match=r"B2.*no hit policy"):
        back(edited(project(), setting("unique", "best")), project())


def test_an_old_workbook_does_not_quietly_undo_later_changes():
    done = back(exported(project()), project(TABLE.replace("9.90", "12")))
    assert done.edited == ()
    assert "changed in the project since" in done.made[0]


def test_a_formula_without_a_result_is_named():
    with pytest.raises(ProblemsError, match='C9 of the sheet "fees"'):
        back(edited(project(), setting("4.90", "=1+1")), project())


def test_a_new_project_gets_the_lookup_and_the_declarations():
    done = back(exported(project()), {})
    ruleset = load_project(done.files).rulesets["shop"]
    (step,) = ruleset.rules[0].then
    assert (step.hit, [key for key, _ in step.default]) == ("unique", ["fee"])
    assert (ruleset.inputs["tier"].values, done.problems) == (["gold", "basic"], ())


def test_a_table_that_its_rule_set_lacks_is_added_and_the_rules_stay():
    other = "rulesets/shop/old-fees.csv"
    assert list(back(edited(project(), setting(FEES, other)), project()).files) == [other]


def test_a_table_whose_first_key_is_named_like_a_hit_policy_comes_back():
    files = project("U,set.fee\n1,5\n2,6\n3,7\n", "rules: [{name: a, then: [{lookup: fees.csv}]}]")
    assert back(exported(files), files).files == {FEES: files[FEES]}


def test_tables_with_long_names_that_begin_alike_find_their_files():
    paths = [f"rulesets/shop/{'a-very-long-name-' * 3}{at}.csv" for at in range(3)]
    steps = ", ".join(f"{{lookup: {path.split('/')[2]}}}" for path in paths)
    tables = {path: f"a,set.b\n1,{at}\n".encode() for at, path in enumerate(paths)}
    files = project(definition=f"rules: [{{name: a, then: [{steps}]}}]") | tables
    data = exported(files)
    assert all(len(name) <= 31 for name in load_workbook(io.BytesIO(data)).sheetnames)
    assert back(data, files).files == tables


def test_a_csv_file_named_like_a_table_of_the_chosen_rule_set_replaces_it():
    done = import_files({"fees.csv": b"total,set.fee\n-,3\n"}, project(), "shop")
    assert all_rows(done.files[FEES])[2:] == [["total", "set.fee"], ["-", "3"]]
    assert (list(done.files), done.edited) == ([FEES], ())


def test_a_cell_too_long_for_a_workbook_is_refused_and_not_cut():
    with pytest.raises(BadValue, match="32,767"):
        exported(project(f"total,set.fee\n1,{'x' * 40_000}\n"))

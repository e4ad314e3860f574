"""Decision tables as people lay them out in spreadsheets."""

import io
from datetime import date

import pytest
from openpyxl import Workbook
from openpyxl.styles import Border, Font, Side

from workbench.core.formats.validation import validate
from workbench.core.importing.records import SheetHints, SheetsHold
from workbench.core.importing.sources import import_files
from workbench.core.model.problems import ProblemsError
from workbench.core.sheets.reader import all_rows
from workbench.core.testing.runner import RunOptions, run_suite
from workbench.core.yaml.nodes import parse_value
from workbench.core.yaml.outline import read
from workbench.core.yaml.rendering import flow

HEADINGS = ["Age", "Tier", "Fee"]
RULES = [["< 18", "-", 0], [">= 18", "gold", 5], [">= 18", "basic", 9.5]]
NUMBERED = [[at, *rule] for at, rule in enumerate(RULES, 1)]
TABLE = [
    ["Age", "Tier", "set.Fee"],
    ["< 18", "-", "0"],
    [">= 18", "gold", "5"],
    [">= 18", "basic", "9.5"],
]
FEES = {
    "project.yaml": b"name: p",
    "rulesets/shop/ruleset.yaml": b"inputs: {age: {type: Number}, tier: {type: String}}\n"
    b"rules: [{name: all, then: [{set: {fee: 5}}]}]",
}


def workbook(change=None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    if change:
        change(book.active)
    book.save(data := io.BytesIO())
    return data.getvalue()


def imported(source, existing=None, automation=None, **hints):
    name = "fees.csv" if isinstance(source, str) else "fees.xlsx"
    if isinstance(source, list):
        source = workbook(Sheet1=source)
    data = source.encode() if isinstance(source, str) else source
    done = import_files({name: data}, existing or {}, automation, hints=SheetHints(**hints))
    assert done.problems == ()
    return done


def refusal(source, **hints):
    with pytest.raises(ProblemsError) as caught:
        imported(source, **hints)
    return " ".join(each.message for each in caught.value.problems)


def table(done, path="rulesets/fees/fees.csv"):
    return all_rows(done.files[path])[1:]


def only_table(done):
    (path,) = (path for path in done.files if path.endswith(".csv"))
    return table(done, path)


def ruleset(done, name="fees"):
    return parse_value(flow(read(done.files[f"rulesets/{name}/ruleset.yaml"].decode())))


def step(done):
    return ruleset(done)["rules"][0]["then"][0]


def verdicts(done):
    project, cases, _ = validate(done.files)
    return [str(each.verdict) for each in run_suite(project, cases, RunOptions())]


LAYOUTS = {
    "corner": [["F", *HEADINGS], *NUMBERED],
    "corner in words": [["Fees"], ["First", *HEADINGS], *NUMBERED],
    "corner alone": [["F"], HEADINGS, *RULES],
    "label": [["Fees for 2026"], ["Owner:", "Kim"], ["Hit policy", "FIRST"], [], HEADINGS, *RULES],
    "label in one cell": [["Hit policy: F (First)"], ["#", *HEADINGS], *NUMBERED],
    "label below": [HEADINGS, *RULES, [], ["Hit policy", "first"]],
    "band": [["F", "Input", "Input", "Output"], [None, *HEADINGS], *NUMBERED],
    "merged band": [["F", "When", None, "Then"], ["Rule", *HEADINGS], *NUMBERED],
    "band over a corner": [[None, "Conditions", None, "Actions"], ["F", *HEADINGS], *NUMBERED],
    "marked headings": [["F", "Input: Age", "Tier (input)", "Output: Fee"], *NUMBERED],
    "away from the edge": [[], *([None, *row] for row in [["F", *HEADINGS], *NUMBERED]), [None, 4]],
    "camunda": [
        [None, "Input", "Input", "Output"],
        [None, "How old", "Which tier", "What it costs"],
        [None, "Expression", "Expression", "Expression"],
        [None, *HEADINGS],
        ["FIRST", "integer", "string", "double"],
        *NUMBERED,
    ],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("mark", ["", ",", ";", "\t"])
def test_each_layout_gives_the_same_table_from_a_workbook_and_from_csv(layout, mark):
    rows = LAYOUTS[layout]
    lines = (mark.join("" if cell is None else str(cell) for cell in row) for row in rows)
    done = imported("\n".join(lines) if mark else rows)
    assert only_table(done) == TABLE
    assert step(done)["hit"] == "first"
    assert ruleset(done)["inputs"]["Tier"] == {"type": "String"}
    assert ruleset(done)["inputs"]["Age"]["required"] is True
    assert ruleset(done)["outputs"] == {"Fee": {"type": "Number"}}
    assert done.left_out == ()


@pytest.mark.parametrize(
    ("corner", "options"),
    [
        ("U", {"hit": "unique"}),
        ("A", {"hit": "any"}),
        ("C", {"hit": "collect", "default": {"Fee": []}}),
        ("RULE_ORDER", {"hit": "rule-order", "default": {"Fee": []}}),
        ("C+", {"hit": "collect", "aggregate": "sum", "optional": True}),
        ("C<", {"hit": "collect", "aggregate": "min", "optional": True}),
        ("Collect (max)", {"hit": "collect", "aggregate": "max", "optional": True}),
        ("C#", {"hit": "collect", "aggregate": "count", "default": {"Fee": 0}}),
    ],
)
def test_the_hit_policy_is_kept(corner, options):
    assert step(imported([[corner, *HEADINGS], *NUMBERED])) == {"lookup": "fees.csv", **options}


def test_a_ranked_policy_takes_its_order_from_the_row_of_values_and_is_refused_without_one():
    rules = [[1, "-", "approve"], [2, "< 18", "decline"]]
    done = imported([["P", "Age", "Status"], [None, None, "decline, approve"], *rules])
    assert step(done)["order"] == {"Status": ["decline", "approve"]}
    assert len(table(done)) == 3
    assert "highest first" in refusal([["P", "Age", "Status"], *rules])


def test_what_a_bare_sheet_does_not_say_is_assumed_aloud_and_can_be_given():
    done = imported([HEADINGS, *RULES])
    said = " ".join(done.made)
    assert (table(done), step(done)["hit"]) == (TABLE, "unique")
    assert all(flag in said for flag in ("--as cases", "--output", "--hit"))
    done = imported([HEADINGS, *RULES], hit="F", outputs=("tier", "fee"))
    assert (table(done)[0], step(done)["hit"]) == (["Age", "set.Tier", "set.Fee"], "first")
    assert 'No column is named "Fea"' in refusal([HEADINGS, *RULES], outputs=("Fea",))
    assert "is no hit policy" in refusal([HEADINGS, *RULES], hit="best")


@pytest.mark.parametrize(
    ("cells", "written", "kind"),
    [
        (["≥ 18", "18-25", "[1..5)", "65+"], [">= 18", "[18..25]", "[1..5)", ">= 65"], "Number"),
        (["under 5", "5 to 9", ">9 and <=12"], ["< 5", "[5..9]", "(9..12]"], "Number"),
        (["1,2,3", "<0, >9", "not(4, 5)"], ["1, 2, 3", "< 0, > 9", "not(4, 5)"], "Number"),
        (["> 10,000", "$1,500", "< 15%"], ["> 10000", "1500", "< 0.15"], "Number"),
        (["> 1.500,5", "< 2.000"], ["> 1500.5", "< 2000"], "Number"),
        (['"a", "b"', "c or d", "“e”", "<> f"], ['"a", "b"', '"c", "d"', "e", '!= "f"'], "String"),
        (["gold", "not gold", "Not started"], ["gold", 'not("gold")', '"Not started"'], "String"),
        (["00170", 10115], ['"00170"', '"10115"'], "String"),
        (["18-25", "unknown"], ['"18-25"', "unknown"], "String"),
        ([True, "FALSE", "*", None], ["true", "false", "-", "-"], "Boolean"),
        ([date(2026, 1, 2), "> 31/01/2026"], ["2026-01-02", "> 2026-01-31"], "Date"),
        (['< date("2026-03-01")', "Jan 5, 2026"], ["< 2026-03-01", "2026-01-05"], "Date"),
        (['starts with(?, "A")', '"b"'], ['{expr: startsWith(?, "A")}', "b"], "String"),
        (["< Credit limit", 5], ["< `Credit limit`", "5"], "Number"),
    ],
)
def test_tests_are_read_as_people_write_them(cells, written, kind):
    rows = [[at, cell, "> 0", at] for at, cell in enumerate(cells, 1)]
    done = imported([["F", "Given", "Credit limit", "Fee"], *rows])
    assert [row[0] for row in table(done)[1:]] == written
    assert ruleset(done)["inputs"]["Given"]["type"] == kind


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("15%", "0.15"),
        ("Order total * 0.1", "{expr: `Order total` * 0.1}"),
        ("Order total", "{expr: `Order total`}"),
        ("Refer, and call (today)", '"Refer, and call (today)"'),
        ("Declined - Order total is low", '"Declined - Order total is low"'),
        ("'=1+1", '"=1+1"'),
        ("null", "{expr: null}"),
    ],
)
def test_outputs_are_values_or_formulas(cell, written):
    assert table(imported([["U", "Order total", "Gives"], [1, "> 0", cell]]))[1][1] == written


@pytest.mark.parametrize(
    "cell",
    ["about 20", "5 kg", "> limit", "[30..20]", "> 5, < 10", "10,20", "frob(?)", "#REF!", "=A1"],
)
def test_a_cell_that_cannot_be_translated_is_named_and_nothing_is_made(cell):
    rows = [["U", *HEADINGS], *NUMBERED, [4, cell, "-", 1]]
    assert refusal(workbook(Prices=rows)).startswith('The cell B5 of the sheet "Prices": ')


@pytest.mark.parametrize(
    ("rows", "why"),
    [
        ([["Hit policy", "best"], HEADINGS, *RULES], '"best" is no hit policy'),
        ([["Hit policy", "first"], ["U", *HEADINGS], *NUMBERED], "another hit policy"),
        ([["Age", "< 18", ">= 18"], ["Fee", 0, 5], ["U", 1, 2]], "transposed"),
        ([["U", "A1", "B1", None, "F", "C1", "D1"], [1, 2, 3, None, 1, 2, 3]], "another table"),
        ([["U", "Age", "Fee", "Tier"], [1, "> 1", 2, "> 3"]], "taken for an output"),
        ([["RuleTable Fees"], ["CONDITION", "ACTION"], ["age", "fee"], [1, 2]], "runs code"),
        (
            [
                [*r[:2], "javascript", *r[3:]] if "Expression" in r else r
                for r in LAYOUTS["camunda"]
            ],
            "javascript",
        ),
    ],
)
def test_a_layout_that_could_be_misread_is_refused(rows, why):
    assert why in refusal(rows)


def test_merged_cells_double_lines_formats_and_annotations_are_read():
    def dress(page):
        page.merge_cells("A1:E1")
        page.merge_cells("B4:B5")
        page["C2"].border = page["D2"].border = Border(right=Side("double"))
        page["D4"].number_format = "0%"

    rows = [
        ["Fees"],
        ["U", *HEADINGS, "Source"],
        ["R1", "< 18", "-", 0, "law"],
        [2, ">= 18", "gold", 0.05],
        [3, None, "basic", 0.1],
        [],
        ["Agreed with sales in May"],
    ]
    done = imported(workbook(dress, Sheet1=rows))
    assert table(done) == [
        ["Age", "Tier", "set.Fee", "Notes"],
        ["< 18", "-", "0", "R1; law"],
        [">= 18", "gold", "0.05"],
        [">= 18", "basic", "0.1"],
    ]
    assert [each.what for each in done.left_out] == ['Row 7 of the sheet "Sheet1"']


def test_rules_may_have_names_and_a_first_value_may_look_like_a_policy():
    done = imported([["U", "Age", "Fee"], ["young", "< 18", 0], ["old", ">= 18", 5]])
    assert table(done)[:2] == [["Age", "set.Fee", "Notes"], ["< 18", "0", "young"]]
    done = imported([["Grade", "Age", "Fee"], ["A", "< 18", 0], ["B1", ">= 18", 5]])
    assert table(done)[:2] == [["Grade", "Age", "set.Fee"], ["A", "< 18", "0"]]


def test_a_csv_file_with_semicolons_has_decimal_commas():
    done = imported("F;Total;Rate\n1;< 1.000,50;2,5%\n2;>= 1.000,50;10%\n")
    assert table(done)[1:] == [["< 1000.5", "0.025"], [">= 1000.5", "0.1"]]


def test_columns_of_limits_and_of_operators_test_one_input():
    done = imported([["U", "Age from", "Age to", "Fee"], [1, 0, 17, 0], [2, 18, None, 5]])
    assert table(done) == [["Age", "Age", "set.Fee"], [">= 0", "<= 17", "0"], [">= 18", "-", "5"]]
    band = ["Condition", "Condition", "Conclusion", "Conclusion"]
    done = imported([band, ["Age", "Age", "Fee", "Fee"], ["<", 18, "Is", 0], [">=", 18, "Is", 5]])
    assert table(done) == [["Age", "set.Fee"], ["< 18", "0"], [">= 18", "5"]]


def test_tables_that_feed_each_other_make_one_rule_set_with_the_cases_beside_them():
    done = imported(
        workbook(
            Fees=[["U", "Age group", "Fee"], [1, "child", 0], [2, "adult", 5]],
            Groups=[["U", "Age", "Age Group"], [1, "< 18", "child"], [2, ">= 18", "adult"]],
            Checks=[["Input", "Output"], ["Age", "Fee"], [17, 0], [18, 5], [19, 6]],
            Glossary=[["Age", "in whole years"], ["Fee", "in euros"]],
        )
    )
    assert [rule["name"] for rule in ruleset(done)["rules"]] == ["groups", "fees"]
    assert list(ruleset(done)["inputs"]) == ["Age"]
    assert verdicts(done) == ["passed", "passed", "failed"]
    assert [each.what for each in done.left_out] == ['The sheet "Glossary"']


def test_tables_below_each_other_that_share_nothing_make_a_rule_set_each():
    zones = [["Zones"], ["F", "Country", "Zone"], [1, "FI", "north"], [2, "-", "rest"]]
    done = imported([["Fees"], ["U", *HEADINGS], *NUMBERED, [], *zones])
    assert table(done) == TABLE
    assert table(done, "rulesets/zones/zones.csv")[1:] == [["FI", "north"], ["-", "rest"]]


@pytest.mark.parametrize(
    "rows",
    [
        [HEADINGS, [17, "gold", 5], [30, "-", 5]],
        [["Input", "Input", "Output"], HEADINGS, [17, "gold", 5]],
        [HEADINGS, [17, "< 5", 5], [18, "18-25", 5]],
        [HEADINGS, *([age, "gold", 5] for age in (1, 2, 3, "> 4"))],
        [["Age", "Expected fee"], ["> 4", 5]],
        [["Notes", "Age", "Fee"], ["< 18", 1, 5], [">= 18", 20, 5]],
        *(
            [above, ["Test case", "Age", "Expected fee"], ["a", 1, 5]]
            for above in (["A"], ["Decision table tests"], ["Hit policy", "first"])
        ),
        [["Conditions", None, "Results"], ["Age", "Tier", "Expected fee"], [1, "a", 5]],
    ],
)
def test_a_sheet_of_cases_is_still_cases(rows):
    (path,) = imported(rows, FEES).files
    assert "/tests/" in path


def test_keys_that_are_named_like_a_band_still_head_cases():
    rules = b"inputs: {condition: {type: String}}\nrules: [{name: a, then: [{set: {action: x}}]}]"
    existing = FEES | {"rulesets/shop/ruleset.yaml": rules}
    done = imported([["Condition", "Action"], ["new", "x"], ["used", "x"]], existing)
    assert len(table(done, "rulesets/shop/tests/fees.csv")) == 3


def test_a_table_that_fits_a_rule_set_is_not_read_as_its_cases_unless_that_is_asked():
    name = "shop"
    assert table(imported([HEADINGS, *RULES], FEES, name)) == TABLE
    (path,) = imported([HEADINGS, *RULES], FEES, name, hold=SheetsHold.CASES).files
    assert path.startswith(f"rulesets/{name}/tests/")


def test_plain_values_alone_are_a_table_only_when_that_is_said():
    rows = [["Country", "Rate"], ["FI", 0.255]]
    assert "--as tables" in refusal(rows)
    assert table(imported(rows, hold=SheetsHold.TABLES)) == [
        ["Country", "set.Rate"],
        ["FI", "0.255"],
    ]


def test_importing_again_gives_the_same_files_and_takes_no_other_rule_sets_name():
    rows = [["U", *HEADINGS], *NUMBERED]
    first = imported(rows).files
    assert imported(rows, first).files.items() <= first.items()
    taken = {**first, "rulesets/fees/ruleset.yaml": b"rules: []"}
    assert "rulesets/fees-2/ruleset.yaml" in imported(rows, taken).files


def numbered(*rules, headings=("F", *HEADINGS)):
    return [list(headings), *([at, *rule] for at, rule in enumerate(rules, 1))]


def test_a_rule_that_is_struck_through_does_not_decide():
    def strike(sheet):
        for cell in sheet[3]:
            cell.font = Font(strike=True)

    said = refusal(workbook(strike, Fees=numbered(*RULES)))
    assert 'B3 of the sheet "Fees": it is struck through' in said


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (numbered(["[0, 17]", "a", 1], ["[18, 65]", "a", 2]), "could be a range or a list"),
        (numbered(["100,200,300", "a", 1], [400, "a", 2]), "could be one number or a list"),
        (
            numbered(["< 18", "-", 1], ["otherwise", "-", 2], headings=("C+", *HEADINGS)),
            "would count beside the others",
        ),
        ([["F", *HEADINGS], [None, "< 18", "-"], *NUMBERED], "could be a rule"),
        (
            [HEADINGS, ["< 18", "-", "id, visa"], [">= 18", "a", "id"], [">= 18", "b", "visa"]],
            "could be a rule",
        ),
        (
            [["Hit policy", "F"], ["Tier", "Fee"], ["a", 1], [], ["Country", "Tax"], ["FI", 3]],
            "If it heads another table",
        ),
    ],
)
def test_what_could_be_meant_in_two_ways_is_refused(rows, message):
    assert message in refusal(rows)


@pytest.mark.parametrize(
    ("rows", "first"),
    [
        ([["F", *HEADINGS], [None, "< 5", "-", "$1,500"], *NUMBERED], ["< 5", "-", "1500"]),
        (
            [["F"], ["Tier", "Papers"], ["a", "id, visa"], ["b", "id"], ["c", "visa"]],
            ["a", '"id, visa"'],
        ),
        (numbered(["0.5-100%", "a", 1], ["> 100%", "a", 2]), ["[0.005..1]", "a", "1"]),
        (
            numbered([1, 2, 5], [2, 1, 6], headings=("F", "From zone", "To zone", "Fee")),
            ["1", "2", "5"],
        ),
    ],
)
def test_the_first_rule_is_as_the_sheet_has_it(rows, first):
    assert table(imported(rows))[1] == first


@pytest.mark.parametrize(
    ("rows", "sentence"),
    [
        *(
            (numbered([1, "gold", 1], [2, text, 2]), "matches only that very text")
            for text in ("gold/silver", "gold\nsilver", "all except gold", "not gold, silver")
        ),
        (numbered([1, "gold", 1], [2, "ditto", 2]), "Repeat the value"),
        (numbered([1, "a", 1], [None, "b", 2], [2, "a", 3]), "stands for the value above"),
        (numbered([0, 9, 1], [10, 19, 2], headings=("F", "From", "To", "Fee")), "are limits"),
        (numbered(*RULES, headings=("F", "Age", "Description", "Fee")), "kept as notes"),
        ([["F"], ["Rule", "Age", "Fee"], ["lax", 1, 1], ["lax", 2, 2]], "only names the rules"),
        ([["F", *HEADINGS], *reversed(NUMBERED)], "not that of their numbers"),
        (
            [["F"], ["Tier", "Desk"], ["a", "x"], [], ["Country", "Tax"], ["FI", "high"]],
            "Row 5 is taken for a rule",
        ),
    ],
)
def test_what_a_person_may_read_otherwise_is_said(rows, sentence):
    assert sentence in " ".join(imported(rows).made)

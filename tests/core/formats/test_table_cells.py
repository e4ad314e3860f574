import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from tests.core.analysis.test_mutation import on
from tests.core.projects import RULESET, files_of, loaded, observe, problems_of
from workbench.core.analysis.generating import generate
from workbench.core.formats.table_cells import formula_cell, heading, table_bytes, value_cell
from workbench.core.language.values import same
from workbench.core.rules.engine import Clock, compiled

TABLE = "rulesets/r/t.csv"
WIDE = "\uff12\uff15"


def ruleset(options="", inputs="{}"):
    return f"inputs: {inputs}\nrules: [{{name: r, then: [{{lookup: t.csv, {options}}}]}}]"


def table(*rows):
    return {TABLE: table_bytes(rows)}


@pytest.mark.parametrize(
    "value",
    [
        *("", "-", "10", "null", "true", " a, b ", 'say "hi"\n\\', "{expr: 1}", "=1+1", "5 kg"),
        *("15%", "#DIV/0!", "00170"),
        *(None, True, Decimal("-1.234"), date(2026, 1, 31), [Decimal(1), "}"], {"a b": None}),
    ],
    ids=repr,
)
def test_a_written_value_is_read_back(value):
    more = table(["set.y"], [value_cell(value)])
    assert same(observe(ruleset(), more=more).context["y"], value)


@pytest.mark.parametrize(
    ("cell", "inside", "outside"),
    [
        ("{expr: limit + 1}", "11", "10"),
        ('{expr: "limit + 1"}', "11", "limit + 1"),
        ('{expr: ? + "?" = "a?"}', "a", "b"),
        ("{expr: max(1, 2)}, {expr: true}", "true", "1"),
        ("({expr: limit - 5}..`the top`]", "20", "5"),
        ('["b".."d")', "c", "d"),
        ("!= {expr: null}", "0", "null"),
        ('"null"', "'null'", "null"),
        (f"< {WIDE}", "24", "25"),
    ],
)
def test_a_cell_matches(cell, inside, outside):
    more = table([heading("Description"), "set.hit"], [cell, "true"], ["-", "false"])
    for value, hit in ((inside, True), (outside, False)):
        context = f"{{Description: {value}, limit: 10, the top: 20}}"
        assert observe(ruleset(), context, more=more).context["hit"] is hit, value


def test_a_declared_number_reads_null_and_full_width_digits():
    more = table(["x", "set.y"], ["null", "none"], [WIDE, "wide"])
    rules = ruleset(inputs="{x: {type: Number}}")
    found = [observe(rules, each, more=more).context["y"] for each in ("{}", "{x: 25}")]
    assert found == ["none", "wide"]


def test_formulas_see_the_context_from_before_the_lookup():
    more = table(["set.a", "set.b"], ["{expr: b}", "{expr: a}"])
    assert observe(ruleset(), "{a: 1, b: 2}", more=more).context == {"a": 2, "b": 1}


def test_the_fields_of_an_object_are_not_the_rule_sets_keys():
    rules = ruleset("into: out", "{rate: {type: String}}")
    more = table(["set.Rate"], ["{expr: base}"], ["2"])
    assert observe(rules, "{base: 1}", more=more).context["out"] == {"Rate": 1}
    reach = loaded(rules, more=more)[0].reach("r")
    assert (reach.reads, reach.writes) == ({"base"}, {"out.Rate"})


def test_a_trace_says_which_row_won_or_that_none_did():
    rules = ruleset("hit: priority, order: {y: [b, a]}, default: {y: a}")
    more = table(["x", "set.y"], ["1", "a"], ["1", "b"])
    assert "line 3 comes first" in observe(rules, "{x: 1}", more=more).trace[0].notes[0]
    assert "default was used" in observe(rules, "{x: 2}", more=more).trace[0].notes[0]


@pytest.mark.parametrize("cells", [["5 kg", "10 kg"], ["5", "5 kg", "heavy"], ["5", "5 kg"]])
def test_labels_that_look_like_measures_stay_text(cells):
    more = table(["set.y"], *([cell] for cell in cells))
    assert "5 kg" in observe(ruleset("hit: collect"), more=more).context["y"]


@pytest.mark.parametrize("cell", ["5 kg", "5kg", "15%", "€20", "1-10", "1 to 10", "5+"])
def test_a_measure_is_a_label_to_text_and_an_error_to_a_number(cell):
    more = table(["x", "set.y"], [cell, "light"], ["-", "other"])
    assert observe(ruleset(), f"{{x: '{cell}'}}", more=more).context["y"] == "light"
    (error,) = observe(ruleset(), "{x: 5}", more=more).errors
    assert f'line 2 of t.csv has the text "{cell}"' in error


@pytest.mark.parametrize(
    ("other", "cell"), [("10", "5 kg"), ("< 3", "5 kg"), ("[1..3]", "any"), ("> 9", "4-9")]
)
def test_text_among_numbers_is_a_problem(other, cell):
    (problem,) = problems_of(ruleset(), more=table(["x", "set.y"], [other, "1"], [cell, "2"]))
    assert (problem.line, f'"{cell}" is not a number' in problem.message) == (3, True)


@pytest.mark.parametrize(("cell", "inputs"), [("< 5 kg", "{}"), ("5 kg", "{x: {type: Number}}")])
def test_a_measure_where_a_number_has_to_be_is_a_problem(cell, inputs):
    (problem,) = problems_of(ruleset(inputs=inputs), more=table(["x", "set.y"], [cell, "1"]))
    assert '"5 kg" is not a number' in problem.message


@pytest.mark.parametrize(
    "cell",
    ["1,500", "< 1,500", ">=2,5", "-1,5", "1,234.50", "1,000,000", "12,5 %", "not(< 0, > $1,500)"],
)
def test_a_number_with_a_comma_is_never_taken_for_a_list(cell):
    more = table(["x", "set.y"], [cell, "1"])
    (problem,) = problems_of(ruleset(inputs="{x: {type: Number}}"), more=more)
    assert "could be one number or" in problem.message


@pytest.mark.parametrize("cell", ["1, 200", "1,2,200", "100,200,300", "<1,>100", "1.5,200,3.5"])
def test_a_list_of_numbers_is_one(cell):
    more = table(["x", "set.y"], [cell, "1"])
    assert observe(ruleset(), "{x: 200}", more=more).context["y"] == 1


@pytest.mark.parametrize(
    ("options", "cell", "file", "words"),
    [
        ("", "{expr: 1 +}", TABLE, "ends too early"),
        ("", "{expr: 1", TABLE, "never closes"),
        ("", "{expr: 1} kg", TABLE, "other text beside it"),
        ("hit: collect, aggregate: sum", "many", TABLE, "has no sum"),
        ("hit: priority, order: {rate: [1]}", "2", TABLE, "not in its order"),
        ("hit: priority", "2", RULESET, "highest first"),
        ("hit: priority, order: {raet: [1]}", "2", RULESET, 'Did you mean "rate"'),
        ("hit: priorty, order: {rate: [1, 2]}", "2", RULESET, 'Did you mean "priority"'),
        ("order: {rate: [1, 2]}", "2", RULESET, "means nothing"),
        ("aggregate: sum", "2", RULESET, "hit: collect"),
        ("default: {raet: 1}", "2", RULESET, 'Did you mean "rate"'),
        ("hit: collect, into: all, default: {rate: 1}", "2", RULESET, "{all: []}"),
    ],
)
def test_a_mistake_is_a_problem_at_its_line(options, cell, file, words):
    (problem,) = problems_of(
        ruleset(options), more=table(["x", "set.rate"], ["1", "1"], ["2", cell])
    )
    assert (problem.file, problem.line) == (file, 3 if file == TABLE else 2)
    assert words in problem.message


def test_a_table_of_units_is_no_row_of_them():
    more = table(["x", "set.y"], ["USD", "$"], ["EUR", "€"])
    assert observe(ruleset(), "{x: USD}", more=more).context["y"] == "$"


TIERS = "{x: {type: String, values: [gold, silver, basic, 'Smith, John']}}"
TEXT, NUMBER, DAY = (f"{{x: {{type: {kind}}}}}" for kind in ("String", "Number", "Date"))


def matching(cell, delimiter):
    quoted = cell.replace('"', '""')
    return {TABLE: f'x{delimiter}set.hit\n"{quoted}"{delimiter}true\n-{delimiter}false\n'}


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize(
    ("inputs", "cell", "inside", "outside"),
    [
        (TIERS, "gold, silver", ["gold", "silver"], ["basic", "null"]),
        (TIERS, "gold,silver", ["gold", "silver"], ["basic"]),
        (TIERS, "not(gold, silver)", ["basic"], ["gold", "silver", "null"]),
        (TIERS, 'Not("gold")', ["basic"], ["gold"]),
        (TIERS, "NOT (gold)", ["basic"], ["gold"]),
        (TIERS, "“gold”, “silver”", ["silver"], ["basic"]),
        (TIERS, "Smith, John", ["'Smith, John'"], ["gold"]),
        (TIERS, "gold, null", ["gold", "null"], ["basic"]),
        (TEXT, "null", ["null", "'null'"], ["a"]),
        (TIERS, "null", ["null"], ["basic"]),
        (TEXT, '"a", null', ["a", "null"], ["'null'"]),
        (TEXT, 'NULL, "a"', ["a", "null"], ["'NULL'"]),
        (TEXT, '"a", "null"', ["'null'"], ["null"]),
        (TEXT, 'not("a", null)', ["b", "'null'"], ["a", "null"]),
        (TEXT, '!= "a", {expr: null}', ["b", "null"], ["a"]),
        (TEXT, "00170,00180", ["'00180'"], ["'180'"]),
        (TEXT, "New\xa0York", ["New York"], ["York"]),
        (TEXT, "'#N/A", ["'#N/A'"], ["a"]),
        ("{}", "not(null)", ["0", "a"], ["null"]),
        ("{}", "!= null", ["0", "a"], ["null"]),
        ("{}", "[1..5], null", ["1", "null"], ["6"]),
        ("{}", "true, null", ["true", "null"], ["false"]),
        ("{}", "1,2,3", ["2"], ["4"]),
        ("{}", "=> 5", ["5"], ["4"]),
        ("{}", "== a", ["a"], ["b"]),
        ("{}", "[5..5]", ["5"], ["4"]),
        ("{}", "Jan 5, 2026", ["2026-01-05"], ["2026-01-06"]),
        ("{}", "00170, 10115", ["'00170'", "'10115'", "10115"], ["170", "'170'"]),
        (NUMBER, "€5, €10", ["10"], ["6"]),
        (NUMBER, "$1,234.50", ["1234.5"], ["1"]),
        (DAY, ">= 46053", ["2026-01-31"], ["2026-01-30"]),
    ],
)
def test_a_cell_reads_as_its_author_meant(inputs, cell, inside, outside, delimiter):
    rules, more = ruleset(inputs=inputs), matching(cell, delimiter)
    for value in inside + outside:
        assert observe(rules, f"{{x: {value}}}", more=more).context["hit"] is (value in inside)


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize(
    ("inputs", "cell", "words"),
    [
        ("{}", "gold, silver", '"gold", "silver" for a list, or "gold, silver" for one text'),
        (TEXT, "not(gold, silver)", '"gold", "silver" for a list'),
        (TEXT, "1st St, 2nd St", '"1st St", "2nd St" for a list'),
        (TEXT, "basic, null", '"basic", null for a list'),
        (TIERS, "gold, silvr", 'Did you mean "silver"'),
        (TIERS, "Gold", 'Did you mean "gold"'),
        (TIERS, "gold or silver", "is not one of"),
        (TIERS, "*", "- for anything"),
        (TIERS, "!= gold, silver", 'not("gold", "silver")'),
        (TEXT, '!= "a", "b"', 'not("a", "b")'),
        (TEXT, "<> a, <> b", 'not("a", "b")'),
        (TEXT, "not(a), not(b)", 'not("a", "b")'),
        (NUMBER, "!= 1, 2", "not(1, 2)"),
        (TEXT, 'not "a"', "is not a test"),
        (TEXT, "[a, b]", "is not a test"),
        (TEXT, "'a'", "is not a test"),
        ("{}", "> 5, < 10", "matches everything"),
        ("{}", "[100..20]", "[20..100]"),
        ("{}", '["d".."b")', "reversed"),
        (DAY, "[2026-02-01..2026-01-01]", "reversed"),
        ("{}", "(5..5]", "holds nothing"),
        *((TEXT, error, "spreadsheet's error") for error in ("#N/A", "#¡VALOR!", "Err:502")),
        ("{}", "< #REF!", "spreadsheet's error"),
    ],
)
def test_a_cell_in_doubt_is_a_problem_with_the_remedy(inputs, cell, words, delimiter):
    (problem,) = problems_of(ruleset(inputs=inputs), more=matching(cell, delimiter))
    assert (problem.line, words in problem.message) == (2, True), problem


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["15%", "0", "7.5 %", "-"], [Decimal("0.15"), Decimal(0), Decimal("0.075")]),
        (["€4.90", "$1,200.00", "{expr: 1}"], [Decimal("4.9"), Decimal(1200), Decimal(1)]),
        (["4,90 €", "1.200 €"], [Decimal("4.9"), Decimal(1200)]),
        (["15%", "free shipping"], ["15%", "free shipping"]),
        (['"15%"', "'€5", "5%"], ["15%", "€5", Decimal("0.05")]),
        (["15%", "null"], [Decimal("0.15"), None]),
        (["15%", "n/a"], [Decimal("0.15"), "n/a"]),
        (["00170", "00510"], ["00170", "00510"]),
        (["Sorry, no"], ["Sorry, no"]),
        ([formula_cell('"basic"')], ["basic"]),
    ],
)
def test_what_a_column_sets(cells, values):
    more = table(["n", "set.y"], *(["-", cell] for cell in cells))
    assert same(observe(ruleset("hit: collect"), more=more).context["y"], values)


def test_a_spreadsheets_error_is_never_set():
    (problem,) = problems_of(ruleset(), more=table(["x", "set.y"], ["1", "#DIV/0!"]))
    assert "spreadsheet's error" in problem.message


def test_a_heading_finds_the_callers_key_in_any_letter_case():
    more = table(["Order.Tier", "SET.y"], ["gold", "1"], ["-", "2"])
    found = observe(ruleset(), "{order: {tier: gold}}", more=more).context
    assert found == {"order": {"tier": "gold"}, "y": 1}
    (error,) = observe(ruleset(), "{order: {tier: a, TIER: b}}", more=more).errors
    assert "could be tier or TIER" in error
    exact = table(["`Tier`", "set.y"], ["gold", "1"], ["-", "2"])
    assert observe(ruleset(), "{tier: gold}", more=exact).context["y"] == 2


@pytest.mark.parametrize(
    ("heading", "cell", "given"), [("Tier", "gold", {"tier": "gold"}), ("w", "5 kg", {"w": 5})]
)
def test_a_compiled_lookup_never_falls_through_to_the_last_row(heading, cell, given):
    more = table([heading, "set.y"], [cell, "1"], ["a", "2"], ["-", "3"])
    project, _ = loaded(ruleset(), more=more)
    found = compiled(project, project.rulesets["r"]).execute(given, Clock(datetime.now(UTC)), 0)
    assert found.context.get("y") != 3


def test_a_heading_finds_an_earlier_tables_key_and_a_field_that_rules_read():
    rules = """
        rules:
          - {name: a, then: [{lookup: t.csv}, {lookup: u.csv, into: out}]}
          - {name: b, then: [{set: {twice: {expr: out.fee * 2}}}]}
    """
    more = table(["set.group"], ["a"]) | {"rulesets/r/u.csv": "GROUP,set.Fee\na,2\n-,9\n"}
    assert observe(rules, more=more).context["twice"] == 4


def test_a_date_that_meets_a_serial_number_is_an_error():
    more = table(["x", "set.y"], ["< 46053", "1"], ["-", "2"])
    assert observe(ruleset(), "{x: 5}", more=more).context["y"] == 1
    assert (
        "line 2 of t.csv has a number" in observe(ruleset(), "{x: 2026-01-01}", more=more).errors[0]
    )


def test_a_row_of_totals_is_no_rule():
    more = table(["x", "set.y"], ["a", "1"], ["b", "2"], ["Total", "3"])
    (problem,) = problems_of(ruleset(), more=more)
    assert (problem.line, "holds totals" in problem.message) == (4, True)


def test_engine_index_and_solver_agree_on_null():
    rows = [["not(gold, silver, null)", "1"], ["gold, null", "2"], ["null", "3"], ["-", "4"]]
    rules, more = ruleset(inputs=TIERS), table(["x", "set.y"], *rows)
    right = {"basic": 1, "Smith, John": 1, "gold": 2, None: 2, "silver": 4}
    project, _ = loaded(rules, more=more)
    execute = compiled(project, project.rulesets["r"]).execute
    for x, y in right.items():
        assert observe(rules, f"{{x: {json.dumps(x)}}}", more=more).context["y"] == y
        assert execute({"x": x}, Clock(datetime.now(UTC)), 0).context["y"] == y
    cases = [each.case for each in on(generate, files_of(rules, more=more))]
    assert {right[each.get("input", {}).get("context", {}).get("x")] for each in cases} == {1, 2, 4}

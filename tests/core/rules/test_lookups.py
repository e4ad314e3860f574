from decimal import Decimal

import pytest

from tests.core.projects import observe, problems_of

TABLE = "rulesets/r/t.csv"


def ruleset(options="", inputs="{}"):
    return f"inputs: {inputs}\nrules: [{{name: r, then: [{{lookup: t.csv{options}}}]}}]"


def table(cell, delimiter=","):
    quoted = cell.replace('"', '""')
    return {TABLE: f'x{delimiter}set.hit\n"{quoted}"{delimiter}true\n'}


@pytest.mark.parametrize(
    ("cell", "inside", "outside"),
    [
        ("5", "5.0", "6"),
        ("< 25", "24.9", "25"),
        (">=25", "25", "24.9"),
        ("[18..24]", "24", "24.1"),
        ("(18..24)", "19", "18"),
        ("]1..2[", "1.5", "2"),
        ("[-5..-1]", "-5", "0"),
        ("< 0, > 10", "11", "5"),
        ("1, 2", "2", "1.2"),
        ('"a", "b, c"', "'b, c'", "b"),
        ('not("a", "b")', "c", "a"),
        ("!= a", "b", "a"),
        ('"Smith, John"', "'Smith, John'", "Smith"),
        ('"10"', "'10'", "10"),
        ("< limit", "9", "10"),
        ('>= date("2026-01-01")', "2026-01-01", "2025-12-31"),
        ("TRUE", "true", "1"),
        ("not(1)", "2", "null"),
    ],
)
def test_a_cell_matches(cell, inside, outside):
    for value, hit in ((inside, True), (outside, None)):
        observed = observe(
            ruleset(", optional: true"), f"{{x: {value}, limit: 10}}", more=table(cell)
        )
        assert observed.context.get("hit") is hit, value


def test_a_table_is_read_as_a_spreadsheet_saved_it():
    saved = "Rates 2026;;\r\n;;\r\nZip;AGE;Set.Rate\r\n00170;[17,5..24];1.234,50\r\n".encode(
        "cp1252"
    )
    inputs = "{zip: {type: String}, age: {type: Number}}"
    rules = ruleset(inputs=inputs).replace("}]}]", "}, {set: {r: {key: rate}}}]}]")
    observed = observe(rules, "{zip: 00170, age: 17.5}", more={TABLE: saved})
    assert observed.context["r"] == Decimal("1234.5")
    assert [(each.rule, each.depth) for each in observed.trace] == [("r", 0), ("t.csv:4", 1)]


def test_hit_policies():
    more = {TABLE: "x,set.y\n< 5,a\n-,b\n"}
    assert observe(ruleset(), "{x: 1}", more=more).context["y"] == "a"
    assert observe(ruleset(", hit: collect"), "{x: 1}", more=more).context["y"] == ["a", "b"]
    assert observe(ruleset(", hit: unique"), "{x: 9}", more=more).context["y"] == "b"
    assert "lines 2, 3 do" in observe(ruleset(", hit: unique"), "{x: 1}", more=more).errors[0]


def test_no_match_names_the_values():
    assert observe(ruleset(), "{x: east}", more=table("west")).errors == [
        'No row of t.csv matches x = "east".'
    ]


@pytest.mark.parametrize(
    ("more", "line", "words"),
    [
        (table("[18..24"), 2, "not a range"),
        (table("18..24"), 2, "not a range"),
        (table("< 1x"), 2, "not a number"),
        (table("10,20"), 2, "one number or several"),
        ({TABLE: "x,y\n1,2\n"}, 1, "sets nothing"),
        ({TABLE: "x,set.y\n,$\n1,2\n"}, 2, "holds units"),
        ({TABLE: "x,set.y\n(kg),EUR\n< 5,2.50\n"}, 2, "holds units"),
        ({TABLE: "x,set.y,set.y\n1,2,3\n"}, 1, "twice"),
        ({TABLE: "x,set.y\n1,2,5\n"}, 2, "no heading"),
        ({"rulesets/r/tt.csv": "x"}, 2, 'Did you mean "tt.csv"'),
    ],
)
def test_a_bad_table_is_a_problem_at_its_line(more, line, words):
    (problem,) = problems_of(ruleset(), more=more)
    assert (problem.line, words in problem.message) == (line, True), problem


def test_a_list_typed_between_semicolons_and_a_column_of_remarks():
    more = {TABLE: 'x;set.y;Remarks\n"a", "b";1;both\n-;2;\n'}
    assert [observe(ruleset(), f"{{x: {x}}}", more=more).context["y"] for x in "abc"] == [1, 1, 2]


@pytest.mark.parametrize(("heading", "meant"), [("yaer", "year"), ("sett.z", "set.z")])
def test_a_misspelt_heading_cannot_fall_through_to_the_last_row(heading, meant):
    more = {TABLE: f"{heading},set.y\n1,1\n-,2\n"}
    (problem,) = problems_of(ruleset(inputs="{year: {type: Number}}"), more=more)
    assert (problem.file, f'Did you mean "{meant}"' in problem.message) == (TABLE, True)

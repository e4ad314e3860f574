from datetime import date
from decimal import Decimal

import pytest

from tests.core.projects import RULESET, loaded, observe, problems_of
from workbench.core.formats.table_writing import heading, table_bytes, value_cell
from workbench.core.language.values import same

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
        ("null", "'null'", "null"),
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


def test_a_measure_that_meets_a_number_is_warned_of():
    more = table(["x", "set.y"], ["5 kg", "light"], ["-", "other"])
    (warning,) = observe(ruleset(), "{x: 5}", more=more).warnings
    assert '5 (a number) cannot be compared with "5 kg"' in warning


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

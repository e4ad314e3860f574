"""Whole numbers, lists of plain values, and assumptions between inputs."""

from datetime import UTC, date, datetime
from decimal import Decimal

import jsonschema
import pytest

from tests.core.projects import files_of, loaded, problems_of, results_of
from workbench.core.assistants.tools import _schema
from workbench.core.formats.hashing import content_hash
from workbench.core.formats.loading import load_project
from workbench.core.formats.schemas import json_schemas
from workbench.core.language.codec import from_json, to_json
from workbench.core.model.results import Verdict
from workbench.core.rules.engine import Clock, execute_ruleset
from workbench.core.yaml.nodes import parse_value

NOW = Clock(datetime(2026, 6, 1, tzinfo=UTC))
AGES = """
inputs:
  born: {type: Date}
  appliedOn: {type: Date}
  debts: {type: List, items: {kind: {type: String}, monthly: {type: Number}}}
rules: [{name: seen, then: [set: {seen: true}]}]
"""


def run(ruleset, given, **more):
    """Compiled and read, which have to agree."""
    project, _ = loaded(ruleset, **more)
    quick, read = (
        execute_ruleset(project, project.rulesets["r"], given, NOW, trace) for trace in (0, 1)
    )
    assert (quick.errors, quick.context, quick.rules) == (read.errors, read.context, read.rules)
    return quick


def declaring(declaration):
    return f"inputs:\n  x: {declaration}\nrules: []"


@pytest.mark.parametrize(
    ("declaration", "given", "taken"),
    [
        *(("{type: Integer}", each, 2) for each in (2, 2.0, Decimal("2.00"), "2")),
        ("{type: integer, min: -5}", -5, -5),
        ("{type: Number}", {"DataType": "Integer", "Value": "2.5"}, Decimal("2.5")),
        ("{type: List, items: Number}", [1, "2.5", 0.5], [1, Decimal("2.5"), Decimal("0.5")]),
        ("{type: List, items: Date}", ["2026-01-31"], [date(2026, 1, 31)]),
        ("{type: List, items: String}", [170], ["170"]),
        ("{type: List, items: Integer, values: ['1', 2]}", (1, 2), [1, 2]),
        ("{type: List, items: {type: Integer, required: false}}", [1, None], [1, None]),
        ("{type: List, items: {type: {type: String}}}", [{"type": 1}], [{"type": "1"}]),
    ],
)
def test_a_value_is_converted(declaration, given, taken):
    observed = run(declaring(declaration), {"x": given})
    assert (observed.errors, observed.context) == ([], {"x": taken})


@pytest.mark.parametrize(
    ("declaration", "given", "said"),
    [
        *(
            ("{type: Integer}", each, "x: 0.0048 is not a whole number")
            for each in (0.0048, Decimal("0.0048"), "0.0048")
        ),
        ("{type: Integer}", "two", 'x: "two" is not a whole number'),
        ("{type: Integer, max: 12}", 13, "x: 13 is above the maximum of 12"),
        ("{type: List, items: Integer}", [1, 1.5], "x.1: 1.5 is not a whole number"),
        ("{type: List, items: Integer}", 1, "x: 1 is not a list"),
        ("{type: List, items: Boolean}", [True, 1], "x.1: 1 is not true or false"),
        ("{type: List, items: String}", [None], "x.0 is null, which no item of this list may be"),
        ("{type: List, items: {type: Number, min: 0}}", [-1], "x.0: -1 is below the minimum of 0"),
        ("{type: List, items: {type: String, values: a}}", ["b"], 'x.0: "b" is not one of "a"'),
    ],
)
def test_a_value_is_refused(declaration, given, said):
    assert run(declaring(declaration), {"x": given}).errors == [f"The input {said}."]


@pytest.mark.parametrize(
    ("declaration", "said"),
    [
        ("{type: Integer, min: 0.5}", "min: 0.5 is not a whole number."),
        ("{type: Intger}", 'Did you mean "Integer"?'),
        ("{type: List<Date>}", "Write {type: List, items: Date}."),
        ("{type: List, items: Numbr}", 'Did you mean "Number"?'),
        ("{type: List, items: [Number]}", "items must be a type such as Number"),
        ("{type: List, items: Number, min: 0}", "write items: {type: Number, min: ...}."),
        ("{type: List, items: {type: String, secret: true}}", "It belongs under the list itself."),
        ("{type: List, values: a, items: {type: String, values: b}}", "have values already"),
    ],
)
def test_a_declaration_that_cannot_be_meant_is_a_problem(declaration, said):
    (problem,) = problems_of(declaring(declaration))
    assert said in problem.message


def test_cases_in_yaml_and_csv_give_items_in_their_declared_type():
    ruleset = """
    inputs: {codes: {type: List, items: String}, n: {type: Integer}}
    rules: [{name: a, then: [set: {first: {key: codes.0}}]}]
    """
    sheets = {
        "rulesets/r/tests/a.csv": 'caseId,codes,n,expected.first\na,"[007, x]",3,"=""007"""\n',
        "rulesets/r/tests/b.csv": "caseId,codes.0,codes.1,n,expected.n\nb,1.10,true,2.5,2.5\n",
    }
    case = "caseId: c\ninput: {context: {codes: [1.10, true]}}\nexpected: {errors: false}"
    results = {each.case_id: each for each in results_of(ruleset, case, sheets)}
    assert results["a"].observed.context["codes"] == ["007", "x"]
    assert results["b"].observed.errors == ["The input n: 2.5 is not a whole number."]
    assert results["b"].observed.context["codes"] == ["1.10", "true"]
    assert results["c"].observed.context["codes"] == ["1.10", "true"]


def test_a_tool_tells_the_model_of_both():
    project, _ = loaded(declaring("{type: List, items: {type: Integer, min: 1, values: [1, 2]}}"))
    assert _schema(project.rulesets["r"].inputs)["properties"]["x"] == {
        "type": "array",
        "items": {"type": "integer", "enum": [1, 2], "minimum": 1},
    }


@pytest.mark.parametrize("mode", ["sequential", "inference"])
@pytest.mark.parametrize(
    ("assumption", "said"),
    [
        ("born < appliedOn", "`born < appliedOn`"),
        ("{key: born, lessThan: {key: appliedOn}}", "`born is less than appliedOn`"),
        ("{condition: is-born}", "`born <= today()`"),
        ("{name: alive, that: born < appliedOn}", '"alive": born < appliedOn'),
        ("{name: alive, message: Not born., that: {expr: born < appliedOn}}", '"alive": Not born'),
    ],
)
def test_a_false_assumption_refuses_the_input(mode, assumption, said):
    ruleset = f"{AGES}mode: {mode}\nassume: [{assumption}]"
    more = {"conditions.yaml": "is-born: {expr: born <= today()}"}
    refused = run(ruleset, {"born": "2030-01-01", "appliedOn": "2026-06-01"}, more=more)
    assert (refused.errors, refused.rules) == ([f"The input breaks the assumption {said}."], [])
    for given in {"born": "1990-01-01", "appliedOn": "2026-06-01"}, {"appliedOn": "2026-06-01"}:
        assert run(ruleset, given, more=more).rules == ["seen"]


def test_a_rule_set_that_is_run_checks_its_assumptions_on_what_it_is_handed():
    more = {"rulesets/inner/ruleset.yaml": f"{AGES}assume: born < appliedOn"}
    outer = "rules: [{name: a, then: [set: {born: {key: later}}, run: inner]}]"
    assert run(outer, {"later": "2030-01-01", "appliedOn": "2026-06-01"}, more=more).errors == [
        "inner cannot run: its input breaks the assumption `born < appliedOn`."
    ]
    assert run(outer, {"later": "2000-01-01", "appliedOn": "2026-06-01"}, more=more).errors == []


def test_a_case_that_breaks_an_assumption_does_not_pass():
    case = "caseId: c\ninput: {context: {born: 2030-01-01}}\nexpected: {rules: {notMatched: seen}}"
    (result,) = results_of(f"{AGES}assume: born.year < 2026", case)
    assert result.verdict is Verdict.FAILED


@pytest.mark.parametrize(
    ("assumption", "said"),
    [
        ("brn < appliedOn", '"brn" is not one. Did you mean "born"?'),
        ("seen", '"seen" is not one'),
        ("sum(debts.montly) < 5", '"debts.montly" is not one'),
        ("'count(debts[knd = 1]) < 5'", '"knd" is not one'),
        ("{key: born, ai: Is it plausible}", "An assumption cannot use ai."),
        ("{condition: nothing}", 'There is no condition "nothing".'),
        ("{condition: circle}", "goes round in a circle"),
        ("{name: a, expr: born < appliedOn}", "It belongs under that."),
    ],
)
def test_an_assumption_reads_only_inputs(assumption, said):
    more = {"conditions.yaml": "circle: {condition: circle}"} if "circle" in said else {}
    problems = problems_of(f"{AGES}assume: [{assumption}]", more=more)
    assert any(said in each.message for each in problems), problems


def test_the_schema_takes_what_the_reader_takes():
    text = """{rules: [], inputs: {
      a: {type: Integer}, b: {type: List, items: Date},
      c: {type: List, items: {type: Number, min: 1}},
      d: {type: List, items: {type: {type: String}}}},
      assume: [a > 0, 'count(d[type = "x"]) < b[1].year',
        {key: a, lessThan: 9}, {name: n, that: a < 9}]}"""
    assert problems_of(text) == []
    jsonschema.validate(from_json(to_json(parse_value(text))), json_schemas()["ruleset"])


def test_assumptions_and_the_conditions_that_they_name_are_in_the_hash():
    def hashed(assumption, named):
        files = files_of(f"{AGES}assume: {assumption}", more={"conditions.yaml": f"c: {named}"})
        return content_hash(load_project(files), files, "r")

    first, second = "{expr: born < appliedOn}", "{expr: born <= appliedOn}"
    pairs = (first, first), (second, first), ("{condition: c}", first), ("{condition: c}", second)
    assert len({hashed(*each) for each in pairs}) == 4

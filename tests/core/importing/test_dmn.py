from xml.sax.saxutils import escape

import pytest

from workbench.core.formats.validation import validate
from workbench.core.importing.dmn import claims, convert
from workbench.core.importing.records import ImportSource
from workbench.core.model.problems import ProblemsError
from workbench.core.testing.runner import RunOptions, run_case

SPEC = "https://www.omg.org/spec/DMN/20230324/MODEL/"
AGE = '<inputData name="Driver Age"><variable name="Driver Age" typeRef="number"/></inputData>'
TIER = '<inputData name="tier"><variable name="tier" typeRef="string"/></inputData>'


def model(*parts, more=""):
    return f'<definitions xmlns="{SPEC}" name="m" {more}>\n' + "\n".join(parts) + "</definitions>"


def text(source, tag="literalExpression"):
    return f"<{tag}><text>{escape(source)}</text></{tag}>"


def decision(name, logic):
    return f'<decision id="{name}" name="{name}">{logic}</decision>'


def table(column, rows, policy='hitPolicy="UNIQUE"', outputs="<output/>"):
    rules = "".join(
        f"<rule>{text(test, 'inputEntry')}{''.join(text(o, 'outputEntry') for o in out)}</rule>"
        for test, *out in rows
    )
    head = f"<input>{text(column, 'inputExpression')}</input>{outputs}"
    return f"<decisionTable {policy}>{head}{rules}</decisionTable>"


def value(given):
    if given is None:
        return '<value xsi:nil="true"/>'
    if isinstance(given, list):
        return "<list>" + "".join(f"<item>{value(each)}</item>" for each in given) + "</list>"
    if isinstance(given, dict):
        return "".join(f'<component name="{k}">{value(v)}</component>' for k, v in given.items())
    kind = {str: "string", bool: "boolean"}.get(type(given), "decimal")
    return (
        f'<value xsi:type="xsd:{kind}">{given if kind == "string" else str(given).lower()}</value>'
    )


def run(source, *cases, encoding="utf-8"):
    body = "".join(
        "<testCase>"
        + "".join(f'<inputNode name="{k}">{value(v)}</inputNode>' for k, v in given.items())
        + f'<resultNode name="R"><expected>{value(wanted)}</expected></resultNode></testCase>'
        for given, wanted in cases
    )
    tests = f"<testCases><modelName>m.dmn</modelName>{body}</testCases>".encode()
    imported = convert(ImportSource({"m.dmn": source.encode(encoding), "t.xml": tests}))
    project, found, problems = validate({"project.yaml": b"format: 1\nname: p", **imported.files})
    assert problems == []
    return [str(run_case(project, case, RunOptions()).verdict) for case in found], imported


@pytest.mark.parametrize(
    ("source", "right", "wrong"),
    [
        ("if Driver Age > 5 then 1 else 2", 2, None),
        ("Driver Age = tier", True, None),
        ("Driver Age != 3", True, False),
        ("sum([])", None, 0),
        ('string join(["a", "b"], tier) + substring("abc", 2, Driver Age)', "abbc", None),
        ('matches("a", "a", [])', None, True),
        ('number("1,5", tier, ",")', 1.5, None),
        (r'[matches("é٣", "^\w[\d]$"), matches("_", "\w")]', [True, False], [False, True]),
        ("10 / 3 * 3", 10, 10.0001),
        ("[1 / 3, 2]", [0.333333333, 2], [0.333333333]),
        ("{a: 1 / 4, b c: a * 2}", {"a": 0.25, "b c": 0.5}, {"a": 0.25}),
        ("{a+b: 2, r: a+b * 2}.r", 4, 3),
        ("{f: function(x) {tier: 1, y: x}, r: f(tier).y}.r", None, 1),
        ('substring(start position: 2, string: "abc") // a remark', "bc", "abc"),
        ("for x in 1..3, y in [10] return x * y", [10, 20, 30], [30, 20, 10]),
        ("sort([{n: 1}, {n: 3}], function(a, b) a.n > b.n).n", [3, 1], [1, 3]),
        ('@"PT10H" > duration("PT9H") and 5 in ]1..5]', True, False),
    ],
)
def test_feel_keeps_its_meaning_and_a_wrong_value_fails(source, right, wrong):
    verdicts, _ = run(model(AGE, TIER, decision("R", text(source))), ({}, right), ({}, wrong))
    assert verdicts == ["passed", "failed"]


@pytest.mark.parametrize(
    "logic",
    [
        text('"Due " + date("2026-01-31")'),
        text('@"31 January"'),
        text("{a: 1, a: 2}"),
        '<variable name="R" typeRef="string"/>' + text("1 + 1"),
    ],
)
def test_what_can_only_be_null_is_listed(logic):
    verdicts, imported = run(model(decision("R", logic)), ({}, None))
    assert verdicts == ["passed"] and "gives null and a warning" in str(imported.left_out)


def test_a_cell_that_names_a_missing_input_matches_null():
    other = TIER.replace("tier", "other")
    source = model(TIER, other, decision("R", table("tier", [("other", "1")])))
    cases = ({}, 1), ({"tier": "a", "other": "a"}, 1), ({"tier": "a"}, None)
    assert run(source, *cases)[0] == ["passed"] * 3


def test_a_table_gives_a_function():
    rows = [('"gold"', "function(n) n * 2"), ('"basic"', "function(n) n")]
    source = model(TIER, decision("rate", table("tier", rows)), decision("R", text("rate(4)")))
    assert run(source, ({"tier": "gold"}, 8), ({"tier": "basic"}, 8))[0] == ["passed", "failed"]


@pytest.mark.parametrize(
    ("source", "is_listed"),
    [
        ('matches("a", tier)', True),
        ('matches(input: "a", pattern: "a", flags: tier)', True),
        ('replace("a", "a", tier) = "a"', False),
    ],
)
def test_a_pattern_that_is_worked_out_at_run_time_is_carried_over_and_listed(source, is_listed):
    given = {"tier": "i" if "flags" in source else "a"}
    verdicts, imported = run(model(TIER, decision("R", text(source))), (given, True))
    assert (verdicts, "RE2" in str(imported.left_out)) == (["passed"], is_listed)


@pytest.mark.parametrize("in_loop", [False, True])
@pytest.mark.parametrize(
    ("policy", "wanted"),
    [
        ('"FIRST"', 1),
        ('"PRIORITY"', 3),
        ('"RULE ORDER"', [1, 3, 2]),
        ('"OUTPUT ORDER"', [3, 2, 1]),
        ('"COLLECT" aggregation="SUM"', 6),
        ('"COLLECT" aggregation="COUNT"', 3),
        ('"UNIQUE"', None),
        ('"ANY"', None),
    ],
)
def test_hit_policies_in_a_knowledge_model(policy, wanted, in_loop):
    rows = [("[18..30)", "1"), ("? * 2 > 10", "3"), ("< 5, 99", "4"), ("not(1, 2)", "2")]
    output = f"<output>{text('4, 3, 2, 1', 'outputValues')}</output>"
    logic = f'<formalParameter name="n"/>{table("n", rows, f"hitPolicy={policy}", output)}'
    knowledge = (
        '<businessKnowledgeModel name="rate of">'
        f"<encapsulatedLogic>{logic}</encapsulatedLogic></businessKnowledgeModel>"
    )
    call = "for a in [Driver Age] return rate of(a)" if in_loop else "rate of(n: Driver Age)"
    given = {"Driver Age": 20}
    source = model(AGE, knowledge, decision("R", text(call)))
    verdicts, imported = run(source, (given, [wanted] if in_loop else wanted), (given, 7))
    assert verdicts == ["passed", "failed"]
    assert ("rulesets/m/r-table.csv" in imported.files) != in_loop


def test_null_matches_not_and_no_row_gives_null():
    source = model(TIER, decision("R", table("tier", [('not("a")', "1")])))
    assert run(source, ({}, 1), ({"tier": "b"}, 1), ({"tier": "a"}, None))[0] == ["passed"] * 3


def test_camunda_reads_undeclared_variables_and_output_names():
    first = table("season", [('"Fall"', '"Ribs"')], outputs='<output name="desiredDish"/>')
    needs = '<informationRequirement><requiredDecision href="#Dish"/></informationRequirement>'
    second = needs + table("desiredDish", [('"Ribs"', '"Beer"'), ("null", '"Water"')])
    vendor = 'namespace="http://camunda.org/schema/1.0/dmn"'
    source = model(decision("R", second), decision("Dish", first), more=vendor)
    assert run(source, ({"season": "Fall"}, "Beer"), ({}, "Water"))[0] == ["passed"] * 2


def test_allowed_values_refuse_an_input():
    kind = f'<itemDefinition name="t"><typeRef>number</typeRef>{text("> 0", "allowedValues")}'
    given = '</itemDefinition><inputData name="n"><variable typeRef="t"/></inputData>'
    source = model(kind + given, decision("R", text("n")))
    verdicts, _ = run(source, ({"n": 1}, 1), ({"n": 0}, None), ({"n": 0}, 0))
    assert verdicts == ["passed", "passed", "failed"]


@pytest.mark.parametrize("source", ["1 +", "nobody", "nn any(1)", "R", "(" * 900, "(1, 2)"])
def test_what_is_left_out_is_listed_and_never_passes(source):
    parts = (AGE, decision("Odd", text(source)), decision("R", text("Odd")))
    verdicts, imported = run(model(*parts), ({}, None))
    assert verdicts == ["skipped"]
    assert [(each.file, each.line) for each in imported.left_out] == [("m.dmn", 3), ("m.dmn", 4)]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "shift_jis", "koi8-r"])
def test_encodings(encoding):
    source = f'<?xml version="1.0" encoding="{encoding}"?>' + model(decision("R", text('"да"')))
    assert claims(ImportSource({"export.xml": source.encode(encoding)})) == ["export.xml"]
    assert run(source, ({}, "да"), encoding=encoding)[0] == ["passed"]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ('<!DOCTYPE d [<!ENTITY a "b">]><definitions>&a;</definitions>', "DOCTYPE"),
        ("<a>" * 100, "nested too deeply"),
        ("<definitions>", "not well-formed"),
        ("", "not well-formed"),
        ("<html/>", "neither"),
    ],
)
def test_bad_xml_is_refused(source, said):
    with pytest.raises(ProblemsError, match=said):
        convert(ImportSource({"m.dmn": source.encode()}))


def test_an_annotation_is_kept_and_is_never_a_spreadsheet_formula():
    noted = table("tier", [('"a"', "1")]).replace("<rule>", "<rule><description>=1+1</description>")
    verdicts, imported = run(model(TIER, decision("R", noted)), ({"tier": "a"}, 1))
    assert verdicts == ["passed"]
    assert imported.files["rulesets/m/r.csv"].endswith(b",1,'=1+1\n")


@pytest.mark.parametrize(
    ("entry", "matched"),
    [
        ('"basic", null', ["basic", None]),
        ('null, "basic", "gold"', ["basic", "gold", None]),
        ("null", [None]),
        ('not("basic", null)', ["gold", "null"]),
        ("not(null)", ["basic", "gold", "null"]),
        ('not("basic")', ["gold", "null", None]),
        ('not("basic", "gold")', ["null", None]),
        ('not(lower case("BASIC"))', ["gold", "null", None]),
        ('"null"', ["null"]),
    ],
)
def test_null_in_an_entry_is_null(entry, matched):
    logic = table("tier", [(entry, "true"), ("-", "false")], 'hitPolicy="FIRST"')
    cases = [({"tier": each}, each in matched) for each in ("basic", "gold", "null", None)]
    assert run(model(TIER, decision("R", logic)), *cases)[0] == ["passed"] * 4


def test_names_that_differ_in_letter_case_stay_two_keys():
    lower = '<inputData name="r"><variable name="r" typeRef="string"/></inputData>'
    source = model(lower, decision("R", table("r", [('"a"', '"b"')])))
    assert run(source, ({"r": "a"}, "b"))[0] == ["passed"]


def test_integers_and_collections_of_plain_values_are_declared():
    source = model(
        '<itemDefinition name="Marks" isCollection="true"><typeRef>integer</typeRef>'
        f"{text('[1..5]', 'allowedValues')}</itemDefinition>",
        '<inputData name="marks"><variable name="marks" typeRef="Marks"/></inputData>',
        '<inputData name="n"><variable name="n" typeRef="long"/></inputData>',
        decision("R", text("sum(marks) + n")),
    )
    files = convert(ImportSource({"m.dmn": source.encode()})).files
    project, _, problems = validate({"project.yaml": b"format: 1\nname: p", **files})
    (inputs,) = (each.inputs for each in project.rulesets.values())
    assert problems == []
    assert (inputs["n"].type_name, inputs["marks"].each.type_name) == ("Integer", "Integer")

"""Ranges, functions, types and FEEL's use of null, as the DMN importer carries them over."""

import pytest
import yaml

from tests.core.importing.test_dmn import AGE, TIER, decision, model, run, table, text

CAMUNDA = 'namespace="http://camunda.org/schema/1.0/dmn"'
ANY = '<inputData name="x"><variable name="x"/></inputData>'
TYPES = (
    '<itemDefinition name="Sizes" isCollection="true"><typeRef>number</typeRef></itemDefinition>'
    '<itemDefinition name="Box"><itemComponent name="side length"><typeRef>number</typeRef>'
    "</itemComponent></itemDefinition>"
    '<itemDefinition name="Grade"><typeRef>string</typeRef>'
    f"""{text('"A", "B"', "allowedValues")}</itemDefinition>"""
)


def knowledge(name, parameters, logic):
    pairs = (each.partition(":") for each in parameters.split())
    listed = "".join(f'<formalParameter name="{n}" typeRef="{t}"/>' for n, _, t in pairs)
    logic = f"<encapsulatedLogic>{listed}{logic}</encapsulatedLogic>"
    return f'<businessKnowledgeModel name="{name}">{logic}</businessKnowledgeModel>'


def typed(kind, logic):
    return decision("R", f'<variable name="R" typeRef="{kind}"/>{logic}')


def gives(source, *cases):
    """Each case passes, and would fail if it expected something else."""
    wrong = [(given, "other" if wanted is None else None) for given, wanted in cases]
    verdicts, imported = run(source, *cases, *wrong)
    assert verdicts == ["passed"] * len(cases) + ["failed"] * len(cases), imported.left_out
    return imported


def rules(imported):
    return imported.files["rulesets/m/ruleset.yaml"].decode()


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("{r: [2..6), a: [r.start, r.end included, 6 in r]}.a", [2, False, False]),
        ("[overlaps before([1..4], [2..9]), met by(range2: [1..2], range1: [2..3])]", [True, True]),
        ('3 in range("(" + string(2) + "..4]")', True),
        ("for n in [3..5) return n", [3, 4]),
        ("for n in 1..5 return if n < 3 then 1 else partial[-1] + partial[-2]", [1, 1, 2, 3, 5]),
        ("for a in [1, 2], b in [10, 20] return a * b + count(partial)", [10, 21, 22, 43]),
        ("{gcd: function(a, b) if b = 0 then a else gcd(b, modulo(a, b)), r: gcd(84, 36)}.r", 12),
        ("{e: function(n) n = 0 or o(n - 1), o: function(n) n > 0 and e(n - 1), r: e(6)}.r", True),
        ("for f in [function(n) n + 1, function(n) n * 5] return f(n: 3)", [4, 15]),
        ("(if 1 > 2 then function(a) a else function(a) -a)(3)", -3),
        ("{c: function(f, g) function(n) f(g(n)), d: function(n) n * 2, r: c(c(d, d), d)(1)}.r", 8),
        ("{n: 5, k: function() n, r: for f in [function(n) n + k()] return f(1)}.r", [6]),
        ("{o: {f: function(n) n + 1}, r: for each in [o] return each.f(1)}.r", [2]),
        ('sort(["bb", "a"], function(a, b) string length(a) < string length(b))', ["a", "bb"]),
        ("{n: function(v) count([1, 1, 2][item = v]), r: [1, 2, 3][n(item) = 1]}.r", [2]),
        ("{over: function(p) [{n: 1}, {n: 5}][n > p], r: for n in [2] return over(n).n}.r", [[5]]),
        ("{f: function(v) [{n: 1}][n < v], r: [{n: 1}, {n: 5}][count(f(n)) = 1].n}.r", [5]),
        (
            "{k: 3, f: function(a, b) a * k > b * k, r: for k in [-1] return sort([1, 2], f)}.r",
            [[2, 1]],
        ),
        ("{f: function(n) if n = 0 then 0 else n + count([1][f(n - 1) >= 0]), r: f(2)}.r", 3),
        ("list replace([1, 9], function(item, newItem) item > 5, x)", [1, None]),
        ("[append([1], x), insert before([1], 1, x)]", [[1, None], [None, 1]]),
        ("[list contains([1, null], x), list contains([1], x)]", [True, False]),
        ("index of([null, 1, null], x)", [1, 3]),
        ('context put({a: {b: 1}}, ["a", "b"], x)', {"a": {"b": None}}),
        ('[max("pear", "apple"), min(["pear", "apple"])]', ["pear", "apple"]),
        ("[decimal(2.345, 1.9), round up(1, 3000 * 3)]", [2.3, None]),
        ("[[1, 2] instance of Sizes, [true] instance of Sizes]", [True, False]),
        ("[{side length: 1}] instance of list<Box>", True),
        ('{a: ["b"]} instance of context<a: list<number>>', False),
        ('[matches("e", "[a-z-[aeiou]]"), matches("f", "[a-z-[aeiou]]")]', [False, True]),
        (r'[matches("a\rb", "a.b"), matches("é", "\p{IsBasicLatin}")]', [False, False]),
    ],
)
def test_feel_keeps_its_meaning(source, wanted):
    assert gives(model(TYPES, ANY, decision("R", text(source))), ({}, wanted)).left_out == ()


def test_a_knowledge_model_is_a_value_only_if_it_calls_itself():
    owed = "if months = 0 then amount else owed(amount - fee(amount), months - 1)"
    parts = (
        knowledge("fee", "amount:number", table("amount", [("> 500", "2"), ("<= 500", "1")])),
        knowledge("owed", "amount:number months:number", text(owed)),
    )
    imported = gives(model(AGE, *parts, decision("R", text("owed(600, 360)"))), ({}, 190))
    assert "owed: function(amount: number, months: number)" in rules(imported)
    assert [name for name in imported.files if name.startswith("rulesets/m/r")] == [
        "rulesets/m/ruleset.yaml"
    ]
    imported = gives(model(AGE, *parts, decision("R", text("fee(Driver Age)"))), ({}, None))
    assert "function" not in rules(imported)


def test_an_argument_is_not_taken_for_a_field_of_unknown_items():
    over = knowledge("over", "items limit", text("count(items[price > limit])"))
    price = '<inputData name="price"><variable name="price"/></inputData>'
    source = model(ANY, price, over, decision("R", text("over(x, price)")))
    gives(source, ({"x": [{"price": 1}, {"price": 9}], "price": 5}, 1))


def test_a_long_entry_inside_a_loop_is_written_out_once():
    entry = f'<variable name="total"/>{text("n * 1000000 + n * 10000 + n * 100 + n * 1 + 0")}'
    entries = f"<contextEntry>{entry}</contextEntry><contextEntry>{text('total + total')}"
    twice = knowledge("twice", "n", f"<context>{entries}</contextEntry></context>")
    source = model(AGE, twice, decision("R", text("for i in [1] return twice(i)")))
    assert rules(gives(source, ({}, [2020202]))).count("1000000") == 1


def test_a_knowledge_model_that_never_ends_fails_its_case():
    source = model(AGE, knowledge("on", "n", text("on(n + 1)")), decision("R", text("on(1)")))
    assert run(source, ({}, 1))[0] == ["failed"]


@pytest.mark.parametrize(
    ("kind", "given", "wanted"),
    [
        ("number", [4], 4),
        ("number", [[4]], None),
        ("number", "4", None),
        ("Sizes", 4, [4]),
        ("Sizes", [4, "5"], None),
        ("Box", {"side length": 1, "more": 2}, {"side length": 1, "more": 2}),
        ("Box", {"more": 2}, None),
        ("Grade", "A", "A"),
        ("Grade", "F", None),
    ],
)
def test_a_result_or_an_argument_is_held_to_its_type(kind, given, wanted):
    gives(model(TYPES, ANY, typed(kind, text("x"))), ({"x": given}, wanted))
    if kind != "Grade":
        parts = knowledge("keep", f"v:{kind}", text("{got: v}")), decision("R", text("keep(x)"))
        gives(model(TYPES, ANY, *parts), ({"x": given}, wanted and {"got": wanted}))


def test_nothing_is_checked_that_the_model_shows():
    logic = table("Driver Age", [("< 30", '"A"'), (">= 30", '"B"')])
    imported = gives(model(TYPES, AGE, typed("Grade", logic)), ({"Driver Age": 30}, "B"))
    assert "expr" not in rules(imported)


def boxed(tag, more="", **parts):
    inner = "".join(
        f"<{name.strip('_')}>{text(s)}</{name.strip('_')}>" for name, s in parts.items()
    )
    return model(ANY, decision("R", f"<{tag} {more}>{inner}</{tag}>"))


def test_a_test_in_a_box_must_be_true_false_or_null():
    choice = boxed("conditional", if_="x", then="1", else_="2")
    gives(choice, ({"x": True}, 1), ({}, 2), ({"x": "yes"}, None))
    kept = boxed("filter", in_="x", match="item")
    gives(kept, ({"x": [True, False, None]}, [True]), ({"x": [True, "a"]}, None))
    some = boxed("some", 'iteratorVariable="e"', in_="x", satisfies="e")
    gives(some, ({"x": [False, True]}, True), ({"x": True}, True), ({"x": [True, 1]}, None))


@pytest.mark.parametrize(
    "source",
    ["abs(1, 2)", "abs(size: 1)", "half(1, 2)", "half(m: 1)", 'half("a")', "5(1)", "upper case(1)"],
)
def test_a_call_that_is_an_error_in_feel_is_null_and_listed(source):
    parts = knowledge("half", "n:number", text("n / 2")), decision("R", text(f"[{source}, 1]"))
    imported = gives(model(AGE, *parts), ({}, [None, 1]))
    assert [(each.line, each.what) for each in imported.left_out] == [(4, 'A call in "R"')]


@pytest.mark.parametrize(
    ("source", "more", "said"),
    [
        ('tier == "a"', "", "is not FEEL"),
        ('tier.contains("a")', "", "not known to be a function"),
        ("tier + tier", 'expressionLanguage="groovy"', "written in groovy"),
        ('string join(["a"], ",", "[", "]")', CAMUNDA, "takes at most"),
        ('split("a", ",", "i")', "", "not part of FEEL"),
        (r'matches(tier, "(a)\1")', "", "refers back"),
        ('matches(tier, "a(?=b)")', "", "not valid RE2"),
        ("(function(a) a) instance of function<number> -> number", "", "does not show the types"),
        ('get entries({"a.b": 1})', "", 'as "a_b"'),
    ],
)
def test_what_would_mean_something_else_is_left_out(source, more, said):
    verdicts, imported = run(model(TIER, decision("R", text(source)), more=more), ({}, None))
    assert verdicts == ["skipped"]
    assert said in imported.left_out[0].why


def test_camundas_dotted_inputs_are_declared():
    def column(source, kind):
        return f'<input><inputExpression typeRef="{kind}"><text>{source}</text></inputExpression></input>'

    entries = "".join(text(each, "inputEntry") for each in ("> 100", '"car"', "< 24", "< 2000"))
    columns = [("loan.amount", "double"), ("loan.for.kind", "string"), ("loan.months", "integer")]
    head = "".join(column(*each) for each in [*columns, ("born.year", "integer")])
    logic = f"{head}<output/><rule>{entries}{text('true', 'outputEntry')}</rule>"
    source = model(decision("R", f"<decisionTable>{logic}</decisionTable>"), more=CAMUNDA)
    loan = {"amount": 500, "for": {"kind": "car"}, "months": 12}
    imported = gives(source, ({"loan": loan, "born": "1990-05-01"}, True))
    assert yaml.safe_load(rules(imported))["inputs"] == {
        "loan.amount": {"type": "Number"},
        "loan.for.kind": {"type": "String"},
        "loan.months": {"type": "Integer"},
    }
    assert imported.files["rulesets/m/r.csv"].startswith(b"loan.amount,loan.for.kind,loan.months,")

import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from tests.core.analysis.small_worlds import NOW
from tests.core.projects import PAY, loaded
from workbench.core.analysis.scenarios import Scenario, case_document, play
from workbench.core.analysis.shrinking import shrink
from workbench.core.analysis.solver import Prover, SearchOutcome, Stance, backend, comparing
from workbench.core.formats.cases import read_case
from workbench.core.language.conditions import AllOf, Clause, Expr, Literal
from workbench.core.language.expressions import compile_expression
from workbench.core.language.operators import Operator
from workbench.core.language.scope import FixedScope
from workbench.core.language.times import add_months
from workbench.core.testing.judge import judge
from workbench.core.testing.runner import RunOptions, run_case

INPUTS = """
inputs:
  a: {type: Number, min: -1000, max: 1000, required: true}
  b: {type: Number, required: true}
  s: {type: String}
  d: {type: Date}
  e: {type: Date}
  t: {type: DateTime}
  ns: {type: List}
  lines: {type: List, items: {price: {type: Number, min: 0, required: true}}}
"""


def check(rules, expected, when="[]", stance=Stance.PROOF, zone="UTC"):
    invariant = f"invariants: [{{name: i, when: {when}, expected: {expected}}}]"
    text = f"{INPUTS}rules: {rules}\n{invariant.replace('when: [], ', '')}"
    project, _ = loaded(text, more=PAY, zone=zone)
    ruleset = project.rulesets["r"]
    (invariant,) = ruleset.invariants

    def breaks(scenario):
        observed = play(project, ruleset, scenario)
        rows = judge(project, ruleset, invariant.expected, observed)
        return any(row.status == "fail" and row.path for row in rows)

    return Prover(project, ruleset, stance, NOW).breaking(invariant, breaks)


def of_formula(formula, claim, when="[]"):
    rules = f"[{{name: f, then: [{{set: {{x: {{expr: '{formula}'}}}}}}]}}]"
    return check(rules, f"{{assertions: [{{expr: '{claim}'}}]}}", when)


@pytest.mark.parametrize(
    ("formula", "claim"),
    [
        ("a + 0.1 + 0.2", "x = a + 0.3"),
        ("min(b * 0.9, 50)", "x <= 50"),
        ("abs(a) / 3", "x <= abs(a)"),
        ("min(a, 300) / 3 + 5", "x <= 105"),
        ("round(abs(a) * 0.175, 2)", "x >= 0 and x <= 175"),
        ("if a > b then a else b", "x = max(a, b)"),
    ],
)
def test_arithmetic_is_proved(formula, claim):
    assert of_formula(formula, claim).outcome is SearchOutcome.IMPOSSIBLE


@pytest.mark.parametrize(
    ("formula", "claim"),
    [
        ("a / 3 * 3", "x = a"),  # true of real numbers, and not of decimals
        ("a / b", "x != null"),
        ("round(a, 2)", "x <= a"),
        ("decimal(a, 0)", "x = round(a, 0)"),
        ("a * b", "x != 391 or a < 2 or b < 2"),
        ('string(dateAndTime("2026-03-01T10:00:00+05:00"))', 'x = "2026-03-01T05:00:00Z"'),
    ],
)
def test_what_only_seems_true_is_broken(formula, claim):
    assert of_formula(formula, claim).outcome is SearchOutcome.FOUND


@pytest.mark.parametrize(
    "when",
    [
        "[{key: s, startsWith: 'A-'}, {key: s, endsWith: '!'}, {key: s, contains: zz}]",
        r"{key: s, matches: '^\d{3}-(ab|cd)+$'}",
        "[{key: s, equals: Gold, ignoreCase: true}, {key: s, notEquals: Gold}]",
        "{expr: 'years(d, today()) = 18 and years(d, addDays(today(), -1)) = 17'}",
        "{expr: 'addMonths(d, 1) = date(2026, 2, 28) and d > date(2026, 1, 28)'}",
        "{expr: 'date(t) = d and t > d and days(t, now()) = 3'}",
        "{expr: 'sum(lines.price) > 100 and (every l in lines satisfies l.price < 60)'}",
        "{expr: 'count(lines[price > 10]) = 2'}",
        "{expr: 'count(ns) = 7'}",
    ],
)
def test_a_witness_is_found_for_texts_dates_and_lists(when):
    rules = f"[{{name: needle, when: {when}, then: [{{set: {{x: 1}}}}]}}]"
    found = check(rules, "{rules: {notMatched: needle}}", zone="Europe/Helsinki")
    assert found.outcome is SearchOutcome.FOUND


GUARDED = (
    "[{name: one, when: {key: a, greaterThan: 0}, then: [{set: {ok: true}}]},"
    " {name: two, when: {key: ok, equals: true}, then: [{call: pay}]}]"
)
NO_PAY = ("{capabilities: {forbidden: pay}}", "{key: a, lessThan: 0}")


@pytest.mark.parametrize("key", ["ok", "review.ok"])
def test_no_caller_sends_what_the_rules_supply(key):
    rules = GUARDED.replace("ok", key)
    assert check(rules, *NO_PAY).outcome is SearchOutcome.IMPOSSIBLE
    assert check(rules, *NO_PAY, Stance.TEST).outcome is SearchOutcome.IMPOSSIBLE


def test_a_proof_allows_for_an_undeclared_key_that_nothing_supplies():
    rules = GUARDED.replace("key: ok", "key: vip")
    assert check(rules, *NO_PAY).scenario.context["vip"] is True


def test_a_solver_that_runs_out_of_effort_decides_nothing(monkeypatch):
    monkeypatch.setattr(backend, "EFFORT", 1)
    assert of_formula("min(a, 300) / 3 + 5", "x <= 105").outcome is SearchOutcome.UNDECIDED


VALUES = {
    "a": [Decimal(n) for n in ("0", "2.5", "-2.5", "3.5", "0.125", "7", "-13")],
    "b": [Decimal(n) for n in ("0", "1", "3", "-0.5", "12")],
    "s": [None, "", "x", "2024-02-29"],
    "d": [None, date(2024, 2, 29), date(2023, 1, 31), date(2026, 3, 29), date(1999, 12, 31)],
    "e": [date(2025, 2, 28), date(2025, 3, 1), date(2024, 2, 29), date(2000, 2, 29)],
    "t": [datetime(2026, 3, 28, 22, tzinfo=UTC), datetime(2024, 2, 28, 23, 30, tzinfo=UTC)],
    "p": ["P2D", "P1Y", "-PT36H"],
    "ns": [None, [], [Decimal(1), Decimal(4)], ["x", Decimal(1)], [None], [Decimal(2)] * 5],
}
FORMULAS = [
    *(
        f"{name}(a{places})"
        for name in ("round", "decimal", "floor", "ceiling")
        for places in ("", ", 2")
    ),
    *(
        f"{name}({ends})"
        for name in ("days", "months", "years")
        for ends in ("d, e", "t, d", "s, e")
    ),
    *(
        f"{name}({of})"
        for name in ("min", "max", "sum", "count")
        for of in ("ns", "[a, b]", "[d, e]")
    ),
    *("addDays(d, a)", "addMonths(d, b)", "addDays(t, b)", "date(t)", "date(s)", "t > d", "t = d"),
    *("a / b", "a ** b", "s + s", "string(a)", 's < "m"', "s = d", "not(a > b)", "abs(a)"),
    *("some n in ns satisfies n > a", "every n in ns satisfies n > a", "for n in ns return n * 2"),
    *("ns[item > a]", "ns[b]", "ns.0", "ns = [1, 4]", "if s = null then a else s"),
    *("a in [0..b)", "a + 1 in (< 0, 3.5, null)", "a in ns", "s in d", "a between b and 7"),
    *("{x: a, y: x + 1}.y", "{a: b, b: a}.b", "s instance of string", "d instance of date"),
    *("d - e", "t - d", "s - e", "e + p", "p + t", "t - p", "p - p", "e - p", "s - p"),
    *("d.year", "t.hour", "s.month", "p.days", "[e, d].weekday.0", "(e - d).days"),
    *("e - d > e - t", "(e - t) + (e - t)", "duration(p) * b", 'duration(p) < "P10D"'),
    *('duration(p) in ("PT48H", "P12M")', "time(t) + p", "yearsAndMonthsDuration(d, e).years"),
    *("abs(d - e)", 'abs(d - e) > "P30D"', "max(d - e, p)", "sum([d - e, p])", "-(d - e) / b"),
    *('{w: e - d}.w = "PT48H"', "(e - d) / p", 'contains(e - d, "D")', "s + (e - d)"),
    *('duration(p) != "P2M"', "duration(p) = s", "years(dateAndTimeAsWritten(s), e)"),
    *("dateAndTimeAsWritten(e) + p", "date(dateAndTimeAsWritten(s))", "t.`time offset`.hours"),
    *(
        't < @"2026-03-28T23:30:00@Europe/Paris"',
        'addDays(@"2026-03-28T12:00:00", b)',
        "t.timezone",
    ),
    *("sum(for i in 1..b, n in [1, 2] return i * n)", "some i in 1..3, n in ns satisfies i = n"),
    *("stringLength(s)", "substring(s, 1, b)", "modulo(a, b)", "mean(ns)", "listContains(ns, b)"),
    *("count(append(ns, a))", "any([a > b, null])", "dayOfWeek(t)", 'getValue({k: a}, "k")'),
]


@pytest.mark.parametrize("zone", ["UTC", "Europe/Helsinki"])
def test_every_function_can_give_what_it_gives_in_the_engine(zone):
    project, _ = loaded(f"{INPUTS}rules: []", zone=zone)
    prover, rng = Prover(project, project.rulesets["r"], Stance.PROOF, NOW), random.Random(zone)
    for formula in FORMULAS:
        for _ in range(3):
            given = {key: rng.choice(values) for key, values in VALUES.items()}
            right = compile_expression(formula)(FixedScope(given, project.zone, NOW))
            pins = (
                Clause(key, Operator.IS_NULL, Literal(True))
                if value is None
                else Clause(key, Operator.EQUALS, Literal(value))
                for key, value in (given | {"right": right}).items()
            )
            gives = Expr(f"({formula}) = {'null' if right is None else 'right'}")
            found = prover.meeting(AllOf((*pins, gives)), lambda scenario: True)
            assert found.outcome is SearchOutcome.FOUND, (formula, given)


def test_a_scenario_shrinks_to_the_edge():
    big = Scenario({"n": Decimal("9182.7364"), "junk": ["x", True], "s": "a long text"}, NOW)
    small = shrink(big, lambda each: each.context.get("n", 0) > Decimal("417.5"))
    assert small.context == {"n": 418}


def test_a_scenario_becomes_a_case_that_runs():
    project, _ = loaded("rules: [{name: a, when: {key: s, ai: 'So?'}, else: [{human: boss}]}]")
    ruleset, expected = project.rulesets["r"], {"errors": False}
    document = case_document(Scenario({"s": "x"}, NOW), project, ruleset, "found", expected)
    assert run_case(project, read_case(project, "r", document), RunOptions()).verdict == "passed"


@pytest.mark.parametrize("unit", comparing.UNITS)
def test_no_two_dates_are_further_from_the_mean_than_the_solver_allows(unit):
    rng, (length, slack) = random.Random(unit), comparing.UNITS[unit]
    for _ in range(3000):
        start = datetime(rng.randint(1690, 2310), rng.choice([1, 3, 7, 8, 12]), rng.choice([1, 31]))
        count = rng.choice([1, 2, rng.randint(1, 400)])
        turn = add_months(start, count * (12 if unit == "years" else 1))
        # The count turns on that day, or on the next if the month was too short.
        assert abs((turn - start).days - length * count) <= slack - 2
